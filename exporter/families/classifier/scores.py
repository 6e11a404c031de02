"""From a classifier's logits to its result, and from a case's label to the right option."""

import math
import re
from typing import Any

import numpy as np

from tabship.core.cases.row_parsing import ClassLabel
from tabship.core.errors import InputError
from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.classifier.meta import Activation, ClassifierMeta
from tabship.exporter.families.labels import find_option, unknown_label
from tabship.exporter.families.softmax import softmax
from tabship.exporter.text.model import Reading, choice, usage

_SINGLE = "label"
_BITS = (0, 1, "0", "1", "0.", "1.", "0.0", "1.0")
_SEPARATORS = re.compile(r"""[,;|]|(?<=['"])\s+(?=['"])""")
_NUMBERS = re.compile(r"\[[\d.\s]*\]")


def activated(logit: float, activation: Activation | None) -> float:
    if activation == "sigmoid":
        return float(softmax(np.array([0, logit]))[1])
    return math.tanh(logit) if activation == "tanh" else logit


def classified(reading: Reading, meta: ClassifierMeta) -> Outcome:
    tokens, logits = reading.tokens, reading.output
    label: str | list[str] | None
    if meta.problem == "single_label":
        decisions = [choice(_SINGLE, tokens, logits)]
        label, scores = meta.labels[logits.argmax()], decisions[0].probabilities
    elif meta.problem == "multi_label":
        decisions = [choice(name, tokens, np.array([0, z])) for name, z in zip(meta.labels, logits, strict=True)]
        scores = [decision.probabilities[1] for decision in decisions]
        label = [name for name, score in zip(meta.labels, scores, strict=True) if score >= 0.5]
    else:
        decisions = [Decision(name="value", tokens=tokens, logits=logits.tolist())]
        label, scores = None, [activated(logit, meta.activation) for logit in decisions[0].logits]
    result = {"label": label, "scores": dict(zip(meta.labels, scores, strict=True)), "usage": usage([reading])}
    return Outcome(result=result, decisions=decisions)


def right_options(expected: Any, meta: ClassifierMeta) -> dict[str, int]:
    """A regression has no options to be right about."""
    if isinstance(expected, dict) and expected.keys() == {_SINGLE} and _SINGLE not in meta.labels:
        expected = expected[_SINGLE]
    if meta.problem == "multi_label":
        return _labels_on(expected, meta.labels)
    return {_SINGLE: _index(expected, meta.labels)} if meta.problem == "single_label" else {}


def _index(label: object, labels: list[str]) -> int:
    """Data sets often hold a label's number, which counts unless the names are numbers too, as star ratings are."""
    for options in [labels] if all(name.isdecimal() for name in labels) else [labels, range(len(labels))]:
        if (found := find_option(label, options)) is not None:
            return found
    raise unknown_label(label, "the model's labels", labels)


def _parts(cell: str) -> list[str]:
    """pandas writes a list into a cell with its brackets and quotes, and an array with no commas."""
    if _NUMBERS.fullmatch(cell):
        return cell[1:-1].split()
    return [part for found in _SEPARATORS.split(cell.strip("[] ")) if (part := found.strip("'\" "))]


def _labels_on(expected: Any, labels: list[str]) -> dict[str, int]:
    if isinstance(expected, dict):
        if wrong := [name for name, value in expected.items() if value not in (0, 1)]:
            raise InputError(f"the label {wrong[0]!r:.60} is {expected[wrong[0]]!r:.60}. Make it true or false.")
        return {labels[_index(name, labels)]: int(value) for name, value in expected.items()}
    if not isinstance(expected, list):
        is_one = not isinstance(expected, str) or find_option(expected, labels) is not None
        expected = [expected] if is_one else _parts(expected)
    # A 0 or 1 for every label is how transformers is given them in training.
    if len(expected) == len(labels) and all(value in _BITS and not isinstance(value, ClassLabel) for value in expected):
        return {label: int(float(value)) for label, value in zip(labels, expected, strict=True)}
    on = {_index(label, labels) for label in expected}
    return {label: int(index in on) for index, label in enumerate(labels)}
