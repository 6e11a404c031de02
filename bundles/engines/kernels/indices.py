"""Whole numbers that are known only when a plan runs, such as lengths and addresses. Each is a polynomial."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Self

Term = tuple[Hashable, ...]
"""A product of unknowns. The empty one is 1."""


@dataclass(frozen=True)
class Size:
    """The length of an axis, which a run's inputs give."""

    name: str


@dataclass(frozen=True)
class Index:
    terms: tuple[tuple[Term, int], ...]

    @classmethod
    def of(cls, value: Hashable) -> "Index":
        """From a number, or from one unknown."""
        if isinstance(value, Index):
            return value
        return cls._summed([((), value) if isinstance(value, int) else ((value,), 1)])

    @classmethod
    def _summed(cls, terms: Iterable[tuple[Term, int]]) -> Self:
        totals = Counter[Term]()
        for term, factor in terms:
            totals[tuple(sorted(term, key=repr))] += factor
        return cls(tuple(sorted(((term, factor) for term, factor in totals.items() if factor), key=repr)))

    @property
    def constant(self) -> int | None:
        return None if any(term for term, _ in self.terms) else self.factor_of()

    def factor_of(self, *term: Hashable) -> int:
        return dict(self.terms).get(term, 0)

    def __add__(self, other: "Index | int") -> "Index":
        return self._summed([*self.terms, *Index.of(other).terms])

    def __sub__(self, other: "Index | int") -> "Index":
        return self + Index.of(other) * -1

    def __mul__(self, other: "Index | int") -> "Index":
        return self._summed((a + b, m * n) for a, m in self.terms for b, n in Index.of(other).terms)

    def __floordiv__(self, other: "Index | int") -> "Index":
        """It stays a polynomial if `other` is one term that divides all of these."""
        match Index.of(other).terms:
            case [(unknowns, divisor)] if all(
                factor % divisor == 0 and Counter(unknowns) <= Counter(term) for term, factor in self.terms
            ):
                return self._summed(
                    (tuple((Counter(term) - Counter(unknowns)).elements()), factor // divisor)
                    for term, factor in self.terms
                )
        return Index.of(Division("quotient", self, Index.of(other)))

    def __mod__(self, other: "Index") -> "Index":
        return Index.of(Division("remainder", self, other))


@dataclass(frozen=True)
class Division:
    result: str
    dividend: Index
    divisor: Index


def product(indices: Iterable[Index]) -> Index:
    return reduce(Index.__mul__, indices, ONE)


ZERO, ONE = Index.of(0), Index.of(1)
ROW, COLUMN = Index.of("row"), Index.of("column")
"""Of the element that a step works out."""
INNER = Index.of("inner")
"""Runs along a reduction."""
PAST = Index.of(Size("past"))
"""The count of tokens that a decoder's cache holds."""
