"""The conversations that come with tabship, sized for one model."""

import bisect
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.outcomes import Case
from tabship.exporter.calibration.sample import written_texts
from tabship.exporter.families.chat.reader import CHUNK_TOKENS

_GATED_REPLY_TOKENS = 12
_PROBE_TOKENS = 72
_TEXTS_PER_TALK = 4
# Either side of a page's chunk, and far enough for RoPE's slow channels to have turned.
_LENGTHS = (CHUNK_TOKENS, CHUNK_TOKENS + 1, 1000)


class BuiltinCases:
    def __init__(self, count_tokens: Callable[[Any], int], max_seq_len: int) -> None:
        """`count_tokens` gives the length of a state's prompt, or raises `InputError` if the template refuses it."""
        self._count_tokens = count_tokens
        self._max_seq_len = max_seq_len
        self._library = read_json(Path(__file__).with_name("builtin_cases.json"))

    def gated(self) -> list[Case]:
        lengths = {min(length, self._max_seq_len - 2) for length in _LENGTHS}
        prompts = self._library["prompts"] | {f"length-{n}": self._of_length(n) for n in sorted(lengths)}
        cases = [
            Case(name=name, state={"messages": _messages(prompt), "max_tokens": _GATED_REPLY_TOKENS})
            for name, prompt in prompts.items()
        ]
        return self._takeable(cases)

    def calibration(self) -> list[Case]:
        """Written exchanges first, and then talk from many domains, in turns."""
        texts = written_texts()
        talks = [texts[start : start + _TEXTS_PER_TALK] for start in range(0, len(texts), _TEXTS_PER_TALK)]
        return [
            Case(name=f"calibration-{number}", state=_in_turns(talk))
            for number, talk in enumerate([*self._library["calibration_talks"], *talks], 1)
        ]

    def examples(self) -> list[Case]:
        return self._takeable([Case(name=name, state=prompt) for name, prompt in self._library["examples"].items()])

    def probe(self) -> Case:
        return Case(name="probe", state=self._of_length(_PROBE_TOKENS))

    def _takeable(self, cases: list[Case]) -> list[Case]:
        """Some templates refuse a system message, and some models are short of room."""

        def fits(case: Case) -> bool:
            try:
                return 0 < self._count_tokens(case.state) < self._max_seq_len
            except InputError:
                return False

        return list(filter(fits, cases))

    def _of_length(self, length: int) -> str:
        """A request after as much other talk as makes it up to about `length` tokens."""
        talk, request = self._library["filler"], self._library["request_after_filler"]
        talk *= 8 * length // len(talk) + 1
        sizes = range(len(talk))
        size = bisect.bisect_right(sizes, length, key=lambda size: self._count_tokens(talk[:size] + request))
        return str(talk[: max(size - 1, 0)] + request)


def _messages(prompt: Any) -> list[dict[str, str]]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)


def _in_turns(texts: list[str]) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in zip(itertools.cycle(("user", "assistant")), texts)]
