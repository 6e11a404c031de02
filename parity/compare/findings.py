"""What a verdict holds beyond its figures. Any of it may name or quote a user's case, so none of it reaches a site."""

from typing import Any

from pydantic import BaseModel


class Finding(BaseModel):
    case: str
    place: str = ""
    """Stands for the names of a private case and its question in a report that others read: `line 7, question 2`."""


class Difference(Finding):
    """One decision beside PyTorch's. Of `dp`, `value_diff` and `cosine` it has one, unless it was not finite."""

    decision: str
    dp: float | None = None
    value_diff: float | None = None
    cosine: float | None = None
    top_changed: bool = False
    """For an embedding: two of its neighbours swapped."""
    lead: float = 0
    """Of PyTorch's top answer over its runner-up, or of a neighbour over the one that overtook it."""
    expected: list[float] = []
    """The options' probabilities, the values, or the cosines with `neighbours`."""
    found: list[float] | None = None
    neighbours: list[str] = []

    @property
    def error(self) -> float | None:
        if self.cosine is not None:
            return 1 - self.cosine
        return self.value_diff if self.dp is None else self.dp


class WorstCase(BaseModel):
    """A case in full, with what PyTorch and the variant made of it."""

    number: int
    """Its place among the cases, from 1. Names need not be unique."""
    name: str
    state: str
    """As JSON, unless it is text."""
    questions: dict[str, Any] | None
    difference: Difference | None
    """Its decision with the largest error."""
    options: list[str] = []
    """The names of that decision's options, where they have any."""
    expected: dict[str, Any] | None
    found: dict[str, Any] | None


class Mismatch(Finding):
    """A case with a fault that no limit can excuse."""

    fault: str
    detail: str = ""
    """It may quote the case."""


class Crossing(Finding):
    """A decision whose confidence is on one side of the threshold in PyTorch, and on the other in the variant."""

    decision: str
    expected: float
    found: float


class LayerError(BaseModel):
    name: str
    relative_error: float | None
    """Each token's error over the length of PyTorch's vector, as a root mean square. None when not finite."""
    max_diff: float | None


class Explanation(Finding):
    layer: str | None
    """The first that departs from PyTorch. None when the error only builds up, or arises outside the graph."""
    summary: str
    layers: list[LayerError]


class Change(BaseModel):
    """One figure beside the baseline's."""

    figure: str
    before: float
    after: float
    allowed: float
    regressed: bool


class AgainstBaseline(BaseModel):
    changes: list[Change]
    note: str = ""
    """What could not be compared, and why."""
    cases: int = 0
    """Those that both runs had."""
    other_answers: int | None = None
    """Of them, those that PyTorch answers otherwise than for the baseline."""
