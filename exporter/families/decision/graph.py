"""The decision graph: encoder, head layers, scorer and act head."""

from collections.abc import Sequence
from dataclasses import dataclass

import onnx_ir as ir

from tabship.core.names import Target
from tabship.exporter.families.decision.config import AgentConfig
from tabship.exporter.families.decision.inputs import INPUTS, Inputs
from tabship.exporter.graph import masks, modernbert
from tabship.exporter.graph.builder import FLOAT, Builder
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.operators import Heads

_HEAD_EPSILON = 1e-5
_UNUSED_LOGIT = -1e4


@dataclass(frozen=True)
class DecisionGraph:
    config: AgentConfig
    encoder: modernbert.EncoderConfig
    special_ids: Sequence[int]
    target: Target

    def build(self, layers: Layers) -> None:
        b, scale = layers.builder, layers.stream_scale
        inputs = INPUTS[self.target](b, self.config)
        encoded = modernbert.encode(layers, self.encoder, "encoder.", inputs.tokens, self.special_ids)

        b.scope = "head"
        types = b.op("Gather", layers.vector("type_emb.weight", scale), inputs.type_ids)
        # What follows is a few rows, so fp32 costs nothing, and published act logits run into the thousands.
        rows = b.cast(self._head(layers, inputs, encoded, types), FLOAT)
        b.tap(_stage(self.config.head_layers - 1), rows, scale)

        b.scope = "scorer"
        normed = layers.operators.norm(rows, layers.norm("scorer.0", _HEAD_EPSILON, scale, 1, FLOAT))
        scores = layers.float_linear(layers.operators.gelu(layers.float_linear(normed, "scorer.1.")), "scorer.3.")
        unused = b.op("Mul", b.op("Sub", 1.0, inputs.marker_mask), _UNUSED_LOGIT)
        logits = b.op("Add", b.op("Mul", inputs.marker_scores(scores), inputs.marker_mask), unused)

        b.scope = "act_head"
        features = b.concat([b.scale(inputs.cls_rows(rows), 1 / scale), *_act_features(b, logits, inputs.marker_mask)])
        hidden = layers.operators.gelu(layers.float_linear(features, "act_head.0."))
        b.output(logits, "logits", [inputs.question_axis, "markers"])
        act_logits = layers.float_linear(hidden, "act_head.2.")
        b.output(act_logits, "act_logits", [inputs.question_axis, self.config.actions])
        b.tap("scorer", logits)
        b.tap("act_head", act_logits)

    def _head(self, layers: Layers, inputs: Inputs, stream: ir.Value, update: ir.Value) -> ir.Value:
        """The head's output at the rows that are read. ReLU and attention both pass the stream's scale through."""
        b, operators, scale = layers.builder, layers.operators, layers.stream_scale
        width = self.encoder.hidden_size
        count = max(1, width // 64)
        heads = Heads(count, width // count)
        bias = masks.attention_bias(b, [inputs.between_questions])
        indices = range(self.config.head_layers)
        if not indices:
            return inputs.read(b.op("Add", stream, update))
        for index in indices:
            b.scope = layer = f"head.layers.{index}"
            first, second = (layers.norm(f"{layer}.norm{n}", _HEAD_EPSILON, scale, scale) for n in (1, 2))
            stream, normed = operators.add_and_norm(stream, update, first)
            b.tap(_stage(index - 1), stream, scale)
            projection = f"{layer}.self_attn.in_proj_"
            if index == indices[-1]:
                # Nothing reads the other rows after this layer, so they need keys and values only.
                k, v = b.split(layers.linear(normed, projection, scale, slice(width, None)), 2)
                q = layers.linear(inputs.read(normed), projection, scale, slice(width))
                stream, bias = inputs.read(stream), inputs.bias_for_read(bias)
            else:
                q, k, v = b.split(layers.linear(normed, projection, scale), 3)
            context = operators.attend(q, k, v, bias, heads, heads.width**-0.5 / scale**2)
            update = layers.linear(context, f"{layer}.self_attn.out_proj.", scale)
            stream, normed = operators.add_and_norm(stream, update, second)
            hidden = b.op("Relu", layers.linear(normed, f"{layer}.linear1.", scale))
            update = layers.linear(hidden, f"{layer}.linear2.", scale)
        return b.op("Add", stream, update)


def _stage(index: int) -> str:
    """A head layer, or for -1 the sum that comes before them all."""
    return f"head.layers.{index}" if index >= 0 else "type_emb"


def _act_features(b: Builder, logits: ir.Value, marker_mask: ir.Value) -> list[ir.Value]:
    """Top probability, its gap to the second, normalised entropy and option count, each [questions, 1]."""

    def total(x: ir.Value) -> ir.Value:
        return b.op("ReduceSum", x, b.ints(1))

    def largest(x: ir.Value) -> ir.Value:
        return b.op("ReduceMax", x, axes=[1])

    p = b.op("Softmax", logits, axis=-1)
    top = largest(p)
    # TopK would run on the CPU. The gap is to the largest of the rest, and zero when the top is shared.
    is_top = b.cast(b.op("GreaterOrEqual", p, top, dtype=ir.DataType.BOOL), FLOAT)
    rest = largest(b.op("Mul", p, b.op("Sub", 1.0, is_top)))
    gap = b.op("Mul", b.op("Sub", top, rest), b.op("Relu", b.op("Sub", 2.0, total(is_top))))
    count = b.op("Clip", total(marker_mask), 2.0)
    entropy = b.op("Neg", total(b.op("Mul", p, b.op("Log", b.op("Clip", p, 1e-9)))))
    return [top, gap, b.op("Div", entropy, b.op("Log", count)), b.op("Div", count, 255.0)]
