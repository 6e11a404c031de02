"""The BERT encoder, and DistilBERT and RoBERTa, which differ from it in their names and in a few details."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, Self

import onnx_ir as ir
from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tabship.exporter.graph import masks
from tabship.exporter.graph.activations import ACTIVATIONS, Activation
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.encoder import HeadLayer
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.operators import Heads
from tabship.exporter.graph.tokens import Tokens
from tabship.exporter.tensors import Matrix, Shapes

_WORDS, _POSITIONS, _TYPES = (f"embeddings.{name}_embeddings.weight" for name in ("word", "position", "token_type"))
_JOINED = "attention.self.qkv"


class _Names(NamedTuple):
    """Of the stack of layers, and of the modules in each."""

    stack: str = "encoder.layer"
    projections: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    merge: str = "attention.output.dense"
    first_norm: str = "attention.output.LayerNorm"
    widen: str = "intermediate.dense"
    narrow: str = "output.dense"
    second_norm: str = "output.LayerNorm"


class BertConfig(BaseModel):
    """The keys of a transformers config that shape the computation, with that library's defaults."""

    base_name: ClassVar[str] = "bert"
    names: ClassVar[_Names] = _Names()
    is_rotary: ClassVar[bool] = False

    vocab_size: PositiveInt = 30522
    hidden_size: PositiveInt = 768
    intermediate_size: PositiveInt = 3072
    num_hidden_layers: int = Field(12, gt=0, le=1024)
    num_attention_heads: PositiveInt = 12
    max_position_embeddings: PositiveInt = 512
    type_vocab_size: PositiveInt = 2
    layer_norm_eps: PositiveFloat = 1e-12
    hidden_act: Activation = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("`hidden_size` does not divide into attention heads")
        return self

    @property
    def has_types(self) -> bool:
        return True

    @property
    def unplaced_id(self) -> int | None:
        return None

    def text_head(self, width: int) -> Sequence[HeadLayer]:
        return HeadLayer("bert.pooler.dense", self.hidden_size, "tanh"), HeadLayer("classifier", width)

    def token_head(self, width: int, name: str) -> Sequence[HeadLayer]:
        return [HeadLayer(name, width)]

    def _tables(self) -> dict[str, int]:
        return {_WORDS: self.vocab_size, _POSITIONS: self.max_position_embeddings, _TYPES: self.type_vocab_size}

    def _layers(self, prefix: str) -> list[str]:
        return [f"{prefix}{self.names.stack}.{index}" for index in range(self.num_hidden_layers)]

    def shapes(self, prefix: str) -> Shapes:
        width, inner, names = self.hidden_size, self.intermediate_size, self.names
        shapes: dict[str, tuple[int, ...]] = {prefix + name: (rows, width) for name, rows in self._tables().items()}
        in_a_layer: Shapes = {
            **dict.fromkeys((*names.projections, names.merge), (width, width)),
            **dict.fromkeys((names.first_norm, names.second_norm), (width,)),
            names.widen: (inner, width),
            names.narrow: (width, inner),
        }
        modules = {f"{layer}.{name}": shape for layer in self._layers(prefix) for name, shape in in_a_layer.items()}
        for name, shape in {f"{prefix}embeddings.LayerNorm": (width,), **modules}.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return shapes

    def joined(self, prefix: str) -> dict[str, list[str]]:
        """Each layer's three projections as one, for one product."""
        return {
            f"{layer}.{_JOINED}.{kind}": [f"{layer}.{name}.{kind}" for name in self.names.projections]
            for layer in self._layers(prefix)
            for kind in ("weight", "bias")
        }

    def encode(self, layers: Layers, prefix: str, tokens: Tokens, special_ids: Sequence[int]) -> tuple[ir.Value, float]:
        """Every sum is normalised at once, so fp16 needs no smaller stream."""
        b, operators, epsilon, names = layers.builder, layers.operators, self.layer_norm_eps, self.names
        heads = Heads(self.num_attention_heads, self.hidden_size // self.num_attention_heads)
        bias = masks.attention_bias(b, tokens.barriers)
        stream = self._embed(layers, prefix, tokens, special_ids)
        for layer in self._layers(prefix):
            b.scope = layer
            q, k, v = b.split(layers.linear(stream, f"{layer}.{_JOINED}."), 3)
            context = operators.attend(q, k, v, bias, heads, heads.width**-0.5)
            update = layers.linear(context, f"{layer}.{names.merge}.")
            _, stream = operators.add_and_norm(
                stream, update, layers.norm(f"{layer}.{names.first_norm}", epsilon, 1, 1)
            )

            hidden = ACTIVATIONS[self.hidden_act](operators, layers.linear(stream, f"{layer}.{names.widen}."))
            update = layers.linear(hidden, f"{layer}.{names.narrow}.")
            norm = layers.norm(f"{layer}.{names.second_norm}", epsilon, 1, 1)
            _, stream = operators.add_and_norm(stream, update, norm)
            b.tap(layer, stream)
        return stream, 1

    def _embed(self, layers: Layers, prefix: str, tokens: Tokens, special_ids: Sequence[int]) -> ir.Value:
        b = layers.builder
        b.scope = f"{prefix}embeddings"
        embedded = layers.embed(tokens.ids, prefix + _WORDS, special_ids)
        compute_type, b.float_type = b.float_type, FLOAT
        first = 0 if self.unplaced_id is None else self.unplaced_id + 1
        places = Matrix(layers.tensors, prefix + _POSITIONS, slice(first + tokens.max_count))
        positions, total = b.op("Gather", layers.weights.unquantized(b, places), tokens.positions), b.cast(embedded)
        if types := layers.vector(prefix + _TYPES):
            # A table of one row is every token's.
            total = b.op("Add", total, b.op("Gather", types, tokens.types) if tokens.types else types)
        norm = layers.norm(f"{b.scope}.LayerNorm", self.layer_norm_eps, 1, 1)
        stream = layers.operators.norm(b.op("Add", total, positions), norm)
        b.tap(b.scope, stream)
        b.float_type = compute_type
        return b.cast(stream)


class RobertaConfig(BertConfig):
    """XLM-R and CamemBERT are the same, under other tokenizers."""

    base_name: ClassVar[str] = "roberta"

    pad_token_id: NonNegativeInt = 1

    @property
    def has_types(self) -> bool:
        return self.type_vocab_size > 1

    @property
    def unplaced_id(self) -> int:
        return self.pad_token_id

    def text_head(self, width: int) -> Sequence[HeadLayer]:
        return HeadLayer("classifier.dense", self.hidden_size, "tanh"), HeadLayer("classifier.out_proj", width)


class DistilBertConfig(BertConfig):
    base_name: ClassVar[str] = "distilbert"
    names: ClassVar[_Names] = _Names(
        stack="transformer.layer",
        projections=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        merge="attention.out_lin",
        first_norm="sa_layer_norm",
        widen="ffn.lin1",
        narrow="ffn.lin2",
        second_norm="output_layer_norm",
    )

    hidden_size: PositiveInt = Field(768, validation_alias=AliasChoices("hidden_size", "dim"))
    intermediate_size: PositiveInt = Field(3072, validation_alias="hidden_dim")
    num_hidden_layers: int = Field(6, gt=0, le=1024, validation_alias=AliasChoices("num_hidden_layers", "n_layers"))
    num_attention_heads: PositiveInt = Field(12, validation_alias=AliasChoices("num_attention_heads", "n_heads"))
    hidden_act: Activation = Field("gelu", validation_alias="activation")

    @model_validator(mode="after")
    def _with_fixed_epsilon(self) -> Self:
        """transformers reads no key for it."""
        self.layer_norm_eps = 1e-12
        return self

    @property
    def has_types(self) -> bool:
        return False

    def _tables(self) -> dict[str, int]:
        return {_WORDS: self.vocab_size, _POSITIONS: self.max_position_embeddings}

    def text_head(self, width: int) -> Sequence[HeadLayer]:
        return HeadLayer("pre_classifier", self.hidden_size, "relu"), HeadLayer("classifier", width)


BERT_CONFIGS: dict[str, type[BertConfig]] = {
    "bert": BertConfig,
    "distilbert": DistilBertConfig,
    **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), RobertaConfig),
}
"""By `model_type`."""
