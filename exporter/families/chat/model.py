"""An exported chat model: the conversations to put to it, and how to put them."""

import bisect
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tabship.core.cases import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.manifest import META_NAME, Target
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.calibration.sample import written_texts
from tabship.exporter.families.chat.conversation import Conversation, Prompter
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.chat.reader import CHUNK_TOKENS, Reader, feeds_for
from tabship.exporter.families.chat.reply import Read, reply, spread_over
from tabship.exporter.families.protocol import Answer, ReadLayers, RunGraph, layers_over_runs

_GATED_REPLY_TOKENS = 12
_PROBE_TOKENS = 72
_REHEARSED_TOKENS = 384
_TEXTS_PER_TALK = 4
# Either side of a page's chunk, and far enough for RoPE's slow channels to have turned.
_LENGTHS = (CHUNK_TOKENS, CHUNK_TOKENS + 1, 1000)


class ChatModel:
    def __init__(self, assets: Path) -> None:
        self.meta = ChatMeta.read(assets / META_NAME)
        self.prompter = Prompter(assets, self.meta)
        self._library = read_json(Path(__file__).with_name("builtin_cases.json"))

    def answer(self, read: Read, prompt: list[int], case: Case) -> Outcome:
        return reply(read, prompt, Conversation.of(case.state).max_tokens, case.script, self.meta, self.prompter.decode)

    def answerer(self, run: RunGraph, target: Target) -> Answer:
        return lambda case: self.answer(Reader(run, target), self._tokens(case.state), case)

    def rehearser(self, run: RunGraph, target: Target) -> Answer:
        """Reads a whole conversation in one run, its last reply too."""

        def rehearse(case: Case) -> Outcome:
            messages = Conversation.of(case.state).messages
            ids = self.prompter.encode(messages, for_reply=messages[-1].role != "assistant")
            roots = run(feeds_for(target, ids[: min(_REHEARSED_TOKENS, self.meta.max_seq_len)], 0))["roots"]
            return Outcome(result={} if np.isfinite(roots).all() else None, decisions=[])

        return rehearse

    def layer_reader(self, run: RunGraph, target: Target) -> ReadLayers:
        return lambda row: layers_over_runs(
            run, lambda watched: self.answerer(watched, target)(row.case.following(row.outcome))
        )

    def read_cases(self, file: CasesFile) -> Iterator[Case]:
        if file.questions_path:
            raise InputError("A chat model takes prompts, not questions. Leave out --questions.")
        for origin, case in file.read(ask_labels=False):
            prompt = Conversation.of(case.state, origin).prompt
            try:
                count = len(self.prompter.encode(prompt))
            except InputError as error:
                raise InputError(f"{origin}: {error}") from error
            if not 0 < count <= (most := self.meta.max_seq_len - 1):
                raise InputError(f"{origin}: the prompt has {count:,} tokens, and this model takes 1 to {most:,}.")
            yield case.model_copy(update={"questions": None})

    def expected_options(self, case: Case) -> dict[str, int]:
        """A reply is no choice among labels."""
        return {}

    def builtin_cases(self) -> list[Case]:
        lengths = {min(length, self.meta.max_seq_len - 2) for length in _LENGTHS}
        prompts = self._library["prompts"] | {f"length-{n}": self._of_length(n) for n in sorted(lengths)}
        cases = [
            Case(name=name, state={"messages": self._messages(prompt), "max_tokens": _GATED_REPLY_TOKENS})
            for name, prompt in prompts.items()
        ]
        return self._takeable(cases)

    def own_cases(self) -> list[Case]:
        return []

    def calibration_cases(self) -> list[Case]:
        """Written exchanges first, and then talk from many domains, in turns."""
        texts = written_texts()
        talks = [texts[start : start + _TEXTS_PER_TALK] for start in range(0, len(texts), _TEXTS_PER_TALK)]
        return [
            Case(name=f"calibration-{number}", state=self._in_turns(talk))
            for number, talk in enumerate([*self._library["calibration_talks"], *talks], 1)
        ]

    def example_cases(self) -> list[Case]:
        return self._takeable([Case(name=name, state=prompt) for name, prompt in self._library["examples"].items()])

    def probe_case(self) -> Case:
        return Case(name="probe", state=self._of_length(_PROBE_TOKENS))

    def probe_logits(self, run: RunGraph, target: Target) -> list[float]:
        """After all but the last token, and after a cached step over that one: a GPU has other kernels for each."""
        read, ids = Reader(run, target), self._tokens(self.probe_case().state)
        rows = [spread_over(read(part)[: self.meta.token_count]) for part in (ids[:-1], ids[-1:])]
        return [round(float(value), 5) for row in rows for value in row]

    def _tokens(self, state: Any) -> list[int]:
        return self.prompter.encode(Conversation.of(state).prompt)

    def _takeable(self, cases: list[Case]) -> list[Case]:
        """Some templates refuse a system message, and some models are short of room."""

        def fits(case: Case) -> bool:
            try:
                return 0 < len(self._tokens(case.state)) < self.meta.max_seq_len
            except InputError:
                return False

        return list(filter(fits, cases))

    def _of_length(self, length: int) -> str:
        """A request after as much other talk as makes it up to about `length` tokens."""
        talk, request = self._library["filler"], self._library["request_after_filler"]
        talk *= 8 * length // len(talk) + 1
        sizes = range(len(talk))
        size = bisect.bisect_right(sizes, length, key=lambda size: len(self._tokens(talk[:size] + request)))
        return str(talk[: max(size - 1, 0)] + request)

    @staticmethod
    def _messages(prompt: Any) -> list[dict[str, str]]:
        return [message.model_dump() for message in Conversation.of(prompt).messages]

    @staticmethod
    def _in_turns(texts: list[str]) -> list[dict[str, str]]:
        return [{"role": role, "content": text} for role, text in zip(itertools.cycle(("user", "assistant")), texts)]
