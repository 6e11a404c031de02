"""The user's changes to a family's default limits."""

import math
from collections.abc import Mapping
from typing import Any, TypedDict, get_args

from tabship.core.errors import InputError
from tabship.core.limits import Limits
from tabship.core.manifest import Precision

_PRECISIONS = get_args(Precision)
Override = float | Mapping[str, float] | None


def flag_for(limit: str) -> str:
    return "--" + limit.replace("_", "-")


class LimitArguments(TypedDict, total=False):
    """Each is one number for all variants, or a map from precision to number."""

    max_mean_dp: Override
    max_worst_dp: Override
    max_logit_diff: Override
    max_relative_error: Override
    tie_margin: Override
    min_agreement: Override


class LimitOverrides:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._values: dict[str, Mapping[str, float]] = {
            name: value if isinstance(value, Mapping) else dict.fromkeys(_PRECISIONS, value)
            for name, value in arguments.items()
            if value is not None
        }
        for name, by_precision in self._values.items():
            if name not in Limits.model_fields:
                raise TypeError(f"unexpected keyword argument {name!r}")
            highest = math.inf if name in ("max_logit_diff", "max_relative_error") else 1
            for precision, value in by_precision.items():
                if precision not in _PRECISIONS:
                    raise InputError(f"{flag_for(name)} names {precision!r}. Use one of {', '.join(_PRECISIONS)}.")
                if not (math.isfinite(value) and 0 <= value <= highest):
                    raise InputError(f"{flag_for(name)} is {value}. Give a number from 0 to {highest}.")

    def apply(self, limits: Limits, precision: Precision) -> Limits:
        given = {name: values[precision] for name, values in self._values.items() if precision in values}
        return limits.model_copy(update=given)
