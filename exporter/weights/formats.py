"""One class per way of storing matrices. Each writes a matrix, and adds the nodes that use it to a graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import Any, ClassVar

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from tabship.core.errors import InputError
from tabship.core.names import Compute
from tabship.exporter.graph.builder import FLOAT, MICROSOFT, Builder
from tabship.exporter.tensors import Floats, Matrix, TensorRows
from tabship.exporter.weights.grids import GridFor, byte_grid, row_and_column_grid, row_grid
from tabship.exporter.weights.layout import BlockLayout
from tabship.exporter.weights.quantize import (
    BLOCK,
    outlier_columns,
    quantize_blocks,
    quantize_rows,
    quantize_rows_and_columns,
)
from tabship.exporter.weights.store import WeightStore
from tabship.exporter.weights.tuning import Rounded, Tuning

# Four bytes each, this many values fill WebGPU's baseline limit of 128 MiB for one binding.
MAX_SHARD_VALUES = 32 * 2**20


def _shards(table: Matrix) -> list[Matrix]:
    rows, columns = table.shape
    width = max(BLOCK, MAX_SHARD_VALUES // rows // BLOCK * BLOCK)
    return [replace(table, columns=slice(start, start + width)) for start in range(0, columns, width)]


class WeightFormat:
    """Plain fp32. Subclasses store less."""

    computes: tuple[Compute, ...] = ("fp32",)
    """The arithmetic that graphs over these weights can use. The first is that of `model.<precision>.onnx`."""
    float_storage: type[np.floating[Any]] = np.float32

    def __init__(self, store: WeightStore, tuning: Tuning | None = None) -> None:
        self.store = store
        self.tuning = tuning

    def multiply(self, b: Builder, x: ir.Value, matrix: Matrix) -> ir.Value:
        """`x @ matrix.T`, in the type of `x`."""
        if matrix.sums_in_fp32:
            return b.cast(self.multiply_unquantized(b, b.cast(x, FLOAT), matrix), x.dtype)
        return self.multiply_unquantized(b, x, matrix)

    def multiply_unquantized(self, b: Builder, x: ir.Value, matrix: Matrix) -> ir.Value:
        return b.op("MatMul", x, b.cast(self._transposed(b, matrix), x.dtype))

    def unquantized(self, b: Builder, matrix: Matrix) -> ir.Value:
        """The matrix itself, in the compute type."""
        (stored,) = self._stored(b, matrix.key, lambda: [self._narrow(matrix, matrix.read())])
        return b.cast(stored)

    def embed(self, b: Builder, ids: ir.Value, table: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        """Look up rows, in fp32 or the compute type. Those of `exact_ids` are not quantized."""
        return b.concat([self._gather(b, ids, shard, exact_ids) for shard in _shards(table)])

    def embed_kept(
        self, b: Builder, ids: ir.Value, table: Matrix, exact_ids: Sequence[int], kept_ids: Sequence[int] | None
    ) -> ir.Value:
        """`embed`, with only the rows of `kept_ids` stored. No other id may come."""
        if kept_ids is None:
            return self.embed(b, ids, table, exact_ids)
        rows = np.zeros(kept_ids[-1] + 1, np.int32)
        rows[kept_ids] = np.arange(len(kept_ids))
        (stored,) = self._stored(b, f"{table.name}/rows", lambda: [rows])
        kept = Matrix(TensorRows(table.file, table.name, kept_ids), table.name)
        return self.embed(b, b.op("Gather", stored, ids), kept, rows[list(exact_ids)].tolist())

    def embed_tied(self, b: Builder, ids: ir.Value, table: Matrix) -> ir.Value:
        """Look up the rows of a table in the form that `score` reads, so that a tied head is stored once."""
        return b.concat([self._gather_tied(b, ids, shard) for shard in _shards(table)])

    def score(self, b: Builder, x: ir.Value, table: Matrix) -> ir.Value:
        """`x @ table.T` over a vocabulary. A quantized format gives it 8 bits, and spares no outliers."""
        shards = _shards(table)
        parts = b.split_into(x, *(shard.shape[1] for shard in shards)) if shards[1:] else [x]
        products = (self._score_shard(b, part, shard) for part, shard in zip(parts, shards, strict=True))
        return reduce(lambda total, product: b.op("Add", total, product), products)

    def _score_shard(self, b: Builder, x: ir.Value, shard: Matrix) -> ir.Value:
        return self.multiply_unquantized(b, x, shard)

    def _gather_tied(self, b: Builder, ids: ir.Value, shard: Matrix) -> ir.Value:
        return b.op("Transpose", b.op("Gather", b.cast(self._transposed(b, shard)), ids, axis=1), perm=(1, 2, 0))

    def _transposed(self, b: Builder, matrix: Matrix) -> ir.Value:
        (stored,) = self._stored(b, matrix.key, lambda: [self._narrow(matrix, matrix.read()).T])
        return stored

    def _gather(self, b: Builder, ids: ir.Value, shard: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        # Cast first: that is folded at load, whereas a Gather of fp16 needs a GPU with shader-f16.
        return b.op("Gather", self.unquantized(b, shard), ids)

    def _stored(self, b: Builder, key: str, encode: Callable[[], Sequence[NDArray[Any]]]) -> list[ir.Value]:
        return [b.initializer(tensor) for tensor in self.store.tensors(key, encode)]

    def _narrow(self, matrix: Matrix, values: Floats) -> NDArray[np.floating[Any]]:
        if np.abs(values).max() > np.finfo(self.float_storage).max:
            raise InputError(f"{matrix.file.path}: `{matrix.name}` exceeds the range of fp16. Use --precision fp32.")
        return values.astype(self.float_storage)


class HalfFormat(WeightFormat):
    computes = ("fp16", "fp32")
    float_storage = np.float16


class QuantizedFormat(WeightFormat, ABC):
    """Without a tuning, each weight is rounded to the nearest level."""

    float_storage = np.float16
    grids: ClassVar[Mapping[int, GridFor]]
    """By the bits of a weight."""
    exact_share = 1 / 128
    """Of a tuned embedding's rows, the share that is not quantized."""

    @abstractmethod
    def _quantize(self, matrix: Matrix, values: Floats) -> Sequence[NDArray[Any]]: ...

    @abstractmethod
    def _product(self, b: Builder, x: ir.Value, matrix: Matrix, stored: Sequence[ir.Value]) -> ir.Value: ...

    @staticmethod
    def spares_outliers(matrix: Matrix) -> bool:
        """Whether the few columns that cause most of the error stay in fp16."""
        return matrix.fragile

    def multiply(self, b: Builder, x: ir.Value, matrix: Matrix) -> ir.Value:
        rounded = cache(lambda: self.tuning.matrices[matrix.key] if self.tuning else self._nearest(matrix))
        product = self._product(b, x, matrix, self._stored(b, matrix.key, lambda: rounded().arrays))
        if not self.spares_outliers(matrix):
            return product
        stored = self.store.tensors(
            f"{matrix.key}/outliers", lambda: [rounded().outlier_columns, self._narrow(matrix, rounded().outliers).T]
        )
        indices, outliers = map(b.initializer, stored)
        return b.op("Add", product, b.op("MatMul", b.op("Gather", x, indices, axis=-1), b.cast(outliers)))

    def _score_shard(self, b: Builder, x: ir.Value, shard: Matrix) -> ir.Value:
        return self._product(b, x, shard, self._vocabulary(b, shard))

    def _vocabulary(self, b: Builder, shard: Matrix) -> list[ir.Value]:
        """A head is tuned, and with it an embedding that is the same table. One that is not has no product to tune."""
        tuned = self.tuning and self.tuning.matrices.get(shard.key)
        return self._stored(b, shard.key, lambda: tuned.arrays if tuned else self._quantize(shard, shard.read()))

    def _nearest(self, matrix: Matrix) -> Rounded:
        values = matrix.read()
        columns = outlier_columns(values) if self.spares_outliers(matrix) else np.empty(0, np.int32)
        outliers, values[:, columns] = values[:, columns], 0
        return Rounded(self._quantize(matrix, values), columns, outliers)

    def embed(self, b: Builder, ids: ir.Value, table: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        # A few tokens' rows carry most of the error of a quantized table. They are zero there, and added here.
        if self.tuning:
            weightiest = self.tuning.public_ids[: int(self.exact_share * table.shape[0])]
            exact_ids = [*exact_ids, *sorted(set(weightiest) - set(exact_ids))]
        exact_rows = table.file.read(table.name, list(exact_ids))
        distance = b.op("Abs", b.op("Sub", b.unsqueeze(b.cast(ids, FLOAT), -1), b.constant(exact_ids, np.float32)))
        one_hot = b.op("Relu", b.op("Sub", 1.0, distance))
        exact = b.op("MatMul", one_hot, b.constant(exact_rows, np.float32))
        return b.op("Add", super().embed(b, ids, table, exact_ids), exact)

    @staticmethod
    def _without_rows(shard: Matrix, ids: Sequence[int]) -> Floats:
        values = shard.read()
        values[list(ids)] = 0
        return values


class BlockInt8Format(QuantizedFormat):
    """For onnxruntime's own quantized operators. Each matrix is stored as a `BlockLayout`."""

    computes: tuple[Compute, ...] = ("fp32", "fp16")
    grids: ClassVar[Mapping[int, GridFor]] = {8: byte_grid}

    def _quantize(self, matrix: Matrix, values: Floats) -> Sequence[NDArray[Any]]:
        return quantize_blocks(values)

    def _product(self, b: Builder, x: ir.Value, matrix: Matrix, stored: Sequence[ir.Value]) -> ir.Value:
        layout, (outputs, inputs) = BlockLayout(*stored), matrix.shape
        operands = (x, layout.values, b.cast(self._scales(b, layout)), layout.zero_points)
        return b.op("MatMulNBits", *operands, domain=MICROSOFT, K=inputs, N=outputs, bits=layout.bits, block_size=BLOCK)

    def _gather(self, b: Builder, ids: ir.Value, shard: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        return self._gather_blocks(b, ids, shard, 8, lambda: quantize_blocks(self._without_rows(shard, exact_ids)))

    def _gather_tied(self, b: Builder, ids: ir.Value, shard: Matrix) -> ir.Value:
        # By [rows, blocks, BLOCK], as the product reads it, so that a GPU holds it once too.
        layout = BlockLayout(*self._vocabulary(b, shard))
        blocks = self._look_up(b, layout, ids, b.unsqueeze(self._scales(b, layout), 2), axis=2)
        return self._without_padding(b, b.reshape(blocks, 0, 0, -1), shard)

    def _gather_blocks(
        self, b: Builder, rows: ir.Value, shard: Matrix, bits: int, quantize: Callable[[], Sequence[NDArray[Any]]]
    ) -> ir.Value:
        def encode() -> list[NDArray[Any]]:
            values, *scales = quantize()
            return [values.reshape(len(values), -1), *scales]

        layout = BlockLayout(*self._stored(b, f"{shard.key}/{bits}", encode))
        return self._without_padding(b, self._look_up(b, layout, rows, self._scales(b, layout), axis=1), shard)

    @staticmethod
    def _look_up(b: Builder, layout: BlockLayout, rows: ir.Value, scales: ir.Value, axis: int) -> ir.Value:
        sizes = {"bits": layout.bits, "block_size": BLOCK, "gather_axis": 0, "quantize_axis": axis}
        return b.op("GatherBlockQuantized", layout.values, rows, scales, domain=MICROSOFT, dtype=FLOAT, **sizes)

    @staticmethod
    def _without_padding(b: Builder, rows: ir.Value, matrix: Matrix) -> ir.Value:
        columns = matrix.shape[1]
        return b.slice(rows, -1, 0, columns) if columns % BLOCK else rows

    @staticmethod
    def _scales(b: Builder, layout: BlockLayout) -> ir.Value:
        # All constants, so the runtime works these out once, at load.
        return b.op("Mul", b.cast(layout.scales, FLOAT), layout.row_scales) if layout.row_scales else layout.scales


class ChannelInt8Format(QuantizedFormat):
    """For standard ONNX, whose DequantizeLinear has one scale per channel and gives fp32 at opset 17."""

    grids: ClassVar[Mapping[int, GridFor]] = {8: row_grid}

    @staticmethod
    def spares_outliers(matrix: Matrix) -> bool:
        # With one scale for a whole row, an outlier coarsens every other weight in it.
        return True

    def _quantize(self, matrix: Matrix, values: Floats) -> Sequence[NDArray[Any]]:
        return quantize_rows(values)

    def _product(self, b: Builder, x: ir.Value, matrix: Matrix, stored: Sequence[ir.Value]) -> ir.Value:
        weights = b.op("DequantizeLinear", *stored, axis=0, dtype=FLOAT)
        # Without the Transpose between them, onnxruntime fuses the pair into a kernel that rounds activations too.
        return b.op("MatMul", x, b.op("Transpose", weights, perm=(1, 0)))

    def _gather(self, b: Builder, ids: ir.Value, shard: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        stored = self._stored(b, shard.key, lambda: quantize_rows(self._without_rows(shard, exact_ids)))
        return _scaled_rows(b, ids, *stored)

    def _gather_tied(self, b: Builder, ids: ir.Value, shard: Matrix) -> ir.Value:
        return _scaled_rows(b, ids, *self._vocabulary(b, shard))


def _scaled_rows(b: Builder, ids: ir.Value, values: ir.Value, scales: ir.Value) -> ir.Value:
    return b.op("Mul", b.cast(b.op("Gather", values, ids)), b.unsqueeze(b.op("Gather", scales, ids), -1))


class ColumnScaledInt8Format(ChannelInt8Format):
    """With a scale for each column too, which multiplies the input."""

    grids: ClassVar[Mapping[int, GridFor]] = {8: row_and_column_grid}

    def _quantize(self, matrix: Matrix, values: Floats) -> Sequence[NDArray[Any]]:
        return quantize_rows_and_columns(values)

    def _product(self, b: Builder, x: ir.Value, matrix: Matrix, stored: Sequence[ir.Value]) -> ir.Value:
        *by_row, column_scales = stored
        return super()._product(b, b.op("Mul", x, column_scales), matrix, by_row)
