"""The plan by which quantized matrices are expanded to floats, and carrying it out on disk as a page does in memory."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import BaseModel

from tabship.core.documents import Document, RelativePath
from tabship.exporter.weights.quantize import BLOCK

_THREADS = 4
# So many rows are transposed at a time, which stay in the processor's cache.
_TILE = 128
FILE_NAME = "expanded.data"

Span = tuple[RelativePath, int, int]
"""A weight file, and the first byte and the length of a tensor in it."""


class ExpandedMatrix(BaseModel):
    """Stored as a `BlockLayout` of `outputs` rows, and expanded to `inputs` rows of floats."""

    offset: int
    inputs: int
    outputs: int
    bits: int
    values: Span
    scales: Span
    row_scales: Span | None
    zero_points: Span | None

    @property
    def bytes(self) -> int:
        return self.inputs * self.outputs * 4


class Plan(Document):
    format: str = "tabship-expansion"
    version: int = 1
    file: RelativePath = FILE_NAME
    matrices: list[ExpandedMatrix]


def write_expanded(folder: Path, plan: Plan) -> None:
    """The weight files are in `folder`, and `plan.file` goes beside them."""

    def write(matrix: ExpandedMatrix) -> None:
        with (folder / plan.file).open("r+b") as file:
            file.seek(matrix.offset)
            file.write(_expanded(folder, matrix).data)

    (folder / plan.file).touch()
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(write, plan.matrices))


def _expanded(folder: Path, matrix: ExpandedMatrix) -> NDArray[np.float32]:
    def rows(span: Span, dtype: DTypeLike) -> NDArray[Any]:
        name, offset, length = span
        return np.fromfile(folder / name, np.uint8, length, offset=offset).view(dtype).reshape(matrix.outputs, -1)

    def integers(span: Span) -> NDArray[np.uint8]:
        stored = rows(span, np.uint8)
        return stored if matrix.bits == 8 else np.stack([stored & 15, stored >> 4], axis=2).reshape(len(stored), -1)

    scales = rows(matrix.scales, np.uint8 if matrix.row_scales else np.float16).astype(np.float32)
    scales *= rows(matrix.row_scales, np.float32) if matrix.row_scales else 1
    values, blocks = integers(matrix.values), scales.shape[1]
    weights = np.empty((blocks * BLOCK, matrix.outputs), np.float32)
    for first in range(0, matrix.outputs, _TILE):
        weights[:, first : first + _TILE] = values[first : first + _TILE].T
    in_blocks = weights.reshape(blocks, BLOCK, -1)
    in_blocks -= (
        integers(matrix.zero_points)[:, :blocks].T.copy()[:, None] if matrix.zero_points else 2 ** (matrix.bits - 1)
    )
    in_blocks *= scales.T.copy()[:, None]
    return weights[: matrix.inputs]
