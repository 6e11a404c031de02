"""The BERT encoder: its configuration, its tensors and its graph."""

from collections.abc import Sequence
from typing import Literal, Self

import onnx_ir as ir
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from tabship.exporter.graph import masks
from tabship.exporter.graph.activations import ACTIVATIONS
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.operators import Heads
from tabship.exporter.graph.tokens import Tokens
from tabship.exporter.tensors import Matrix, Shapes

_PROJECTIONS = ("query", "key", "value")


class BertConfig(BaseModel):
    """The keys of a transformers config that shape the computation, with that library's defaults."""

    vocab_size: PositiveInt = 30522
    hidden_size: PositiveInt = 768
    intermediate_size: PositiveInt = 3072
    num_hidden_layers: int = Field(12, gt=0, le=1024)
    num_attention_heads: PositiveInt = 12
    max_position_embeddings: PositiveInt = 512
    type_vocab_size: PositiveInt = 2
    layer_norm_eps: PositiveFloat = 1e-12
    hidden_act: Literal["gelu", "relu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("`hidden_size` does not divide into attention heads")
        return self

    @property
    def heads(self) -> Heads:
        return Heads(self.num_attention_heads, self.hidden_size // self.num_attention_heads)

    def shapes(self) -> Shapes:
        width, inner = self.hidden_size, self.intermediate_size
        shapes: dict[str, tuple[int, ...]] = {
            "embeddings.word_embeddings.weight": (self.vocab_size, width),
            "embeddings.position_embeddings.weight": (self.max_position_embeddings, width),
            "embeddings.token_type_embeddings.weight": (self.type_vocab_size, width),
        }
        with_bias: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (width,)}
        for layer in self._layers():
            with_bias |= {f"{layer}.attention.self.{name}": (width, width) for name in _PROJECTIONS}
            with_bias |= {
                f"{layer}.attention.output.dense": (width, width),
                f"{layer}.attention.output.LayerNorm": (width,),
                f"{layer}.intermediate.dense": (inner, width),
                f"{layer}.output.dense": (width, inner),
                f"{layer}.output.LayerNorm": (width,),
            }
        for name, shape in with_bias.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return shapes

    def joined(self) -> dict[str, list[str]]:
        """The tensors that `encode` wants besides: each layer's three projections as one, for one product."""
        return {
            f"{layer}.attention.self.qkv.{kind}": [f"{layer}.attention.self.{name}.{kind}" for name in _PROJECTIONS]
            for layer in self._layers()
            for kind in ("weight", "bias")
        }

    def _layers(self) -> list[str]:
        return [f"encoder.layer.{index}" for index in range(self.num_hidden_layers)]


def encode(layers: Layers, config: BertConfig, tokens: Tokens, special_ids: Sequence[int]) -> ir.Value:
    """The output of the last layer. Every sum is normalised at once, so fp16 needs no smaller stream."""
    b, operators, epsilon = layers.builder, layers.operators, config.layer_norm_eps
    bias = masks.attention_bias(b, tokens.barriers)

    b.scope = "embeddings"
    words = Matrix(layers.tensors, "embeddings.word_embeddings.weight")
    embedded = layers.weights.embed(b, tokens.ids, words, special_ids)
    compute_type, b.float_type = b.float_type, FLOAT
    places = Matrix(layers.tensors, "embeddings.position_embeddings.weight", slice(tokens.max_count))
    positions = b.op("Gather", layers.weights.unquantized(b, places), tokens.positions)
    types = b.op("Gather", layers.vector("embeddings.token_type_embeddings.weight"), tokens.types)
    total = b.op("Add", b.op("Add", b.cast(embedded), types), positions)
    stream = operators.norm(total, layers.norm("embeddings.LayerNorm", epsilon, 1, 1))
    b.tap(b.scope, stream)
    b.float_type = compute_type
    stream = b.cast(stream)

    for index in range(config.num_hidden_layers):
        b.scope = layer = f"encoder.layer.{index}"
        q, k, v = b.split(layers.linear(stream, f"{layer}.attention.self.qkv."), 3)
        context = operators.attend(q, k, v, bias, config.heads, config.heads.width**-0.5)
        update = layers.linear(context, f"{layer}.attention.output.dense.")
        norm = layers.norm(f"{layer}.attention.output.LayerNorm", epsilon, 1, 1)
        _, stream = operators.add_and_norm(stream, update, norm)

        hidden = ACTIVATIONS[config.hidden_act](operators, layers.linear(stream, f"{layer}.intermediate.dense."))
        update = layers.linear(hidden, f"{layer}.output.dense.")
        _, stream = operators.add_and_norm(stream, update, layers.norm(f"{layer}.output.LayerNorm", epsilon, 1, 1))
        b.tap(layer, stream)
    return stream
