"""Sharing a budget of bits among matrices."""

import heapq
from collections.abc import Mapping

MIN_BITS, MAX_BITS = 4, 8


def _error(bits: int) -> float:
    """The square of a step, where a block's largest weight is 1."""
    return float((2 ** (bits - 1) - 0.5) ** -2)


def share_bits(
    stakes: Mapping[str, float], sizes: Mapping[str, int], mean_bits: float, fixed: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Each further bit goes to the matrix whose error it lessens most for its size, while the mean allows."""
    fixed = fixed or {}
    bits = {key: fixed.get(key, MIN_BITS) for key in sizes}
    room = sum((mean_bits - bits[key]) * size for key, size in sizes.items())

    def offer(key: str) -> tuple[float, str]:
        return -stakes[key] * (_error(bits[key]) - _error(bits[key] + 1)) / sizes[key], key

    offers = sorted(offer(key) for key in sizes if key not in fixed)
    while offers:
        _, key = heapq.heappop(offers)
        if sizes[key] <= room and bits[key] < MAX_BITS:
            bits[key] += 1
            room -= sizes[key]
            heapq.heappush(offers, offer(key))
    return bits
