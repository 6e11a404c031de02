"""From a prompt to a plan of tool calls, over any way of running the backbone and the heads."""

import base64
import copy
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tabship.core.outcomes import Decision, Outcome, rendered
from tabship.exporter.families.agent.arguments.filling import Span
from tabship.exporter.families.agent.arguments.grounding import Call, ground
from tabship.exporter.families.agent.config import NO_TOOL, ROUTES
from tabship.exporter.families.agent.tools.definitions import Tool
from tabship.exporter.families.agent.transcript import Transcript, canonical_call, simulated_result
from tabship.exporter.families.softmax import softmax

MAX_STEPS = 4
# Tools have cosines, not probabilities. The gate sharpens them, so that a lead of 0.10 is a cosine gap near 0.01.
TOOL_SHARPNESS = 20
_TOOLS_REPORTED = 5

Array = NDArray[np.floating[Any]]
Step = dict[str, Any]


class Reading(NamedTuple):
    """The backbone's outputs, a row for each byte."""

    logits: Array
    hidden: Array


Read = Callable[[bytes], Reading]


class Heads(Protocol):
    def route_logits(self, features: Array) -> Array: ...

    def tool_scores(self, features: Array) -> Array: ...

    def pointer_scores(self, hidden: Array, argument: str) -> tuple[Array, Array] | None:
        """Every position's score as the start and as the end, or None if the head has no row for `argument`."""


class _NotFinite(Exception):
    pass


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class Rollout:
    """One prompt's plan, with a record of every decision that went into it."""

    def __init__(
        self,
        read: Read,
        heads: Heads,
        tools: Sequence[Tool],
        max_seq_len: int,
        length: Callable[[str], int] = _utf16_length,
    ) -> None:
        """`length` gives the unit of a span's offsets."""
        self.abstention: Step | None = None
        self._length = length
        self._read = read
        self._heads = heads
        self._tools = tools
        self._max_seq_len = max_seq_len
        self._decisions: list[Decision] = []
        self._used: list[Span] = []
        self._bytes_read = 0
        self._step_number = 0

    def run(self, prompt: str, max_steps: int = MAX_STEPS, execute: Callable[[Step], Any] = lambda _: None) -> Outcome:
        """Where `execute` gives None, a tool's result is simulated."""
        transcript = Transcript.of(prompt)
        plan: list[Step] = []
        try:
            first = step = self._step(transcript)
            while step["call"]:
                result = execute(copy.deepcopy(step))
                result = simulated_result(step["tool"], step["arguments"]) if result is None else result
                plan.append({**step, "result": rendered(result)})
                transcript = transcript.after(step["call"], plan[-1]["result"])
                if len(plan) == max_steps or len(transcript.ids) > self._max_seq_len:
                    stop = "limit" if len(plan) == max_steps else "length"
                    break
                step = self._step(transcript)
            else:
                stop = "incomplete" if step["tool"] else "done"
                plan += [{**step, "result": None}] if step["tool"] else []
                self.abstention = None if step["tool"] else step
        except _NotFinite:
            return Outcome(result=None, decisions=self._decisions)
        calls = [canonical_call(step["tool"], step["arguments"]) for step in plan]
        texts = {"call": "".join(calls[:1]), "plan": "\n".join([*calls, stop])}
        return Outcome(result={**first, "plan": plan, "stop": stop}, decisions=self._decisions, texts=texts)

    def _decide(self, name: str, scores: Array, sharpness: float = 1, with_logits: bool = True) -> int:
        decision = Decision(
            name=f"step {self._step_number} {name}",
            tokens=[],
            logits=scores.tolist() if with_logits else [],
            probabilities=softmax(scores * sharpness).tolist(),
        )
        self._decisions.append(decision)
        return int(scores.argmax())

    def _step(self, transcript: Transcript) -> Step:
        self._step_number += 1
        reading = self._read(transcript.ids)
        finite = all(np.isfinite(array).all() for array in reading)
        features = reading.hidden[-1] if finite else np.full_like(reading.hidden[-1], np.nan)
        route = self._decide("route", self._heads.route_logits(features))
        routed = self._decisions[-1]
        routed.tokens, routed.samples = list(transcript.ids), self._sample(reading)
        if not finite:
            raise _NotFinite
        self._decide("next byte", reading.logits[-1])
        scores = self._heads.tool_scores(features)
        ranked = np.argsort(-scores, kind="stable")[:_TOOLS_REPORTED]
        tool, call = None, Call()
        texts = [passage.text for passage in transcript.passages]
        if route != NO_TOOL:
            tool = self._tools[self._decide("tool", scores, TOOL_SHARPNESS)]
            point = cache(lambda argument: self._point(transcript, reading.hidden, tool.name, argument))
            call = ground(tool, texts, point, self._used)
            self._used += call.spans
        return {
            "route": ROUTES[route],
            "tool": tool.name if tool else None,
            "arguments": call.arguments,
            "missing": call.missing,
            "call": canonical_call(tool.name, call.arguments) if tool and not call.missing else None,
            "spans": {
                name: {
                    "source": span.source,
                    "start": self._length(texts[span.source][: span.start]),
                    "end": self._length(texts[span.source][: span.end]),
                    "by": found.by,
                }
                for name, found in call.found.items()
                if (span := found.span)
            },
            "routes": {name: round(p, 4) for name, p in zip(ROUTES, routed.probabilities, strict=True)},
            "tools": [{"name": self._tools[index].name, "score": round(float(scores[index]), 4)} for index in ranked],
        }

    def _sample(self, reading: Reading) -> dict[str, str]:
        """The rows that end each third of this step's new bytes. All of them would be megabytes for a case."""
        start, self._bytes_read = self._bytes_read, len(reading.hidden)
        rows = [start + (self._bytes_read - start) * third // 3 - 1 for third in (1, 2, 3)]
        arrays = reading._asdict().items()
        return {name: base64.b64encode(array[rows].astype("<f4").tobytes()).decode() for name, array in arrays}

    def _point(self, transcript: Transcript, hidden: Array, tool: str, argument: str) -> Span | None:
        """The head chooses among the bytes of the prompt and the results, and ends where it began."""
        positions = [position for passage in transcript.passages for position in passage.positions]
        if not positions or not (scores := self._heads.pointer_scores(hidden, argument)):
            return None
        starts, ends = scores
        # Unscaled products in the hundreds, so their probabilities are compared and their logits are not.
        first = positions[self._decide(f"{tool}.{argument} start", starts[positions], with_logits=False)]
        source, passage = next((n, p) for n, p in enumerate(transcript.passages) if first in p.positions)
        name = f"{tool}.{argument} end from {first}"
        last = first + self._decide(name, ends[first : passage.positions.stop], with_logits=False)
        return Span(source, *passage.characters(first, last))
