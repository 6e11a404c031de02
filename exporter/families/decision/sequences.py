"""A question and a state as tokens: `CLS instructions SEP (MASK option)... SEP state SEP`. See sequence.js."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tabship.core.errors import InputError
from tabship.core.outcomes import rendered
from tabship.exporter.families.decision.config import TOKENIZER_NAME, DecisionMeta
from tabship.exporter.families.decision.feeds import Sequence
from tabship.exporter.families.questions import TYPES, Question
from tabship.exporter.text.long_texts import STRETCH_CHARACTERS, StretchTokenizer

_MAX_OPTION_TOKENS, _MIN_OPTION_TOKENS = 48, 4
_RESERVED_INSTRUCTION_TOKENS, _MIN_INSTRUCTION_TOKENS = 16, 8
_REMEMBERED_TEXTS = 1024
_SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


class State(NamedTuple):
    tokens: list[int]
    keeps_end: bool
    """A list is taken for a history, so its newest entries survive a cut."""


class Head(NamedTuple):
    """The part of a sequence that comes before the state."""

    question: Question
    tokens: list[int]
    markers: list[int]
    room: int
    """The tokens that are left for the state."""
    distinct_options: int
    """Cutting can leave two options with the same tokens."""
    tokens_per_option: int | None
    """Set if the options were cut to fit the budget."""


class Layout:
    def __init__(self, assets: Path, meta: DecisionMeta) -> None:
        self._meta = meta
        self._tokenizer = StretchTokenizer(assets / TOKENIZER_NAME)
        # Most calls ask the same few questions.
        self._remembered = lru_cache(_REMEMBERED_TEXTS)(self._tokenizer.ids)

    def state(self, state: object) -> State:
        """It is read whole, since `usage` counts its tokens."""
        if state is None:
            raise InputError("the state is missing. Give the text, object or list to judge.")
        return State(self._tokenizer.ids(self._unmasked(rendered(state))), isinstance(state, list))

    def head(self, question: Question) -> Head:
        meta, special = self._meta, self._meta.special_tokens
        texts = (f" {question.options[index]}" for index in question.order)
        options = [[special.mask, *self._start_of(text)[:_MAX_OPTION_TOKENS]] for text in texts]
        share = None
        if meta.head_max_len - sum(map(len, options)) < _RESERVED_INSTRUCTION_TOKENS:
            share = max(_MIN_OPTION_TOKENS, (meta.head_max_len - _RESERVED_INSTRUCTION_TOKENS) // len(options))
            options = [option[:share] for option in options]
        spare = max(_MIN_INSTRUCTION_TOKENS, meta.head_max_len - sum(map(len, options)))
        asked = self._start_of(f"{question.type} question: {question.instructions}")[:spare]
        tokens, markers = [special.cls, *asked, special.sep], []
        for option in options:
            markers.append(len(tokens))
            tokens += option
        tokens.append(special.sep)
        if (fitting := sum(marker < meta.max_len for marker in markers)) < len(markers):
            raise InputError(
                f"the question {question.id!r:.60} has {len(markers):,} options, but this model's {meta.max_len:,} "
                f"tokens hold only {fitting:,} of them. Spread them over several questions."
            )
        room = max(0, meta.max_len - len(tokens) - 1)
        return Head(question, tokens, markers, room, len({*map(tuple, options)}), share)

    def sequence(self, head: Head, state: State) -> Sequence:
        kept = state.tokens[max(0, len(state.tokens) - head.room) :] if state.keeps_end else state.tokens[: head.room]
        ids = [*head.tokens, *kept, self._meta.special_tokens.sep][: self._meta.max_len]
        is_parallel = self._meta.option_layout == "parallel"
        positions, option_ids = _in_parallel(head, len(ids)) if is_parallel else (list(range(len(ids))), None)
        return Sequence(ids, head.markers, TYPES.index(head.question.type), positions, option_ids)

    def decode(self, ids: list[int]) -> str:
        tokenizer = self._tokenizer.whole
        text = str(tokenizer.decode(ids, skip_special_tokens=False))
        # transformers 5 ignores the setting for BPE, where it would remove spaces that the text really had.
        if self._meta.clean_up_tokenization_spaces and type(tokenizer.model).__name__ != "BPE":
            for spaced in _SPACED:
                text = text.replace(spaced, spaced.strip())
        return text

    def _unmasked(self, text: str) -> str:
        """A MASK marks an option, so the caller's text must not be able to spell one."""
        return text.replace(self._meta.special_tokens.mask_text, " ")

    def _start_of(self, text: str) -> list[int]:
        (start,) = self._tokenizer.shortened([self._unmasked(text)], max(self._meta.max_len, self._meta.head_max_len))
        return self._remembered(start) if len(start) <= STRETCH_CHARACTERS else self._tokenizer.ids(start)


def _in_parallel(head: Head, length: int) -> tuple[list[int], list[int]]:
    """Every option starts at the same position, and the state resumes after the longest."""
    first = head.markers[0]
    sizes = [end - start for start, end in zip(head.markers, [*head.markers[1:], len(head.tokens) - 1], strict=True)]
    positions = [*range(first), *(first + at for size in sizes for at in range(size))]
    option_ids = [*[0] * first, *(slot for slot, size in enumerate(sizes, 1) for _ in range(size))]
    positions += range(first + max(sizes), first + max(sizes) + length)
    return positions[:length], [*option_ids, *[0] * length][:length]
