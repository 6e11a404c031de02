"""Accuracy and calibration on labelled cases, for PyTorch and a variant side by side."""

import math
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from tabship.core.outcomes import Outcome
from tabship.parity.compare.threshold import Confidences

# As in laya's own `ece_score`.
CALIBRATION_BINS = 15


class Bin(BaseModel):
    labels: int = 0
    right: int = 0
    total_confidence: float = 0


class Score(BaseModel):
    right: int
    accuracy: float
    calibration_error: float
    """Each bin's gap between confidence and accuracy, weighted by its share of the labels."""
    bins: list[Bin]
    """By confidence, in equal widths from 0 to 1. Each includes its upper end."""


class Accuracy(BaseModel):
    """Both scores are over the same labels, which are those of the cases that the run covered."""

    labels: int
    pytorch: Score
    variant: Score


class AccuracyCollector:
    def __init__(self, confidences: Confidences) -> None:
        self._confidences = confidences
        self._labels = 0
        self._pytorch, self._variant = ([Bin() for _ in range(CALIBRATION_BINS)] for _ in range(2))

    def add(self, expected: Outcome, found: Outcome) -> None:
        if labels := expected.right_options:
            self._labels += len(labels)
            self._tally(self._pytorch, expected, labels)
            self._tally(self._variant, found, labels)

    @property
    def accuracy(self) -> Accuracy | None:
        if not self._labels:
            return None
        return Accuracy(labels=self._labels, pytorch=self._score(self._pytorch), variant=self._score(self._variant))

    def _tally(self, bins: list[Bin], outcome: Outcome, labels: Mapping[str, int]) -> None:
        """A decision that the model never came to, or for which it gave NaN, is wrong."""
        made = {} if outcome.result is None else {d.name: d.probabilities for d in outcome.decisions}
        shown = self._confidences(outcome)
        for name, option in labels.items():
            probabilities = made.get(name)
            # An agent shows no confidence in its tool, only in the route that led to it.
            confidence = shown.get(name, next(iter(shown.values()), max(probabilities or [0])))
            tally = bins[min(max(math.ceil(confidence * CALIBRATION_BINS), 1), CALIBRATION_BINS) - 1]
            tally.labels += 1
            tally.right += bool(probabilities and np.argmax(probabilities) == option)
            tally.total_confidence += confidence

    def _score(self, bins: list[Bin]) -> Score:
        right = sum(tally.right for tally in bins)
        error = sum(abs(tally.total_confidence - tally.right) for tally in bins) / self._labels
        return Score(right=right, accuracy=right / self._labels, calibration_error=error, bins=bins)
