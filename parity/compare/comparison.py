"""Comparing outcomes with PyTorch's, a case at a time, in memory that hardly grows with the cases."""

import base64
import heapq
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabship.core.outcomes import Answered, Case, Decision, Outcome
from tabship.parity.compare.accuracy import AccuracyCollector, NameOptions
from tabship.parity.compare.case_figures import CaseFiguresCollector, short_digest
from tabship.parity.compare.findings import Difference, Mismatch, WorstCase
from tabship.parity.compare.metrics import EMBEDDING, VALUES, EmbeddingMetrics, Metrics, ValueMetrics
from tabship.parity.compare.neighbours import Neighbours
from tabship.parity.compare.plot_data import SpreadCollector
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.compare.rankings import Rankings
from tabship.parity.compare.threshold import ConfidenceGate, Confidences

_WORST_KEPT = 5
_OTHER_TOKENS = "was tokenized otherwise"
_UNCOVERED = "has text that --scripts does not cover"
_CHANGED_KEPT = 100
# Options with the same tokens have the same probability but for fp32's last bit, and either is then the top answer.
_EQUAL_PROBABILITY = 1e-6

Array = NDArray[np.float64]


def _values(sample: str) -> Array:
    return np.frombuffer(base64.b64decode(sample), "<f4").astype(np.float64)


def _is_same_question(wanted: Decision, got: Decision) -> bool:
    return wanted.name == got.name and _shape(wanted) == _shape(got)


def _shape(decision: Decision) -> tuple[int, int]:
    return len(decision.probabilities or decision.logits), len(decision.vector)


def _badness(difference: Difference) -> float:
    return math.inf if difference.error is None else difference.error


def _place_of(decision: str, case: Case, place: str) -> str:
    """A question's id is the user's own word, and any other decision's name is tabship's or the model's."""
    questions = list(case.questions or {})
    return f"{place}, question {questions.index(decision) + 1}" if decision in questions else f"{place}, {decision}"


