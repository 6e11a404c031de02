"""What the plots need from a run, in a size that does not grow with the cases."""

import bisect
import random

from pydantic import BaseModel

DP_DECADES = 8
BINS_PER_DECADE = 4
SAMPLED_DECISIONS = 400
_BIN_ENDS = [10 ** (step / BINS_PER_DECADE) for step in range(1 - DP_DECADES * BINS_PER_DECADE, 0)]


class Spread(BaseModel):
    dp_counts: list[int]
    """Every finite decision by its Δp, or the error in its place, in equal ratios from 1e-8 to 1, the ends open."""
    sample: list[tuple[float, float]]
    """For an even sample of the decisions, a figure in PyTorch and in the variant.

    It is the probability of PyTorch's top answer, the value that moved most, or the cosine with the nearest neighbour.
    """


class SpreadCollector:
    def __init__(self) -> None:
        self.spread = Spread(dp_counts=[0] * (len(_BIN_ENDS) + 1), sample=[])
        self._seen = 0
        # Seeded, so that equal runs give equal reports.
        self._random = random.Random(0)

    def count(self, error: float) -> None:
        self.spread.dp_counts[bisect.bisect_right(_BIN_ENDS, error)] += 1

    def offer(self, expected: float, found: float) -> None:
        self._seen += 1
        point = (round(expected, 4), round(found, 4))
        if self._seen <= SAMPLED_DECISIONS:
            self.spread.sample.append(point)
        elif (slot := self._random.randrange(self._seen)) < SAMPLED_DECISIONS:
            self.spread.sample[slot] = point
