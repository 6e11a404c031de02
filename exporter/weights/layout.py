"""The layout of a matrix that is quantized in blocks. The formats write by it, and the passes read by it.

The record is in the tensors' names, `<matrix>#<place in BlockLayout>`, which every release has written. Any other
matrix of the web target is one float tensor, whose type and shape say all.
"""

from itertools import takewhile
from typing import NamedTuple, Self

import onnx_ir as ir

from tabship.exporter.weights.quantize import BLOCK

_VALUES_INPUT = {"MatMulNBits": 1, "GatherBlockQuantized": 0}


def part_name(matrix: str, place: int) -> str:
    return f"{matrix}#{place}"


class BlockLayout(NamedTuple):
    """A graph's initializers for one matrix. A weight is `(value - zero_point) * scale * row_scale`."""

    values: ir.Value
    """Bytes: for each row, blocks of `BLOCK` integers, the last one padded. Of two in a byte, the first is low."""
    scales: ir.Value
    """One for each block: a byte if there are `row_scales`, and fp16 if not."""
    row_scales: ir.Value | None = None
    """fp32"""
    zero_points: ir.Value | None = None
    """One for each block, packed as the values are. Without them, zero is half of the integers' range."""

    @classmethod
    def of(cls, node: ir.Node) -> Self | None:
        """Of the matrix that a node multiplies by or looks up in, if that is stored so."""
        values = node.inputs[_VALUES_INPUT[node.op_type]] if node.op_type in _VALUES_INPUT else None
        if values is None or node.graph is None:
            return None
        matrix, stored = str(values.name).rpartition("#")[0], node.graph.initializers
        names = takewhile(stored.__contains__, (part_name(matrix, place) for place in range(len(cls._fields))))
        parts = [stored[name] for name in names]
        return cls(*parts) if parts[1:] else None

    @property
    def bits(self) -> int:
        values, scales = self.values.const_value, self.scales.const_value
        assert values is not None and scales is not None
        return 8 * values.size // (BLOCK * scales.size)
