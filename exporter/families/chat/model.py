"""An exported chat model: the conversations to put to it, and how to put them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME
from tabship.core.names import Target
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.chat.builtin_cases import BuiltinCases
from tabship.exporter.families.chat.conversation import KEYS, Conversation, Prompter
from tabship.exporter.families.chat.generation_rules import Rules
from tabship.exporter.families.chat.meta import ChatMeta, Generation
from tabship.exporter.families.chat.reader import Reader, feeds_for
from tabship.exporter.families.chat.reply import reply, spread_over
from tabship.exporter.families.chat.template_cases import template_cases
from tabship.exporter.families.protocol import Answer, Model, ReadLayers, RunGraph, layers_over_runs

_DEFAULT_REPLY_TOKENS = 64
_REHEARSED_TOKENS = 384


class ChatModel(Model):
    def __init__(self, assets: Path) -> None:
        self.meta = ChatMeta.read(assets / META_NAME)
        self.prompter = Prompter(assets, self.meta)
        self._builtin = BuiltinCases(lambda state: len(self._tokens(state)), self.meta.max_seq_len)

    def rules(self, prompt_length: int, case: Case) -> Rules:
        """A case that asks for no length gets the checkpoint's, if that is shorter than the usual."""
        own = self.meta.generation.reply_length(prompt_length)
        length = Conversation.of(case.state).max_tokens or min(own or _DEFAULT_REPLY_TOKENS, _DEFAULT_REPLY_TOKENS)
        return self.rules_for(self.meta.generation, prompt_length, length)

    def rules_for(self, settings: Generation, prompt_length: int, length: int) -> Rules:
        limit = min(prompt_length + length, self.meta.max_seq_len)
        unwritten = () if self.meta.first_release else self.meta.special_tokens
        return Rules(settings, self.meta.stop_ids, prompt_length, limit, unwritten)

    def answerer(self, run: RunGraph, target: Target) -> Answer:
        def answer(case: Case) -> Outcome:
            reader, prompt = Reader(run, target), self._tokens(case.state)
            rules, count = self.rules(len(prompt), case), self.meta.token_count
            return reply(lambda ids: reader(ids)[:count], prompt, rules, case.script, self.prompter.decode)

        return answer

    def rehearser(self, run: RunGraph, target: Target) -> Answer:
        """Reads a whole conversation in one run, its last reply too."""

        def rehearse(case: Case) -> Outcome:
            conversation = Conversation.of(case.state)
            ids = self.prompter.encode(conversation, for_reply=not conversation.ends_with_reply)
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
        for origin, case in file.read(ask_labels=False, for_chat=True):
            state = case.state
            if isinstance(state, dict) and isinstance(cell := state.get("max_tokens"), str):
                with suppress(ValueError):
                    state = state | {"max_tokens": int(cell)}
            try:
                self._require_answerable(state)
            except InputError as error:
                raise InputError(f"{origin}: {error}") from error
            yield case.model_copy(update={"state": state, "questions": None})

    def builtin_cases(self) -> list[Case]:
        return self._builtin.gated + self.own_cases()

    def own_cases(self) -> list[Case]:
        """A site of the first release has a library that reads none of what these add."""
        cases = []
        for case in [] if self.meta.first_release else template_cases(self.meta):
            with suppress(InputError):
                self._require_answerable(case.state)
                cases.append(case)
        return cases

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

    def _require_answerable(self, state: Any) -> None:
        count = len(self._tokens(state))
        if not 0 < count <= (most := self.meta.max_seq_len - 1):
            raise InputError(f"the prompt has {count:,} tokens, and this model takes 1 to {most:,}.")
        if isinstance(state, dict) and (unread := sorted(state.keys() - KEYS)):
            raise InputError(f"nothing reads `{unread[0]:.60}`. A conversation may have {', '.join(KEYS)}.")

    def _tokens(self, state: Any) -> list[int]:
        return self.prompter.encode(Conversation.of(state).prompt)
