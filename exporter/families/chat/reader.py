"""Putting one growing sequence to an exported graph, as the page does."""

from collections.abc import Sequence

import numpy as np

from tabship.core.names import Target
from tabship.exporter.families.cached_feeds import cached_feeds
from tabship.exporter.families.chat.generation_rules import Logits
from tabship.exporter.families.protocol import PAST, PAST_KEY_VALUES, Arrays, RunGraph, carried_over

# As in lib/families/chat/reader.js.
CHUNK_TOKENS = 256
_MOST_KEPT = 5


def feeds_for(target: Target, ids: Sequence[int], start: int) -> Arrays:
    if target == "web":
        return cached_feeds(ids, start)
    return {"input_ids": np.array([ids], np.int64), "position_ids": start + np.arange(len(ids), dtype=np.int64)[None]}


class Reader:
    def __init__(self, run: RunGraph, target: Target) -> None:
        self._run = run
        self._target = target
        self.cache: Arrays = {}
        self.length = 0

    def __call__(self, ids: Sequence[int]) -> Logits:
        for start in range(0, len(ids), CHUNK_TOKENS):
            chunk = ids[start : start + CHUNK_TOKENS]
            outputs = self._run({**feeds_for(self._target, chunk, self.length), **self.cache})
            self.cache = carried_over(outputs, PAST if self._target == "web" else PAST_KEY_VALUES)
            self.length += len(chunk)
        return np.asarray(outputs["logits"][0, 0])


class Readings:
    """The caches of the last few replies, so that a conversation is not read again at each turn."""

    def __init__(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._kept: list[tuple[list[int], Arrays]] = []

    def resumed(self, reader: Reader, ids: list[int]) -> Reader:
        """The last token is always left to read, for its logits."""
        for earlier, cache in self._kept:
            shared = next(
                (n for n, pair in enumerate(zip(earlier, ids, strict=False)) if pair[0] != pair[1]), len(earlier)
            )
            if (length := min(shared, len(ids) - 1)) > reader.length:
                reader.length, reader.cache = length, cache
        tokens = np.arange(reader.length)
        reader.cache = {name: array.take(tokens, min(array.ndim - 1, 2)) for name, array in reader.cache.items()}
        return reader

    def keep(self, reader: Reader, ids: list[int]) -> None:
        others = [(earlier, cache) for earlier, cache in self._kept if ids[: len(earlier)] != earlier]
        self._kept = [*others, (ids[: reader.length], reader.cache)][-_MOST_KEPT:]
        while sum(len(earlier) for earlier, _ in self._kept) > self._most_tokens:
            del self._kept[0]
