"""Laying tensors out in few GPU buffers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import onnx_ir as ir

from tabship.bundles.engines.kernels.expressions import Memory, Stored, Work, parts_of
from tabship.bundles.engines.kernels.indices import Index
from tabship.bundles.engines.kernels.steps import Step

# Half of what WebGPU promises for one binding. A matrix that is larger has a buffer to itself.
_BUFFER_BYTES = 64 * 2**20
_MAX_BINDING_BYTES = 128 * 2**20
_VECTOR_BYTES = 16


@dataclass
class FileRange:
    file: str
    offset: int
    bytes: int


@dataclass
class StoredLayout:
    """Each buffer is a stretch of a file as it is, so that a downloaded part can go straight to the GPU."""

    constants_file: str
    constants: bytearray = field(default_factory=bytearray)
    """The tensors that ONNX keeps in the graph's own file."""
    buffers: list[FileRange] = field(default_factory=list)
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By a tensor's name, its buffer and its offset in bytes."""

    def add(self, tensors: Iterable[Stored]) -> None:
        unique = {stored.name: stored.tensor for stored in tensors}
        ranges = sorted(((self._range_of(tensor), name) for name, tensor in unique.items()), key=_in_file_order)
        # A kernel is compiled once for all the matrices whose parts share a buffer.
        for _, grouped in groupby(ranges, lambda pair: (pair[0].file, pair[1].partition("#")[0].split("/")[0])):
            matrix = list(grouped)
            span_bytes = matrix[-1][0].offset + matrix[-1][0].bytes - matrix[0][0].offset
            for together in [matrix] if span_bytes <= _MAX_BINDING_BYTES else [[pair] for pair in matrix]:
                self._place(together)

    def _range_of(self, tensor: ir.TensorProtocol) -> FileRange:
        if isinstance(tensor, ir.ExternalTensor):
            return FileRange(str(tensor.location), tensor.offset or 0, tensor.nbytes)
        offset = len(self.constants)
        self.constants += tensor.tobytes() + bytes(-tensor.nbytes % _VECTOR_BYTES)
        return FileRange(self.constants_file, offset, tensor.nbytes)

    def _place(self, tensors: Sequence[tuple[FileRange, str]]) -> None:
        first, end = tensors[0][0], tensors[-1][0].offset + tensors[-1][0].bytes
        if not self.buffers or self.buffers[-1].file != first.file or end - self.buffers[-1].offset > _BUFFER_BYTES:
            self.buffers.append(FileRange(first.file, first.offset, 0))
        buffer = self.buffers[-1]
        buffer.bytes = end - buffer.offset
        self.places |= {name: (len(self.buffers) - 1, span.offset - buffer.offset) for span, name in tensors}


def _in_file_order(pair: tuple[FileRange, str]) -> tuple[str, int]:
    return pair[0].file, pair[0].offset


def work_slots(steps: Sequence[Step], outputs: Iterable[Memory | None]) -> tuple[list[Index], dict[Memory, int]]:
    """The lengths of the buffers for results, and the buffer of each. One that is read no more gives its buffer up."""
    used = [dict.fromkeys(part for part in parts_of(step) if isinstance(part, Work)) for step in steps]
    last_use = {work: place for place, works in enumerate(used) for work in works} | dict.fromkeys(outputs, -1)
    lengths: list[Index] = []
    slots: dict[Memory, int] = {}
    free: list[int] = []
    for place, works in enumerate(used):
        for work in (work for work in works if work not in slots):
            slots[work] = next((slot for slot in free if lengths[slot] == work.length), len(lengths))
            if slots[work] in free:
                free.remove(slots[work])
            else:
                lengths.append(work.length)
        free += [slots[work] for work in works if last_use[work] == place]
    return lengths, slots
