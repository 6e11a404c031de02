"""Typed questions, answered by an NLI model: the state is the premise, and each option makes a hypothesis."""

import itertools
import json
import math
from typing import Any

import numpy as np

from tabship.core.errors import InputError, first_line
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.classifier.meta import Nli
from tabship.exporter.text.encoding import Texts
from tabship.exporter.text.model import Reading, choice, usage

Question = dict[str, Any]
_SLOT = "{}"


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _options(question: Question) -> list[str]:
    """A choice's options are worded as laya words them. A score's are its levels' descriptions alone."""
    criteria = question["criteria"]
    if question["type"] == "score":
        return [_text(level) for level in criteria]
    described = criteria if isinstance(criteria, dict) else dict.fromkeys(criteria)
    return [str(label) if about in (None, "") else f"{label}: {_text(about)}" for label, about in described.items()]


def hypotheses(question: Question) -> list[str]:
    instructions = _text(question["instructions"])
    if question["type"] == "noul":
        return [instructions]
    if _SLOT in instructions:
        return [instructions.replace(_SLOT, option) for option in _options(question)]
    return [f"{instructions} {option}" for option in _options(question)]


def pairs(case: Case) -> list[Texts]:
    """Every question's pairs, end to end. The questions are held to laya's own rules."""
    from laya import Agent

    assert case.questions
    for name, question in case.questions.items():
        try:
            Agent._check_question(name, question)
        except ValueError as error:
            raise InputError(f"{first_line(error)}.") from error
    premise = _text(case.state)
    return [(premise, hypothesis) for question in case.questions.values() for hypothesis in hypotheses(question)]


def decided(case: Case, readings: list[Reading], nli: Nli) -> Outcome:
    assert case.questions
    remaining = iter(readings)
    decisions, answers, truncated = [], {}, []
    for name, question in case.questions.items():
        own = list(itertools.islice(remaining, len(hypotheses(question))))
        if question["type"] == "noul":
            logits = own[0].output[[nli.contradiction, nli.entailment]]
        else:
            logits = np.array([reading.output[nli.entailment] for reading in own])
        decisions.append(choice(name, [token for reading in own for token in reading.tokens], logits))
        answers[name] = _answer(question, decisions[-1].probabilities)
        if any(reading.truncated for reading in own):
            truncated.append(name)
    used = {**usage(readings), "output_tokens": 0, "truncated_questions": truncated}
    return Outcome(result={"model": "entailment", "answers": answers, "usage": used}, decisions=decisions)


def _answer(question: Question, p: list[float]) -> dict[str, Any]:
    """laya's keys and rounding, but for `action`, which comes from a head that an NLI model lacks."""
    kind, top = question["type"], round(max(p), 4)
    if kind == "noul":
        return {"type": kind, "noul": round(p[1], 4), "confidence": top, "answer_confidence": top}
    criteria = list(question["criteria"])
    answer: dict[str, Any]
    if kind == "choice":
        keys, answer = criteria, {"choice": criteria[int(np.argmax(p))]}
    else:
        keys = [str(level) for level in range(len(p))]
        expected_level = sum(level * share for level, share in enumerate(p))
        answer = {"score": round(expected_level, 4), "legend": dict(zip(keys, _options(question), strict=True))}
    entropy = -sum(share * math.log(share) for share in p if share > 0)
    return {
        "type": kind,
        **answer,
        "probabilities": {key: round(share, 4) for key, share in zip(keys, p, strict=True)},
        "confidence": round(max(0.0, 1 - entropy / math.log(len(p))), 4) if len(p) > 1 else 1.0,
        "answer_confidence": top,
    }
