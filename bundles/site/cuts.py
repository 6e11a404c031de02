"""Where a file is cut into parts. Weights are cut by layer, so that a retrain changes only its own layers' parts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from tabship.core.manifest import Variant

# Under the 25 MiB that the strictest static host allows for one file.
MAX_PART_BYTES = 24 * 2**20
# A page holds a few of these at a time, each twice over while it is hashed.
SLICE_BYTES = 8 * 2**20
# Less than these would cost more in requests than it saves.
_MIN_CUT_FILE_BYTES, _MIN_PART_BYTES = 2**20, 2**15
_PARTS_WITHOUT_LAYERS = 16
_LAYER = re.compile(r".*?\.\d+\.")

Tensors = Mapping[int, str]
"""The names of a weight file's tensors, by offset."""


def tensors_by_file(folder: Path, variants: Iterable[Variant]) -> dict[str, dict[int, str]]:
    # It takes over a second to import.
    import onnx_ir as ir

    found: dict[str, dict[int, str]] = {}
    for variant in (variant for variant in variants if variant.weights):
        for name, value in ir.load(folder / variant.graph().file).graph.initializers.items():
            if isinstance(tensor := value.const_value, ir.ExternalTensor):
                found.setdefault(str(tensor.location), {})[tensor.offset or 0] = name
    return found


def edges(size: int, tensors: Tensors | None = None) -> list[int]:
    """Where each part starts, and last, where the file ends."""
    tensors = tensors if size >= _MIN_CUT_FILE_BYTES else None
    groups = [*_group_starts(size, tensors), size] if tensors else [0, size]
    step = min(SLICE_BYTES, MAX_PART_BYTES) if tensors or size > MAX_PART_BYTES else MAX_PART_BYTES
    return [*(start for first, end in pairwise(groups) for start in range(first, end, step)), size]


def _group_starts(size: int, tensors: Tensors) -> Iterator[int]:
    """No cut depends on what comes before its layer, so a tensor that grows moves no other layer's."""
    # A traced graph's names show no layers. A power of two stays the same when the size changes a little.
    unlayered_bytes = min(SLICE_BYTES, 2 ** ((size // _PARTS_WITHOUT_LAYERS).bit_length() - 1))
    start, layer = 0, None
    yield start
    for offset, end in pairwise([*sorted(tensors), size]):
        found = _LAYER.match(tensors[offset])
        previous, layer = layer, found and found[0]
        is_full = end - start > (SLICE_BYTES if layer else unlayered_bytes)
        if (layer != previous or is_full) and offset - start >= _MIN_PART_BYTES:
            yield (start := offset)
