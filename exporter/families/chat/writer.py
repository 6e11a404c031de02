"""Writing one reply with all of a call's options, as lib/families/chat/decode-loop.js does."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabship.core.errors import InputError
from tabship.exporter.families.chat.conversation import Prompter
from tabship.exporter.families.chat.detokenizer import BROKEN, Detokenizer, before_stops
from tabship.exporter.families.chat.generation_rules import Rules
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.chat.reader import Reader
from tabship.exporter.families.chat.sampling import Sampler
from tabship.exporter.families.chat.schema import Grammar

Stop = Literal["end", "length", "stop"]


@dataclass
class Writer:
    meta: ChatMeta
    prompter: Prompter
    rules: Rules
    sampler: Sampler
    stops: Sequence[str]
    grammar: Grammar | None
    wide_characters: set[str]
    """Those of several bytes that the grammar's fixed texts may hold."""

    def __post_init__(self) -> None:
        decode = self.prompter.decode
        self._detokenizer = Detokenizer(decode)
        # An unfinished character matches no fixed text, so the way to each is followed by its tokens.
        self._fragments = {
            character: [id_ for id_ in self.prompter.ids(character) if BROKEN in decode([id_])]
            for character in self.wide_characters
        }

    def write(self, read: Reader, ids: list[int]) -> Generator[str, None, tuple[str, Stop]]:
        """Adds each token to `ids`, and yields the text so far. It returns the whole reply."""
        written, grammar, decode = self._detokenizer, self.grammar, self.prompter.decode
        while True:
            logits = read(ids[read.length :])[: self.meta.token_count]
            if not np.isfinite(logits).all():
                raise InputError("the model's output is not finite. Run `tabship parity` on its export.")
            id_ = self.sampler.sample(self.rules.scores(logits, ids), self._is_allowed)
            ids += [] if id_ is None else [id_]
            if id_ is None or id_ in self.meta.stop_ids:
                return self._finished(), "end"
            if (token := decode([id_])) not in self.rules.unwritten:
                written.add(id_)
            elif token in self.stops:
                return self._finished(), "stop"
            length, is_stopped = before_stops(written.text, self.stops)
            if is_stopped:
                return written.text[:length], "stop"
            if grammar and (outlook := grammar.outlook(written.text)) and outlook.is_closed:
                return self._finished(), "end"
            if not grammar and self.rules.completes_stop(ids, decode):
                return self._finished(), "stop"
            if len(ids) == self.rules.limit:
                return self._finished(), "length"
            yield written.text[:length]

    def _finished(self) -> str:
        """Constrained text is finished without the model if need be, so it is valid however the reply ends."""
        if self.grammar and (outlook := self.grammar.outlook(self._detokenizer.text)):
            return self._detokenizer.text + outlook.missing
        self._detokenizer.flush()
        return self._detokenizer.text

    def _is_allowed(self, id_: int) -> bool:
        written, grammar = self._detokenizer, self.grammar
        if grammar is None:
            return True
        if any(written.begins(id_, ids) and grammar.outlook(written.text + c) for c, ids in self._fragments.items()):
            return True
        if id_ in self.meta.stop_ids:
            return (outlook := grammar.outlook(written.text)) is not None and not outlook.missing
        text = written.with_token(id_)
        is_special = self.prompter.decode([id_]) in self.meta.special_tokens
        return text != written.text and grammar.outlook(text) is not None and not is_special
