"""The ModernBERT encoder: its configuration, its tensors and its graph."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import onnx_ir as ir
from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.exporter.graph import masks
from tabship.exporter.graph.activations import ACTIVATIONS, Activation
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.encoder import HeadLayer
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.operators import Heads, Rotate
from tabship.exporter.graph.tokens import Tokens
from tabship.exporter.tensors import Shapes

LayerType = Literal["full_attention", "sliding_attention"]
_MAX_LAYERS = 1024


class _Rope(BaseModel):
    rope_type: Literal["default"] = Field("default", validation_alias=AliasChoices("rope_type", "type"))
    rope_theta: PositiveFloat | None = None


class _RopeParameters(_Rope):
    full_attention: _Rope | None = None
    sliding_attention: _Rope | None = None


class EncoderConfig(BaseModel):
    """The keys of a transformers config that shape the computation, with that library's defaults."""

    vocab_size: PositiveInt = 50368
    hidden_size: PositiveInt = 768
    intermediate_size: PositiveInt = 1152
    num_hidden_layers: PositiveInt = 22
    num_attention_heads: PositiveInt = 12
    hidden_activation: Activation = "gelu"
    norm_eps: PositiveFloat = 1e-5
    norm_bias: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    local_attention: NonNegativeInt = 128
    # transformers 5 writes `layer_types` and `rope_parameters`; version 4 writes the keys below each.
    layer_types: list[LayerType] | None = None
    global_attn_every_n_layers: PositiveInt = 3
    rope_parameters: _RopeParameters | None = None
    global_rope_theta: PositiveFloat = 160_000.0
    local_rope_theta: PositiveFloat | None = 10_000.0
    rope_scaling: None = None
    sliding_window: int | None = None
    is_causal: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % (2 * self.num_attention_heads):
            raise ValueError("`hidden_size` does not divide into attention heads of even width")
        if self.is_causal:
            raise ValueError("`is_causal` is true, so that a token does not see those after it")
        if self.sliding_window not in (None, self.window_radius):
            raise ValueError("`sliding_window` is not half of `local_attention`, and only transformers 5 obeys it")
        if self.num_hidden_layers > _MAX_LAYERS:
            raise ValueError(f"`num_hidden_layers` is over the limit of {_MAX_LAYERS}")
        if self.layer_types is not None and len(self.layer_types) != self.num_hidden_layers:
            raise ValueError("`layer_types` does not have one entry for each of `num_hidden_layers`")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        data: Any = read_json(path, "The checkpoint needs its encoder's configuration.")
        if isinstance(data, dict) and data.get("model_type") != "modernbert":
            raise InputError(
                f"{path}: the architecture is {data.get('model_type')!r}, which tabship cannot export. "
                "The encoder must be a ModernBERT, as mmBERT and Ettin also are."
            )
        remedy = "tabship exports ModernBERT encoders that read both ways, with GELU, ReLU or SiLU, and unscaled RoPE."
        return validate(cls, data, str(path), remedy)

    @property
    def heads(self) -> Heads:
        return Heads(self.num_attention_heads, self.hidden_size // self.num_attention_heads)

    @property
    def window_radius(self) -> int:
        return self.local_attention // 2

    @property
    def fragile_layers(self) -> int:
        """The first layers, which compute in fp32 in every graph, and whose outlier columns are not quantized.

        On ModernBERT-large, the answers that rounding moves most owe nearly all of that to these.
        """
        return min(6, self.num_hidden_layers // 4)

    def layer_type(self, index: int) -> LayerType:
        if self.layer_types is not None:
            return self.layer_types[index]
        return "sliding_attention" if index % self.global_attn_every_n_layers else "full_attention"

    def rope_theta(self, layer_type: LayerType) -> float:
        parameters = self.rope_parameters or _RopeParameters()
        if layer_type == "full_attention":
            return (parameters.full_attention or parameters).rope_theta or self.global_rope_theta
        theta = (parameters.sliding_attention or parameters).rope_theta
        return theta or self.local_rope_theta or self.global_rope_theta

    def shapes(self, prefix: str) -> Shapes:
        width, inner = self.hidden_size, self.intermediate_size
        shapes: dict[str, tuple[int, ...]] = {f"{prefix}embeddings.tok_embeddings.weight": (self.vocab_size, width)}

        def add(name: str, shape: tuple[int, ...], has_bias: bool) -> None:
            shapes[f"{prefix}{name}.weight"] = shape
            if has_bias:
                shapes[f"{prefix}{name}.bias"] = shape[:1]

        add("embeddings.norm", (width,), self.norm_bias)
        for index in range(self.num_hidden_layers):
            if index > 0:
                add(f"layers.{index}.attn_norm", (width,), self.norm_bias)
            add(f"layers.{index}.attn.Wqkv", (3 * width, width), self.attention_bias)
            add(f"layers.{index}.attn.Wo", (width, width), self.attention_bias)
            add(f"layers.{index}.mlp_norm", (width,), self.norm_bias)
            add(f"layers.{index}.mlp.Wi", (2 * inner, width), self.mlp_bias)
            add(f"layers.{index}.mlp.Wo", (width, inner), self.mlp_bias)
        add("final_norm", (width,), self.norm_bias)
        return shapes


class HeadedConfig(EncoderConfig):
    """As transformers' own classes read it, with the keys of their heads."""

    base_name: ClassVar[str] = "model"
    has_types: ClassVar[bool] = False
    is_rotary: ClassVar[bool] = True
    unplaced_id: ClassVar[None] = None

    max_position_embeddings: PositiveInt = 8192
    classifier_pooling: Literal["cls", "mean"] = "cls"
    classifier_bias: bool = False
    classifier_activation: str = "gelu"

    @field_validator("classifier_activation")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ACTIVATIONS:
            raise ValueError(f"it should be one of {', '.join(ACTIVATIONS)}")
        return name

    def joined(self, prefix: str) -> dict[str, list[str]]:
        return {}

    def text_head(self, width: int) -> Sequence[HeadLayer]:
        dense = HeadLayer("head.dense", self.hidden_size, self.classifier_activation, self.classifier_bias)
        normed = dense._replace(norm="head.norm", norm_bias=self.norm_bias, norm_epsilon=self.norm_eps)
        return normed, HeadLayer("classifier", width)

    def token_head(self, width: int, name: str) -> Sequence[HeadLayer]:
        return self.text_head(width)

    def encode(self, layers: Layers, prefix: str, tokens: Tokens, special_ids: Sequence[int]) -> tuple[ir.Value, float]:
        return encode(layers, self, prefix, tokens, special_ids), layers.stream_scale


def encode(layers: Layers, config: EncoderConfig, prefix: str, tokens: Tokens, special_ids: Sequence[int]) -> ir.Value:
    """The output of the layers and the final norm, times `layers.stream_scale`."""
    b, operators, scale = layers.builder, layers.operators, layers.stream_scale
    window = masks.beyond_window(b, tokens.positions, config.window_radius)

    @cache
    def bias_and_rotation(kind: LayerType, _float_type: ir.DataType) -> tuple[ir.Value, Rotate]:
        barriers = [*tokens.barriers, window] if kind == "sliding_attention" else tokens.barriers
        rotate = operators.rotary(tokens.rotary_positions, config.heads, config.rope_theta(kind), tokens.max_count)
        return masks.attention_bias(b, barriers), rotate

    b.scope = f"{prefix}embeddings"
    embedded = layers.embed(tokens.ids, f"{prefix}embeddings.tok_embeddings.weight", special_ids)
    compute_type, b.float_type = b.float_type, FLOAT
    embedding_norm = layers.norm(f"{prefix}embeddings.norm", config.norm_eps, 1, scale)
    stream = normed = operators.norm(b.cast(embedded), embedding_norm)
    b.tap(b.scope, stream, scale)

    depth = config.num_hidden_layers
    for index in range(depth):
        b.scope = layer = f"{prefix}layers.{index}"
        early = index < config.fragile_layers
        b.float_type = FLOAT if early else compute_type
        stream, normed = b.cast(stream), b.cast(normed)
        bias, rotate = bias_and_rotation(config.layer_type(index), b.float_type)
        # Attention is linear in its values, so a scaled input gives a scaled update. Only the scores need undoing.
        q, k, v = rotate(layers.linear(normed, f"{layer}.attn.Wqkv.", scale, fragile=early, sums_in_fp32=True))
        score_scale = config.heads.width**-0.5 / scale**2
        context = operators.attend(q, k, v, bias, config.heads, score_scale)
        update = layers.linear(context, f"{layer}.attn.Wo.", scale)
        mlp_norm = layers.norm(f"{layer}.mlp_norm", config.norm_eps, scale, 1)
        stream, normed = operators.add_and_norm(stream, update, mlp_norm)

        hidden, gate = b.split(layers.linear(normed, f"{layer}.mlp.Wi.", fragile=early), 2)
        gated = b.op("Mul", ACTIVATIONS[config.hidden_activation](operators, hidden), b.scale(gate, scale))
        update = layers.linear(gated, f"{layer}.mlp.Wo.", scale, fragile=early)
        following = f"{prefix}layers.{index + 1}.attn_norm" if index + 1 < depth else f"{prefix}final_norm"
        stream, normed = operators.add_and_norm(stream, update, layers.norm(following, config.norm_eps, scale, scale))
        b.tap(layer, stream, scale)
    b.tap(f"{prefix}final_norm", normed, scale)
    return normed
