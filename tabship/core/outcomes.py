"""A case, and what a model made of it, in a form that any family and any backend can fill."""

import json
from typing import Any, Self

from pydantic import BaseModel, Field

OTHER_SCRIPTS = "other_scripts"
"""The key of `usage` that flags text which `--scripts` does not cover."""
Script = list[list[int]]
"""For each step of a generated reply, the tokens to compare. The first is the one that the next step reads."""


class Case(BaseModel):
    name: str
    state: Any
    questions: dict[str, Any] | None = None
    min_confidence: float | dict[str, float] | None = None
    expected: Any = Field(default=None, exclude=True)
    """The right answer as the cases file gives it: one label, or labels by question. It is never written out."""
    origin: str = Field(default="", exclude=True)
    """The file and line that it came from, for messages."""
    script: Script | None = Field(default=None, exclude=True)

    def following(self, outcome: "Outcome") -> Self:
        """The case, to be answered in step with `outcome`."""
        return self.model_copy(update={"script": outcome.script})


class Decision(BaseModel):
    """One choice among options. Without probabilities, it is a `vector`, or else the values in `logits`."""

    name: str
    tokens: list[int]
    logits: list[float] = []
    probabilities: list[float] = []
    """After the temperature, before rounding."""
    extras: dict[str, float] = {}
    """Further probabilities that are held to the same limit, such as `act_probability`."""
    samples: dict[str, str] = {}
    """Rows of the graph's `logits` and `hidden` outputs, as base64 of little-endian fp32."""
    vector: list[float] = []
    """An embedding, which is judged by its direction and by its neighbours among other cases."""
    offsets: list[int] = []
    """Where in the text its token or its options lie. They must be equal, as the tokens must."""
    rivals: str = ""
    """For a passage's score, a digest of its query. The scores that share one must keep their order."""


class Outcome(BaseModel):
    result: dict[str, Any] | None
    """What the user sees. None when the model's output is not finite."""
    decisions: list[Decision]
    """In the order in which they were made. One may decide which others follow."""
    texts: dict[str, str] = {}
    """What the decisions add up to, such as a plan. Equal decisions must give equal texts."""
    right_options: dict[str, int] = {}
    """By decision, the option that a private case's label names. The model may never have come to that decision."""
    labels_left_out: int = 0
    """A private case's labels that name no option."""
    is_too_long: bool = False
    """The path refused the case, which it cannot hold."""
    is_uncovered: bool = False
    """It is a private case with text that `--scripts` does not cover."""
    script: Script | None = None


class Answered(BaseModel):
    """A case with PyTorch's outcome."""

    case: Case
    outcome: Outcome
    place: str = ""
    """Where a private case stands in its file, such as `line 7`."""


def rendered(value: object) -> str:
    """A state or a result as text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
