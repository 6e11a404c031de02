"""Attention masks from float arithmetic, since int64 and boolean logic would leave the GPU.

A *barrier* is an fp32 tensor that broadcasts to [batch, 1, queries, keys]. It holds 0 where a query may see a key,
and 1 or more where it may not, so barriers combine by addition.
"""

from functools import reduce

import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT, Builder

# Finite, so that a padded row that sees nothing gives no NaN, and far enough from fp16's limit to add a score to.
_HIDDEN = -30_000.0


def _as_queries_and_keys(b: Builder, per_token: ir.Value) -> tuple[ir.Value, ir.Value]:
    values = b.cast(per_token, FLOAT)
    return b.unsqueeze(values, 1, 3), b.unsqueeze(values, 1, 2)


def between_segments(b: Builder, segment_ids: ir.Value) -> ir.Value:
    return b.op("Abs", b.op("Sub", *_as_queries_and_keys(b, segment_ids)))


def before_padding(b: Builder, attention_mask: ir.Value) -> ir.Value:
    return b.op("Sub", 1.0, b.unsqueeze(b.cast(attention_mask, FLOAT), 1, 2))


def between_groups(b: Builder, group_ids: ir.Value) -> ir.Value:
    """Tokens of different groups cannot see each other. Group 0 sees, and is seen by, all."""
    queries, keys = _as_queries_and_keys(b, group_ids)
    return b.op("Mul", b.op("Mul", queries, keys), b.op("Abs", b.op("Sub", queries, keys)))


def beyond_window(b: Builder, positions: ir.Value, radius: int) -> ir.Value:
    distance = b.op("Abs", b.op("Sub", *_as_queries_and_keys(b, positions)))
    return b.op("Relu", b.op("Sub", distance, float(radius)))


def after_query(b: Builder, query_positions: ir.Value, key_positions: ir.Value) -> ir.Value:
    return b.op("Relu", b.op("Sub", b.unsqueeze(key_positions, 1, 2), b.unsqueeze(query_positions, 1, 3)))


def attention_bias(b: Builder, barriers: list[ir.Value]) -> ir.Value:
    blocked = b.op("Clip", reduce(lambda total, barrier: b.op("Add", total, barrier), barriers), 0.0, 1.0)
    return b.cast(b.op("Mul", blocked, _HIDDEN))
