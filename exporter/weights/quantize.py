"""Rounding weights to 8 bits."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabship.exporter.tensors import Floats

# onnxruntime's tiled WebGPU kernel serves this block size alone.
BLOCK = 32
_ZERO_POINT = 128
_ROWS_AT_A_TIME = 256
_CODES_TRIED = 8
# How many ordinary weights an anchor counts for. On ModernBERT-large such columns hold about 40% of the error.
_ANCHOR_IMPORTANCE = 20


class Blocks(NamedTuple):
    """A weight is `(value - 128) * scale_code * row_scale`.

    One byte per block and one float per row give blocks of 32 at the size of fp16 scales over blocks of 64.
    """

    values: NDArray[np.uint8]
    """[rows, blocks, BLOCK]"""
    scale_codes: NDArray[np.uint8]
    """[rows, blocks]"""
    row_scales: Floats
    """[rows, 1]"""


def _nonzero(scales: Floats) -> Floats:
    return np.where(scales > 0, scales, np.float32(1))


def quantize_blocks(weights: Floats) -> Blocks:
    rows, columns = weights.shape
    blocks = -(-columns // BLOCK)
    padded = np.pad(weights, ((0, 0), (0, -columns % BLOCK))) if columns % BLOCK else weights
    column_peaks = np.maximum(padded.max(axis=0), -padded.min(axis=0))
    anchor_columns = column_peaks.reshape(blocks, BLOCK).argmax(axis=1) + BLOCK * np.arange(blocks)
    result = Blocks(
        np.empty((rows, blocks, BLOCK), np.uint8), np.empty((rows, blocks), np.uint8), np.empty((rows, 1), np.float32)
    )

    def quantize_band(start: int) -> None:
        band = slice(start, start + _ROWS_AT_A_TIME)
        grouped = padded[band].reshape(-1, blocks, BLOCK)
        least_steps = np.abs(grouped).max(axis=2) / np.float32(127)
        row_scales = _nonzero(least_steps.max(axis=1, keepdims=True) / np.float32(255 - _CODES_TRIED))
        codes = _choose_codes(least_steps, row_scales, padded[band, anchor_columns])
        result.values[band] = np.rint(grouped / (codes * row_scales)[:, :, None]) + _ZERO_POINT
        result.scale_codes[band], result.row_scales[band] = codes, row_scales

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(quantize_band, range(0, rows, _ROWS_AT_A_TIME)))
    return result


def _choose_codes(least_steps: Floats, row_scales: Floats, anchors: Floats) -> Floats:
    """Of the smallest codes that clip nothing, take the one that best rounds each block's anchor weight.

    A few columns meet very large activations and cause much of the error. They tend to hold the largest weights too,
    so they can be favoured without running the model: a block's anchor is in its column with the largest peak.
    """
    codes = np.maximum(np.ceil(least_steps / row_scales), 1) + np.arange(_CODES_TRIED, dtype=np.float32)[:, None, None]
    in_steps = anchors / (codes * row_scales)
    expected_error = codes**2 * (_ANCHOR_IMPORTANCE * (in_steps - np.rint(in_steps)) ** 2 + (BLOCK - 1) / 12)
    return np.asarray(np.take_along_axis(codes, expected_error.argmin(axis=0)[None], axis=0)[0], np.float32)


def quantize_rows(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Symmetric, with one scale for each row."""
    scales = _nonzero(np.abs(weights).max(axis=1) / np.float32(127))
    return np.rint(weights / scales[:, None]).astype(np.int8), scales
