"""The user's changes to a family's default limits."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, get_args

from tabship.core.errors import InputError
from tabship.core.limits import Limits
from tabship.core.manifest import Precision
from tabship.core.progress import Progress
from tabship.core.sizes import parse_size
from tabship.parity.compare.metrics import Kind, Metrics

_PRECISIONS = get_args(Precision)
_IDLE: dict[Kind, set[str]] = {
    "probabilities": {"min_cosine"},
    "values": {"min_cosine", "max_mean_dp", "max_worst_dp", "threshold", "tie_margin", "min_agreement"},
    "embeddings": {"max_mean_dp", "max_worst_dp", "threshold", "max_logit_diff"},
}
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
    min_cosine: Override
    max_size: int | str | Mapping[str, int | str] | None
    """In bytes, or with a unit, as in `450MB`."""
    threshold: Override


def _checked(name: str, value: Any) -> float:
    if name == "max_size":
        if not (size := parse_size(str(value))):
            raise InputError(f"{flag_for(name)} is {value!r:.60}. Give a size above zero, such as 450MB or 1.5GiB.")
        return size
    highest = math.inf if name in ("max_logit_diff", "max_relative_error") else 1
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and 0 <= value <= highest):
        raise InputError(f"{flag_for(name)} is {value!r:.60}. Give a number from 0 to {highest}.")
    return float(value)


class LimitOverrides:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._values: dict[str, Mapping[str, float]] = {}
        for name, given in arguments.items():
            if name not in Limits.model_fields:
                raise TypeError(f"unexpected keyword argument {name!r}")
            if given is None:
                continue
            by_precision = given if isinstance(given, Mapping) else dict.fromkeys(_PRECISIONS, given)
            for precision in by_precision:
                if precision not in _PRECISIONS:
                    raise InputError(f"{flag_for(name)} names {precision!r}. Use one of {', '.join(_PRECISIONS)}.")
            self._values[name] = {precision: _checked(name, value) for precision, value in by_precision.items()}

    def apply(self, limits: Limits, precision: Precision) -> Limits:
        given = {name: values[precision] for name, values in self._values.items() if precision in values}
        return limits.model_copy(update=given)

    def warn_of_idle(self, judged: Iterable[Metrics | None], progress: Progress) -> None:
        """A limit that was given and held nothing must not look as if it had been met."""
        measured = [metrics for metrics in judged if metrics and metrics.not_finite < metrics.decisions]
        for name in self._values:
            if measured and all(_is_idle(name, metrics) for metrics in measured):
                kinds = " or ".join(sorted({metrics.kind for metrics in measured}))
                progress.warn(f"{flag_for(name)} has no effect on this model, which gives {kinds}.")


def _is_idle(limit: str, metrics: Metrics) -> bool:
    return not metrics.relative_errors if limit == "max_relative_error" else limit in _IDLE[metrics.kind]
