"""The conversations that come with tabship, sized for one model."""

import bisect
import itertools
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.outcomes import Case
from tabship.exporter.calibration.sample import written_texts
from tabship.exporter.families.chat.config import MAX_TOKENS
from tabship.exporter.families.chat.reader import CHUNK_TOKENS

_GATED_REPLY_TOKENS = 12
_PROBE_TOKENS = 72
_TEXTS_PER_TALK = 4
# Either side of a page's chunk, and far enough for RoPE's slow channels to have turned.
_LENGTHS = (CHUNK_TOKENS, CHUNK_TOKENS + 1, 1000)
# For a context of `MAX_TOKENS`. A shorter one gets them in proportion.
_LONG_REPLY_TOKENS = {"long-reply": 200, "long-code": 48, "long-conversation": 64, "long-documents": 32}


class BuiltinCases:
    def __init__(self, count_tokens: Callable[[Any], int], max_seq_len: int) -> None:
        """`count_tokens` gives the length of a state's prompt, or raises `InputError` if the template refuses it."""
        self._count_tokens = count_tokens
        self._max_seq_len = max_seq_len
        self._library = read_json(Path(__file__).with_name("builtin_cases.json"))

    @cached_property
    def gated(self) -> list[Case]:
        lengths = {min(length, self._max_seq_len - 2) for length in _LENGTHS}
        short = [_gated(name, prompt) for name, prompt in self._library["prompts"].items()]
        measured = [_gated(f"length-{length}", self._of_length(length)) for length in sorted(lengths)]
        return self._takeable([*short, *self._long(), *measured])

    def _long(self) -> list[Case]:
        """Rounding does most harm to a model that must draw on much varied text, which repeated talk does not ask."""
        texts = read_json(Path(__file__).with_name("long_cases.json"))
        replies = {name: max(count * self._max_seq_len // MAX_TOKENS, 1) for name, count in _LONG_REPLY_TOKENS.items()}
        room = self._max_seq_len - max(replies.values())
        documents = "\n\n".join([*texts["documents"], texts["code"]])
        prompts = {
            "long-reply": texts["essay"],
            "long-code": self._cut(texts["code"], texts["request_after_code"], room),
            "long-conversation": self._last_turns(texts["conversation"], room),
            "long-documents": self._cut(documents, texts["request_after_documents"], room),
        }
        return [_gated(name, prompt, replies[name]) for name, prompt in prompts.items()]

    def calibration(self) -> list[Case]:
        """Written exchanges first, and then talk from many domains, in turns if the template takes them."""
        takes_turns = self._fits(_in_turns(["Hello", "Hello", "Hello"]), self._max_seq_len)
        texts = written_texts()
        talks = [texts[start : start + _TEXTS_PER_TALK] for start in range(0, len(texts), _TEXTS_PER_TALK)]
        return [
            Case(name=f"calibration-{number}", state=_in_turns(talk if takes_turns else ["\n\n".join(talk)]))
            for number, talk in enumerate([*self._library["calibration_talks"], *talks], 1)
        ]

    def examples(self) -> list[Case]:
        return self._takeable([Case(name=name, state=prompt) for name, prompt in self._library["examples"].items()])

    def probe(self) -> Case:
        return Case(name="probe", state=self._of_length(_PROBE_TOKENS))

    def _takeable(self, cases: list[Case]) -> list[Case]:
        """Some templates refuse a system message, and some models are short of room."""
        return [case for case in cases if self._fits(case.state, self._max_seq_len - 1)]

    def _fits(self, state: Any, length: int) -> bool:
        try:
            return 0 < self._count_tokens(state) <= length
        except InputError:
            return False

    def _last_turns(self, texts: list[str], length: int) -> list[dict[str, str]]:
        endings = [_in_turns(texts[start:]) for start in range(0, len(texts), 2)]
        return next((turns for turns in endings if self._fits(turns, length)), endings[-1])

    def _of_length(self, length: int) -> str:
        """A request after as much other talk as makes it up to about `length` tokens."""
        talk, request = self._library["filler"], self._library["request_after_filler"]
        return self._cut(talk * (8 * length // len(talk) + 1), request, length)

    def _cut(self, talk: str, request: str, length: int) -> str:
        """As much of `talk` as leaves room for `request` within `length` tokens."""
        sizes = range(len(talk) + 1)
        size = bisect.bisect_right(sizes, length, key=lambda size: self._count_tokens(talk[:size] + request))
        return talk[: max(size - 1, 0)] + request


def _gated(name: str, prompt: Any, reply_tokens: int = _GATED_REPLY_TOKENS) -> Case:
    return Case(name=name, state={"messages": _messages(prompt), "max_tokens": reply_tokens})


def _messages(prompt: Any) -> list[dict[str, str]]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)


def _in_turns(texts: list[str]) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in zip(itertools.cycle(("user", "assistant")), texts)]
