"""Texts to tokens, from an export's assets alone. The browser library does the same in JavaScript."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from tabship.exporter.text.long_texts import StretchTokenizer
from tabship.exporter.text.meta import TextMeta, TextSlot, TokenSlot
from tabship.exporter.text.tokenizer import TOKENIZER_NAME
from tabship.exporter.text.windows import Window, require_readable, windows_over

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
    window: Window | None = None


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

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer.whole

    def shortened(self, texts: Texts) -> Texts:
        """The same input, less what truncation would drop in any case."""
        kept = self._tokenizer.shortened(texts, self._meta.max_len, self._meta.truncation_side == "left")
        return Entailment(*kept) if isinstance(texts, Entailment) else kept

    def sequences(self, texts: Texts) -> list[Encoded]:
        """One, unless the model reads in windows."""
        return [self.encode(texts)] if self._meta.overlap is None else self._windows(texts, self._meta.overlap)

    def encode(self, texts: Texts) -> Encoded:
        """Cut to the model's length."""
        parts = [self._tokenizer.ids(text) for text in self.shortened(texts)]
        lengths, room = [len(part) for part in parts], self._room(texts)
        if isinstance(texts, Entailment) and lengths[1] < room:
            kept = [min(lengths[0], room - lengths[1]), lengths[1]]
        else:
            kept = kept_lengths(lengths, room)
        from_end = self._meta.truncation_side == "left"
        cut = [part[len(part) - count :] if from_end else part[:count] for part, count in zip(parts, kept, strict=True)]
        ids, types, _ = self._laid_out(cut)
        return Encoded(ids, types, kept != lengths)

    def _windows(self, texts: Texts, overlap: int) -> list[Encoded]:
        for text in texts:
            require_readable(text)
        before, whole = [self._tokenizer.ids(text) for text in texts[:-1]], self._tokenizer.encoding(texts[-1])
        all_ids, spans, words, windows = whole.ids, whole.offsets, whole.word_ids, []
        for part in windows_over(len(all_ids), self._room(texts) - sum(map(len, before)), self._meta.max_len, overlap):
            ids, types, at = self._laid_out([*before, all_ids[part]])
            windows.append(Encoded(ids, types, False, Window(at, spans[part], words[part], part.start or 0)))
        return windows

    def _slots(self, count: int) -> list[TokenSlot | TextSlot]:
        return self._meta.template.pair if count == 2 else self._meta.template.single

    def _room(self, texts: Texts) -> int:
        return self._meta.max_len - sum(isinstance(slot, TokenSlot) for slot in self._slots(len(texts)))

    def _laid_out(self, parts: Sequence[list[int]]) -> tuple[list[int], list[int], int]:
        """The ids, their types, and where the last part begins."""
        ids, types, starts = list[int](), list[int](), {}
        for slot in self._slots(len(parts)):
            if isinstance(slot, TextSlot):
                starts[slot.text] = len(ids)
            piece = [slot.token] if isinstance(slot, TokenSlot) else parts[slot.text]
            ids += piece
            types += [slot.type] * len(piece)
        return ids, types, starts[max(starts)]
