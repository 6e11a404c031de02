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


def departures(allowed: Any, found: Any, path: str = "result") -> Iterator[Departure]:
    """Where `found` is not what is `allowed`. Keys may be neither missing nor added."""
    if isinstance(allowed, Near | Like):
        if not allowed.allows(found):
            yield Departure(path, allowed.value, found)
    elif isinstance(allowed, dict) and isinstance(found, dict):
        for key in allowed | found:
            if key in allowed and key in found:
                yield from departures(allowed[key], found[key], f"{path}.{key}")
            else:
                yield Departure(f"{path}.{key}", _plain(allowed.get(key, _ABSENT)), found.get(key, _ABSENT))
    elif isinstance(allowed, list) and isinstance(found, list) and len(allowed) == len(found):
        for index, pair in enumerate(zip(allowed, found, strict=True)):
            yield from departures(*pair, f"{path}[{index}]")
    elif allowed != found or isinstance(allowed, bool) != isinstance(found, bool):
        yield Departure(path, _plain(allowed), found)


def _plain(allowed: Any) -> Any:
    if isinstance(allowed, dict):
        return {key: _plain(value) for key, value in allowed.items()}
    if isinstance(allowed, list):
        return [_plain(value) for value in allowed]
    return allowed.value if isinstance(allowed, Near | Like) else allowed


def drift(expected: list[float], found: list[float]) -> float:
    return float(np.abs(np.subtract(expected, found)).max(initial=0))


def top_changed(expected: Decision, found: Decision) -> bool:
    return bool(expected.probabilities and np.argmax(expected.probabilities) != np.argmax(found.probabilities))


def any_top_changed(expected: Outcome, found: Outcome) -> bool:
    return any(top_changed(*pair) for pair in zip(expected.decisions, found.decisions, strict=False))
