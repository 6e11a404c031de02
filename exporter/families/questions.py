"""Typed questions as laya reads them: checked, and worded for the model. See lib/families/decision/questions.js."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from tabship.core.errors import InputError
from tabship.core.outcomes import rendered

QuestionType = Literal["choice", "score", "noul"]
TYPES: tuple[QuestionType, ...] = get_args(QuestionType)
"""A type's index is its id in the model."""
Thresholds = float | Mapping[str, float]

_MOST_OPTIONS = {"2": 2, "3-5": 5, "6-10": 10, "11+": float("inf")}
_NOUL_KEYS = ("false", "true")
_NOUL_DESCRIPTIONS = ("no, the statement does not hold", "yes, the statement holds")

_Refusal = Callable[[str], InputError]


class Question(NamedTuple):
    id: str
    type: QuestionType
    instructions: str
    options: list[str]
    """The text of each, in the caller's order."""
    outcomes: list[Any]
    """What each stands for: a choice's label, a level's text, or false and true."""
    order: list[int]
    """Slot `s` shows option `order[s]`."""

    @property
    def bucket(self) -> str:
        """Temperatures and thresholds are set for each."""
        return f"{self.type}:{next(name for name, most in _MOST_OPTIONS.items() if len(self.options) <= most)}"


def read_questions(definitions: object) -> list[Question]:
    if not isinstance(definitions, dict):
        raise InputError("the questions must be a dict, with each question under its id.")
    for name in definitions:
        if not (name.strip() if isinstance(name, str) else type(name) is int):
            raise InputError(f"{name!r} cannot be a question's id. Give each question a name of its own.")
    return [_read_question(name, definition) for name, definition in definitions.items()]


def _read_question(name: str, definition: object) -> Question:
    def refusal(problem: str) -> InputError:
        return InputError(f"the question {name!r:.60} {problem}.")

    if not isinstance(definition, dict):
        raise refusal('is not an object. Write it as {"type": …, "instructions": …}')
    kind, instructions, criteria = (definition.get(key) for key in ("type", "instructions", "criteria"))
    if kind not in TYPES:
        raise refusal(f"has the type {kind!r:.60}. Set `type` to choice, score or noul")
    if instructions in (None, [], {}) or not rendered(instructions).strip():
        raise refusal("asks nothing. Put what you want to know in `instructions`")
    if kind == "noul":
        options, outcomes = _noul_options(criteria, definition.get("labels"), refusal), [False, True]
    elif "labels" in definition:
        raise refusal(f"is a {kind}, and `labels` belongs to a noul. Name the options in `criteria`")
    else:
        options, outcomes = (_choice_options if kind == "choice" else _score_options)(criteria, refusal)
    order = definition.get("option_order", every := list(range(len(options))))
    if not isinstance(order, list) or any(type(index) is not int for index in order) or sorted(order) != every:
        raise refusal(f"has the `option_order` {order!r:.60}. List each integer from 0 to {every[-1]} exactly once")
    return Question(name, kind, rendered(instructions), options, outcomes, order)


def _choice_options(criteria: object, refusal: _Refusal) -> tuple[list[str], list[Any]]:
    if not (criteria and isinstance(criteria, dict | list)):
        raise refusal("has nothing to choose from. Set `criteria` to a list of labels, or to {label: description}")
    seen: set[object] = set()
    for label in criteria:
        if not isinstance(label, str | int | float):
            raise refusal(f"has the label {label!r:.60}. Make each label a string, a number or a boolean")
        # 1 and "1" would share one key in a page's `probabilities`.
        if not seen.isdisjoint(forms := {label, rendered(label)}):
            raise refusal(f"has the label {label!r:.60} after one that counts as the same. Remove or rename one")
        seen |= forms
    described = criteria if isinstance(criteria, dict) else dict.fromkeys(criteria)
    options = [str(key) if about in (None, "") else f"{key}: {rendered(about)}" for key, about in described.items()]
    return options, list(criteria)


def _score_options(criteria: object, refusal: _Refusal) -> tuple[list[str], list[Any]]:
    if not (criteria and isinstance(criteria, list)):
        raise refusal("has no levels. Set `criteria` to a list that describes them, from lowest to highest")
    if None in criteria:
        raise refusal(f"leaves level {criteria.index(None)} null. Describe it or remove it")
    levels = [*map(rendered, criteria)]
    return [f"level {level}: {text}" for level, text in enumerate(levels)], levels


def _noul_options(criteria: object, labels: object, refusal: _Refusal) -> list[str]:
    if not isinstance(criteria, dict | None):
        raise refusal('is a noul, so leave `criteria` out, or write them as {"false": …, "true": …}')
    descriptions = list(_NOUL_DESCRIPTIONS)
    for key, about in (criteria or {}).items():
        if (side := str(key).lower()) not in _NOUL_KEYS:
            raise refusal(f"has the criterion {key!r:.60}. A noul takes false and true, and `labels` can reword them")
        index = _NOUL_KEYS.index(side)
        descriptions[index] = _NOUL_DESCRIPTIONS[index] if about in (None, "") else rendered(about)
    words: list[str] = list(_NOUL_KEYS)
    if labels is not None:
        given = [labels.get(key) for key in _NOUL_KEYS] if isinstance(labels, dict) and len(labels) == 2 else []
        words = [word.strip() for word in given if isinstance(word, str) and word.strip()]
    if len(set(words)) != 2:
        raise refusal('has unusable `labels`. Give two different words, as in {"false": "no", "true": "yes"}')
    return [f"{word}: {about}" for word, about in zip(words, descriptions, strict=True)]


def read_thresholds(given: object) -> dict[str, float] | None:
    """By bucket, with `default` for the rest."""
    if given is None:
        return None
    known = [*(f"{kind}:{size}" for kind in TYPES for size in _MOST_OPTIONS), "default"]
    thresholds: dict[Any, Any] = given if isinstance(given, dict) and given else {"default": given}
    for bucket, threshold in thresholds.items():
        if bucket not in known:
            raise InputError(f"`min_confidence` has no bucket {bucket!r:.60}. Choose from {', '.join(known)}.")
        if type(threshold) not in (int, float) or not 0 <= threshold <= 1:
            raise InputError(f"`min_confidence` cannot be {threshold!r:.60}. Give a number from 0 to 1.")
    return {bucket: float(threshold) for bucket, threshold in thresholds.items()}


def apply_thresholds(answers: dict[str, Any], questions: list[Question], thresholds: dict[str, float] | None) -> None:
    """Marks whether each answer reaches its threshold."""
    if not thresholds:
        return
    for question in questions:
        answer, threshold = answers[question.id], thresholds.get(question.bucket, thresholds.get("default", 0.0))
        if is_low := answer["answer_confidence"] < threshold:
            answer["low_confidence"] = True
        answer |= {"abstention": "abstained" if is_low else "passed", "abstention_threshold": threshold}
