"""What the exported text encoders do alike: put cases to a graph, and make up cases."""

import bisect
import copy
import itertools
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.names import Target
from tabship.core.outcomes import Answered, Case, Decision, Outcome
from tabship.exporter.calibration.sample import written_texts
from tabship.exporter.families.protocol import Answer, Arrays, Model, ReadLayers, RunGraph, tapped
from tabship.exporter.families.softmax import softmax
from tabship.exporter.text.encoding import Encoded, TextEncoder, Texts
from tabship.exporter.text.feeds import by_text, feeds_for
from tabship.exporter.text.meta import TextMeta
from tabship.exporter.text.task import OwnHead
from tabship.exporter.text.windows import Window
from tabship.exporter.vocabulary.scripts import flagging

_PROBE_TOKENS = 72
_PROBED_TOKEN_LOGITS = 64
_TEXTS_AT_A_TIME = 256
# Attention costs the square of a length, so one case of 8,192 tokens would take longer than all the others.
LONGEST_BUILTIN_TOKENS = 2048
Meta = TypeVar("Meta", bound=TextMeta)


class Reading(NamedTuple):
    """What a model made of one text or pair."""

    tokens: list[int]
    truncated: bool
    output: NDArray[Any]
    """A row, or one for each token."""
    window: Window | None = None


Read = Callable[[Sequence[Texts]], list[Reading]]


def choice(name: str, tokens: list[int], logits: NDArray[Any], offsets: Sequence[int] = ()) -> Decision:
    probabilities = softmax(logits).tolist() if logits.size else []
    return Decision(name=name, tokens=tokens, logits=logits.tolist(), probabilities=probabilities, offsets=[*offsets])


def usage(readings: Sequence[Reading]) -> dict[str, Any]:
    return {
        "input_tokens": sum(len(reading.tokens) for reading in readings),
        "truncated": any(reading.truncated for reading in readings),
        **({"windows": len(readings)} if any(reading.window for reading in readings) else {}),
    }


def _require_tokens(sequences: Sequence[Encoded]) -> None:
    if not all(sequence.ids for sequence in sequences):
        raise InputError("the text is empty, and this model's tokenizer adds no token to it. Remove it.")


