"""Sharing a budget of bits among matrices."""

import heapq
from collections.abc import Mapping

MIN_BITS, MAX_BITS = 4, 8


def _error(bits: int) -> float:
    """The square of a step, where a block's largest weight is 1."""
    return float((2 ** (bits - 1) - 0.5) ** -2)


def share_bits(stakes: Mapping[str, float], sizes: Mapping[str, int], mean_bits: float) -> dict[str, int]:
    """Each further bit goes to the matrix whose error it lessens most for its size, while the mean allows."""
    bits, room = dict.fromkeys(sizes, MIN_BITS), (mean_bits - MIN_BITS) * sum(sizes.values())

    def offer(key: str) -> tuple[float, str]:
        return -stakes[key] * (_error(bits[key]) - _error(bits[key] + 1)) / sizes[key], key

    offers = sorted(map(offer, sizes))
    while offers:
        _, key = heapq.heappop(offers)
        if sizes[key] <= room and bits[key] < MAX_BITS:
            bits[key] += 1
            room -= sizes[key]
            heapq.heappush(offers, offer(key))
    return bits
