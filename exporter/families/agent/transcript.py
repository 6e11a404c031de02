"""A conversation as the bytes that the model was trained to read."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

MARKERS = {
    "user": "<|user|>",
    "assistant": "<|assistant|>",
    "tool": "<|tool|>",
    "tool_call_open": "<tool_call>",
    "tool_call_close": "</tool_call>",
    "tool_response_open": "<tool_response>",
    "tool_response_close": "</tool_response>",
}
FRAME_BYTES = len(MARKERS["user"] + MARKERS["assistant"])
_MARKER_START = re.compile(f"<(?={'|'.join(re.escape(marker[1:]) for marker in MARKERS.values())})")
_SURROGATE = re.compile("[\ud800-\udfff]")
# What upstream's training rollouts give back for its own tools. Any other gets "done.".
_SIMULATED_RESULTS = {
    "grep_search": "src/main.py:12:    {pattern} appears here",
    "run_command": "src/main.py:12:    {command} appears here",
    "web_search": "1. example.com — overview of {query}",
    "get_news": "1. example.com — overview of {topic}",
    "run_tests": "All tests passed.",
    "read_file": "<file contents>",
    "write_file": "written.",
    "git_commit": "Committed abc123.",
}


def well_formed(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def canonical_call(tool: str, arguments: Mapping[str, Any]) -> str:
    return json.dumps({"arguments": arguments, "name": tool}, sort_keys=True, separators=(",", ":"))


def simulated_result(tool: str, arguments: Mapping[str, Any]) -> str:
    texts = {name: value for name, value in arguments.items() if isinstance(value, str)}
    return re.sub(r"\{(\w+)\}", lambda slot: texts.get(slot[1], ""), _SIMULATED_RESULTS.get(tool, "done."))


def _as_text(text: str) -> bytes:
    """Markers are ordinary bytes and 0 ends a turn, so text must not spell them. Every offset stays as it is."""
    return _MARKER_START.sub("[", text).replace("\0", " ").encode()


class Passage(NamedTuple):
    """The prompt or a tool's result: text from which arguments may be taken."""

    text: str
    positions: range
    """Where its bytes stand in the transcript."""

    def characters(self, first_position: int, last_position: int) -> tuple[int, int]:
        """The slice of `text` that holds both of those bytes, widened to whole characters."""
        encoded, offset = self.text.encode(), self.positions.start
        start, last = (len(encoded[: n - offset].decode(errors="ignore")) for n in (first_position, last_position))
        return start, last + 1


@dataclass(frozen=True)
class Transcript:
    """It always ends with the assistant's marker, at whose last byte the heads decide."""

    ids: bytes
    passages: tuple[Passage, ...]

    @classmethod
    def of(cls, prompt: str) -> Self:
        return cls(MARKERS["user"].encode(), ())._with_passage(prompt, "")

    def after(self, call: str, result: str) -> Self:
        before_result = MARKERS["tool_call_close"] + MARKERS["tool"] + MARKERS["tool_response_open"]
        ids = self.ids + MARKERS["tool_call_open"].encode() + _as_text(call) + before_result.encode()
        return type(self)(ids, self.passages)._with_passage(result, MARKERS["tool_response_close"])

    def _with_passage(self, text: str, closing: str) -> Self:
        text = well_formed(text)
        ids = self.ids + _as_text(text)
        passage = Passage(text, range(len(self.ids), len(ids)))
        return type(self)(ids + (closing + MARKERS["assistant"]).encode(), (*self.passages, passage))
