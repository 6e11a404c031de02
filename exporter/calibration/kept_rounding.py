"""Taking over the rounding of a retrain's frozen layers from the export that it replaces.

Calibration weighs errors by the head, so a new head would change every stored weight, and visitors would fetch all.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from tabship.core.manifest import Export, Rounding, Variant
from tabship.core.names import Precision
from tabship.exporter.tensors import Matrix
from tabship.exporter.weights.layout import part_name
from tabship.exporter.weights.tuning import Rounded


def digest_of(matrix: Matrix) -> str:
    return hashlib.sha256(np.ascontiguousarray(matrix.read()).data).hexdigest()[:16]


@dataclass(frozen=True)
class KeptRounding:
    folder: Path
    variant: Variant
    rounding: Rounding
    bits: dict[str, int]
    """Of the matrices that come before the first changed one, and so have the inputs that they were rounded for."""

    @classmethod
    def find(
        cls, earlier: Export, precision: Precision, mean_bits: float, digests: Mapping[str, str]
    ) -> "KeptRounding | None":
        for variant in earlier.manifest.variants:
            rounding = variant.rounding
            if rounding and variant.weights and (variant.precision, rounding.mean_bits) == (precision, mean_bits):
                stored = rounding.matrices
                frozen = takewhile(lambda key: key in stored and stored[key][0] == digests[key], digests)  # noqa: B023
                bits = {key: stored[key][1] for key in frozen}
                return cls(earlier.folder, variant, rounding, bits) if bits else None
        return None

    def rounded(self, key: str) -> Rounded:
        columns, outliers = self._arrays(f"{key}/outliers") or (np.empty(0, np.int32), np.empty((0, 0)))
        return Rounded(self._arrays(key), columns, outliers.T.astype(np.float32))

    @cached_property
    def _tensors(self) -> Mapping[str, ir.Value]:
        return ir.load(self.folder / self.variant.graph().file).graph.initializers

    def _arrays(self, key: str) -> list[NDArray[Any]]:
        arrays = []
        for name in takewhile(self._tensors.__contains__, (part_name(key, place) for place in count())):
            tensor = self._tensors[name].const_value
            assert isinstance(tensor, ir.ExternalTensor)
            arrays.append(tensor.numpy().copy())
            # Windows cannot replace a file that is mapped.
            tensor.release()
        return arrays
