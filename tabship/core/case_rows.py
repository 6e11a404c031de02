"""One row of a cases file as a case: its state, its questions and its labels."""

import json
import math
from typing import Any, NamedTuple

from tabship.core.errors import InputError
from tabship.core.files import require_shallow
from tabship.core.outcomes import Case

Questions = dict[str, Any]
_CHAT_KEYS = ("tools", "documents", "chat_template_kwargs", "max_tokens")


class Columns(NamedTuple):
    """What a CSV's headings, or the keys of a row without a `state`, call the parts of a case."""

    text: str = "text"
    label: str = "label"
    pair: str = "text_pair"
    needs_pair: bool = False
    text_first: bool = False
    """The text wins over a row's `state` or `prompt`, which a data set may use for something else."""


def to_case(row: object, default_name: str, origin: str, default_questions: Questions | None, keys: Columns) -> Case:
    if not isinstance(row, dict) or (state := _state(row, origin, keys)) is None:
        raise InputError(
            f'{origin}: a case needs a state. Write {{"state": …, "questions": …}}, {{"text": …}}, for an agent '
            '{"prompt": …}, or for a chat model {"messages": …}; or name its key with --text-column.'
        )
    require_shallow(row, origin)
    questions = row.get("questions") or default_questions
    if questions is not None and not isinstance(questions, dict):
        raise InputError(f"{origin}: `questions` must be an object that maps each id to its definition.")
    name = str(row.get("id", row.get("name", default_name)))
    try:
        json.dumps([name, state, questions], ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{origin}: holds half of a surrogate pair, which is not text. Remove it.") from error
    return Case(name=name, state=state, questions=questions, expected=_labels(row, keys.label), origin=origin)


def _state(row: dict[str, Any], origin: str, keys: Columns) -> Any:
    for key in ("state", "prompt"):
        if key in row and not (keys.text_first and keys.text in row):
            extras = _chat_extras(row) if key == "prompt" and _is_conversation(row[key]) else {}
            return {"messages": row[key], **extras} if extras else row[key]
    text, pair = row.get(keys.text), row.get(keys.pair)
    if text is None and "messages" in row:
        return {"messages": row["messages"], **_chat_extras(row)}
    if text is not None and pair is None and keys.needs_pair:
        raise InputError(f"{origin}: `{keys.pair}` is missing, which --pair-column names. Add it.")
    return text if text is None or pair is None else [text, pair]


def _is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) and "role" in turn for turn in value)


def _chat_extras(row: dict[str, Any]) -> dict[str, Any]:
    """What a chat template reads beside the messages. A table fills the rows that lack one with null."""
    return {key: row[key] for key in _CHAT_KEYS if row.get(key) is not None}


def _is_given(label: object) -> bool:
    return label is not None and (not isinstance(label, str) or bool(label.strip()))


def _labels(row: dict[str, Any], label_key: str) -> Any:
    """As in laya-train, `gold` wins over `expected`, question by question."""
    if label_key != Columns().label and label_key in row and label_key != "gold":
        return row[label_key] if _is_given(row[label_key]) else None
    gold, expected = row.get("gold"), row.get("expected")
    if isinstance(gold, dict) and gold and not _is_distribution(gold):
        from_gold = {name: _likeliest(answer) for name, answer in gold.items() if answer is not None}
        return (expected if isinstance(expected, dict) else {}) | from_gold or None
    if _is_distribution(gold):
        return _likeliest(gold)
    given = (gold, expected, row.get(label_key), row.get("labels"))
    return next((label for label in given if _is_given(label) and label != {}), None)


def _is_distribution(gold: object) -> bool:
    return isinstance(gold, dict) and isinstance(gold.get("probabilities"), dict) and bool(gold["probabilities"])


def _likeliest(gold: Any) -> Any:
    """None for a tie, which names no one option. What is no distribution is left for the model to judge."""
    if not _is_distribution(gold):
        return gold
    try:
        given = {label: float(p) for label, p in gold["probabilities"].items()}
    except (TypeError, ValueError, OverflowError):
        return gold
    if not all(0 <= p < math.inf for p in given.values()):
        return gold
    # laya-train takes the missing side of a yes/no question for a half.
    weights = {"false": 0.5, "true": 0.5} | given if given.keys() <= {"false", "true"} else given
    highest = max(weights.values())
    likeliest = [label for label, weight in weights.items() if weight == highest]
    return likeliest[0] if len(likeliest) == 1 and highest > 0 else None
