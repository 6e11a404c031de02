"""What a result must be: PyTorch's, with room for as much as the model's own numbers were measured to have moved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tabship.core.outcomes import Decision, Outcome

ROUNDING = 1.01e-4
"""How far apart two equal numbers can be once each is rounded to four places."""
LAST_BITS = 1e-6
_ABSENT = "nothing"


@dataclass(frozen=True)
class Near:
    """A number, or a list of numbers."""

    value: float | list[float]
    tolerance: float

    def allows(self, found: Any) -> bool:
        numbers = found if isinstance(found, list) else [found]
        if not all(type(number) in (int, float) for number in numbers) or np.shape(found) != np.shape(self.value):
            return False
        room = self.tolerance + LAST_BITS * np.maximum(1, np.abs(self.value))
        return bool((np.abs(np.subtract(found, self.value)) <= room).all())


@dataclass(frozen=True)
class Like:
    """Anything that `allows` takes. `value` is PyTorch's, for the report."""

    value: Any
    allows: Callable[[Any], bool]


class Departure(NamedTuple):
    path: str
    wanted: Any
    found: Any


def departures(wanted: Any, found: Any, path: str = "result") -> Iterator[Departure]:
    """Where `found` is not what `wanted` allows. Keys may be neither missing nor added."""
    if isinstance(wanted, Near | Like):
        if not wanted.allows(found):
            yield Departure(path, wanted.value, found)
    elif isinstance(wanted, dict) and isinstance(found, dict):
        for key in wanted | found:
            if key in wanted and key in found:
                yield from departures(wanted[key], found[key], f"{path}.{key}")
            else:
                yield Departure(f"{path}.{key}", _plain(wanted.get(key, _ABSENT)), found.get(key, _ABSENT))
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        for index, pair in enumerate(zip(wanted, found, strict=True)):
            yield from departures(*pair, f"{path}[{index}]")
    elif wanted != found or isinstance(wanted, bool) != isinstance(found, bool):
        yield Departure(path, _plain(wanted), found)


def _plain(wanted: Any) -> Any:
    if isinstance(wanted, dict):
        return {key: _plain(value) for key, value in wanted.items()}
    if isinstance(wanted, list):
        return [_plain(value) for value in wanted]
    return wanted.value if isinstance(wanted, Near | Like) else wanted


def drift(expected: list[float], found: list[float]) -> float:
    return float(np.abs(np.subtract(expected, found)).max(initial=0))


def top_changed(expected: Decision, found: Decision) -> bool:
    return bool(expected.probabilities and np.argmax(expected.probabilities) != np.argmax(found.probabilities))


def any_top_changed(expected: Outcome, found: Outcome) -> bool:
    return any(top_changed(*pair) for pair in zip(expected.decisions, found.decisions, strict=False))
