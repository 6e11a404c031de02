"""The values that a format lets each weight take, for a rounding that chooses among them with care."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabship.exporter.tensors import Floats
from tabship.exporter.weights.quantize import (
    BLOCK,
    ZERO_POINT,
    coded_scales,
    in_blocks,
    quantize_blocks,
    quantize_rows,
    quantize_rows_and_columns,
)

Levels = NDArray[np.int8]
# Clipping a block's largest weights, by this many steps, makes the steps finer for all the others.
_CLIPPED_STEPS = (1, 2, 3)
_ROWS_AT_A_TIME = 64
_SMALL_STEPS_SHARE, _LEAST_USUAL_CODE = 0.05, 6


class Grid(NamedTuple):
    """A weight becomes its step times a whole level from `lowest` to `lowest + span`."""

    steps: Floats
    """Like `lowest`, it broadcasts to the matrix."""
    lowest: Floats
    span: int
    pack: Callable[[Levels], Sequence[NDArray[Any]]]
    """From levels to the arrays that the format stores."""

    def nearest(self, weights: Floats) -> Levels:
        levels: Levels = np.clip(np.rint(weights / self.steps), self.lowest, self.lowest + self.span).astype(np.int8)
        return levels


GridFor = Callable[[Floats, Floats], Grid]
"""Takes a matrix, and how much an error in each of its columns counts."""
_INT8_LOWEST, _INT8_SPAN = np.array(-127, np.float32), 254


def row_grid(weights: Floats, _importance: Floats) -> Grid:
    _, scales = quantize_rows(weights)
    return Grid(scales[:, None], _INT8_LOWEST, _INT8_SPAN, lambda levels: (levels, scales))


def row_and_column_grid(weights: Floats, _importance: Floats) -> Grid:
    _, scales, column_scales = quantize_rows_and_columns(weights)
    steps = scales[:, None] * column_scales
    return Grid(steps, _INT8_LOWEST, _INT8_SPAN, lambda levels: (levels, scales, column_scales))


def _as_bytes(levels: Levels) -> NDArray[np.uint8]:
    return (in_blocks(levels).astype(np.int16) + ZERO_POINT).astype(np.uint8)


def byte_grid(weights: Floats, _importance: Floats) -> Grid:
    _, codes, row_scales = quantize_blocks(weights)
    steps = _by_column(codes * row_scales, weights)
    return Grid(steps, _INT8_LOWEST, _INT8_SPAN, lambda levels: (_as_bytes(levels), codes, row_scales))


def narrow_grid(bits: int, weights: Floats, importance: Floats) -> Grid:
    """In the layout of `Blocks`, whose bytes then hold only `2 ** bits` values."""
    codes, row_scales, _ = _fitted(bits, weights, importance, zero_points=False)
    steps, lowest = _by_column(codes * row_scales, weights), np.array(-(2 ** (bits - 1)), np.float32)
    return Grid(steps, lowest, 2**bits - 1, lambda levels: (_as_bytes(levels), codes.astype(np.uint8), row_scales))


def nibble_grid(weights: Floats, importance: Floats, zero_points: bool = True) -> Grid:
    """Two to a byte, with the scales of `Blocks`. Without zero points, level 0 is stored as 8."""
    codes, row_scales, zeros = _fitted(4, weights, importance, zero_points)

    def pack(levels: Levels) -> Sequence[NDArray[Any]]:
        values = _paired(in_blocks(levels) + zeros.astype(np.int8)[:, :, None])
        return values, codes.astype(np.uint8), row_scales, *([_paired(zeros)] if zero_points else [])

    return Grid(_by_column(codes * row_scales, weights), _by_column(-zeros, weights), 15, pack)


def _fitted(bits: int, weights: Floats, importance: Floats, zero_points: bool) -> Iterator[Floats]:
    blocks, counts = in_blocks(weights), in_blocks(importance[None])[0]
    bands = (blocks[start : start + _ROWS_AT_A_TIME] for start in range(0, len(blocks), _ROWS_AT_A_TIME))
    return map(np.concatenate, zip(*(_fit_band(bits, band, counts, zero_points) for band in bands), strict=True))


def _fit_band(bits: int, blocks: Floats, counts: Floats, zero_points: bool) -> tuple[Floats, Floats, Floats]:
    """The scale codes, row scales and zero points that leave the least error, of a few that are tried."""
    top, middle = 2**bits - 1, 2 ** (bits - 1)
    low, high = np.minimum(blocks.min(axis=2), 0), np.maximum(blocks.max(axis=2), 0)
    widest = (high - low) / top if zero_points else np.maximum(-low / middle, high / (middle - 1))
    unclipped, row_scales = coded_scales(widest, _top_code(widest))
    clipped = (np.clip(np.rint(widest * (1 - count / 2**bits) / row_scales), 1, 255) for count in _CLIPPED_STEPS)
    tried = []
    for codes in (unclipped, *clipped):
        steps = codes * row_scales
        centred = np.clip(np.rint((top - (high + low) / steps) / 2), 0, top)
        zeros = centred if zero_points else np.full_like(steps, middle)
        exact = blocks / steps[:, :, None] + zeros[:, :, None]
        exact -= np.clip(np.rint(exact), 0, top)
        tried.append((np.einsum("rbk,rbk,bk->rb", exact, exact, counts) * steps**2, codes, zeros))
    errors, all_codes, all_zeros = map(np.stack, zip(*tried, strict=True))
    best = errors.argmin(axis=0)
    return np.choose(best, all_codes), row_scales, np.choose(best, all_zeros)


def _top_code(steps: Floats) -> int:
    """Narrow weights need less exact scales, whose codes a site then packs too. Rows with outliers need more codes."""
    peaks = steps.max(axis=1, keepdims=True)
    smallest = np.quantile(np.divide(steps, peaks, out=np.ones_like(steps), where=steps > 0), _SMALL_STEPS_SHARE)
    return next((top for top in (31, 63, 127) if smallest * top >= _LEAST_USUAL_CODE), 255)


def _by_column(by_block: Floats, weights: Floats) -> Floats:
    return np.repeat(by_block, BLOCK, axis=1)[:, : weights.shape[1]]


def _paired(nibbles: NDArray[Any]) -> NDArray[np.uint8]:
    """Two to a byte along the last axis, the first in the low half."""
    padding = [*[(0, 0)] * (nibbles.ndim - 1), (0, nibbles.shape[-1] % 2)]
    even = np.pad(nibbles.astype(np.uint8), padding)
    return (even[..., 0::2] | even[..., 1::2] << 4).astype(np.uint8)
