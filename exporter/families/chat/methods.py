"""A loaded chat model's methods."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.families.chat.reader import Reader, Readings
from tabship.exporter.families.chat.sampling import Sampler
from tabship.exporter.families.chat.schema import compile_schema
from tabship.exporter.families.chat.writer import Writer
from tabship.exporter.families.loaded import LoadedModel, Opened, plain
from tabship.exporter.families.protocol import RunGraph
from tabship.exporter.families.results import Generation

Prompt = str | Sequence[Mapping[str, Any]]
Objects = Sequence[Mapping[str, Any]]
_DEFAULT_REPLY_TOKENS = 256
# Far above any vocabulary's average, so that a prompt which cannot fit is refused without being tokenized.
_MAX_CHARACTERS_PER_TOKEN = 64


class _Options(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    max_tokens: PositiveInt | None
    temperature: NonNegativeFloat | None
    top_k: PositiveInt | None
    top_p: Annotated[float, Field(gt=0, le=1)] | None
    repetition_penalty: PositiveFloat | None
    seed: int | None
    stop: list[Annotated[str, Field(min_length=1)]]


class ChatMethods(LoadedModel[ChatModel]):
    def __init__(self, opened: Opened, run: RunGraph) -> None:
        super().__init__(opened, run)
        self._readings = Readings(self._model.meta.max_seq_len)
        self._keeping = threading.Lock()

    def generate(
        self,
        prompt: Prompt,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        repetition_penalty: float | None = None,
        seed: int | None = None,
        stop: Sequence[str] = (),
        schema: Mapping[str, Any] | None = None,
        on_token: Callable[[str], object] | None = None,
        tools: Objects | None = None,
        documents: Objects | None = None,
        template_variables: Mapping[str, Any] | None = None,
        today: date | str | None = None,
    ) -> Generation:
        """A reply. An option that is left out is the checkpoint's own. To cancel, raise an error in `on_token`."""
        given = locals()
        options = validate(_Options, {name: given[name] for name in _Options.model_fields}, "generate()", "Correct it.")
        started_at, room = time.perf_counter(), self._model.meta.max_seq_len
        ids = self._encode(prompt, tools, documents, template_variables, today)
        if not 0 < (length := len(ids)) < room:
            raise InputError(f"the prompt has {length:,} tokens, and this model takes 1 to {room - 1:,}.")
        with self._keeping:
            reader = self._readings.resumed(Reader(self._run, self._opened.target), ids)
        cached, shown, first_at = reader.length, 0, 0.0
        pieces, ended = self._writer(options, plain(schema, "`schema`"), length).write(reader, ids), None
        while ended is None:
            try:
                text = next(pieces)
            except StopIteration as end:
                text, ended = end.value
            first_at = first_at or time.perf_counter()
            if on_token and len(text) > shown:
                on_token(text[shown:])
            shown = max(shown, len(text))
        with self._keeping:
            self._readings.keep(reader, ids)
        tokens = len(ids) - length
        return {
            "text": text,
            "stop": ended,
            "prompt_tokens": length,
            "cached_tokens": cached,
            "tokens": tokens,
            "first_token_ms": 1000 * (first_at - started_at),
            "tokens_per_second": (tokens - 1) / (time.perf_counter() - first_at) if tokens > 1 else None,
        }

    def generate_raw(self, prompt: Prompt, on_token: Callable[[str], object] | None = None, **options: Any) -> str:
        """`generate`, for its text alone."""
        return self.generate(prompt, on_token=on_token, **options)["text"]

    def count_tokens(
        self,
        prompt: Prompt,
        *,
        tools: Objects | None = None,
        documents: Objects | None = None,
        template_variables: Mapping[str, Any] | None = None,
        today: date | str | None = None,
    ) -> int:
        """How many tokens the model reads for a prompt, its template's included. It runs nothing."""
        return len(self._encode(prompt, tools, documents, template_variables, today))

    def token_ids(self, state: Any, questions: Mapping[str, Any] | None = None) -> list[list[int]]:
        return [self._model.prompter.encode(Conversation.of(plain(state, "The prompt")).prompt)]

    def dispose(self) -> None:
        super().dispose()
        self._readings = Readings(0)

    def _encode(
        self, prompt: Prompt, tools: Any, documents: Any, variables: Any, today: date | str | None
    ) -> list[int]:
        given = {"messages": prompt, "tools": tools, "documents": documents, "chat_template_kwargs": variables}
        state, room = plain(given, "The prompt"), self._model.meta.max_seq_len
        if (size := len(json.dumps(state, ensure_ascii=False))) > 2 * _MAX_CHARACTERS_PER_TOKEN * room:
            raise InputError(f"the prompt has {size:,} characters, and this model reads {room:,} tokens. Shorten it.")
        try:
            now = datetime.now() if today is None else datetime.fromisoformat(str(today))
        except ValueError:
            raise InputError(f"`today` cannot be {today!r:.60}. Give a day such as 2025-01-01.") from None
        return self._model.prompter.encode(Conversation.of(state), now=now)

    def _writer(self, options: _Options, schema: Any, prompt_length: int) -> Writer:
        meta = self._model.meta
        if schema is not None and options.stop:
            raise InputError("`stop` could cut the JSON of `schema` short. Leave one of them out.")
        changes = options.model_dump(include={"temperature", "top_k", "top_p", "repetition_penalty"}, exclude_none=True)
        own = meta.generation.model_copy(update=changes)
        own.do_sample = own.temperature > 0 and (own.do_sample or options.temperature is not None)
        length = options.max_tokens or own.reply_length(prompt_length) or _DEFAULT_REPLY_TOKENS
        rules = self._model.rules_for(own, prompt_length, length)
        sampler = Sampler(own, secrets.randbits(32) if options.seed is None else options.seed)
        grammar = None if schema is None else compile_schema(schema)
        wide = {character for character in json.dumps(schema, ensure_ascii=False) if not character.isascii()}
        return Writer(meta, self._model.prompter, rules, sampler, options.stop, grammar, wide)
