"""What a graph has around its encoder: inputs, packed or padded, the pooling, and an embedder's later steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from tabship.exporter.graph import masks
from tabship.exporter.graph.activations import ACTIVATIONS
from tabship.exporter.graph.builder import FLOAT, INT32, INT64, Builder
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.tokens import Tokens, counted_positions, positions_after
from tabship.exporter.text.meta import Pooling, TextMeta
from tabship.exporter.text.task import Dense, Embedding, LayerNorm, Normalize, Truncation

_MIN_LENGTH = 1e-12


class Inputs(NamedTuple):
    tokens: Tokens
    pool: Callable[[ir.Value], ir.Value]
    """From fp32 [batch, tokens, width] to [texts, width]. Without a pooling, it leaves them."""
    axes: Sequence[int | str]
    """Of what `pool` gives, before its width."""


def packed_inputs(b: Builder, meta: TextMeta) -> Inputs:
    """All texts end to end in one row, so that nothing is spent on padding. int32 keeps it all on the GPU."""
    row = (1, "tokens")
    ids, positions = b.input("input_ids", INT32, row), b.input("position_ids", INT32, row)
    barriers = [masks.between_segments(b, b.input("segment_ids", INT32, row))]
    types = b.input("token_type_ids", INT32, row) if meta.token_types else None
    rotary_positions = b.input("rotary_positions", INT64, row) if meta.rotary else positions
    # The rotary kernel wants a table as long as the row, though no position reaches `max_len`.
    max_count = max(meta.row_len, meta.max_len) if meta.rotary else meta.max_len
    tokens = Tokens(ids, positions, rotary_positions, barriers, max_count, types)
    if meta.pooling is None:
        return Inputs(tokens, lambda states: states, row)
    weights = b.input("pooling", FLOAT, ["texts", "tokens"])
    return Inputs(tokens, lambda states: b.op("MatMul", weights, b.op("Squeeze", states, b.ints(0))), ["texts"])


def padded_inputs(b: Builder, meta: TextMeta) -> Inputs:
    """transformers' own names and types."""
    rows = ("batch", "sequence")
    ids = b.input("input_ids", INT64, rows)
    real = b.cast(b.input("attention_mask", INT64, rows), FLOAT)
    types = b.input("token_type_ids", INT64, rows) if meta.token_types else None
    positions = counted_positions(b, ids) if meta.unplaced_id is None else positions_after(b, ids, meta.unplaced_id)
    tokens = Tokens(ids, positions, positions, [masks.before_padding(b, real)], meta.max_len, types)
    if meta.pooling is None:
        return Inputs(tokens, lambda states: states, rows)
    weights = b.unsqueeze(padded_pooling_weights(b, meta.pooling, real, rows if meta.pooling_mask else None), 1)
    return Inputs(tokens, lambda states: b.op("Squeeze", b.op("MatMul", weights, states), b.ints(1)), ["batch"])


def padded_pooling_weights(b: Builder, pooling: Pooling, real: ir.Value, mask_axes: Sequence[str] | None) -> ir.Value:
    """As `feeds.pooling_weights`, on whichever side the padding is. With axes, the graph gains `pooling_mask`."""
    pooled = b.cast(b.input("pooling_mask", INT64, mask_axes), FLOAT) if mask_axes else real

    def total(x: ir.Value) -> ir.Value:
        return b.op("ReduceSum", x, b.ints(1))

    def divisor(x: ir.Value) -> ir.Value:
        """A prompt may leave nothing to pool."""
        return b.op("Clip", total(x), 1.0) if mask_axes else total(x)

    places = b.op("Mul", b.op("CumSum", real, b.constant(1, np.int32)), pooled)
    match pooling:
        case "cls":
            return b.op("Mul", b.op("Relu", b.op("Sub", 2.0, places)), pooled)
        case "lasttoken":
            return b.op("Mul", b.op("Relu", b.op("Add", b.op("Sub", places, total(real)), 1.0)), pooled)
        case "mean":
            return b.op("Div", pooled, divisor(pooled))
        case "mean_sqrt_len_tokens":
            return b.op("Div", pooled, b.op("Sqrt", divisor(pooled)))
        case "weightedmean":
            return b.op("Div", places, divisor(places))


def finish_embedding(layers: Layers, task: Embedding, vector: ir.Value) -> ir.Value:
    b = layers.builder
    for step in task.steps:
        b.scope = step.name if isinstance(step, Dense | LayerNorm) else type(step).__name__.lower()
        match step:
            case Dense(name):
                given = vector
                vector = ACTIVATIONS[step.activation](layers.operators, layers.float_linear(given, f"{name}.linear."))
                if f"{name}.residual.weight" in step.tensors:
                    given = layers.float_linear(given, f"{name}.residual.")
                vector = b.op("Add", vector, given) if step.residual else vector
            case LayerNorm(name):
                vector = layers.operators.norm(vector, layers.norm(f"{name}.norm", step.epsilon, 1, 1))
            case Normalize():
                length = b.op("Sqrt", b.op("ReduceSum", b.op("Mul", vector, vector), b.ints(1)))
                vector = b.op("Div", vector, b.op("Clip", length, _MIN_LENGTH))
            case Truncation(width):
                vector = b.op("Slice", vector, b.ints(0), b.ints(width), b.ints(1))
    return vector
