"""How far a variant may stray from PyTorch."""

import math
from collections.abc import Mapping
from typing import Any, TypedDict

from pydantic import BaseModel

from tabship.core.errors import InputError
from tabship.core.manifest import Precision


class Limits(BaseModel):
    """None means no limit. Δp is the largest difference between two answers' option probabilities."""

    max_worst_dp: float
    tie_margin: float
    """A top answer may change only if it led PyTorch's runner-up by no more than this."""
    max_mean_dp: float | None = None
    max_logit_diff: float | None = None
    min_agreement: float | None = None


DEFAULT_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(max_worst_dp=1e-4, tie_margin=0, min_agreement=1),
    "fp16": Limits(max_worst_dp=0.02, tie_margin=0.02),
    "int8": Limits(max_worst_dp=0.15, tie_margin=0.10, max_mean_dp=0.03),
}

Override = float | Mapping[str, float] | None


def flag_for(limit: str) -> str:
    return "--" + limit.replace("_", "-")


class LimitArguments(TypedDict, total=False):
    """Each is one number for all variants, or a map from precision to number."""

    max_mean_dp: Override
    max_worst_dp: Override
    max_logit_diff: Override
    tie_margin: Override
    min_agreement: Override


class LimitOverrides:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._values: dict[str, Mapping[str, float]] = {
            name: value if isinstance(value, Mapping) else dict.fromkeys(DEFAULT_LIMITS, value)
            for name, value in arguments.items()
            if value is not None
        }
        for name, by_precision in self._values.items():
            if name not in Limits.model_fields:
                raise TypeError(f"unexpected keyword argument {name!r}")
            highest = math.inf if name == "max_logit_diff" else 1
            for precision, value in by_precision.items():
                if precision not in DEFAULT_LIMITS:
                    raise InputError(f"{flag_for(name)} names {precision!r}. Use one of {', '.join(DEFAULT_LIMITS)}.")
                if not (math.isfinite(value) and 0 <= value <= highest):
                    raise InputError(f"{flag_for(name)} is {value}. Give a number from 0 to {highest}.")

    def apply(self, limits: Limits, precision: Precision) -> Limits:
        given = {name: values[precision] for name, values in self._values.items() if precision in values}
        return limits.model_copy(update=given)
