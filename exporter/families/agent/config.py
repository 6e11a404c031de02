"""A LocalAgent backbone's configuration, and the tensors that it implies."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.families.agent.transcript import MARKERS

BYTE_VALUES = 256
ROUTES = ("web_search", "computer_use", "code", "app_action", "text")
NO_TOOL = ROUTES.index("text")
MAX_SEQ_LEN = 8192

Mixer = Literal["attn", "conv"]


def require_known_framing(document: Any, path: Path) -> None:
    """Refuse a checkpoint, or the meta.json beside it, that makes other tokens of a prompt than `framing` does."""

    def at(*keys: str) -> Any:
        value = document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    known: dict[tuple[str, ...], str] = {
        ("tokenizer", "kind"): "byte",
        ("encoding",): "utf-8-bytes",
        ("conversation_prompt_contract",): "legacy",
        **{("markers", name, "text"): text for name, text in MARKERS.items()},
    }
    for keys, wanted in known.items():
        if (found := at(*keys)) is not None and not (isinstance(found, str) and found == wanted):
            raise InputError(
                f"{path}: `{'.'.join(keys)}` is {found!r:.60}, so the model reads its prompts otherwise than tabship "
                f"would write them. tabship exports agents for which it is {wanted!r}."
            )


class BackboneConfig(BaseModel):
    """The defaults are upstream's, which drops the keys that it does not know."""

    vocab_size: int = 32000
    d_model: PositiveInt = 384
    embed_dim: PositiveInt | None = None
    n_layers: int = Field(default=12, ge=1, le=256)
    n_loops: int = Field(default=1, ge=1, le=256)
    n_heads: PositiveInt = 6
    n_kv_heads: PositiveInt = 2
    ffn_hidden: PositiveInt = 1024
    max_seq_len: int = Field(default=2048, ge=32, le=MAX_SEQ_LEN)
    rope_theta: float = Field(default=10000.0, gt=0, allow_inf_nan=False)
    norm_eps: float = Field(default=1e-5, gt=0, allow_inf_nan=False)
    tie_embeddings: bool = True
    qk_norm: bool = False
    conv_kernel: int = Field(default=3, ge=1, le=64)
    layer_types: list[Mixer] | None = None

    @classmethod
    def parse(cls, data: Any, origin: str) -> Self:
        config = validate(cls, data, origin, "Correct it, or save the checkpoint again.")
        experts = data.get("ffn_num_experts", 1)
        unsupported = {
            f"is a mixture of experts (ffn_num_experts is {experts})": experts != 1,
            "has a vision encoder (vision_enabled is true)": data.get("vision_enabled"),
            f"has a BPE vocabulary (vocab_size is {config.vocab_size})": config.vocab_size != BYTE_VALUES,
        }
        for what, applies in unsupported.items():
            if applies:
                raise InputError(f"{origin}: the model {what}. tabship exports dense, text-only, byte-level agents.")
        return config

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.d_model % (2 * self.n_heads):
            raise ValueError("`n_heads` must divide `d_model` into heads of even width")
        if self.n_heads % self.n_kv_heads:
            raise ValueError("`n_kv_heads` must divide `n_heads`")
        if len(self.mixers) != self.n_layers or "attn" not in self.mixers:
            raise ValueError("`layer_types` needs `n_layers` entries, and at least one `attn`")
        return self

    @property
    def mixers(self) -> list[Mixer]:
        attention: Mixer = "attn"
        return [attention] * self.n_layers if self.layer_types is None else self.layer_types

    @property
    def embed_width(self) -> int:
        return self.embed_dim or self.d_model

    @property
    def head_width(self) -> int:
        return self.d_model // self.n_heads

    def schedule(self) -> list[list[int]]:
        """For each loop, the blocks that run."""
        return [list(range(self.n_layers))] * self.n_loops

    def block_name(self, loop: int, index: int) -> str:
        """One run of a block, of which each loop makes one."""
        return f"loops.{loop}.blocks.{index}" if self.n_loops > 1 else f"blocks.{index}"

    def shapes(self) -> dict[str, tuple[int, ...]]:
        width, inner, embed = self.d_model, self.ffn_hidden, self.embed_width
        shared = self.n_kv_heads * self.head_width
        by_mixer: dict[Mixer, dict[str, tuple[int, ...]]] = {
            "attn": {"q": (width, width), "k": (shared, width), "v": (shared, width), "o": (width, width)},
            "conv": {"in_proj": (3 * width, width), "conv": (width, 1, self.conv_kernel), "out_proj": (width, width)},
        }
        if self.qk_norm:
            by_mixer["attn"] |= {"q_norm": (self.head_width,), "k_norm": (self.head_width,)}
        layers: dict[str, tuple[int, ...]] = {"embed": (BYTE_VALUES, embed), "norm": (width,)}
        if embed != width:
            layers |= {"in_proj": (width, embed), "out_proj": (embed, width)}
        if not self.tie_embeddings:
            layers["lm_head"] = (BYTE_VALUES, embed)
        for index, mixer in enumerate(self.mixers):
            block = {f"attn.{name}": shape for name, shape in by_mixer[mixer].items()}
            block |= {"attn_norm": (width,), "ffn_norm": (width,), "ffn.down": (width, inner)}
            block |= {"ffn.gate": (inner, width), "ffn.up": (inner, width)}
            layers |= {f"blocks.{index}.{name}": shape for name, shape in block.items()}
        shapes = {f"{name}.weight": shape for name, shape in layers.items()}
        return shapes | ({"loop_embed": (self.n_loops, width)} if self.n_loops > 1 else {})
