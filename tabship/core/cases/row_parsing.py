"""One row of a cases file as a case: its state, its questions and its labels."""

import ast
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Self

from tabship.core.errors import InputError
from tabship.core.files import require_shallow
from tabship.core.outcomes import Case

Questions = dict[str, Any]
STATE_KEYS = ("state", "prompt", "messages")
CHAT_KEYS = ("tools", "documents", "chat_template_kwargs", "max_tokens")
KNOWN_KEYS = (*STATE_KEYS, *CHAT_KEYS, "questions", "gold", "expected", "labels", "id", "name")
_NAMES_QUOTED = 8


class Row(NamedTuple):
    place: str
    fields: object
    spans_lines: bool = False


Rows = Iterator[Row]


class Columns(NamedTuple):
    """What a table's headings, or the keys of a row without a `state`, call the parts of a case."""

    text: str = "text"
    label: str = "label"
    pair: str = "text_pair"
    needs_pair: bool = False
    text_first: bool = False
    """The text wins over a row's `state` or `prompt`, which a data set may use for something else."""

    @property
    def needed(self) -> list[str]:
        return [self.text, self.pair] if self.needs_pair else [self.text]


class Sources(NamedTuple):
    """The keys of a row that gave each part of its case."""

    state: list[str]
    questions: list[str]
    name: list[str]
    labels: list[str]


class ClassLabel(int):
    """A label that a data set stores as a number, with the name that the data set gives that number."""

    name: str

    def __new__(cls, number: int, name: str = "") -> Self:
        label = super().__new__(cls, number)
        label.name = name
        return label


@lru_cache(maxsize=256)
def heading(name: str) -> str:
    """People write `text_pair` as "Text pair" too."""
    return "_".join(name.casefold().replace("-", " ").split())


def find_key(row: Mapping[str, object], name: str) -> str | None:
    return name if name in row else next((key for key in row if heading(key) == heading(name)), None)


def quoted(names: Iterable[str]) -> str:
    given = [f"`{' '.join(name.split()):.40}`" for name in names if name]
    more = f" and {len(given) - _NAMES_QUOTED} more" if len(given) > _NAMES_QUOTED else ""
    return (", ".join(given[:_NAMES_QUOTED]) + more).encode(errors="replace").decode()


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) and "role" in turn for turn in value)


def is_given(value: object) -> bool:
    """pandas marks a missing value with NaN, and a spreadsheet with an empty cell."""
    if isinstance(value, str):
        return bool(value.strip())
    return value is not None and not (isinstance(value, float) and math.isnan(value))


