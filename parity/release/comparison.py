"""Comparing two releases' outcomes, a case at a time."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, get_args

import numpy as np

from tabship.core.outcomes import Case, Decision, Outcome, rendered
from tabship.parity.compare.accuracy import Scorer
from tabship.parity.compare.findings import Difference
from tabship.parity.compare.neighbours import Neighbours
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.compare.rankings import Rankings
from tabship.parity.compare.threshold import ConfidenceGate
from tabship.parity.release.changes import Effect, Flip, Movement, Release, ReturnVisit, Side
from tabship.parity.reports.wording import short
from tabship.parity.verdicts.tolerances import accuracy_change

_FLIPS_KEPT = 300
_NONE = "no answer"


class Reply(NamedTuple):
    """Each release reads a case by its own questions and labels."""

    case: Case
    outcome: Outcome


def _worded(answers: Mapping[str, str], topics: list[str], is_lone: bool) -> str:
    return short("; ".join(f"{topic}: " * (not is_lone) + answers.get(topic, _NONE) for topic in topics))


class ReleaseComparison:
    def __init__(self, old: ResultRules, new: ResultRules, threshold: float | None) -> None:
        self._rules, self._family = (old, new), new.family
        self._scorers = [Scorer(self._family.confidences, rules.options) for rules in self._rules]
        self._gate = None if threshold is None else ConfidenceGate(threshold, self._family.confidences)
        self._cases, self._has_questions = 0, False
        self._effects: Counter[Effect] = Counter()
        self._flips: dict[Effect, list[Flip]] = defaultdict(list)
        self._moved_most: list[tuple[float, Flip]] = []
        self._movement: Movement | None = None
        self._moves = 0
        self._rankings = Rankings()
        self._neighbours: Neighbours | None = None

    def add(self, old: Reply, new: Reply, place: str) -> None:
        self._cases += 1
        self._has_questions |= bool(old.case.questions or new.case.questions)
        if not self._family.quotes_input:
            self._keep_meanings(old, new)
        was_right, is_right = (s.add(*reply, reply.outcome) for s, reply in zip(self._scorers, (old, new), strict=True))
        before, after = (self._family.answers(*r, rules.meta) for rules, r in zip(self._rules, (old, new), strict=True))
        blank = Flip(case=new.case.name, place=place, state=short(rendered(new.case.state)), old="", new="")
        pairs = list(_alike(old.outcome, new.outcome))
        for was, now in pairs:
            if now.vector:
                before, after = self._add_vectors(new.case.name, np.array(was.vector), np.array(now.vector))
            elif not now.probabilities:
                self._add_values(was, now, None if after else blank)
        if self._gate:
            about = (Difference(case=new.case.name, place=place, decision=now.name) for _, now in pairs)
            self._gate.add(about, old.outcome, new.outcome)
        if topics := [topic for topic in before | after if before.get(topic) != after.get(topic)]:
            effect: Effect = "broken" if is_right < was_right else "fixed" if is_right > was_right else "changed"
            is_lone, labels = len(before | after) == 1, self._labels(old, new)
            texts = {"old": _worded(before, topics, is_lone), "new": _worded(after, topics, is_lone)}
            label = _worded(labels, [topic for topic in topics if topic in labels], is_lone)
            self._effects[effect] += 1
            if len(self._flips[effect]) < _FLIPS_KEPT:
                self._flips[effect].append(blank.model_copy(update={**texts, "label": label, "effect": effect}))

    def release(self, old: Side, new: Side, visits: list[ReturnVisit], max_fall: float | None) -> Release:
        old, new = (
            side.model_copy(update={"labelled": scorer.labelled, "score": scorer.score if scorer.labels else None})
            for side, scorer in zip((old, new), self._scorers, strict=True)
        )
        accuracy = None
        if (was := old.labelled) and (now := new.labelled):
            # One label that names no option may stand for all of a case's.
            labels = max(now.labels + now.left_out, was.labels * bool(now.left_out))
            accuracy = accuracy_change(was.accuracy_with(), now.right / labels, labels, max_fall)
        flips = [flip for effect in get_args(Effect) for flip in self._flips[effect]]
        return Release(
            old=old,
            new=new,
            cases=self._cases,
            effects=self._effects,
            flips=[*flips, *(flip for _, flip in self._moved_most)],
            accuracy=accuracy,
            crossings=self._gate.counts if self._gate and self._gate.counts.decisions else None,
            crossed=self._gate.widest if self._gate else [],
            movement=self._movement,
            rankings=self._rankings.metrics if self._rankings.metrics.queries else None,
            return_visits=visits,
            has_private_classes=self._has_questions,
            has_private_answers=self._has_questions or self._family.quotes_input or bool(self._neighbours),
        )

    def _labels(self, old: Reply, new: Reply) -> dict[str, str]:
        return self._rules[0].label_names(*old) | self._rules[1].label_names(*new)

    def _keep_meanings(self, old: Reply, new: Reply) -> None:
        """A label that is a number goes on naming the class that it named in the old release."""
        meant, now = self._rules[0].label_names(*old), self._rules[1].label_names(*new)
        for decision in new.outcome.decisions:
            name, options = decision.name, self._rules[1].options(new.case, decision)
            if options and name in now and meant.get(name, now[name]) != now[name] and meant[name] in options.names:
                new.outcome.right_options[name] = options.names.index(meant[name])

    def _add_values(self, was: Decision, now: Decision, blank: Flip | None) -> None:
        if len(was.logits) != len(now.logits):
            self._movement = Movement(measure="dimensions", mean=len(was.logits), worst=len(now.logits))
            return
        move = float(np.abs(np.subtract(was.logits, now.logits)).max())
        self._average(Movement(measure="value", mean=move, worst=max(move, self._worst(0))))
        if now.rivals:
            self._rankings.add(now.rivals, was.logits[0], now.logits[0])
        if blank and move:
            old, new = (", ".join(f"{value:.4g}" for value in decision.logits) for decision in (was, now))
            moved = (move, blank.model_copy(update={"old": old, "new": new}))
            self._moved_most = heapq.nlargest(_FLIPS_KEPT, [*self._moved_most, moved], key=lambda each: each[0])

    def _add_vectors(self, name: str, was: np.ndarray, now: np.ndarray) -> tuple[dict[str, str], dict[str, str]]:
        """A text's answer is its nearest earlier case."""
        if was.shape != now.shape:
            self._movement = Movement(measure="dimensions", mean=len(was), worst=len(now))
            return {}, {}
        was, now = (vector / (np.linalg.norm(vector) or 1) for vector in (was, now))
        cosine = min(float(was @ now), 1) if (was != now).any() else 1
        self._average(Movement(measure="cosine", mean=cosine, worst=min(cosine, self._worst(1))))
        self._neighbours = self._neighbours or Neighbours(len(now))
        ranking = self._neighbours.rank(name, was, now)
        if ranking is None or ranking.same_nearest:
            return {}, {}
        old, new = (f"nearest to {ranking.names[np.argmax(each)]}" for each in (ranking.expected, ranking.found))
        return {"nearest": old}, {"nearest": new}

    def _worst(self, at_first: float) -> float:
        return self._movement.worst if self._movement else at_first

    def _average(self, latest: Movement) -> None:
        self._moves += 1
        mean = self._movement.mean if self._movement else 0
        self._movement = latest.model_copy(update={"mean": mean + (latest.mean - mean) / self._moves})


def _alike(old: Outcome, new: Outcome) -> Iterator[tuple[Decision, Decision]]:
    """With another tokenizer, a token of the same name may lie elsewhere."""
    earlier = {decision.name: decision for decision in old.decisions}
    pairs = ((earlier[now.name], now) for now in new.decisions if now.name in earlier)
    return (pair for pair in pairs if pair[0].offsets == pair[1].offsets)
