"""What every model that `tabship.load` gives has. Its family's class, in `<family>/methods.py`, adds the rest."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from tabship.core.errors import InputError
from tabship.core.names import Precision, Target, Weights
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.protocol import Arrays, Model, RunGraph
from tabship.exporter.families.questions import read_thresholds
from tabship.exporter.families.results import Usage

_MAX_DEPTH = 100
Assets = TypeVar("Assets", bound=Model)
Item = TypeVar("Item")


class Info(NamedTuple):
    name: str
    family: str
    variant: Precision
    weights: Weights


@dataclass(frozen=True)
class Opened:
    info: Info
    meta: dict[str, Any]
    model: Any
    target: Target
    read_file: Callable[[str], bytes]
    """For one that most callers never need."""
    release: Callable[[], object]


class Listed(list[Item]):
    """A result that is a list. It compares and prints as a plain one."""

    def __init__(self, items: Iterable[Item], usage: Usage) -> None:
        super().__init__(items)
        self.usage = usage


def plain(value: Any, subject: str, depth: int = 0) -> Any:
    """A copy in JSON's types. Tuples and numpy's values pass for their like."""
    if depth > _MAX_DEPTH:
        raise InputError(f"{subject} is nested more than {_MAX_DEPTH} deep.")
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Mapping):
        return {_scalar(key, subject): plain(item, subject, depth + 1) for key, item in value.items()}
    return (
        [plain(item, subject, depth + 1) for item in value]
        if isinstance(value, list | tuple)
        else _scalar(value, subject)
    )


def _scalar(value: Any, subject: str) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    raise InputError(f"{subject} holds a {type(value).__name__}, which JSON has no form for. Convert it first.")


def each_of(items: Iterable[Any], subject: str, single: str) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{subject} cannot be {items!r:.60}. Give a list, or call {single}() for one.")
    return [plain(item, subject) for item in items]


def count_or_none(name: str, value: object) -> int | None:
    if value is None or (isinstance(value, int | np.integer) and not isinstance(value, bool) and value > 0):
        return None if value is None else int(value)
    raise InputError(f"`{name}` cannot be {value!r:.60}. Give a whole number from 1 up.")


def case_of(state: Any, questions: Any = None, min_confidence: Any = None) -> Case:
    """Questions' ids come back as strings, as in a page."""
    questions = plain(questions, "`questions`")
    if isinstance(questions, dict):
        named = {str(name) if type(name) is int else name: question for name, question in questions.items()}
        if len(named) < len(questions):
            raise InputError("two questions have ids that count as the same. Give each a name of its own.")
        questions = named
    thresholds = read_thresholds(plain(min_confidence, "`min_confidence`"))
    return Case.model_construct(
        name="", state=plain(state, "The input"), questions=questions, min_confidence=thresholds
    )


def result_of(outcome: Outcome) -> Any:
    if outcome.result is None:
        raise InputError("the model's output is not finite. Run `tabship parity` on its export.")
    return outcome.result


class LoadedModel(Generic[Assets]):
    """Several threads may call it at once."""

    def __init__(self, opened: Opened, run: RunGraph) -> None:
        self.info, self.meta = opened.info, opened.meta
        self._opened = opened
        self._model: Assets = opened.model
        self._session: RunGraph | None = run

    def trace(self, state: Any, questions: Mapping[str, Any] | None = None) -> Outcome:
        """The family's main method, with the token ids and unrounded numbers behind its `result`."""
        return self._answer(case_of(state, questions))

    def token_ids(self, state: Any, questions: Mapping[str, Any] | None = None) -> list[list[int]]:
        """The `tokens` of `trace`'s decisions."""
        return [decision.tokens for decision in self.trace(state, questions).decisions]

    def dispose(self) -> None:
        """Frees the model's memory, once the calls under way have ended."""
        self._session = None
        self._opened.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dispose()

    def __repr__(self) -> str:
        return f"<tabship {self.info.family} model {self.info.name!r}, {self.info.variant}>"

    def _run(self, feeds: Arrays) -> Arrays:
        if (run := self._session) is None:
            raise InputError("this model has been disposed of. Load it again.")
        return run(feeds)

    def _answer(self, case: Case) -> Outcome:
        return self._model.answerer(self._run, self._opened.target)(case)
