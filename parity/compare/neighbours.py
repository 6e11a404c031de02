"""Whether a variant's embeddings rank texts as PyTorch's do, among a bounded number of earlier cases."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CANDIDATES = 256
NEAREST = 10
_NAME_CHARS = 200
# Texts with the same tokens have the same cosine but for fp32's last bits, and either may then come first.
_EQUAL_COSINE = 1e-5

Vector = NDArray[np.float64]


class Ranking(NamedTuple):
    """The neighbours that are nearest on either side, in PyTorch's order."""

    names: list[str]
    expected: list[float]
    found: list[float]
    same_nearest: bool
    overturned_gap: float
    """The largest difference in PyTorch's cosines between two neighbours that swapped. Zero if none did."""


class Neighbours:
    def __init__(self, dimensions: int) -> None:
        self._vectors = np.zeros((2, CANDIDATES, dimensions))
        self._names = [""] * CANDIDATES
        self._seen = 0

    def rank(self, name: str, expected: Vector, found: Vector) -> Ranking | None:
        """Takes unit vectors, which then join the candidates. None until there are two to rank."""
        count = min(self._seen, CANDIDATES)
        ranking = None
        if count > 1:
            ranking = self._compare(self._vectors[0, :count] @ expected, self._vectors[1, :count] @ found)
        slot = self._seen % CANDIDATES
        self._vectors[:, slot], self._names[slot] = (expected, found), name[:_NAME_CHARS]
        self._seen += 1
        return ranking

    def _compare(self, expected: Vector, found: Vector) -> Ranking:
        near = np.union1d(np.argsort(-expected)[:NEAREST], np.argsort(-found)[:NEAREST])
        near = near[np.argsort(-expected[near], kind="stable")]
        # Whatever overtakes one of PyTorch's nearest counts, however far down it comes from.
        gaps = np.where(found > found[near, None], expected[near, None] - expected, 0)
        gap = float(gaps.max())
        return Ranking(
            names=[self._names[index] for index in near],
            expected=expected[near].tolist(),
            found=found[near].tolist(),
            same_nearest=bool(expected.max() - expected[found.argmax()] <= _EQUAL_COSINE),
            overturned_gap=gap if gap > _EQUAL_COSINE else 0,
        )
