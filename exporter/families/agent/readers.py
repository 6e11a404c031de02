"""Putting a transcript to an exported graph, as the page does for each target."""

from collections.abc import Callable

import numpy as np

from tabship.core.manifest import Target
from tabship.exporter.families.agent.framing import MARKERS
from tabship.exporter.families.agent.planner import Read, Reading
from tabship.exporter.families.protocol import PAST, PRESENT, Arrays, RunGraph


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
        positions = np.arange(self._length, len(ids))[None]
        feeds: Arrays = {
            "input_ids": np.array([list(ids[self._length :])], np.int32),
            "rotary_positions": positions.astype(np.int64),
            "positions": positions.astype(np.float32),
            "last_position": np.array([len(ids) - 1], np.int32),
            "total_length": np.array([len(ids)], np.int32),
        }
        outputs = self._run({**feeds, **self._cache})
        self._cache = {PAST + name.removeprefix(PRESENT): outputs[name] for name in outputs if name.startswith(PRESENT)}
        self._pieces.append(_reading(outputs))
        self._length = len(ids)
        return Reading(*map(np.concatenate, zip(*self._pieces, strict=True)))


READERS: dict[Target, Callable[[RunGraph], Read]] = {"web": _CachedReader, "portable": _read_whole}
