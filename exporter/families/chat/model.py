"""An exported chat model: the conversations to put to it, and how to put them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tabship.core.cases import CasesFile
from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME, Target
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.chat.builtin import BuiltinCases
from tabship.exporter.families.chat.conversation import Conversation, Prompter
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.chat.reader import Reader, feeds_for
from tabship.exporter.families.chat.reply import Read, reply, spread_over
from tabship.exporter.families.protocol import Answer, ReadLayers, RunGraph, layers_over_runs

_REHEARSED_TOKENS = 384


class ChatModel:
    def __init__(self, assets: Path) -> None:
        self.meta = ChatMeta.read(assets / META_NAME)
        self.prompter = Prompter(assets, self.meta)
        self._builtin = BuiltinCases(lambda state: len(self._tokens(state)), self.meta.max_seq_len)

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
        return self._builtin.gated()

    def own_cases(self) -> list[Case]:
        return []

    def calibration_cases(self) -> list[Case]:
        return self._builtin.calibration()

    def example_cases(self) -> list[Case]:
        return self._builtin.examples()

    def probe_case(self) -> Case:
        return self._builtin.probe()

    def probe_logits(self, run: RunGraph, target: Target) -> list[float]:
        """After all but the last token, and after a cached step over that one: a GPU has other kernels for each."""
        read, ids = Reader(run, target), self._tokens(self.probe_case().state)
        rows = [spread_over(read(part)[: self.meta.token_count]) for part in (ids[:-1], ids[-1:])]
        return [round(float(value), 5) for row in rows for value in row]

    def _tokens(self, state: Any) -> list[int]:
        return self.prompter.encode(Conversation.of(state).prompt)
