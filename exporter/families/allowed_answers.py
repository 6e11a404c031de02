"""What the answers to typed questions must be, from a decision model or by entailment."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.allowed_result import LAST_BITS, ROUNDING, Like, Near, drift, top_changed

_BUCKETS = {"2": 2, "3-5": 5, "6-10": 10, "11+": math.inf}


def allowed_answers(expected: Outcome, found: Outcome, binning: Mapping[str, Any]) -> dict[str, Any]:
    assert expected.result
    assert found.result
    given = found.result.get("answers", {})
    answers = {
        exact.name: _answer(expected.result["answers"][exact.name], given.get(exact.name, {}), exact, moved, binning)
        for exact, moved in zip(expected.decisions, found.decisions, strict=True)
    }
    return expected.result | {"answers": answers}


def _answer(
    answer: dict[str, Any], given: dict[str, Any], exact: Decision, moved: Decision, binning: Mapping[str, Any]
) -> dict[str, Any]:
    count = len(exact.probabilities)
    room = drift(exact.probabilities, moved.probabilities) + ROUNDING
    shifted = float(np.abs(np.subtract(exact.probabilities, moved.probabilities)).sum()) / 2
    rooms = {
        "noul": room,
        "score": (shifted + LAST_BITS) * (count - 1) + ROUNDING,
        "confidence": room if answer["type"] == "noul" else _entropy_room(shifted + LAST_BITS, count) + ROUNDING,
    }
    allowed = answer | {key: Near(answer[key], rooms[key]) for key in rooms.keys() & answer.keys()}
    if "probabilities" in answer:
        allowed["probabilities"] = {key: Near(p, room) for key, p in answer["probabilities"].items()}
    if "choice" in answer and (top_changed(exact, moved) or _is_tied(exact) or _is_tied(moved)):
        allowed["choice"] = Like(answer["choice"], lambda choice: choice in _likeliest(given.get("probabilities", {})))
    if "action" in answer:
        act_drift = abs(exact.extras["act_probability"] - moved.extras["act_probability"])
        allowed["action"] = {"act_probability": Near(answer["action"]["act_probability"], act_drift + ROUNDING)}

    size = next(name for name, most in _BUCKETS.items() if count <= most)
    bins = binning.get(f"{answer['type']}:{size}") or {}
    allowed["answer_confidence"] = Near(answer["answer_confidence"], room)
    if bins.get("bins"):
        tops = (max(moved.probabilities) + step for step in (-LAST_BITS, LAST_BITS))
        values = [Near(bins["values"][min(bins["bins"] - 1, int(top * bins["bins"]))], ROUNDING) for top in tops]
        allowed["answer_confidence"] = Like(answer["answer_confidence"], lambda c: any(v.allows(c) for v in values))
    if "abstention" in answer and isinstance(confidence := given.get("answer_confidence"), int | float):
        # A confidence that moved across the threshold is `--threshold`'s to count. The marks must follow it.
        allowed.pop("low_confidence", None)
        is_low = confidence < answer["abstention_threshold"]
        allowed |= {"abstention": "abstained", "low_confidence": True} if is_low else {"abstention": "passed"}
    return allowed


def _entropy_room(shifted: float, count: int) -> float:
    """Fannes and Audenaert's bound on the change in entropy when so much probability moves, over the most entropy."""
    if count < 2 or shifted >= 1 - 1 / count:
        return 1
    binary = -shifted * math.log(shifted) - (1 - shifted) * math.log(1 - shifted)
    return (shifted * math.log(count - 1) + binary) / math.log(count)


def _is_tied(decision: Decision) -> bool:
    top, runner_up = [*sorted(decision.probabilities, reverse=True), 0.0][:2]
    return top - runner_up <= LAST_BITS


def _likeliest(probabilities: dict[str, float]) -> list[Any]:
    """A choice may be a number or a boolean, whose key is its JSON."""
    keys = [key for key, p in probabilities.items() if p == max(probabilities.values())]
    choices: list[Any] = [*keys]
    for key in keys:
        with suppress(ValueError):
            choices.append(json.loads(key))
    return choices
