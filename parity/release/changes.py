"""What a new release changes, as `compare` reports it."""

from typing import Literal

from pydantic import BaseModel

from tabship.core.names import Backend, Precision
from tabship.parity.compare.accuracy import Labelled, Score
from tabship.parity.compare.findings import Change, Crossing, Finding
from tabship.parity.compare.metrics import RankingMetrics
from tabship.parity.compare.threshold import Crossings

Effect = Literal["broken", "changed", "fixed"]
"""Whether fewer of a case's labels are answered rightly, as many, or more."""


class Side(BaseModel):
    folder: str
    variant: Precision
    download_bytes: int
    """The model's, without the runtime."""
    classes: list[str]
    labelled: Labelled | None = None
    score: Score | None = None


class Flip(Finding):
    """A case with another answer. The texts hold only the topics that changed."""

    state: str
    old: str
    new: str
    label: str = ""
    effect: Effect = "changed"


class Movement(BaseModel):
    """For a model whose answers are numbers."""

    measure: Literal["value", "cosine", "dimensions"]
    """Of a value's change, of the cosine between a text's two vectors, or, if their sizes differ, those."""
    mean: float
    worst: float


class ReturnVisit(BaseModel):
    """What someone who has the old release downloads for the new one."""

    backend: Backend | None
    """None unless both are sites. Only the model is then counted."""
    model_bytes: int
    other_bytes: int = 0
    """The runtime and the page."""
    first_visit_bytes: int


class Release(BaseModel):
    old: Side
    new: Side
    cases: int
    effects: dict[Effect, int]
    """The flipped cases."""
    flips: list[Flip]
    """The first few hundred of each effect, or for values, those that moved most."""
    accuracy: Change | None
    crossings: Crossings | None
    crossed: list[Crossing]
    movement: Movement | None
    rankings: RankingMetrics | None
    return_visits: list[ReturnVisit]
    has_private_classes: bool
    """The cases brought their own questions."""
    has_private_answers: bool
