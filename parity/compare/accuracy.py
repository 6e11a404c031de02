"""Accuracy and calibration on labelled cases, for PyTorch and a variant side by side."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from pydantic import BaseModel

from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.protocol import Options
from tabship.parity.compare.threshold import Confidences

# As in laya's own `ece_score`.
CALIBRATION_BINS = 15
# Each case may bring options of its own, and memory must not grow with the cases.
_MOST_CELLS = 10_000

NameOptions = Callable[[Case, Decision], Options | None]
Confusion = dict[str, dict[str, dict[str, int]]]
"""Counts by topic, then by the right class, and then by the class that was given."""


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
    confusion: Confusion = {}


class Accuracy(BaseModel):
    """Both scores are over the same labels, which are those of the cases that the run covered."""

    labels: int
    pytorch: Score
    variant: Score


class Guessing(BaseModel):
    """A model beside always giving the commonest label, on the labels that are classes."""

    accuracy: float
    commonest: float

    @property
    def is_better(self) -> bool:
        return self.commonest > self.accuracy


class Labelled(BaseModel):
    """One model on all the cases, whichever of them a run covered."""

    labels: int
    left_out: int
    right: int
    guessing: Guessing | None

    def accuracy_with(self, gained: int = 0) -> float:
        """A label that names no option is wrong here, or a model could pass by losing a class."""
        return (self.right + gained) / (self.labels + self.left_out)


class Scorer:
    """One model's answers against their labels."""

    def __init__(self, confidences: Confidences, name_options: NameOptions) -> None:
        self._confidences, self._name_options = confidences, name_options
        self._bins = [Bin() for _ in range(CALIBRATION_BINS)]
        self._cells: Counter[tuple[str, str, str]] = Counter()
        self.labels = self._left_out = 0

    def add(self, case: Case, outcome: Outcome, labelled: Outcome) -> int:
        """Gives how many are right. A decision that the model never came to, or for which it gave NaN, is wrong."""
        self._left_out += labelled.labels_left_out
        if not labelled.right_options:
            return 0
        made = {} if outcome.result is None else {d.name: d for d in outcome.decisions if d.probabilities}
        shown, right = self._confidences(outcome), 0
        for name, option in labelled.right_options.items():
            decision = made.get(name) or Decision(name=name, tokens=[])
            given = int(np.argmax(decision.probabilities)) if name in made else None
            # An agent shows no confidence in its tool, only in the route that led to it.
            confidence = shown.get(name, next(iter(shown.values()), max(decision.probabilities or [0])))
            tally = self._bins[min(max(math.ceil(confidence * CALIBRATION_BINS), 1), CALIBRATION_BINS) - 1]
            tally.labels += 1
            tally.right += given == option
            tally.total_confidence += confidence
            right += given == option
            self._count(self._name_options(case, decision), option, given)
        self.labels += len(labelled.right_options)
        return right

    def _count(self, options: Options | None, right: int, given: int | None) -> None:
        if options and options.topic:
            cell = (options.topic, options.name(right), options.name(given))
            if cell in self._cells or len(self._cells) < _MOST_CELLS:
                self._cells[cell] += 1

    @property
    def score(self) -> Score:
        right, labels = sum(tally.right for tally in self._bins), max(self.labels, 1)
        error = sum(abs(tally.total_confidence - tally.right) for tally in self._bins) / labels
        confusion: Confusion = {}
        for (topic, wanted, given), count in sorted(self._cells.items()):
            confusion.setdefault(topic, {}).setdefault(wanted, {})[given] = count
        return Score(
            right=right, accuracy=right / labels, calibration_error=error, bins=self._bins, confusion=confusion
        )

    @property
    def labelled(self) -> Labelled | None:
        if not self.labels + self._left_out:
            return None
        return Labelled(labels=self.labels, left_out=self._left_out, right=self.score.right, guessing=self._guessing())

    def _guessing(self) -> Guessing | None:
        """A topic with a single label has no commonest one to speak of."""
        topics: dict[str, Counter[str]] = defaultdict(Counter)
        for (topic, wanted, _), count in self._cells.items():
            topics[topic][wanted] += count
        topics = {topic: counts for topic, counts in topics.items() if counts.total() > 1}
        if not (labels := sum(counts.total() for counts in topics.values())):
            return None
        right = sum(
            count for (topic, wanted, given), count in self._cells.items() if topic in topics and wanted == given
        )
        commonest = sum(max(counts.values()) for counts in topics.values())
        return Guessing(accuracy=right / labels, commonest=commonest / labels)


class AccuracyCollector:
    def __init__(self, confidences: Confidences, name_options: NameOptions) -> None:
        self._pytorch, self._variant, self._whole = (Scorer(confidences, name_options) for _ in range(3))

    def add(self, case: Case, expected: Outcome, found: Outcome) -> int:
        """Gives how many of the variant's answers are right."""
        self.pass_over(case, expected)
        self._pytorch.add(case, expected, expected)
        return self._variant.add(case, found, expected)

    def pass_over(self, case: Case, expected: Outcome) -> None:
        """For a case that the variant did not answer."""
        self._whole.add(case, expected, expected)

    @property
    def accuracy(self) -> Accuracy | None:
        labels = self._pytorch.labels
        return Accuracy(labels=labels, pytorch=self._pytorch.score, variant=self._variant.score) if labels else None

    @property
    def labelled(self) -> Labelled | None:
        return self._whole.labelled


def by_class(confusion: Confusion) -> Mapping[tuple[str, str], tuple[int, int]]:
    """By topic and class, the labels that were answered rightly, and all."""
    rows = ((topic, wanted, given) for topic, matrix in confusion.items() for wanted, given in matrix.items())
    return {(topic, wanted): (given.get(wanted, 0), sum(given.values())) for topic, wanted, given in rows}
