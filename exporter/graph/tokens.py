"""What an encoder reads."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT, INT64, Builder


@dataclass(frozen=True)
class Tokens:
    """Each broadcasts to [batch, tokens]."""

    ids: ir.Value
    positions: ir.Value
    rotary_positions: ir.Value
    """The positions again, as int64."""
    barriers: list[ir.Value]
    max_count: int
    types: ir.Value | None = None


def counted_positions(b: Builder, ids: ir.Value) -> ir.Value:
    """0, 1, 2 and so on along the padded `ids`, as int64 [1, tokens]."""
    length = b.op("Gather", b.op("Shape", ids), b.constant(1, np.int64))
    return b.unsqueeze(b.op("Range", 0, length, 1), 0)


def positions_after(b: Builder, ids: ir.Value, unplaced_id: int) -> ir.Value:
    """RoBERTa's: a token of that id has that number as its position, and the others count on from it."""
    counts = b.op("Clip", b.op("Abs", b.op("Sub", b.cast(ids, FLOAT), unplaced_id)), 0.0, 1.0)
    places = b.op("Mul", b.op("CumSum", counts, b.constant(1, np.int32)), counts)
    return b.cast(b.op("Add", places, unplaced_id), INT64)
