"""The formats of int6 and int4, in which calibration gives each matrix 4 to 8 bits.

Only 4 bits have a layout of their own. The other widths lie in that of 8, and a site packs them for the download.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from tabship.exporter.graph.builder import FLOAT, Builder
from tabship.exporter.tensors import Floats, Matrix
from tabship.exporter.weights.formats import BlockInt8Format
from tabship.exporter.weights.grids import GridFor, byte_grid, narrow_grid, nibble_grid
from tabship.exporter.weights.layout import BlockLayout
from tabship.exporter.weights.quantize import BLOCK, ZERO_POINT

_IN_BYTES: dict[int, GridFor] = {bits: partial(narrow_grid, bits) for bits in range(4, 8)} | {8: byte_grid}
# A vocabulary lists its tokens from the commonest to the rarest, more or less.
_COMMON_SHARE = 1 / 4
_COMMON_EXTRA_BITS = 2


class NarrowFormat(BlockInt8Format):
    """Always tuned."""

    grids: ClassVar[Mapping[int, GridFor]] = _IN_BYTES | {4: nibble_grid}
    table_grids: ClassVar[Mapping[int, GridFor]] = _IN_BYTES | {4: partial(nibble_grid, zero_points=False)}
    exact_share = 1 / 256

    def _gather(self, b: Builder, ids: ir.Value, shard: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        assert self.tuning
        count, rare_bits = shard.shape[0], self.tuning.rare_bits
        is_common = np.arange(count) < _COMMON_SHARE * count
        is_common[list(self.tuning.public_ids)] = True
        values = cache(lambda: self._without_rows(shard, exact_ids))

        def gather(members: NDArray[np.bool_], bits: int) -> ir.Value:
            """Each table starts with a row of zeros, for the tokens that are in the other."""
            places = (np.cumsum(members) * members).astype(np.int32)
            (stored,) = self._stored(b, f"{shard.name}/places/{bits}", lambda: [places])
            rows = b.op("Gather", stored, ids)
            return self._gather_blocks(
                b, rows, shard, bits, lambda: self._rounded_rows(np.pad(values()[members], ((1, 0), (0, 0))), bits)
            )

        return b.op("Add", gather(is_common, min(rare_bits + _COMMON_EXTRA_BITS, 8)), gather(~is_common, rare_bits))

    def _rounded_rows(self, rows: Floats, bits: int) -> Sequence[NDArray[Any]]:
        grid = self.table_grids[bits](rows, np.ones(rows.shape[1], np.float32))
        return grid.pack(grid.nearest(rows))


class PortableNarrowFormat(NarrowFormat):
    """The same blocks under standard operators, which have nothing narrower than a byte at opset 17."""

    computes = ("fp32",)
    grids: ClassVar[Mapping[int, GridFor]] = _IN_BYTES
    table_grids: ClassVar[Mapping[int, GridFor]] = _IN_BYTES

    def _product(self, b: Builder, x: ir.Value, matrix: Matrix, stored: Sequence[ir.Value]) -> ir.Value:
        layout = BlockLayout(*stored)
        blocks = b.op("Mul", _levels(b, layout.values), b.unsqueeze(self._scales(b, layout), 2))
        weights = self._without_padding(b, b.reshape(blocks, 0, -1), matrix)
        return b.op("MatMul", x, b.op("Transpose", weights, perm=(1, 0)))

    @staticmethod
    def _look_up(b: Builder, layout: BlockLayout, rows: ir.Value, scales: ir.Value, axis: int) -> ir.Value:
        levels = b.reshape(_levels(b, b.op("Gather", layout.values, rows)), 0, 0, -1, BLOCK)
        return b.reshape(b.op("Mul", levels, b.reshape(b.op("Gather", scales, rows), 0, 0, -1, 1)), 0, 0, -1)


def _levels(b: Builder, values: ir.Value) -> ir.Value:
    """A runtime would fold a Cast at load, and so hold four bytes for each weight."""
    return b.op("DequantizeLinear", values, b.constant(1, np.float32), b.constant(ZERO_POINT, np.uint8), dtype=FLOAT)
