"""Comparing outcomes with PyTorch's, a case at a time, in memory that does not grow with the cases."""

import base64
import heapq
import json
import math
from collections import defaultdict
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from tabship.core.outcomes import Case, Decision, Outcome
from tabship.parity.findings import Difference, WorstCase
from tabship.parity.spread import SpreadCollector
from tabship.parity.threshold import ConfidenceGate, Crossings

_WORST_KEPT = 5
_CHANGED_KEPT = 100
# Options with the same tokens have the same probability but for fp32's last bit, and either is then the top answer.
_EQUAL_PROBABILITY = 1e-6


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
    crossings: Crossings | None = None


def _values(sample: str) -> NDArray[np.float64]:
    return np.frombuffer(base64.b64decode(sample), "<f4").astype(np.float64)


def _is_same_question(wanted: Decision, got: Decision) -> bool:
    return wanted.name == got.name and len(wanted.probabilities) == len(got.probabilities)


def _badness(difference: Difference) -> float:
    return math.inf if difference.dp is None else difference.dp


class Comparison:
    def __init__(self, gate: ConfidenceGate | None = None) -> None:
        self.cases = 0
        self.metrics = Metrics(crossings=gate.counts if gate else None)
        self.gate = gate
        self.worst: list[Difference] = []
        self.changed: list[Difference] = []
        """The changed top answers with the largest leads."""
        self.plotted = SpreadCollector()
        self._worst_cases: list[tuple[float, WorstCase]] = []
        self._total_dp = 0.0
        self._squares: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))

    @property
    def worst_cases(self) -> list[WorstCase]:
        return [case for _, case in self._worst_cases]

    def add(self, case: Case | str, expected: Outcome, found: Outcome) -> None:
        """A bare name does for `case`, where no report is to quote it."""
        case = Case(name=case, state="") if isinstance(case, str) else case
        self.cases += 1
        m = self.metrics
        faults_before = m.other_tokens + m.unexplained
        differences = []
        # Once a decision has gone another way, those that follow may be about something else, and are not compared.
        parted = off_course = False
        for wanted, got in zip_longest(expected.decisions, found.decisions):
            if not (wanted and got and _is_same_question(wanted, got)) or (parted and wanted.tokens != got.tokens):
                off_course = not parted
                break
            difference = self._compare(case.name, wanted, got)
            parted |= not difference.found or bool(np.argmax(difference.found) != np.argmax(difference.expected))
            differences.append(difference)

        for kind, text in expected.texts.items():
            m.same_texts[kind] = m.same_texts.get(kind, 0) + (found.texts.get(kind) == text)
        m.unexplained += off_course or (not parted and expected.texts != found.texts)
        finite = m.decisions - m.not_finite
        m.mean_dp = self._total_dp / max(finite, 1)
        m.agreement = (finite - m.changed_tops) / max(m.decisions, 1)
        if self.gate:
            self.gate.add(case.name, (difference.decision for difference in differences), expected, found)

        self.worst = heapq.nlargest(_WORST_KEPT, self.worst + differences, key=_badness)
        if changed := [difference for difference in differences if difference.top_changed]:
            self.changed = heapq.nlargest(_CHANGED_KEPT, self.changed + changed, key=lambda d: d.lead)
        self._keep_if_worst(case, expected, found, differences, m.other_tokens + m.unexplained > faults_before)

    def _keep_if_worst(
        self, case: Case, expected: Outcome, found: Outcome, differences: list[Difference], inexcusable: bool
    ) -> None:
        badness = max(map(_badness, differences), default=0) + inexcusable
        if len(self._worst_cases) == _WORST_KEPT and badness <= self._worst_cases[-1][0]:
            return
        kept = WorstCase(
            number=self.cases,
            name=case.name,
            state=case.state if isinstance(case.state, str) else json.dumps(case.state, ensure_ascii=False, indent=2),
            questions=case.questions,
            difference=max(differences, key=_badness, default=None),
            expected=expected.result,
            found=found.result,
        )
        self._worst_cases = heapq.nlargest(_WORST_KEPT, [*self._worst_cases, (badness, kept)], key=lambda row: row[0])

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
        self.plotted.add(difference.dp, top, float(found[expected.argmax()]))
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
