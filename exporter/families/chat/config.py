"""A Llama or Qwen2 checkpoint's `config.json`, as transformers 4 and 5 each save it."""

import json
import math
from typing import Any, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.graph.operators import Heads, rope_frequencies
from tabship.exporter.tensors import Floats
from tabship.exporter.text.folder import TextFolder

# Each graph holds RoPE's tables for this many, and a tab holds a cache of up to as many.
MAX_TOKENS = 4096
_MIN_TOKENS = 128
_MODEL_TYPES = ("llama", "qwen2")
_ROPE_TYPES = ("default", "dynamic", "linear", "llama3", "yarn")
# What transformers does when a key has none of these values.
_UNFOLLOWED: dict[str, tuple[str, tuple[Any, ...]]] = {
    "hidden_act": ("gates its feed-forward layers otherwise than with SiLU", ("silu", "swish")),
    "is_causal": ("lets a token see those after it", (True,)),
    "partial_rotary_factor": ("turns only a part of each head", (1,)),
    "per_layer_config": ("builds some layers otherwise than the rest", ({},)),
    "kv_sharing_modes": ("lets layers share a cache", ()),
}


class _Rope(BaseModel):
    # Within the model's own length, "dynamic" is the default.
    rope_type: str = Field("default", validation_alias=AliasChoices("rope_type", "type"))
    rope_theta: PositiveFloat | None = None
    factor: PositiveFloat | None = None
    original_max_position_embeddings: PositiveInt | None = None
    low_freq_factor: PositiveFloat = 1
    high_freq_factor: PositiveFloat = 4
    beta_fast: float | None = None
    beta_slow: float | None = None
    truncate: bool = True
    attention_factor: PositiveFloat | None = None
    mscale: float | None = None
    mscale_all_dim: float | None = None

    def kept(self, frequencies: Floats, theta: float, trained_length: int) -> Any:
        """Each wave's share of its old speed. Llama 3 and YaRN slow the long ones, and blend the middling."""
        if self.rope_type == "llama3":
            waves = trained_length * frequencies / (2 * math.pi)
            return np.interp(waves, [self.low_freq_factor, self.high_freq_factor], [0, 1])
        if self.rope_type == "yarn":
            pairs, turns = len(frequencies), (self.beta_fast or 32, self.beta_slow or 1)
            first, last = (pairs * math.log(trained_length / (2 * math.pi * count), theta) for count in turns)
            first, last = (math.floor(first), math.ceil(last)) if self.truncate else (first, last)
            first, last = max(first, 0), min(last, 2 * pairs - 1)
            return 1 - np.clip((np.arange(pairs) - first) / (last - first or 0.001), 0, 1)
        return 0 if self.rope_type == "linear" else 1

    def gain(self, factor: float) -> float:
        """YaRN also lengthens the queries and the keys."""
        if self.rope_type != "yarn":
            return 1
        growth = 0.1 * math.log(max(factor, 1))
        if self.mscale and self.mscale_all_dim:
            return self.attention_factor or (1 + self.mscale * growth) / (1 + self.mscale_all_dim * growth)
        return self.attention_factor or 1 + growth


def _require_followable(source: TextFolder) -> None:
    def refuse(key: str, value: Any, effect: str) -> InputError:
        return InputError(
            f"{source.config_path}: with `{key}` set to {json.dumps(value):.60}, transformers {effect}. "
            "tabship builds no such graph, so it cannot export this model."
        )

    config = source.config
    rope_key = "rope_scaling" if config.get("rope_scaling") else "rope_parameters"
    rope = config[rope_key] if isinstance(config.get(rope_key), dict) else {}
    for key, (effect, followed) in _UNFOLLOWED.items():
        if (value := rope.get(key, config.get(key))) not in (None, *followed):
            raise refuse(key, value, effect)
    if any(isinstance(value, dict) for value in rope.values()):
        raise refuse(rope_key, rope, "tells positions apart in another way for each kind of layer")
    if (kind := rope.get("rope_type", rope.get("type", "default"))) not in _ROPE_TYPES:
        raise refuse(rope_key, kind, f"tells positions apart by another RoPE than {', '.join(_ROPE_TYPES)}")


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
    original_max_position_embeddings: PositiveInt | None = None
    rms_norm_eps: PositiveFloat = 1e-6
    attention_bias: bool = False
    mlp_bias: bool = False
    tie_word_embeddings: bool = False
    rope_theta: PositiveFloat = 10_000
    rope_scaling: _Rope | None = None
    rope_parameters: _Rope | None = None
    use_sliding_window: bool = False
    sliding_window: int | None = None
    attention_chunk_size: int | None = None

    @classmethod
    def of(cls, source: TextFolder) -> Self:
        if source.model_type not in _MODEL_TYPES:
            raise InputError(
                f"{source.config_path} describes a {source.model_type} language model. "
                f"tabship exports those whose `model_type` is {' or '.join(_MODEL_TYPES)}."
            )
        _require_followable(source)
        return validate(cls, source.config, str(source.config_path), "tabship cannot export it as it stands.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.num_attention_heads % self.shared_heads:
            raise ValueError("`num_attention_heads` is no multiple of `num_key_value_heads`")
        if self.heads.width % 2 or not self.heads.width:
            raise ValueError(f"a head has {self.heads.width} channels, and RoPE turns them in pairs")
        if self.max_tokens < _MIN_TOKENS:
            raise ValueError(
                f"its `sliding_window` or `attention_chunk_size` lets a token see only {self.max_tokens} tokens, "
                f"and a page needs room for {_MIN_TOKENS}"
            )
        return self

    @property
    def heads(self) -> Heads:
        return Heads(self.num_attention_heads, self.head_dim or self.hidden_size // self.num_attention_heads)

    @property
    def shared_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def frequencies(self) -> Floats:
        theta = self._rope.rope_theta or self.rope_theta
        frequencies = rope_frequencies(self.heads, theta)
        kept = self._rope.kept(frequencies, theta, self._trained_length)
        return np.asarray(frequencies * (kept + (1 - kept) / self._rope_factor), np.float32)

    @property
    def rotation_gain(self) -> float:
        return self._rope.gain(self._rope_factor)

    @property
    def max_tokens(self) -> int:
        """Up to a window's length, it hides nothing. A Llama has no mask for one, but `generate` trims its cache."""
        slides = self.use_sliding_window or self.model_type == "llama"
        windows = (self.sliding_window if slides else None, self.attention_chunk_size)
        return min(self.max_position_embeddings, MAX_TOKENS, *filter(None, windows))

    @property
    def _rope(self) -> _Rope:
        return self.rope_scaling or self.rope_parameters or _Rope()

    @property
    def _trained_length(self) -> int:
        own = self.original_max_position_embeddings or self._rope.original_max_position_embeddings
        return own or self.max_position_embeddings

    @property
    def _rope_factor(self) -> float:
        return self._rope.factor or self.max_position_embeddings / self._trained_length
