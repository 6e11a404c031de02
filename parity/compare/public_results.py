"""Holding what a caller reads, and not only the numbers behind it, to PyTorch's result."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.allowed_result import Departure, departures
from tabship.exporter.families.protocol import Family, Options

_QUOTED_CHARS = 80
# The rules read parts of the outcome that was found, which may have any shape.
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class ResultRules:
    family: Family
    meta: Mapping[str, Any]
    """The model's `meta.json`."""
    rerun_noise: float = 0
    """How far logits may move between two calls, since one may read from a cache what the other computed."""
    max_tokens: int | None = None
    """The longest sequence that the path holds."""

    def allows_refusal(self, expected: Outcome) -> bool:
        """Whether a path may call the case too long."""
        return bool(self.max_tokens and expected.result and expected.result["usage"]["input_tokens"] > self.max_tokens)

    def options(self, case: Case, decision: Decision) -> Options | None:
        return self.family.options(case, decision, self.meta)

    def label_names(self, case: Case, outcome: Outcome) -> dict[str, str]:
        """By decision, the option that its label names."""
        return {
            decision.name: options.name(outcome.right_options[decision.name])
            for decision in outcome.decisions
            if decision.name in outcome.right_options and (options := self.options(case, decision))
        }

    def same_gists(self, expected: Outcome, found: Outcome) -> dict[str, bool]:
        wanted = self.family.gists(expected.result) if expected.result else {}
        try:
            got = self.family.gists(found.result or {})
        except _MISSHAPEN:
            got = {}
        return {kind: gist == got.get(kind) for kind, gist in wanted.items()}

    def departure(self, case: Case, expected: Outcome, found: Outcome, public: Sequence[Any]) -> str | None:
        """The first thing wrong with the result of `found`, or with what the `public` methods gave for that case."""
        if found.result is None:
            return _describe(Departure("result", "a result", None))
        # As PyTorch's was stored, where a label that is a number became a key of text.
        found = found.model_copy(update={"result": json.loads(json.dumps(found.result))})
        try:
            wanted = self.family.allowed_result(case, expected, found, self.meta)
        except _MISSHAPEN:
            return _describe(Departure("result", expected.result, found.result))
        results = [found.result, *([] if _has_near_tie(found, self.rerun_noise) else public)]
        return next((_describe(departure) for result in results for departure in departures(wanted, result)), None)


def _has_near_tie(outcome: Outcome, noise: float) -> bool:
    leaders = (sorted(decision.probabilities)[-2:] for decision in outcome.decisions)
    return any(len(two) == 2 and two[1] < two[0] * math.exp(noise) for two in leaders)


def _describe(departure: Departure) -> str:
    found, wanted = (json.dumps(value, ensure_ascii=False) for value in (departure.found, departure.wanted))
    return f"{departure.path:.200} is {found:.{_QUOTED_CHARS}}, and not {wanted:.{_QUOTED_CHARS}}"
