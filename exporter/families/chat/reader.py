"""Putting one growing sequence to an exported graph, as the page does."""

from collections.abc import Sequence

import numpy as np

from tabship.core.names import Target
from tabship.exporter.families.cached_feeds import cached_feeds
from tabship.exporter.families.chat.generation_rules import Logits
from tabship.exporter.families.protocol import PAST, PAST_KEY_VALUES, Arrays, RunGraph, carried_over

# As in lib/families/chat/reader.js.
CHUNK_TOKENS = 256


def feeds_for(target: Target, ids: Sequence[int], start: int) -> Arrays:
    if target == "web":
        return cached_feeds(ids, start)
    return {"input_ids": np.array([ids], np.int64), "position_ids": start + np.arange(len(ids), dtype=np.int64)[None]}


class Reader:
    def __init__(self, run: RunGraph, target: Target) -> None:
        self._run = run
        self._target = target
        self._cache: Arrays = {}
        self._length = 0

    def __call__(self, ids: Sequence[int]) -> Logits:
        for start in range(0, len(ids), CHUNK_TOKENS):
            chunk = ids[start : start + CHUNK_TOKENS]
            outputs = self._run({**feeds_for(self._target, chunk, self._length), **self._cache})
            self._cache = carried_over(outputs, PAST if self._target == "web" else PAST_KEY_VALUES)
            self._length += len(chunk)
        return np.asarray(outputs["logits"][0, 0])
