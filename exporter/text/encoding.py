"""Texts to tokens, from an export's assets alone. The browser library does the same in JavaScript."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tabship.exporter.text.long_texts import StretchTokenizer
from tabship.exporter.text.meta import TextMeta, TokenSlot
from tabship.exporter.text.tokenizer import TOKENIZER_NAME

Texts = Sequence[str]
"""One text, or the two of a pair."""


class Entailment(NamedTuple):
    """A pair of which only the premise is cut, as by the zero-shot pipeline, if that leaves any of it."""

    premise: str
    hypothesis: str


@dataclass(frozen=True)
class Encoded:
    ids: list[int]
    types: list[int]
    truncated: bool


def kept_lengths(lengths: Sequence[int], room: int) -> list[int]:
    """transformers' `longest_first`: the longer text gives way until both are level. The odd token stays with it."""
    if sum(lengths) <= room:
        return list(lengths)
    if len(lengths) == 1:
        return [room]
    shorter = min(*lengths, room // 2)
    return [room - shorter, shorter] if lengths[0] > lengths[1] else [shorter, room - shorter]


class TextEncoder:
    def __init__(self, assets: Path, meta: TextMeta) -> None:
        self._tokenizer = StretchTokenizer(assets / TOKENIZER_NAME)
        self._meta = meta

    def shortened(self, texts: Texts) -> Texts:
        """The same input, less what truncation would drop in any case."""
        kept = self._tokenizer.shortened(texts, self._meta.max_len, self._meta.truncation_side == "left")
        return Entailment(*kept) if isinstance(texts, Entailment) else kept

    def encode(self, texts: Texts) -> Encoded:
        meta = self._meta
        slots = meta.template.pair if len(texts) == 2 else meta.template.single
        parts = [self._tokenizer.ids(text) for text in self.shortened(texts)]
        lengths = [len(part) for part in parts]
        room = meta.max_len - sum(isinstance(slot, TokenSlot) for slot in slots)
        if isinstance(texts, Entailment) and lengths[1] < room:
            kept = [min(lengths[0], room - lengths[1]), lengths[1]]
        else:
            kept = kept_lengths(lengths, room)
        ids: list[int] = []
        types: list[int] = []
        for slot in slots:
            if isinstance(slot, TokenSlot):
                piece = [slot.token]
            else:
                start = lengths[slot.text] - kept[slot.text] if meta.truncation_side == "left" else 0
                piece = parts[slot.text][start : start + kept[slot.text]]
            ids += piece
            types += [slot.type] * len(piece)
        return Encoded(ids, types, kept != lengths)
