"""The weight files of one variant. Each tensor is written once, however many graphs use it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from tabship.core.bit_packing import NarrowRun
from tabship.core.held_files import once_released
from tabship.exporter.weights.layout import part_name

# A file is one ArrayBuffer in the page, and may be widened there to twice its size. Browsers stop near 2 GB.
MAX_FILE_BYTES = 512 * 2**20
_ALIGNMENT_BYTES = 64
_MIN_NARROW_BYTES = 2048


class WeightStore:
    def __init__(self, folder: Path, stem: str) -> None:
        self.files: list[str] = []
        self.largest_tensor_bytes = 0
        self.narrow: dict[str, list[NarrowRun]] = {}
        self._folder = folder
        self._stem = stem
        self._used_bytes = 0
        self._written: dict[str, list[ir.ExternalTensor]] = {}

    def tensors(self, key: str, encode: Callable[[], Sequence[NDArray[Any]]]) -> list[ir.ExternalTensor]:
        """The stored arrays that `encode` gives. It is called only the first time that `key` is seen."""
        if key not in self._written:
            self._written[key] = [self._append(part_name(key, index), array) for index, array in enumerate(encode())]
        return self._written[key]

    def delete(self) -> None:
        """Windows cannot delete a file while a tensor has it mapped."""
        for tensors in self._written.values():
            for tensor in tensors:
                tensor.release()
        for name in self.files:
            once_released((self._folder / name).unlink)

    def _append(self, name: str, array: NDArray[Any]) -> ir.ExternalTensor:
        if not self.files or self._used_bytes + array.nbytes > MAX_FILE_BYTES:
            self.files.append(f"{self._stem}.{len(self.files)}.data")
            self._used_bytes = 0
        padding = -self._used_bytes % _ALIGNMENT_BYTES
        with (self._folder / self.files[-1]).open("ab") as file:
            file.write(bytes(padding))
            file.write(array.tobytes())
        offset = self._used_bytes + padding
        self._used_bytes = offset + array.nbytes
        self.largest_tensor_bytes = max(self.largest_tensor_bytes, array.nbytes)
        # Shorter runs, such as those of a small matrix's scales, would save less than it takes to list them.
        if array.dtype == np.uint8 and array.size >= _MIN_NARROW_BYTES and (run := NarrowRun.of(array, offset)):
            self.narrow.setdefault(self.files[-1], []).append(run)
        dtype = ir.DataType.from_numpy(array.dtype)
        return ir.ExternalTensor(self.files[-1], offset, array.nbytes, dtype, shape=ir.Shape(array.shape), name=name)
