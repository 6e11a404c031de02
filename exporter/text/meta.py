"""The part of `meta.json` that the families of text encoders have in common."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from tabship.core.documents import Document
from tabship.core.manifest import RouteName
from tabship.exporter.vocabulary.scripts import Scripts

Pooling = Literal["cls", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]


class TokenSlot(BaseModel):
    token: int
    type: int


class TextSlot(BaseModel):
    text: Literal[0, 1]
    type: int


class Template(BaseModel):
    """Where the special tokens go, and each part's token type."""

    single: list[TokenSlot | TextSlot]
    pair: list[TokenSlot | TextSlot]


class Layout(BaseModel):
    """The inputs that an export's graphs take."""

    feeds: Literal["packed", "padded"]
    token_types: bool = False
    rotary: bool = False
    """Packed graphs only: the positions are given again, as the int64 `rotary_positions`."""
    unplaced_id: int | None = None
    """As in RoBERTa, a token of this id has that number as its position, and the others count on from it."""
    pooling: Pooling | None = None
    """How the tokens become one vector, if they do. Only a packed graph is given the weights."""
    pooling_mask: bool = False
    """Padded graphs only: `pooling_mask` is like `attention_mask`, but 0 for a prompt that is not pooled."""


class TextMeta(Layout, Document):
    route: RouteName
    max_len: int
    row_len: int
    """The tokens that texts may share in one run, padding included. A longer text runs alone."""
    overlap: int | None = None
    """For a task that reads all of its last text, in windows: the tokens that two windows share."""
    scripts: Scripts | None = None
    pad_id: int
    template: Template
    truncation_side: Literal["right", "left"] = "right"
    window_radius: int | None = None
    """How far a token sees in the layers that have a window. Only the choice of built-in cases depends on it."""
    strip: bool = False
    lower_case: bool = False
    prompts: dict[str, str] = {}
    """By name, what to put before a text, or before the first of a pair."""
    default_prompt: str | None = None
    """The name of the prompt that is used unless the caller names another."""
    unpooled_tokens: dict[str, int] = {}
    """By a prompt's name, how many tokens at the start of a sequence are not pooled."""

    @property
    def unpooled(self) -> int:
        return 0 if self.default_prompt is None else self.unpooled_tokens.get(self.default_prompt, 0)

    def tidied(self, text: str) -> str:
        text = text.strip() if self.strip else text
        return text.lower() if self.lower_case else text

    def prepared(self, texts: Sequence[str]) -> tuple[str, ...]:
        """What is tokenized for a text or a pair."""
        prompt = "" if self.default_prompt is None else self.prompts[self.default_prompt]
        return tuple(map(self.tidied, (prompt + texts[0], *texts[1:])))