class TextModel(Model, Generic[Meta]):
    output: ClassVar[str] = OwnHead.output

    def __init__(self, assets: Path, meta: Meta) -> None:
        self.meta = meta
        self._encoder = TextEncoder(assets, meta)
        self._library = read_json(Path(__file__).with_name("builtin_cases.json"))

    @abstractmethod
    def texts(self, case: Case) -> list[Texts]:
        """What the model reads for a case. It raises `InputError` for one that it cannot take."""

    @abstractmethod
    def decode(self, case: Case, readings: list[Reading]) -> Outcome: ...

    @abstractmethod
    def _written_cases(self) -> list[Case]: ...

    def answering(self, read: Read) -> Answer:
        return flagging(partial(self._answer, read), self.meta.scripts, self.read_parts)

    def read_parts(self, case: Case) -> object:
        """The case's own texts, as far as the model reads them."""
        return case.state

    def _answer(self, read: Read, case: Case) -> Outcome:
        readings = read(self.texts(case))
        with np.errstate(all="ignore"):
            outcome = self.decode(case, readings)
        finite = all(np.isfinite(reading.output).all() for reading in readings)
        return outcome if finite else outcome.model_copy(update={"result": None})

    def read(self, run: RunGraph, batch: Sequence[Texts]) -> list[Reading]:
        encoded = self._sequences(batch)
        _require_tokens(encoded)
        rows = (row for feeds in feeds_for(encoded, self.meta) for row in by_text(run(feeds)[self.output], feeds))
        return [Reading(text.ids, text.truncated, row, text.window) for text, row in zip(encoded, rows, strict=True)]

    def answerer(self, run: RunGraph, target: Target) -> Answer:
        return self.answering(partial(self.read, run))

    def answer_each(self, run: RunGraph, cases: Sequence[Case]) -> list[Outcome]:
        """For cases of one sequence each, which share runs. Those of like length waste the least on padding."""
        texts = [self.texts(case)[0] for case in cases]
        order, outcomes = sorted(range(len(texts)), key=lambda index: sum(map(len, texts[index]))), {}
        for start in range(0, len(order), _TEXTS_AT_A_TIME):
            some = order[start : start + _TEXTS_AT_A_TIME]
            for index, reading in zip(some, self.read(run, [texts[index] for index in some]), strict=True):
                outcomes[index] = self.answering(lambda _: [reading])(cases[index])  # noqa: B023
        return [outcomes[index] for index in range(len(texts))]

    def with_prompt(self, name: str | None) -> Self:
        if name is None:
            return self
        if name not in list(self.meta.prompts):
            remedy = f"Choose from {', '.join(self.meta.prompts)}" if self.meta.prompts else "This model has no prompts"
            raise InputError(f"`prompt_name` cannot be {name!r:.60}. {remedy}.")
        prompted = copy.copy(self)
        prompted.meta = self.meta.model_copy(update={"default_prompt": name})
        return prompted

    def layer_reader(self, run: RunGraph, target: Target) -> ReadLayers:
        def read_layers(row: Answered) -> Arrays:
            pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)
            for feeds in self._feeds(row.case):
                real = feeds["attention_mask"].astype(bool) if self.meta.feeds == "padded" else 0
                for name, state in tapped(run(feeds)).items():
                    pieces[name].append(state[real] if state.ndim == 3 else state)
            return {name: np.concatenate(parts) for name, parts in pieces.items()}

        return read_layers

    def sample_feeds(self) -> Iterator[Arrays]:
        for case in self.builtin_cases():
            yield from self._feeds(case)

    def read_cases(self, file: CasesFile) -> Iterator[Case]:
        for origin, case in self._rows(file):
            try:
                _require_tokens(self._sequences(self.texts(case)))
            except InputError as error:
                raise InputError(f"{origin}: {error}") from error
            yield case

    def _rows(self, file: CasesFile) -> Iterator[tuple[str, Case]]:
        return file.read(ask_labels=False, text_first=True)

    def builtin_cases(self) -> list[Case]:
        limit, radius = min(self.meta.max_len, LONGEST_BUILTIN_TOKENS), self.meta.window_radius
        # At radius + 2 tokens the window first hides one, and at 2 * radius + 2 it hides one from every token.
        # Without a window, the lengths lie about the size of a kernel's tile.
        edges = (63, 64, 65, 130) if radius is None else (radius + 1, radius + 2, 2 * radius + 1, 2 * radius + 2)
        lengths = sorted({length for length in edges if length < limit})
        sized = [self._of_length(f"length-{length}", length) for length in (*lengths, limit)]
        over = [Case(name="over-the-limit", state=self._state(self._filler(limit + 1, 40)))] * self._reaches_limit
        written = [case for case in self._written_cases() if self._has_tokens(case)]
        # A software GPU gets through the first cases only, so one beyond the window comes early.
        return [*written[:1], *sized[-2:-1], *written[1:], *sized[:-2], sized[-1], *over]

    def calibration_cases(self) -> list[Case]:
        return [Case(name=f"calibration-{n}", state=self._state(text)) for n, text in enumerate(written_texts(), 1)]

    def probe_case(self) -> Case:
        return self._of_length("probe", min(_PROBE_TOKENS, self.meta.max_len))

    def probe_logits(self, run: RunGraph, target: Target) -> list[float]:
        """The graph's output itself: logits, or a vector. Of tokens' logits, the last few."""
        output = self.read(run, self.texts(self.probe_case()))[0].output
        return [float(value) for value in (output if output.ndim == 1 else output.ravel()[-_PROBED_TOKEN_LOGITS:])]

    @property
    def _reaches_limit(self) -> bool:
        """Whether built-in cases go as far as the model's length."""
        return self.meta.max_len <= LONGEST_BUILTIN_TOKENS

    def _state(self, text: str) -> Any:
        """A case's input, made of a text."""
        return text

    def _sequences(self, batch: Sequence[Texts]) -> list[Encoded]:
        return [sequence for texts in batch for sequence in self._encoder.sequences(texts)]

    def _feeds(self, case: Case) -> Iterator[Arrays]:
        return feeds_for(self._sequences(self.texts(case)), self.meta)

    def _has_tokens(self, case: Case) -> bool:
        return all(sequence.ids for sequence in self._sequences(self.texts(case)))

    def _listed(self, section: str) -> list[Case]:
        return [Case(name=name, state=state) for name, state in self._library[section].items()]

    def _filler(self, words: int, start: int = 0) -> str:
        return " ".join(itertools.islice(itertools.cycle(self._library["filler"].split()), start, start + words))

    def _of_length(self, name: str, length: int) -> Case:
        """A case of `length` tokens, or the fewest above that the tokenizer allows."""
        text = self._filler(length)

        def tokens(characters: int) -> int:
            (texts,) = self.texts(Case(name=name, state=self._state(text[:characters])))
            return len(self._encoder.encode(texts).ids)

        count = bisect.bisect_left(range(len(text)), length, lo=1, key=tokens)
        return Case(name=name, state=self._state(text[:count]))
