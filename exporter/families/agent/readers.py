"""Putting a transcript to an exported graph, as the page does for each target."""

from collections.abc import Callable

import numpy as np

from tabship.core.names import Target
from tabship.exporter.families.agent.planner import Read, Reading
from tabship.exporter.families.agent.transcript import MARKERS
from tabship.exporter.families.cached_feeds import cached_feeds
from tabship.exporter.families.protocol import Arrays, RunGraph, carried_over


def _reading(outputs: Arrays) -> Reading:
    return Reading(outputs["logits"][0], outputs["hidden"][0])


def _read_whole(run: RunGraph) -> Read:
    return lambda ids: _reading(run({"input_ids": np.array([list(ids)], np.int64)}))


class _CachedReader:
    """Reads one transcript as it grows, each byte once."""

    def __init__(self, run: RunGraph) -> None:
        self._run = run
        self._cache: Arrays = {}
        self._pieces: list[Reading] = []
        self._length = 0
        # A page keeps the opening marker read between calls, so every prompt meets a cache there.
        self(MARKERS["user"].encode())

    def __call__(self, ids: bytes) -> Reading:
        outputs = self._run({**cached_feeds(ids[self._length :], self._length), **self._cache})
        self._cache = carried_over(outputs)
        self._pieces.append(_reading(outputs))
        self._length = len(ids)
        return Reading(*map(np.concatenate, zip(*self._pieces, strict=True)))


READERS: dict[Target, Callable[[RunGraph], Read]] = {"web": _CachedReader, "portable": _read_whole}
