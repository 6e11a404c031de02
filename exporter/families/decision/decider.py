"""Answering questions with an exported graph, as laya's `predict` and `predict_long` do with PyTorch."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from tabship.core.errors import InputError
from tabship.core.names import Target
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.answers import answer_to
from tabship.exporter.families.decision.config import DecisionMeta
from tabship.exporter.families.decision.feeds import FEEDS, Sequence
from tabship.exporter.families.decision.sequences import Head, Layout, State
from tabship.exporter.families.protocol import RunGraph
from tabship.exporter.families.questions import Question, apply_thresholds, read_questions, read_thresholds
from tabship.exporter.families.softmax import softmax

_MIN_DEFAULT_WINDOW_TOKENS, _WINDOW_MARGIN_TOKENS = 64, 8
_SUMMED = ("input_tokens", "state_tokens", "state_tokens_dropped", "truncated")

Result = dict[str, Any]


@dataclass(frozen=True)
class Decider:
    meta: DecisionMeta
    layout: Layout
    run: RunGraph
    target: Target

    def answer(self, case: Case) -> Outcome:
        return self.answer_each([case])[0]

    def answer_each(self, cases: list[Case]) -> list[Outcome]:
        """Their questions share runs."""
        rules = [(read_questions(case.questions), read_thresholds(case.min_confidence)) for case in cases]
        heads = [[*map(self.layout.head, questions)] for questions, _ in rules]
        outcomes = self._outcomes([*zip(heads, (self.layout.state(case.state) for case in cases), strict=True)])
        for outcome, (questions, thresholds) in zip(outcomes, rules, strict=True):
            if outcome.result:
                apply_thresholds(outcome.result["answers"], questions, thresholds)
        return outcomes

    def scan(self, case: Case, window: int | None, stride: int | None) -> Outcome:
        """A noul takes the window that supports it most, and the other types the one that is most sure."""
        questions, thresholds = read_questions(case.questions), read_thresholds(case.min_confidence)
        heads, state = [*map(self.layout.head, questions)], self.layout.state(case.state)
        spans = self._spans(len(state.tokens), heads, window, stride)
        # laya passes each window through text, which can change the tokens at its edges.
        states = [self.layout.state(self.layout.decode(state.tokens[start:end])) for start, end in spans] or [state]
        results = [result for each in states if (result := self._outcomes([(heads, each)])[0].result)]
        if len(results) < len(states):
            return Outcome(result=None, decisions=[])
        merged = _merged(results, spans, questions) if spans else results[0]
        merged["usage"]["windows"] = len(results)
        apply_thresholds(merged["answers"], questions, thresholds)
        return Outcome(result=merged, decisions=[])

    def _outcomes(self, requests: list[tuple[list[Head], State]]) -> list[Outcome]:
        sequences = [[self.layout.sequence(head, state) for head in heads] for heads, state in requests]
        flat = [sequence for own in sequences for sequence in own]
        runs = (self.run(feeds) for feeds in (FEEDS[self.target](flat, self.meta) if flat else ()))
        rows = (row for outputs in runs for row in zip(outputs["logits"], outputs["act_logits"], strict=True))
        return [
            self._outcome(*request, own, islice(rows, len(own)))
            for request, own in zip(requests, sequences, strict=True)
        ]

    def _outcome(self, heads: list[Head], state: State, sequences: list[Sequence], rows: Iterable[Any]) -> Outcome:
        decisions = []
        for head, sequence, (padded, act_logits) in zip(heads, sequences, rows, strict=True):
            logits, question = padded[: len(head.markers)], head.question
            temperature = self.meta.temperature_by_options.get(question.bucket, self.meta.temperature[sequence.qtype])
            decision = Decision(
                name=question.id,
                tokens=sequence.ids,
                logits=logits.tolist(),
                probabilities=softmax(logits / np.float32(temperature)).tolist(),
                extras={"act_probability": float(softmax(act_logits)[0])},
            )
            decisions.append(decision)
        if not all(np.isfinite([*d.logits, *d.extras.values()]).all() for d in decisions):
            return Outcome(result=None, decisions=decisions)
        answers = {h.question.id: self._answer(h.question, d) for h, d in zip(heads, decisions, strict=True)}
        usage = {"input_tokens": sum(len(each.ids) for each in sequences), "output_tokens": 0, **_losses(heads, state)}
        return Outcome(result={"model": "laya-rl-agent", "answers": answers, "usage": usage}, decisions=decisions)

    def _answer(self, question: Question, decision: Decision) -> Result:
        p = [decision.probabilities[slot] for slot in np.argsort(question.order)]
        confidence, binning = max(p), self.meta.binning_map.get(question.bucket) or {}
        if bins := binning.get("bins"):
            confidence = binning["values"][min(bins - 1, int(confidence * bins))]
        action = {"act_probability": round(decision.extras["act_probability"], 4)}
        return answer_to(question, p, confidence) | {"action": action}

    def _spans(self, length: int, heads: list[Head], window: int | None, stride: int | None) -> list[tuple[int, int]]:
        """Empty when one pass reads the whole state."""
        meta = self.meta
        if full := next((head for head in heads if not head.room), None):
            raise InputError(
                f"the question {full.question.id!r:.60} takes up all of this model's {meta.max_len:,} tokens, so none "
                "of the state would be read. Give it fewer or shorter options."
            )
        wanted = window or max(_MIN_DEFAULT_WINDOW_TOKENS, meta.max_len - meta.head_max_len - _WINDOW_MARGIN_TOKENS)
        room = min((head.room for head in heads), default=wanted)
        size = min(wanted, room)
        if stride and stride > wanted:
            raise InputError(f"a `stride` of {stride:,} would skip part of the state. Use {size:,} or less.")
        # A stride that suited the window until the questions narrowed it is not the caller's mistake.
        step = stride if stride and stride <= size else max(1, size // 2)
        if length <= (size if window else room):
            return []
        return [(start, min(start + size, length)) for start in range(0, length - size + step, step)]


def _losses(heads: list[Head], state: State) -> Result:
    if not heads:
        return {}
    dropped = {head.question.id: count for head in heads if (count := len(state.tokens) - head.room) > 0}
    collapsed = {
        question.id: {"total": len(markers), "distinct": distinct, "tokens_per_option": share}
        for question, _, markers, _, distinct, share in heads
        if distinct < len(markers)
    }
    return {
        "state_tokens": len(state.tokens),
        "state_tokens_dropped": max(dropped.values(), default=0),
        "truncated": bool(dropped),
        "truncated_questions": list(dropped),
        **({"options": collapsed} if collapsed else {}),
    }


def _merged(results: list[Result], spans: list[tuple[int, int]], questions: list[Question]) -> Result:
    """As in laya, `truncated` becomes a count, and `truncated_questions` are the last window's."""
    answers = {}
    for question in questions:
        candidates = [result["answers"][question.id] for result in results]
        index = int(np.argmax([answer.get("noul", answer["answer_confidence"]) for answer in candidates]))
        window = {"index": index, "token_start": spans[index][0], "token_end": spans[index][1], "count": len(spans)}
        answers[question.id] = candidates[index] | {"window": window}
    usage = results[-1]["usage"]
    sums = {key: sum(result["usage"][key] for result in results) for key in _SUMMED if key in usage}
    return results[0] | {"answers": answers, "usage": usage | sums}
