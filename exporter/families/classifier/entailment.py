"""Typed questions, answered by an NLI model: the state is the premise, and each option makes a hypothesis."""

import itertools

import numpy as np

from tabship.core.outcomes import Case, Outcome, rendered
from tabship.exporter.families.answers import answer_to
from tabship.exporter.families.classifier.meta import Nli
from tabship.exporter.families.questions import Question, apply_thresholds, read_questions, read_thresholds
from tabship.exporter.text.encoding import Texts
from tabship.exporter.text.model import Reading, choice, usage

_SLOT = "{}"


def _hypotheses(question: Question) -> list[str]:
    """A choice's options are worded as laya words them. A score's are its levels' descriptions alone."""
    if question.type == "noul":
        return [question.instructions]
    options = question.outcomes if question.type == "score" else question.options
    if _SLOT in question.instructions:
        return [question.instructions.replace(_SLOT, option) for option in options]
    return [f"{question.instructions} {option}" for option in options]


def pairs(case: Case) -> list[Texts]:
    """Every question's pairs, end to end."""
    premise = rendered(case.state)
    return [(premise, claim) for question in read_questions(case.questions) for claim in _hypotheses(question)]


def decided(case: Case, readings: list[Reading], nli: Nli) -> Outcome:
    """An answer lacks `action`, which comes from a head that an NLI model does not have."""
    remaining, questions = iter(readings), read_questions(case.questions)
    decisions, answers, truncated = [], {}, []
    for question in questions:
        own = list(itertools.islice(remaining, len(_hypotheses(question))))
        if question.type == "noul":
            logits = own[0].output[[nli.contradiction, nli.entailment]]
        else:
            logits = np.array([reading.output[nli.entailment] for reading in own])
        decisions.append(choice(question.id, [token for reading in own for token in reading.tokens], logits))
        answers[question.id] = answer_to(question, decisions[-1].probabilities)
        if any(reading.truncated for reading in own):
            truncated.append(question.id)
    apply_thresholds(answers, questions, read_thresholds(case.min_confidence))
    used = {**usage(readings), "output_tokens": 0, "truncated_questions": truncated}
    return Outcome(result={"model": "entailment", "answers": answers, "usage": used}, decisions=decisions)
