"""The cases that a browser gets, and their order."""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

from tabship.core.outcomes import Answered
from tabship.parity.reference.answers_file import Answers, sha256_of_inputs, tag_of

MIN_SAMPLE_DECISIONS = 8
_SEED = 0

Numbered = tuple[int, Answered]


def tokens_of(row: Answered) -> int:
    return sum(len(decision.tokens) for decision in row.outcome.decisions)


class Sample:
    """The cases for one model: the user's if there are any, topped up with built-in ones to the minimum sample."""

    def __init__(self, builtin: Answers, private: Answers | None) -> None:
        self.private = private is not None
        self._labels_left_out = private.header.labels.left_out if private else 0
        self._answers = private or builtin
        self._extra: list[Answered] = []
        if private:
            decisions = sum(len(row.outcome.decisions) for row in islice(private, MIN_SAMPLE_DECISIONS))
            for row in builtin:
                if decisions >= MIN_SAMPLE_DECISIONS:
                    break
                self._extra.append(row.model_copy(update={"place": f"built-in case {len(self._extra) + 1}"}))
                decisions += len(row.outcome.decisions)

    def __len__(self) -> int:
        return len(self._answers) + len(self._extra)

    def __iter__(self) -> Iterator[Answered]:
        return chain(self._answers, self._extra)

    @cached_property
    def description(self) -> dict[str, Any]:
        """What a verdict says of its cases. The tag is as on the CPU, whose gate tops nothing up."""
        sha256 = sha256_of_inputs(self)
        return {
            "private": self.private,
            "cases_total": len(self),
            "cases_sha256": sha256,
            "cases_tag": tag_of(sha256_of_inputs(self._answers) if self._extra else sha256),
            "labels_left_out": self._labels_left_out,
        }

    def shortest_first(self) -> Iterator[Numbered]:
        """By the tokens that each decision costs, of those that a pass needs."""
        lengths = {
            number: tokens_of(row) / min(max(len(row.outcome.decisions), 1), MIN_SAMPLE_DECISIONS)
            for number, row in enumerate(self._answers, 1)
        }
        return self._picked(sorted(lengths, key=lengths.__getitem__))

    def shuffled(self, first: Sequence[int]) -> Iterator[Numbered]:
        """The cases at the places `first`, and then the rest in a seeded order, so that any start is a fair sample."""
        count, taken = len(self._answers), set(first)
        rest = [number for number in range(1, count + 1) if number not in taken]
        random.Random(_SEED).shuffle(rest)
        return self._picked([*first, *rest])

    def _picked(self, numbers: list[int]) -> Iterator[Numbered]:
        picked = zip(numbers, self._answers.pick(numbers), strict=True)
        return chain(picked, enumerate(self._extra, len(numbers) + 1))