class Comparison:
    def __init__(
        self, confidences: Confidences = lambda _: {}, threshold: float | None = None, rules: ResultRules | None = None
    ) -> None:
        self.cases = self.cases_too_long = 0
        self.mismatches: list[Mismatch] = []
        """The first few."""
        self._rules = rules
        self.gate = None if threshold is None else ConfidenceGate(threshold, confidences)
        self.metrics = Metrics()
        self._name_options: NameOptions = rules.options if rules else lambda *_: None
        self.labelled = AccuracyCollector(confidences, self._name_options)
        self.by_case = CaseFiguresCollector()
        self.worst: list[Difference] = []
        self.changed: list[Difference] = []
        """The changed top answers with the largest leads."""
        self.plotted = SpreadCollector()
        self._worst_cases: list[tuple[tuple[bool, bool, float], WorstCase]] = []
        self._total_error = 0.0
        self._squares: dict[str, Array] = defaultdict(lambda: np.zeros(2))
        self._neighbours: Neighbours | None = None
        self._rankings = Rankings()

    @property
    def worst_cases(self) -> list[WorstCase]:
        return [case for _, case in self._worst_cases]

    def add(
        self,
        case: Case | str,
        expected: Outcome,
        found: Outcome,
        public: Sequence[Any] = (),
        number: int | None = None,
        place: str = "",
    ) -> None:
        """A bare name does for `case`, where no report is to quote it.

        `public` holds what a page's own methods gave for it. `number` is its place in its set, if out of order.
        """
        case = Case(name=case, state="") if isinstance(case, str) else case
        self.cases += 1
        number = number or self.cases
        place = place or f"case {number}"
        m = self.metrics
        m.uncovered += expected.is_uncovered
        if found.is_too_long:
            self.labelled.pass_over(case, expected)
            if self._rules and self._rules.allows_refusal(expected):
                self.cases_too_long += 1
            else:
                m.unexplained += 1
                self._keep(Mismatch(case=case.name, place=place, fault="was refused as too long, though it fits"))
            return
        if not m.decisions and expected.decisions:
            self._prepare_for(expected.decisions[0])
        other_tokens_before, not_finite_before = m.other_tokens, m.not_finite
        differences, totals_before = [], self._totals()
        # Once a decision has gone another way, those that follow may be about something else, and are not compared.
        parted = off_course = False
        for wanted, got in zip_longest(expected.decisions, found.decisions):
            if not (wanted and got and _is_same_question(wanted, got)) or (parted and wanted.tokens != got.tokens):
                off_course = not parted
                break
            difference = self._compare(case.name, wanted, got)
            difference.place = _place_of(wanted.name, case, place)
            parted |= difference.error is None
            parted |= bool(got.probabilities and np.argmax(got.probabilities) != np.argmax(wanted.probabilities))
            differences.append(difference)

        for kind, text in expected.texts.items():
            m.same_texts[kind] = m.same_texts.get(kind, 0) + (found.texts.get(kind) == text)
        for kind, is_same in self._rules.same_gists(expected, found).items() if self._rules else ():
            m.same_texts[kind] = m.same_texts.get(kind, 0) + is_same
        fault, detail = (
            _UNCOVERED * expected.is_uncovered or _OTHER_TOKENS * (m.other_tokens > other_tokens_before),
            None,
        )
        if off_course or (not parted and expected.texts != found.texts):
            m.unexplained += 1
            fault = fault or "took another course"
        if self._rules and not fault and m.not_finite == not_finite_before:
            detail = self._rules.departure(case, expected, found, public)
            m.other_results += bool(detail)
            fault = "has another result" * bool(detail)
        if fault:
            self._keep(Mismatch(case=case.name, place=place, fault=fault, detail=detail or ""))
        self._update_averages()
        if self.gate:
            self.gate.add(differences, expected, found)
        self._add_figures(case, expected, found, differences, totals_before)

        self.worst = heapq.nlargest(_WORST_KEPT, self.worst + differences, key=_badness)
        if changed := [difference for difference in differences if difference.top_changed]:
            self.changed = heapq.nlargest(_CHANGED_KEPT, self.changed + changed, key=lambda d: d.lead)
        self._keep_if_worst(number, case, expected, found, differences, bool(fault))

    def add_tokens(self, number: int, row: Answered, found: list[list[int]]) -> None:
        """For a case that was not run. A plan or a reply gives only those of its first decision."""
        expected = [decision.tokens for decision in row.outcome.decisions][: max(len(found), 1)]
        self.metrics.uncovered += row.outcome.is_uncovered
        if differing := sum(wanted != got for wanted, got in zip_longest(expected, found)):
            self.metrics.other_tokens += differing
            self._keep(Mismatch(case=row.case.name, place=row.place or f"case {number}", fault=_OTHER_TOKENS))

    def _totals(self) -> dict[str, float]:
        m, crossings = self.metrics, self.gate.counts if self.gate else None
        totals = {"decisions": m.decisions - m.not_finite, "error": self._total_error, "changed": m.changed_tops}
        for output, (of_error, of_exact) in self._squares.items():
            totals |= {f"error of {output}": of_error, f"size of {output}": of_exact}
        return totals | {"crossings": crossings.fell + crossings.rose if crossings else 0}

    def _add_figures(
        self, case: Case, expected: Outcome, found: Outcome, differences: list[Difference], before: dict[str, float]
    ) -> None:
        rules = self._rules
        answers = rules.family.answers(case, expected, rules.meta) if rules and expected.result else {}
        named = rules.label_names(case, expected) if rules and not rules.family.quotes_input else {}
        figures = {
            **{name: total - before.get(name, 0) for name, total in self._totals().items()},
            "worst": max((difference.error or 0 for difference in differences), default=0),
            "labels": len(expected.right_options),
            "left out": expected.labels_left_out,
            "right": self.labelled.add(case, expected, found),
            "answer": short_digest(answers) if answers else 0,
            "label": short_digest(case.expected) if named else 0,
            "label's name": short_digest(named) if named else 0,
        }
        self.by_case.add(case, figures)

    def _keep(self, mismatch: Mismatch) -> None:
        self.mismatches = [*self.mismatches, mismatch][:_WORST_KEPT]

    def _prepare_for(self, first: Decision) -> None:
        """All of a model's decisions are of one kind."""
        if first.vector:
            self.metrics.embeddings, self._neighbours = EmbeddingMetrics(), Neighbours(len(first.vector))
        elif not first.probabilities:
            self.metrics.values = ValueMetrics()
        elif self.gate:
            self.metrics.crossings = self.gate.counts

    def _update_averages(self) -> None:
        m = self.metrics
        finite = m.decisions - m.not_finite
        mean = self._total_error / max(finite, 1)
        if embeddings := m.embeddings:
            embeddings.mean_cosine = 1 - mean
            m.agreement = embeddings.same_nearest / embeddings.ranked if embeddings.ranked else 1
        elif m.values:
            m.values.mean_diff = mean
        else:
            m.mean_dp, m.agreement = mean, (finite - m.changed_tops) / max(m.decisions, 1)

    def _keep_if_worst(
        self, number: int, case: Case, expected: Outcome, found: Outcome, differences: list[Difference], faulty: bool
    ) -> None:
        error = max(map(_badness, differences), default=0)
        badness = (error == math.inf, faulty, error)
        if len(self._worst_cases) == _WORST_KEPT and badness <= self._worst_cases[-1][0]:
            return
        difference = max(differences, key=_badness, default=None)
        decision = next((d for d in expected.decisions if difference and d.name == difference.decision), None)
        options = self._name_options(case, decision) if decision else None
        kept = WorstCase(
            number=number,
            name=case.name,
            state=case.state if isinstance(case.state, str) else json.dumps(case.state, ensure_ascii=False, indent=2),
            questions=case.questions,
            difference=difference,
            options=[*options.names] if options else [],
            expected=expected.result,
            found=found.result,
        )
        self._worst_cases = heapq.nlargest(_WORST_KEPT, [*self._worst_cases, (badness, kept)], key=lambda row: row[0])

    def _compare(self, case_name: str, wanted: Decision, got: Decision) -> Difference:
        m = self.metrics
        m.decisions += 1
        m.other_tokens += (wanted.tokens, wanted.offsets) != (got.tokens, got.offsets)
        difference = Difference(case=case_name, decision=wanted.name, expected=wanted.probabilities or wanted.logits)
        numbers = [n for d in (wanted, got) for n in (*d.logits, *d.probabilities, *d.vector, *d.extras.values())]
        samples = {name: (_values(rows), _values(got.samples[name])) for name, rows in wanted.samples.items()}
        if not np.isfinite(numbers).all() or not all(np.isfinite(pair).all() for pair in samples.values()):
            m.not_finite += 1
            return difference

        if m.embeddings:
            self._compare_vectors(m.embeddings, difference, np.array(wanted.vector), np.array(got.vector))
        elif m.values:
            self._compare_values(m.values, difference, np.array(wanted.logits), np.array(got.logits))
            if wanted.rivals:
                m.rankings = self._rankings.metrics
                difference.lead = self._rankings.add(wanted.rivals, wanted.logits[0], got.logits[0])
        else:
            self._compare_options(difference, np.array(wanted.probabilities), np.array(got.probabilities))
        self._total_error += _badness(difference)
        self.plotted.count(_badness(difference))
        m.max_logit_diff = float(np.abs(np.subtract(wanted.logits, got.logits)).max(initial=m.max_logit_diff))
        for output, (exact, rows) in samples.items():
            self._compare_rows(output, exact, rows - exact)
        m.worst_extra_dp = max([m.worst_extra_dp, *(abs(p - got.extras[name]) for name, p in wanted.extras.items())])
        return difference

    def _compare_options(self, difference: Difference, expected: Array, found: Array) -> None:
        m = self.metrics
        top, runner_up = [*sorted(difference.expected, reverse=True), 0.0][:2]
        difference.dp, difference.found = float(np.abs(expected - found).max()), found.tolist()
        difference.lead = top - runner_up
        difference.top_changed = bool(top - expected[found.argmax()] > _EQUAL_PROBABILITY)
        self.plotted.offer(top, float(found[expected.argmax()]))
        m.worst_dp = max(m.worst_dp, difference.dp)
        if difference.top_changed:
            m.changed_tops += 1
            m.largest_overturned_lead = max(m.largest_overturned_lead, difference.lead)

    def _compare_values(self, m: ValueMetrics, difference: Difference, expected: Array, found: Array) -> None:
        furthest = np.abs(found - expected).argmax()
        difference.value_diff, difference.found = float(abs(found[furthest] - expected[furthest])), found.tolist()
        m.worst_diff = max(m.worst_diff, difference.value_diff)
        self.plotted.offer(float(expected[furthest]), float(found[furthest]))
        self._add_relative_error(VALUES, expected, found - expected)

    def _compare_vectors(self, m: EmbeddingMetrics, difference: Difference, expected: Array, found: Array) -> None:
        assert self._neighbours
        self._add_relative_error(EMBEDDING, expected, found - expected)
        length, found_length = float(np.linalg.norm(expected)), float(np.linalg.norm(found))
        expected, found = expected / (length or 1), found / (found_length or 1)
        difference.cosine = min(float(expected @ found), 1) if (expected != found).any() else 1
        m.worst_cosine = min(m.worst_cosine, difference.cosine)
        m.worst_length_error = max(m.worst_length_error, abs(found_length - length) / (length or 1))
        if ranking := self._neighbours.rank(difference.case, expected, found):
            difference.neighbours, difference.expected, difference.found = ranking[:3]
            difference.top_changed, difference.lead = ranking.overturned_gap > 0, ranking.overturned_gap
            self.plotted.offer(ranking.expected[0], ranking.found[0])
            m.ranked += 1
            m.same_nearest += ranking.same_nearest
            m.reordered += difference.top_changed
            m.largest_overturned_gap = max(m.largest_overturned_gap, difference.lead)

    def _compare_rows(self, output: str, exact: Array, error: Array) -> None:
        m = self.metrics
        if output == "logits":
            m.max_logit_diff = float(np.abs(error).max(initial=m.max_logit_diff))
        else:
            m.max_hidden_diff = float(np.abs(error).max(initial=m.max_hidden_diff or 0))
        self._add_relative_error(output, exact, error)

    def _add_relative_error(self, output: str, exact: Array, error: Array) -> None:
        self._squares[output] += (error @ error, exact @ exact)
        of_error, of_exact = self._squares[output]
        self.metrics.relative_errors[output] = math.sqrt(of_error / (of_exact or 1))
