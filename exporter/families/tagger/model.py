"""A token classifier: its checkpoint, its `meta.json`, and how to read its logits."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

from tabship.core.cases.file import CasesFile
from tabship.core.cases.row_parsing import Columns, decoded
from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.labels import find_option, unknown_label
from tabship.exporter.families.tagger.entities import OUTSIDE, entities_in
from tabship.exporter.families.tagger.family import TaggerFamily
from tabship.exporter.text.checkpoint import TextCheckpoint
from tabship.exporter.text.encoding import Texts
from tabship.exporter.text.folder import TextFolder
from tabship.exporter.text.labels import LabelsConfig
from tabship.exporter.text.meta import TextMeta
from tabship.exporter.text.model import Reading, TextModel, choice, usage
from tabship.exporter.text.task import OwnHead
from tabship.exporter.text.windows import Window

_MOST_OVERLAP = 128


class TaggerMeta(TextMeta):
    format: str = "tabship-tagger-meta"
    version: int = 1
    labels: list[str]
    unknown_id: int | None
    """An entity's `word` has the text itself in place of this token."""


class _Span(BaseModel):
    start: NonNegativeInt
    end: NonNegativeInt
    label: str = Field(validation_alias=AliasChoices("entity_group", "label"))


def _name(window: int, place: int) -> str:
    return f"token {place + 1}" + f" of window {window + 1}" * bool(window)


class TaggerModel(TextModel[TaggerMeta]):
    def __init__(self, assets: Path) -> None:
        super().__init__(assets, TaggerMeta.read(assets / META_NAME))

    def texts(self, case: Case) -> list[Texts]:
        if case.questions or not isinstance(case.state, str):
            raise InputError(f"a tagger reads one text and no questions, not {case.questions or case.state!r:.60}.")
        return [(case.state,)]

    def decode(self, case: Case, readings: list[Reading]) -> Outcome:
        decisions = []
        for number, (tokens, _, logits, window) in enumerate(readings):
            assert window
            for place, span in enumerate(window.spans):
                at = window.at + place
                decisions.append(choice(_name(number, place), [tokens[at]], logits[at], [number, *span]))
        entities = entities_in(decisions, self.meta.labels, partial(self.word, case.state))
        return Outcome(result={"entities": entities, "usage": usage(readings)}, decisions=decisions)

    def piece(self, text: str, token: Decision) -> str:
        (id_,), tokenizer = token.tokens, self._encoder.tokenizer
        return text[slice(*token.offsets[1:])] if id_ == self.meta.unknown_id else str(tokenizer.id_to_token(id_))

    def joined(self, pieces: list[str]) -> str:
        decoder = self._encoder.tokenizer.decoder
        return str(decoder.decode(pieces)) if decoder else " ".join(pieces)

    def word(self, text: str, tokens: list[Decision]) -> str:
        return self.joined([self.piece(text, token) for token in tokens])

    def is_subword(self, text: str, token: Decision) -> bool:
        """By the pipeline's own two guesses at where a word goes on."""
        _, start, end = token.offsets
        if token.tokens == [self.meta.unknown_id]:
            return False
        if getattr(self._encoder.tokenizer.model, "continuing_subword_prefix", None):
            return len(self.piece(text, token)) != end - start
        return start > 0 and " " not in text[start - 1 : start + 1]

    def windows(self, text: str) -> list[Window]:
        return [sequence.window for sequence in self._sequences([(text,)]) if sequence.window]

    def expected_options(self, case: Case) -> dict[str, int]:
        """For each word's first token, since training seldom gives the others a label."""
        try:
            spans = TypeAdapter(list[_Span]).validate_python(decoded(case.expected))
        except ValidationError:
            raise InputError("the labels are not a list of entities, each with `start`, `end` and `label`.") from None
        options = {}
        for number, sequence in enumerate(self._sequences(self.texts(case))):
            assert sequence.window
            _, places, words, _ = sequence.window
            for place in (place for place in range(len(words)) if not place or words[place] != words[place - 1]):
                start, end = places[place]
                span = next((span for span in spans if span.start < end and start < span.end), None)
                options[_name(number, place)] = self._option(span, start)
        return options

    def _option(self, span: _Span | None, start: int) -> int:
        prefixes = ("B-", "I-", "") if span and start <= span.start else ("I-", "")
        for label in [prefix + span.label for prefix in prefixes] if span else [OUTSIDE]:
            if (found := find_option(label, self.meta.labels)) is not None:
                return found
        raise unknown_label(span.label if span else OUTSIDE, "the model's labels", self.meta.labels)

    def _rows(self, file: CasesFile) -> Iterator[tuple[str, Case]]:
        return super()._rows(file.with_usual_columns(Columns(label="entities"), Columns()))

    def example_cases(self) -> list[Case]:
        return self._listed("example_named")

    def _written_cases(self) -> list[Case]:
        return [*self._listed("named"), *self._listed("texts")]


class TaggerCheckpoint(TextCheckpoint):
    _open_model = TaggerModel

    def __init__(self, folder: Path) -> None:
        source = TextFolder(folder)
        self._labels = validate(LabelsConfig, source.config, str(source.config_path), "Correct it.").labels
        super().__init__(source, OwnHead(len(self._labels), TaggerFamily.head, "token-classification", "classifier"))

    def _complete_meta(self, shared: dict[str, Any]) -> TaggerMeta:
        overlap, unknown_id = min(shared["max_len"] // 4, _MOST_OVERLAP), self._source.tokenizer.unk_token_id
        return TaggerMeta(**shared, overlap=overlap, labels=self._labels, unknown_id=unknown_id)
