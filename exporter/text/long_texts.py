"""Tokenizing a long text a stretch at a time. Rust takes over a hundred bytes for each byte that it is given."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from tokenizers import Encoding, Tokenizer

from tabship.core.errors import InputError, first_line
from tabship.exporter.text.token_boundaries import Seams

STRETCH_CHARACTERS = 8192
MAX_UNBROKEN_CHARACTERS = 2**20
_REMEMBERED_TEXTS = 1024


class StretchTokenizer:
    """Gives exactly the ids that the whole text would, with no special tokens."""

    def __init__(self, tokenizer_json: Path) -> None:
        self._definition = tokenizer_json.read_bytes()

    @cached_property
    def whole(self) -> Tokenizer:
        return Tokenizer.from_buffer(self._definition)

    @cached_property
    def _seams(self) -> Seams:
        return Seams(self.whole)

    def ids(self, text: str) -> list[int]:
        return [id_ for _, ids in self._stretches(text) for id_ in ids]

    def shortened(self, texts: Sequence[str], limit: int, from_end: bool = False) -> list[str]:
        """One text or a pair, less what no truncation to `limit` tokens could keep.

        A text that is cut still has more than `limit` tokens, and the longer of a pair stays the longer.
        """
        if all(len(text) <= STRETCH_CHARACTERS for text in texts):
            return list(texts)
        if len(texts) == 1:
            return [self._cut(texts[0], limit, from_end)]
        first_is_longer = self._has_more_tokens(*texts)
        longer, shorter = texts if first_is_longer else reversed(texts)
        kept_shorter = self._cut(shorter, limit, from_end)
        kept_longer = self._cut(longer, max(limit, len(self.ids(kept_shorter))), from_end)
        if kept_longer == longer:
            return list(texts)
        return [kept_longer, kept_shorter] if first_is_longer else [kept_shorter, kept_longer]

    def _has_more_tokens(self, first: str, second: str) -> bool:
        """It reads no further than the shorter goes."""
        streams = (chain.from_iterable(ids for _, ids in self._stretches(text)) for text in (first, second))
        firsts, seconds = streams
        return any(next(seconds, None) is None for _ in firsts)

    def _cut(self, text: str, limit: int, from_end: bool) -> str:
        count = 0
        for (start, end), ids in self._stretches(text, from_end):
            count += len(ids)
            if count > limit:
                return text[max(0, start - 1) :] if from_end else text[:end]
        return text

    def _stretches(self, text: str, from_end: bool = False) -> Iterator[tuple[tuple[int, int], list[int]]]:
        starts = range(STRETCH_CHARACTERS, len(text), STRETCH_CHARACTERS)
        seams = filter(None, (self._seams.after(text, start) for start in (reversed(starts) if from_end else starts)))
        edge = len(text) if from_end else 0
        for seam in chain(seams, [len(text) - edge]):
            start, end = sorted((edge, seam))
            # After the character before it, a stretch is not taken for the start of a text.
            context = text[start - 1] if start else ""
            yield (start, end), self._encode(context + text[start:end])[len(self._encode(context)) :]
            edge = seam

    def _encode(self, text: str) -> list[int]:
        if len(text) > MAX_UNBROKEN_CHARACTERS:
            raise InputError(
                f"a text runs for {len(text):,} characters with no place where this model's tokenizer can part it, "
                f"over the limit of {MAX_UNBROKEN_CHARACTERS:,}. Shorten it."
            )
        return list(self.encoding(text).ids) if text else []

    def encoding(self, text: str) -> Encoding:
        """Of the whole text at once, with its offsets."""
        try:
            return self.whole.encode(text, add_special_tokens=False)
        except Exception as error:  # The tokenizers library raises the bare class.
            raise InputError(f"this model's tokenizer refuses the text ({first_line(error)}). Change it.") from error


class ThriftyTokenizer:
    """A transformers tokenizer for code that, like laya's, asks only for one text's ids, with no special tokens."""

    def __init__(self, tokenizer: Any, tokenizer_json: Path) -> None:
        self._tokenizer, self._stretches = tokenizer, StretchTokenizer(tokenizer_json)
        # Most cases ask the same few questions, and laya tokenizes each option anew.
        self._ids = lru_cache(_REMEMBERED_TEXTS)(lambda text, **options: tokenizer(text, **options)["input_ids"])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tokenizer, name)

    def __call__(self, text: str, **options: Any) -> Any:
        if len(text) > STRETCH_CHARACTERS and options == {"add_special_tokens": False}:
            return {"input_ids": self._stretches.ids(text)}
        if options.get("truncation"):
            (text,) = self._stretches.shortened([text], options["max_length"], self.truncation_side == "left")
        return {"input_ids": list(self._ids(text, **options))}
