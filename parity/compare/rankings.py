"""Holding the order of each query's passages, whether they come in one case or in many."""

import math
from collections import deque

from tabship.parity.compare.metrics import RankingMetrics

_QUERIES_KEPT, _PASSAGES_KEPT = 1000, 1000
# Equal passages have equal scores but for fp32's last bits.
_EQUAL_SCORE = 1e-4


class Rankings:
    def __init__(self) -> None:
        self.metrics = RankingMetrics()
        self._scores: dict[str, deque[tuple[float, float]]] = {}
        self._reordered: set[str] = set()

    def add(self, query: str, expected: float, found: float) -> float:
        """The largest lead that this passage overturns or loses, as a choice between two would have it."""
        earlier = self._scores.pop(query, None) or deque(maxlen=_PASSAGES_KEPT)
        gap = max(
            (abs(expected - exact) for exact, moved in earlier if (expected - exact) * (found - moved) < 0), default=0
        )
        lead, m = math.tanh(gap / 2) * (gap > _EQUAL_SCORE), self.metrics
        m.queries += len(earlier) == 1
        if lead:
            m.reordered += query not in self._reordered
            m.largest_overturned_lead = max(m.largest_overturned_lead, lead)
            self._reordered.add(query)
        earlier.append((expected, found))
        self._scores[query] = earlier
        if len(self._scores) > _QUERIES_KEPT:
            del self._scores[oldest := next(iter(self._scores))]
            self._reordered.discard(oldest)
        return lead
