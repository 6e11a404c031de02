"""Rounding weights to 8 bits."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabship.exporter.tensors import Floats

# onnxruntime's tiled WebGPU kernel serves this block size alone.
BLOCK = 32
ZERO_POINT = 128
_ROWS_AT_A_TIME = 256
OUTLIER_COLUMNS = 16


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


def in_blocks(matrix: NDArray[Any]) -> NDArray[Any]:
    """A copy shaped [rows, blocks, BLOCK], with zeros to fill the last block."""
    return np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % BLOCK))).reshape(len(matrix), -1, BLOCK)


def coded_scales(wanted: Floats, top_code: int = 255) -> tuple[Floats, Floats]:
    """The scale codes and row scales of `Blocks`. Codes are rounded up, so that no weight is clipped."""
    row_scales = _nonzero(wanted.max(axis=1, keepdims=True) / np.float32(top_code))
    return np.clip(np.ceil(wanted / row_scales), 1, top_code), row_scales


def quantize_blocks(weights: Floats) -> Blocks:
    rows, columns = weights.shape
    blocks = -(-columns // BLOCK)
    result = Blocks(
        np.empty((rows, blocks, BLOCK), np.uint8), np.empty((rows, blocks), np.uint8), np.empty((rows, 1), np.float32)
    )

    def quantize_band(start: int) -> None:
        band = slice(start, start + _ROWS_AT_A_TIME)
        grouped = in_blocks(weights[band])
        codes, row_scales = coded_scales(np.abs(grouped).max(axis=2) / np.float32(127))
        grouped /= (codes * row_scales)[:, :, None]
        result.values[band] = np.rint(grouped, out=grouped) + ZERO_POINT
        result.scale_codes[band], result.row_scales[band] = codes, row_scales

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(quantize_band, range(0, rows, _ROWS_AT_A_TIME)))
    return result


def quantize_rows(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Symmetric, with one scale for each row."""
    scales = _nonzero(np.abs(weights).max(axis=1) / np.float32(127))
    return np.rint(weights / scales[:, None]).astype(np.int8), scales


def quantize_rows_and_columns(weights: Floats) -> tuple[NDArray[np.int8], Floats, Floats]:
    """With a scale for each column too. Columns of small weights meet large activations, and so need finer steps."""
    column_scales = _nonzero(np.sqrt(np.square(weights).mean(axis=0)))
    return *quantize_rows(weights / column_scales), column_scales


def outlier_columns(weights: Floats) -> NDArray[np.int32]:
    """The columns with the largest weights, which tend to meet the largest activations too."""
    peaks = np.maximum(weights.max(axis=0), -weights.min(axis=0))
    return np.sort(np.argsort(-peaks, kind="stable")[:OUTLIER_COLUMNS]).astype(np.int32)