class RowReader(NamedTuple):
    keys: Columns
    default_questions: Callable[[], Questions | None]
    is_table: bool
    """Its cells are all text, and an empty one is no value."""
    for_chat: bool = False

    def to_case(self, fields: object, default_name: str, origin: str) -> tuple[Case, Sources]:
        row = {"state": fields} if isinstance(fields, str) else fields
        if not isinstance(row, dict) or not (found := self._state(row, origin)):
            has = f", and this one has only {quoted(row)}" if isinstance(row, dict) and row else ""
            if isinstance(row, dict) and (key := find_key(row, self.keys.text)):
                raise InputError(f"{origin}: `{key}` is empty, and a case needs a state. Fill or delete it.")
            raise InputError(
                f'{origin}: a case needs a state{has}. Write {{"state": …, "questions": …}}, {{"text": …}}, for an '
                'agent {"prompt": …}, or for a chat model {"messages": …}; or name its key with --text-column.'
            )
        state, state_keys = found
        rest = {key: value for key, value in row.items() if key not in state_keys}
        own = self._questions(rest, origin)
        questions = own or self.default_questions()
        labels, label_keys = self._labels(rest, questions or {})
        name_keys = [key for key in (find_key(rest, "id"), find_key(rest, "name")) if key and is_given(rest[key])]
        name_keys = [key for key in name_keys if key not in label_keys][:1]
        name = self._name(rest[name_keys[0]]) if name_keys else default_name
        require_shallow([state, questions, labels], origin)
        try:
            json.dumps([name, state, questions], ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{origin}: holds half of a surrogate pair, which is not text. Remove it.") from error
        case = Case(name=name, state=state, questions=questions, expected=labels, origin=origin)
        return case, Sources(state_keys if row is fields else [], ["questions"] if own else [], name_keys, label_keys)

    def _name(self, value: object) -> str:
        """A column of whole numbers with a gap in it comes from pandas as floats."""
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()

    def _has(self, row: dict[str, Any], key: str | None) -> bool:
        return key in row and (is_given(row[key]) or (isinstance(row[key], str) and not self.is_table))

    def _state(self, row: dict[str, Any], origin: str) -> tuple[Any, list[str]] | None:
        if self.for_chat and (found := self._conversation(row, origin)):
            return found
        keys = self.keys
        text, pair = find_key(row, keys.text), find_key(row, keys.pair)
        if not ((keys.text_first or self.is_table) and text):
            if self._has(row, "state"):
                return row["state"], ["state"]
            if self._has(row, "prompt"):
                return row["prompt"], ["prompt"]
        if not (text and self._has(row, text)):
            if not self._has(row, "messages"):
                return None
            extras = _chat_extras(row)
            return {"messages": decoded(row["messages"]), **extras}, ["messages", *extras]
        if pair and self._has(row, pair) and not (self.is_table and pair == text):
            return [row[text], decoded(row[pair], "[") if heading(pair) == "passages" else row[pair]], [text, pair]
        if keys.needs_pair and pair != text:
            raise InputError(f"{origin}: `{keys.pair}` is missing. Add it, or name another with --pair-column.")
        return row[text], [text]

    def _conversation(self, row: dict[str, Any], origin: str) -> tuple[Any, list[str]] | None:
        """Data sets keep a conversation's first message, or all of it as one text, beside its `messages`."""
        text, extras = find_key(row, self.keys.text), _chat_extras(row)
        order = [text] if self.keys.text_first and text else ["state", "messages", "prompt", text]
        key = next((key for key in order if self._has(row, key)), None)
        if key is None or (key != "messages" and not extras):
            return None
        given = decoded(row[key]) if key == "messages" else row[key]
        if key == "messages" and isinstance(given, str) and given.startswith("[{"):
            raise InputError(f"{origin}: `messages` is a list that cannot be read back. Save the table as .jsonl.")
        return (given if isinstance(given, dict) else {"messages": given}) | extras, [key, *extras]

    def _questions(self, row: dict[str, Any], origin: str) -> Questions | None:
        given = row.get("questions")
        if not (given and is_given(given)) or (self.is_table and not given.startswith("{")):
            return None
        if not isinstance(questions := decoded(given), dict):
            raise InputError(f"{origin}: `questions` must be an object that maps each id to its definition.")
        # A table gives each row the questions of all rows, and null for those that it does not ask.
        return {name: question for name, question in questions.items() if question is not None}

    def _labels(self, row: dict[str, Any], questions: Questions) -> tuple[Any, list[str]]:
        """A column that is named after a question holds that question's labels."""
        label = find_key(row, self.keys.label)
        is_lone = label is not None and questions.keys() == {"label"}
        asked = {name: key for name in questions if not is_lone and (key := find_key(row, name))}
        if not self.is_table:
            labels, keys = _keyed_labels(row, label, label is not None and self.keys.label not in ("label", "gold"))
            asked = {name: key for name, key in asked.items() if key not in KNOWN_KEYS}
            if labels is not None or not asked:
                return labels, keys
        if asked:
            given = {name: _stripped(row[key]) for name, key in asked.items() if is_given(row[key])}
            return given or None, list(asked.values())
        key = label or find_key(row, "labels") or find_key(row, "expected")
        return (decoded(row[key].strip(), "{") or None, [key]) if key else (None, [])


def _stripped(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def decoded(value: Any, openers: str = "{[") -> Any:
    """Tables hold an object or a list as JSON, or as pandas prints it. Anything else is left for the model to judge."""
    if isinstance(value, str) and value.startswith(tuple(openers)):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(value)))
    return value


def _chat_extras(row: dict[str, Any]) -> dict[str, Any]:
    """What a chat template reads beside the messages. A table fills the rows that lack one with null."""
    return {key: decoded(row[key]) for key in CHAT_KEYS if is_given(row.get(key))}


def _keyed_labels(row: dict[str, Any], label_key: str | None, is_named: bool) -> tuple[Any, list[str]]:
    """As in laya-train, `gold` wins over `expected`, question by question."""
    keys = [key for key in ([label_key] if is_named else ["gold", "expected", label_key, "labels"]) if key in row]
    given = {key: decoded(row[key], "{") for key in keys if key and is_given(row[key]) and row[key] != {}}
    gold, expected = None if is_named else given.get("gold"), given.get("expected")
    if _is_distribution(gold):
        return _likeliest(gold), ["gold"]
    if isinstance(gold, dict):
        from_gold = {name: _likeliest(answer) for name, answer in gold.items() if answer is not None}
        if isinstance(expected, dict):
            return expected | from_gold or None, ["gold", "expected"]
        return from_gold or None, ["gold"]
    return next(((label, [key]) for key, label in given.items()), (None, [key for key in keys if key]))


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
