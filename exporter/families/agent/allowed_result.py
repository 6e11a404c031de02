"""What an agent's first step and plan must be."""

import base64
from typing import Any

import numpy as np

from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.allowed_result import ROUNDING, Like, Near, any_top_changed, drift

# A step that abstains chooses no tool, so the drift of its tools' cosines is bounded from that of the hidden state.
_TOWER_GAIN = 10


def allowed_plan(expected: Outcome, found: Outcome) -> dict[str, Any]:
    """Once a decision has changed, PyTorch's plan says nothing of the rest, which must agree with the trace."""
    anchor = found if any_top_changed(expected, found) else expected
    assert anchor.result
    pairs = {exact.name: (exact, moved) for exact, moved in zip(anchor.decisions, found.decisions, strict=True)}
    steps = [_step(step, number, pairs) for number, step in enumerate(anchor.result["plan"], 1)]
    return _step(anchor.result, 1, pairs) | {"plan": steps}


def _step(step: dict[str, Any], number: int, pairs: dict[str, tuple[Decision, Decision]]) -> dict[str, Any]:
    exact, moved = pairs[f"step {number} route"]
    room = drift(exact.probabilities, moved.probabilities) + ROUNDING
    if tool := pairs.get(f"step {number} tool"):
        tool_room = drift(tool[0].logits, tool[1].logits)
    else:
        hidden, other = (np.frombuffer(base64.b64decode(d.samples["hidden"]), "<f4") for d in (exact, moved))
        tool_room = _TOWER_GAIN * float(np.linalg.norm(hidden - other) / np.linalg.norm(hidden))
    return step | {
        "routes": {route: Near(p, room) for route, p in step["routes"].items()},
        "tools": Like(step["tools"], lambda tools: _is_ranking(tools, step["tools"], tool_room + ROUNDING)),
    }


def _is_ranking(tools: Any, exact: list[dict[str, Any]], room: float) -> bool:
    """Tools whose scores are within `room` may change places, and one may come in from below the last."""
    scores = {tool["name"]: tool["score"] for tool in exact}
    try:
        given = {tool["name"]: float(tool["score"]) for tool in tools}
    except (TypeError, KeyError, ValueError):
        return False
    if len(tools) != len(exact) or len(given) != len(exact) or sorted(given.values())[::-1] != [*given.values()]:
        return False
    # One that is missing from a list can be no better there than that list's last.
    last, given_last = min(scores.values(), default=0), min(given.values(), default=0)
    return all(
        abs(given[name] - scores[name]) <= room if name in scores else given[name] <= last + room for name in given
    ) and all(name in given or score <= given_last + room for name, score in scores.items())
