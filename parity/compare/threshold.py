"""Counting the decisions on which an app that acts only above some confidence would behave otherwise."""

import heapq
from collections.abc import Callable, Iterable, Mapping

from pydantic import BaseModel

from tabship.core.manifest import Count
from tabship.core.outcomes import Outcome
from tabship.parity.compare.findings import Crossing, Difference

_CROSSINGS_KEPT = 20

Confidences = Callable[[Outcome], Mapping[str, float]]
"""A family's `confidences`."""


class Crossings(BaseModel):
    threshold: float
    decisions: Count = 0
    """Those that report a confidence, both in PyTorch and in the variant."""
    fell: Count = 0
    """At or above the threshold in PyTorch, and below it in the variant."""
    rose: Count = 0


class ConfidenceGate:
    def __init__(self, threshold: float, confidences: Confidences) -> None:
        self.counts = Crossings(threshold=threshold)
        self.widest: list[Crossing] = []
        self._confidences = confidences

    def add(self, differences: Iterable[Difference], expected: Outcome, found: Outcome) -> None:
        wanted, got, counts = self._confidences(expected), self._confidences(found), self.counts
        for about in differences:
            if (name := about.decision) not in wanted or name not in got:
                continue
            counts.decisions += 1
            # As laya's min_confidence does, which lets an answer at exactly the threshold through.
            was_below, is_below = wanted[name] < counts.threshold, got[name] < counts.threshold
            if was_below != is_below:
                counts.fell += is_below
                counts.rose += was_below
                crossing = Crossing(
                    case=about.case, place=about.place, decision=name, expected=wanted[name], found=got[name]
                )
                self.widest = heapq.nlargest(_CROSSINGS_KEPT, [*self.widest, crossing], key=_width)


def _width(crossing: Crossing) -> float:
    return abs(crossing.expected - crossing.found)
