"""The settings that change a family's default limits."""

import math
from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

from tabship.core.errors import InputError
from tabship.core.names import Precision
from tabship.core.sizes import parse_size
from tabship.settings.declaration import Settings, flag, flag_for
from tabship.settings.kinds import LIMIT, SIZE, Limit, Size

if TYPE_CHECKING:
    from tabship.core.limits import Limits

_PRECISIONS = get_args(Precision)
_PANEL = "Limits (one value, or one per precision: int8=0.4,fp16=0.05; the defaults are in manifest.json)"


def _limit(help: str, *holds: str, highest: float = 1) -> Any:
    """`holds` are the kinds of output on which it has an effect."""
    return flag(LIMIT, help, holds=holds, highest=highest)


class LimitSettings(Settings, panel=_PANEL):
    """Each is named after a field of `Limits`."""

    max_mean_dp: Limit = _limit("Mean Δp, the largest difference between two answers' probabilities.", "probabilities")
    max_worst_dp: Limit = _limit("Worst Δp.", "probabilities")
    max_logit_diff: Limit = _limit(
        "Largest |Δlogit|, or difference in a regression model's values.", "probabilities", "values", highest=math.inf
    )
    max_relative_error: Limit = _limit(
        "Of an agent's or a chat model's outputs, a regression model's values, or embeddings.",
        "relative errors",
        highest=math.inf,
    )
    tie_margin: Limit = _limit(
        "Lead up to which a top answer may change, or two neighbours swap.", "probabilities", "embeddings"
    )
    min_agreement: Limit = _limit(
        "Share of equal top answers or nearest neighbours, from 0 to 1.", "probabilities", "embeddings"
    )
    min_accuracy: Limit = _limit(
        "Share of your cases' labels that must be answered rightly, from 0 to 1.", "probabilities"
    )
    min_cosine: Limit = _limit("Lowest cosine of an embedding with PyTorch's.", "embeddings")
    max_size: Size = flag(SIZE, "A variant's download, such as 450MB.")
    threshold: Limit = _limit("Count the decisions whose confidence crosses this. It fails nothing.", "probabilities")

    @cached_property
    def given_limits(self) -> dict[str, dict[str, float]]:
        """By limit, and then by precision."""
        given = {name: value for name in LimitSettings.flags() if (value := getattr(self, name)) is not None}
        return {name: _by_precision(name, value) for name, value in given.items()}

    def limits_over(self, defaults: "Limits", precision: Precision) -> "Limits":
        given = {name: values[precision] for name, values in self.given_limits.items() if precision in values}
        return defaults.model_copy(update=given)

    def require_labels(self, has_labels: bool, remedy: str = "Give --cases a file that has them.") -> None:
        if self.min_accuracy is not None and not has_labels:
            raise InputError(f"--min-accuracy needs labelled cases, and this gate has none. {remedy}")

    def idle_limits(self, outputs: set[str]) -> list[str]:
        """Those that were given, and have no effect on a model with these kinds of output."""
        return [name for name in self.given_limits if outputs.isdisjoint(_DECLARED[name].get("holds", outputs))]


_DECLARED = {field.name: field.metadata for field in fields(LimitSettings)}


def _by_precision(name: str, given: Any) -> dict[str, float]:
    values = given if isinstance(given, Mapping) else dict.fromkeys(_PRECISIONS, given)
    for precision in values:
        if precision not in _PRECISIONS:
            raise InputError(f"{flag_for(name)} names {precision!r}. Use one of {', '.join(_PRECISIONS)}.")
    return {precision: _checked(name, value) for precision, value in values.items()}


def _checked(name: str, value: Any) -> float:
    if _DECLARED[name]["kind"] is SIZE:
        if not (size := parse_size(str(value))):
            raise InputError(f"{flag_for(name)} is {value!r:.60}. Give a size above zero, such as 450MB or 1.5GiB.")
        return size
    highest = _DECLARED[name]["highest"]
    if not (math.isfinite(value) and 0 <= value <= highest):
        raise InputError(f"{flag_for(name)} is {value!r:.60}. Give a number from 0 to {highest}.")
    return float(value)
