"""A classifier's `meta.json`."""

from typing import Literal

from pydantic import BaseModel

from tabship.exporter.text.meta import TextMeta

Problem = Literal["single_label", "multi_label", "regression"]
Activation = Literal["sigmoid", "tanh"]


class Nli(BaseModel):
    """Indices into `labels`."""

    entailment: int
    contradiction: int
    """Of two labels, this is the other one, whatever its name."""


class ClassifierMeta(TextMeta):
    format: str = "tabship-classifier-meta"
    version: int = 1
    labels: list[str]
    problem: Problem
    activation: Activation | None = None
    """What a regression's outputs go through to become its scores."""
    pairs: bool
    """It was probably trained on pairs of texts. Every classifier takes both pairs and single texts."""
    nli: Nli | None
    whole_hypothesis: bool = False
    """A question's pair that is too long loses only from its premise. Otherwise it is cut like any pair."""
    ranks_by_sigmoid: bool = False
    """CrossEncoder did not save it, and so puts its one output through a sigmoid, whatever `activation` says."""
