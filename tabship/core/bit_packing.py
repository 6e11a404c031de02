"""Bytes that hold fewer than 256 values, packed for the download. The library's `download/bit-packing.js` unpacks.

A run is cut into 8 strips of equal length, and stored as `bits` strips of that length. The stored strips' nth bytes
are one little-endian number, which holds the 8 strips' nth values, each less `lowest`, from its low end up.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
_STRIPS = 8
# So that the page can take four bytes of a strip at a time.
_GROUP_BYTES = 4 * _STRIPS


class NarrowRun(NamedTuple):
    offset: int
    length: int
    """Like `offset`, in unpacked bytes, and a multiple of 32."""
    bits: int
    lowest: int

    @classmethod
    def of(cls, values: Bytes, offset: int) -> Self | None:
        if not (length := values.size - values.size % _GROUP_BYTES):
            return None
        lowest = int(values.min())
        bits = max((int(values.max()) - lowest).bit_length(), 1)
        return cls(offset, length, bits, lowest) if bits < 8 else None

    @property
    def packed_length(self) -> int:
        return self.length // _STRIPS * self.bits


def saved_bytes(runs: Sequence[NarrowRun]) -> int:
    return sum(run.length - run.packed_length for run in runs)


def runs_within(runs: Sequence[NarrowRun], start: int, end: int) -> list[NarrowRun]:
    """What lies in a slice of their file, counted from its start."""
    edges = ((run, max(run.offset, start), min(run.offset + run.length, end)) for run in runs)
    return [run._replace(offset=first - start, length=last - first) for run, first, last in edges if first < last]


def packed(content: bytes, runs: Sequence[NarrowRun]) -> bytes:
    return b"".join(_pieces(content, runs, lambda run: run.length, _pack))


def unpacked(content: bytes, runs: Sequence[NarrowRun]) -> bytes:
    return b"".join(_pieces(content, runs, lambda run: run.packed_length, _unpack))


def _pieces(
    content: bytes,
    runs: Sequence[NarrowRun],
    length_of: Callable[[NarrowRun], int],
    convert: Callable[[Bytes, NarrowRun], Bytes],
) -> Iterator[bytes]:
    at = last_end = 0
    for run in runs:
        start = at + run.offset - last_end
        yield content[at:start]
        yield convert(np.frombuffer(content, np.uint8, length_of(run), start), run).tobytes()
        at, last_end = start + length_of(run), run.offset + run.length
    yield content[at:]


def _regrouped(strips: Bytes, bits: int, wanted_bits: int) -> Bytes:
    """Each column's numbers of `bits` bits, end to end, cut anew."""
    columns = np.zeros(strips.shape[1], np.uint64)
    for index, strip in enumerate(strips):
        columns |= strip.astype(np.uint64) << (index * bits)
    shifts = range(0, len(strips) * bits, wanted_bits)
    return np.stack([(columns >> shift).astype(np.uint8) & (2**wanted_bits - 1) for shift in shifts])


def _pack(values: Bytes, run: NarrowRun) -> Bytes:
    return _regrouped(values.reshape(_STRIPS, -1) - np.uint8(run.lowest), run.bits, 8)


def _unpack(stored: Bytes, run: NarrowRun) -> Bytes:
    return _regrouped(stored.reshape(run.bits, -1), 8, run.bits) + np.uint8(run.lowest)
