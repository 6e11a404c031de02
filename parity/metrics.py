"""Comparing outcomes with PyTorch's, a case at a time and in flat memory."""

import heapq

import numpy as np
from pydantic import BaseModel

from tabship.core.outcomes import Decision, Outcome

_WORST_KEPT = 5
# Options with the same tokens have the same probability but for fp32's last bit, and either is then the top answer.
_EQUAL_PROBABILITY = 1e-6


class Difference(BaseModel):
    case: str
    decision: str
    dp: float | None
    """None when the output was not finite."""
    top_changed: bool
    lead: float
    """Of PyTorch's top answer over its runner-up."""
    expected: list[float]
    found: list[float] | None


class Metrics(BaseModel):
    decisions: int = 0
    not_finite: int = 0
    other_tokens: int = 0
    """Decisions for which the model was given other token ids than PyTorch was."""
    changed_tops: int = 0
    largest_overturned_lead: float = 0
    agreement: float = 0
    max_logit_diff: float = 0
    mean_dp: float = 0
    worst_dp: float = 0
    worst_extra_dp: float = 0


class Comparison:
    def __init__(self) -> None:
        self.cases = 0
        self.metrics = Metrics()
        self.worst: list[Difference] = []
        """The largest differences, and the changed top answers that had the largest leads."""
        self._total_dp = 0.0

    def add(self, case_name: str, expected: Outcome, found: Outcome) -> None:
        self.cases += 1
        for wanted, got in zip(expected.decisions, found.decisions, strict=True):
            self.worst.append(self._compare(case_name, wanted, got))
        by_dp = heapq.nlargest(_WORST_KEPT, self.worst, key=lambda d: 2 if d.dp is None else d.dp)
        changed = heapq.nlargest(_WORST_KEPT, (d for d in self.worst if d.top_changed), key=lambda d: d.lead)
        self.worst = by_dp + [difference for difference in changed if difference not in by_dp]

        m = self.metrics
        finite = m.decisions - m.not_finite
        m.mean_dp = self._total_dp / max(finite, 1)
        m.agreement = (finite - m.changed_tops) / max(m.decisions, 1)

    def _compare(self, case_name: str, wanted: Decision, got: Decision) -> Difference:
        m = self.metrics
        m.decisions += 1
        m.other_tokens += wanted.tokens != got.tokens
        expected, found = np.array(wanted.probabilities), np.array(got.probabilities)
        top, runner_up = [*sorted(wanted.probabilities, reverse=True), 0.0][:2]
        difference = Difference(
            case=case_name,
            decision=wanted.name,
            dp=None,
            top_changed=False,
            lead=top - runner_up,
            expected=wanted.probabilities,
            found=None,
        )
        numbers = [value for d in (wanted, got) for value in (*d.logits, *d.probabilities, *d.extras.values())]
        if not np.isfinite(numbers).all():
            m.not_finite += 1
            return difference

        difference.dp = float(np.abs(expected - found).max())
        difference.found = got.probabilities
        difference.top_changed = bool(top - expected[found.argmax()] > _EQUAL_PROBABILITY)
        self._total_dp += difference.dp
        m.worst_dp = max(m.worst_dp, difference.dp)
        m.max_logit_diff = max(m.max_logit_diff, float(np.abs(np.subtract(wanted.logits, got.logits)).max()))
        m.worst_extra_dp = max([m.worst_extra_dp, *(abs(p - got.extras[name]) for name, p in wanted.extras.items())])
        if difference.top_changed:
            m.changed_tops += 1
            m.largest_overturned_lead = max(m.largest_overturned_lead, difference.lead)
        return difference
