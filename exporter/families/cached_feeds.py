"""What agents and chat models feed to a graph with a cache, as in lib/families/cached-feeds.js."""

from collections.abc import Sequence

import numpy as np

from tabship.exporter.families.protocol import Arrays


def cached_feeds(ids: Sequence[int], start: int) -> Arrays:
    """The inputs of a `CachedCausal` graph, its cache aside, for the tokens from position `start` on."""
    end = start + len(ids)
    positions = np.arange(start, end)[None]
    return {
        "input_ids": np.array([list(ids)], np.int32),
        "rotary_positions": positions.astype(np.int64),
        "positions": positions.astype(np.float32),
        "last_position": np.array([end - 1], np.int32),
        "total_length": np.array([end], np.int32),
    }
