"""Comparing outcomes with PyTorch's, a case at a time."""

import base64
import heapq
import math
from collections import defaultdict
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray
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
    max_hidden_diff: float | None = None
    relative_errors: dict[str, float] = {}
    """By output: the root mean square of its error, over that of PyTorch's values."""
    same_texts: dict[str, int] = {}
    """By kind, such as `plan`: the cases whose text is PyTorch's."""
    unexplained: int = 0
    """Cases that took another course than in PyTorch although no decision had changed."""


def _values(sample: str) -> NDArray[np.float64]:
    return np.frombuffer(base64.b64decode(sample), "<f4").astype(np.float64)


def _is_same_question(wanted: Decision, got: Decision) -> bool:
    return wanted.name == got.name and len(wanted.probabilities) == len(got.probabilities)


class Comparison:
    def __init__(self) -> None:
        self.cases = 0
        self.metrics = Metrics()
        self.worst: list[Difference] = []
        self.changed: list[Difference] = []
        """Every decision whose top answer changed."""
        self._total_dp = 0.0
        self._squares: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))

    def add(self, case_name: str, expected: Outcome, found: Outcome) -> None:
        self.cases += 1
        m = self.metrics
        # Once a decision has gone another way, those that follow may be about something else, and are not compared.
        parted = off_course = False
        for wanted, got in zip_longest(expected.decisions, found.decisions):
            if not (wanted and got and _is_same_question(wanted, got)) or (parted and wanted.tokens != got.tokens):
                off_course = not parted
                break
            difference = self._compare(case_name, wanted, got)
            parted |= not difference.found or bool(np.argmax(difference.found) != np.argmax(difference.expected))
            self.worst.append(difference)
            self.changed += [difference] * difference.top_changed
        self.worst = heapq.nlargest(_WORST_KEPT, self.worst, key=lambda d: 2 if d.dp is None else d.dp)

        for kind, text in expected.texts.items():
            m.same_texts[kind] = m.same_texts.get(kind, 0) + (found.texts.get(kind) == text)
        m.unexplained += off_course or (not parted and expected.texts != found.texts)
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
        samples = {name: (_values(rows), _values(got.samples[name])) for name, rows in wanted.samples.items()}
        if not np.isfinite(numbers).all() or not all(np.isfinite(pair).all() for pair in samples.values()):
            m.not_finite += 1
            return difference

        difference.dp = float(np.abs(expected - found).max())
        difference.found = got.probabilities
        difference.top_changed = bool(top - expected[found.argmax()] > _EQUAL_PROBABILITY)
        self._total_dp += difference.dp
        m.worst_dp = max(m.worst_dp, difference.dp)
        m.max_logit_diff = float(np.abs(np.subtract(wanted.logits, got.logits)).max(initial=m.max_logit_diff))
        for output, (exact, rows) in samples.items():
            self._compare_rows(output, exact, rows - exact)
        m.worst_extra_dp = max([m.worst_extra_dp, *(abs(p - got.extras[name]) for name, p in wanted.extras.items())])
        if difference.top_changed:
            m.changed_tops += 1
            m.largest_overturned_lead = max(m.largest_overturned_lead, difference.lead)
        return difference

    def _compare_rows(self, output: str, exact: NDArray[np.float64], error: NDArray[np.float64]) -> None:
        m = self.metrics
        if output == "logits":
            m.max_logit_diff = float(np.abs(error).max(initial=m.max_logit_diff))
        else:
            m.max_hidden_diff = float(np.abs(error).max(initial=m.max_hidden_diff or 0))
        self._squares[output] += (error @ error, exact @ exact)
        of_error, of_exact = self._squares[output]
        m.relative_errors[output] = math.sqrt(of_error / (of_exact or 1))
