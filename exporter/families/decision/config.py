"""A checkpoint's `rl_agent_config.json`, and the `meta.json` that an export keeps of it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer

from tabship.core.documents import Document
from tabship.exporter.tensors import Shapes
from tabship.exporter.vocabulary.scripts import Scripts

OptionLayout = Literal["sequential", "parallel"]
TOKENIZER_NAME = "tokenizer.json"
MAX_TOKENS = 8192
ACT_FEATURES = 4
_ACT_WIDTH = 256


class _Training(BaseModel):
    abstention_thresholds: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = None


class AgentConfig(BaseModel):
    encoder: str
    head_layers: int = Field(ge=0, le=1024)
    max_len: int = Field(512, ge=16, le=MAX_TOKENS)
    head_max_len: int = Field(192, gt=0)
    act_costs: dict[str, Any] | list[Any] = {}
    # laya accepts any value here and falls back to 1, so these are cleaned rather than refused.
    temperature: list[Any] = Field([1.0, 1.0, 1.0], min_length=3, max_length=3)
    temperature_by_options: dict[str, Any] = {}
    option_layout: OptionLayout = "sequential"
    training: _Training | None = None
    notice: str | None = None
    """tabship's own key, which laya ignores: what the page tells its visitors about this checkpoint."""

    @property
    def actions(self) -> int:
        return len(self.act_costs) + 1

    @property
    def row_len(self) -> int:
        """Questions share a row up to this length. Attention costs its square, which soon outweighs the saving."""
        return max(self.max_len, 512)

    def head_shapes(self, width: int) -> Shapes:
        shapes: dict[str, tuple[int, ...]] = {"type_emb.weight": (3, width), "temperature": (3,)}
        with_bias: dict[str, tuple[int, ...]] = {
            "scorer.0.": (width,),
            "scorer.1.": (width, width),
            "scorer.3.": (1, width),
            "act_head.0.": (_ACT_WIDTH, width + ACT_FEATURES),
            "act_head.2.": (self.actions, _ACT_WIDTH),
        }
        for layer in (f"head.layers.{index}" for index in range(self.head_layers)):
            with_bias |= {
                f"{layer}.norm1.": (width,),
                f"{layer}.self_attn.in_proj_": (3 * width, width),
                f"{layer}.self_attn.out_proj.": (width, width),
                f"{layer}.norm2.": (width,),
                f"{layer}.linear1.": (4 * width, width),
                f"{layer}.linear2.": (width, 4 * width),
            }
        for prefix, shape in with_bias.items():
            shapes |= {f"{prefix}weight": shape, f"{prefix}bias": shape[:1]}
        return shapes


class SpecialTokens(BaseModel):
    cls: int
    sep: int
    mask: int
    pad: int
    mask_text: str


class DecisionMeta(Document):
    format: str = "tabship-decision"
    version: int = 1
    max_len: int
    head_max_len: int
    row_len: int
    window_radius: int
    option_layout: OptionLayout
    special_tokens: SpecialTokens
    clean_up_tokenization_spaces: bool
    temperature: list[float]
    temperature_by_options: dict[str, float]
    binning_map: dict[str, Any]
    questions: dict[str, Any] | None
    min_confidence: dict[str, float] | None
    notice: str | None = None
    scripts: Scripts | None = None

    @model_serializer(mode="wrap")
    def _without_the_unset(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if key not in ("notice", "scripts") or value}
