"""Probabilities from logits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    """Logits that are not finite give NaN without a warning, since the gates report it."""
    with np.errstate(invalid="ignore"):
        weights = np.exp(logits.astype(np.float64) - logits.max())
    return np.asarray(weights / weights.sum())
