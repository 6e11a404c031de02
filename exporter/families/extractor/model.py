"""A model that points to an answer: its checkpoint, its `meta.json`, and how to read its logits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabship.core.cases.file import CasesFile
from tabship.core.cases.row_parsing import Columns
from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.calibration.sample import written_pairs
from tabship.exporter.families.extractor.family import ExtractorFamily
from tabship.exporter.families.extractor.spans import best_answer
from tabship.exporter.text.checkpoint import TextCheckpoint
from tabship.exporter.text.encoding import Texts
from tabship.exporter.text.folder import TextFolder
from tabship.exporter.text.meta import TextMeta, TokenSlot
from tabship.exporter.text.model import Reading, TextModel, choice, usage
from tabship.exporter.text.task import OwnHead
from tabship.exporter.text.windows import Window

_HEAD = OwnHead(2, ExtractorFamily.head, "question-answering", "qa_outputs", ("start_logits", "end_logits"))
_EDGES = ("start", "end")
# These two are what such models are trained with, and what transformers' pipeline takes.
_WINDOW_TOKENS, _MOST_OVERLAP = 384, 128


class ExtractorMeta(TextMeta):
    format: str = "tabship-extractor-meta"
    version: int = 1
    has_null: bool
    """The first token is one to which a model may point for no answer."""


def _name(edge: str, window: int) -> str:
    return edge + f" in window {window + 1}" * bool(window)


def _word_edges(window: Window) -> tuple[list[int], list[int]]:
    """For each token, where its word starts and ends."""
    tokens = list(zip(window.words, window.spans, strict=True))
    starts, ends = {word: start for word, (start, _) in reversed(tokens)}, {word: end for word, (_, end) in tokens}
    return [starts[word] for word in window.words], [ends[word] for word in window.words]


class ExtractorModel(TextModel[ExtractorMeta]):
    def __init__(self, assets: Path) -> None:
        super().__init__(assets, ExtractorMeta.read(assets / META_NAME))

    def texts(self, case: Case) -> list[Texts]:
        match case.state:
            case [str(question), str(context)] if not case.questions and question.strip() and context.strip():
                return [(question, context)]
        raise InputError(f"this model reads a `question` and a `context`, each with some text, not {case.state!r:.60}.")

    def decode(self, case: Case, readings: list[Reading]) -> Outcome:
        decisions = []
        for number, (tokens, _, logits, window) in enumerate(readings):
            assert window
            rows = logits[[0] * self.meta.has_null + list(range(window.at, window.at + len(window.spans)))]
            for column, (edge, offsets) in enumerate(zip(_EDGES, _word_edges(window), strict=True)):
                decisions.append(choice(_name(edge, number), [] if column else tokens, rows[:, column], offsets))
        answer = best_answer(case.state[1], decisions, self.meta.has_null)
        return Outcome(result=answer | {"usage": usage(readings)}, decisions=decisions)

    def expected_options(self, case: Case) -> dict[str, int]:
        """The first and last token of the first answer, in each window that holds it. SQuAD's `answers` will do."""
        given, context = case.expected, case.state[1]
        try:
            listed = given if isinstance(given, dict) else {"text": [given]}
            text = str(next(iter(listed["text"]), ""))
            start = int(next(iter(listed.get("answer_start", ())), context.find(text)))
        except (KeyError, TypeError, ValueError):
            raise InputError("the answer is neither a text nor SQuAD's lists of `text` and `answer_start`.") from None
        if start < 0 or not context.startswith(text, start):
            raise InputError(f"the answer {text!r:.60} is not in its context.")
        options, end = dict[str, int](), start + len(text)
        for number, sequence in enumerate(self._sequences(self.texts(case))):
            spans = sequence.window.spans if sequence.window else []
            places = [n for n, (first, last) in enumerate(spans, self.meta.has_null) if first < end and start < last]
            if not text and self.meta.has_null:
                options |= {_name(edge, number): 0 for edge in _EDGES}
            elif places and spans[0][0] <= start and end <= spans[-1][1]:
                options |= {_name("start", number): places[0], _name("end", number): places[-1]}
        return options

    def _rows(self, file: CasesFile) -> Iterator[tuple[str, Case]]:
        usual = (Columns("question", label, "context", needs_pair=True) for label in ("answers", "answer", "label"))
        return super()._rows(file.with_usual_columns(*usual, Columns()))

    def example_cases(self) -> list[Case]:
        return self._fitting(self._listed("example_answered"))

    def calibration_cases(self) -> list[Case]:
        pairs = enumerate(written_pairs(), 1)
        return self._fitting([Case(name=f"calibration-{n}", state=[question, text]) for n, (text, question) in pairs])

    def _state(self, text: str) -> list[str]:
        return ["Who?", text]

    def _written_cases(self) -> list[Case]:
        texts = (case for case in self._listed("texts") if case.state.strip())
        asked = [Case(name=case.name, state=["What is it?", case.state]) for case in texts]
        return self._fitting([*self._listed("answered"), *asked])

    def _fitting(self, cases: list[Case]) -> list[Case]:
        """Without those whose question takes half of a short model's length."""
        return [case for case in cases if len(self._encoder.encode(case.state[:1]).ids) <= self.meta.max_len // 2]


class ExtractorCheckpoint(TextCheckpoint):
    _open_model = ExtractorModel
    _usual_max_len = _WINDOW_TOKENS

    def __init__(self, folder: Path) -> None:
        super().__init__(source := TextFolder(folder), _HEAD)
        if source.tokenizer.padding_side == "left":
            raise InputError(
                f"{folder}: its tokenizer pads on the left, so transformers puts the context before the question. "
                "tabship exports only models that read the question first."
            )

    def _complete_meta(self, shared: dict[str, Any]) -> ExtractorMeta:
        first = shared["template"].pair[0]
        has_null = isinstance(first, TokenSlot) and first.token == self._source.tokenizer.cls_token_id
        return ExtractorMeta(**shared, overlap=min(shared["max_len"] // 2, _MOST_OVERLAP), has_null=has_null)
