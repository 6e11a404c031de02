"""What calibration hands to a weight format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabship.exporter.tensors import Floats


class Rounded(NamedTuple):
    """One matrix, ready to be stored."""

    arrays: Sequence[NDArray[Any]]
    outlier_columns: NDArray[np.int32]
    """They are zero in `arrays`, and get a product of their own."""
    outliers: Floats


@dataclass(frozen=True)
class Tuning:
    matrices: Mapping[str, Rounded]
    """By `Matrix.key`."""
    public_ids: Sequence[int]
    """The built-in calibration cases' tokens, those that matter most first. A graph shows them to anyone."""
    rare_bits: int
    """For the rows of an embedding's rarer tokens, in a format that tells those apart."""
