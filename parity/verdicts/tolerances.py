"""How far a figure may move from a baseline's."""

from dataclasses import dataclass

from tabship.parity.compare.findings import Change

ACCURACY = "accuracy"
_MOST_FALL = 0.02


@dataclass(frozen=True)
class Tolerance:
    """A figure may grow by a share of itself, and then by an amount, which covers figures near zero."""

    share: float
    amount: float

    def change(self, figure: str, before: float, after: float, noise: float = 0) -> Change:
        allowed = before * (1 + self.share) + self.amount + noise
        return Change(figure=figure, before=before, after=after, allowed=allowed, regressed=after > allowed)


SIZE = Tolerance(0.01, 10_000)
COUNT = Tolerance(0.25, 2)
# Of averages, and of the worst Δp. In fp32 both are the last bits' noise, which differs from one machine to the next.
EXACT = Tolerance(0.25, 1e-5), Tolerance(0.5, 5e-5)
ROUNDED = Tolerance(0.25, 5e-4), Tolerance(0.5, 5e-3)
# The same for 1 − cosine, which goes with the square of the error.
EXACT_COSINE = Tolerance(0.25, 1e-9), Tolerance(0.5, 1e-8)
ROUNDED_COSINE = Tolerance(0.25, 2e-6), Tolerance(0.5, 2e-5)


def accuracy_change(before: float, after: float, labels: float, max_fall: float | None, noise: float = 0) -> Change:
    """By default the wrong answers may at most double, or a tagger could stop finding its few entities and pass."""
    fall = min(_MOST_FALL, 1 - before) + 1 / labels if max_fall is None else max_fall
    allowed = max(before - fall - noise, 0)
    return Change(figure=ACCURACY, before=before, after=after, allowed=allowed, regressed=after < allowed - 1e-9)
