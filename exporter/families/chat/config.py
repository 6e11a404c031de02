"""A Llama or Qwen2 checkpoint's `config.json`, as transformers 4 and 5 each save it."""

import math
from typing import Any, Literal, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.graph.operators import Heads, rope_frequencies
from tabship.exporter.tensors import Floats
from tabship.exporter.text.folder import TextFolder

GENERATION_NAME = "generation_config.json"
TEMPLATE_NAME = "chat_template.jinja"
# Each graph holds RoPE's tables for this many, and a tab holds a cache of up to as many.
MAX_TOKENS = 4096
CUT_LAYERS = 2
_MIN_TOKENS = 128
_MODEL_TYPES = ("llama", "qwen2")


class _Rope(BaseModel):
    # Within the model's own length, "dynamic" is the default.
    rope_type: Literal["default", "dynamic", "linear", "llama3"] = Field(
        "default", validation_alias=AliasChoices("rope_type", "type")
    )
    rope_theta: PositiveFloat | None = None
    factor: PositiveFloat = 1
    low_freq_factor: PositiveFloat = 1
    high_freq_factor: PositiveFloat = 4
    original_max_position_embeddings: PositiveInt = 8192

    def scaled(self, frequencies: Floats) -> Floats:
        """Llama 3 slows the long waves alone, and blends those of middling length."""
        kept: Any = {"linear": 0}.get(self.rope_type, 1)
        if self.rope_type == "llama3":
            waves = self.original_max_position_embeddings * frequencies / (2 * math.pi)
            kept = np.interp(waves, [self.low_freq_factor, self.high_freq_factor], [0, 1])
        return np.asarray(frequencies * (kept + (1 - kept) / self.factor), np.float32)


class DecoderConfig(BaseModel):
    model_type: str
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: int = Field(ge=1, le=1000)
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    max_position_embeddings: int = Field(2048, ge=_MIN_TOKENS)
    hidden_act: Literal["silu", "swish"] = "silu"
    rms_norm_eps: PositiveFloat = 1e-6
    attention_bias: bool = False
    mlp_bias: bool = False
    tie_word_embeddings: bool = False
    rope_theta: PositiveFloat = 10_000
    rope_scaling: _Rope | None = None
    rope_parameters: _Rope | None = None
    use_sliding_window: bool = False
    sliding_window: int | None = Field(4096, ge=_MIN_TOKENS)

    @classmethod
    def of(cls, source: TextFolder) -> Self:
        if source.model_type not in _MODEL_TYPES:
            raise InputError(
                f"{source.config_path} describes a {source.model_type} language model. "
                f"tabship exports those whose `model_type` is {' or '.join(_MODEL_TYPES)}."
            )
        return validate(cls, source.config, str(source.config_path), "tabship cannot export it as it stands.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.num_attention_heads % self.shared_heads:
            raise ValueError("`num_attention_heads` is no multiple of `num_key_value_heads`")
        if self.heads.width % 2 or not self.heads.width:
            raise ValueError(f"a head has {self.heads.width} channels, and RoPE turns them in pairs")
        return self

    @property
    def heads(self) -> Heads:
        return Heads(self.num_attention_heads, self.head_dim or self.hidden_size // self.num_attention_heads)

    @property
    def shared_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def frequencies(self) -> Floats:
        rope = self.rope_scaling or self.rope_parameters or _Rope()
        return rope.scaled(rope_frequencies(self.heads, rope.rope_theta or self.rope_theta))

    @property
    def max_tokens(self) -> int:
        """Up to a sliding window's length, it hides nothing."""
        window = self.sliding_window if self.use_sliding_window else None
        return min(self.max_position_embeddings, window or MAX_TOKENS, MAX_TOKENS)

    def layer_count(self, cut: bool) -> int:
        return min(self.num_hidden_layers, CUT_LAYERS) if cut else self.num_hidden_layers
