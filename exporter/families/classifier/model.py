"""An exported classifier: the cases to put to it, and how to read its logits."""

from collections.abc import Iterator
from pathlib import Path

from tabship.core.cases.file import CasesFile
from tabship.core.cases.row_parsing import Columns
from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.calibration.sample import written_pairs
from tabship.exporter.families.classifier import entailment, ranking, scores
from tabship.exporter.families.classifier.meta import ClassifierMeta
from tabship.exporter.families.labels import typed_options
from tabship.exporter.text.encoding import Entailment, Texts
from tabship.exporter.text.model import Reading, TextModel


def _has_passages(case: Case) -> bool:
    return not case.questions and isinstance(case.state, list) and isinstance(case.state[-1], list)


class ClassifierModel(TextModel[ClassifierMeta]):
    def __init__(self, assets: Path) -> None:
        super().__init__(assets, ClassifierMeta.read(assets / META_NAME))

    def texts(self, case: Case) -> list[Texts]:
        if case.questions and not self.meta.nli:
            raise InputError(
                "the case has questions, which only a classifier with entailment and contradiction labels answers. "
                f"This one's are {', '.join(self.meta.labels):.200}. Leave the questions out."
            )
        if case.questions:
            pairs: list[Texts] = [self.meta.prepared(pair) for pair in entailment.pairs(case)]
            return [Entailment(*pair) for pair in pairs] if self.meta.whole_hypothesis else pairs
        match case.state:
            case str(text):
                return [self.meta.prepared([text])]
            case [str(text), str(pair)]:
                return [self.meta.prepared([text, pair])]
            case [str(query), [*passages]] if self._ranks and passages and all(isinstance(p, str) for p in passages):
                return [self.meta.prepared([query, passage]) for passage in passages]
        also = ", or a query and a list of passages" * self._ranks
        raise InputError(f"a classifier reads a text or a list of two{also}, not {case.state!r:.60}.")

    def read_parts(self, case: Case) -> object:
        return entailment.pairs(case) if case.questions else case.state

    def decode(self, case: Case, readings: list[Reading]) -> Outcome:
        if case.questions and self.meta.nli:
            return entailment.decided(case, readings, self.meta.nli)
        if _has_passages(case):
            return ranking.ranked(case.state[0], readings, self.meta)
        outcome = scores.classified(readings[0], self.meta)
        if self._ranks and self.meta.problem == "regression" and not isinstance(case.state, str):
            outcome.decisions[0].rivals = ranking.rivals_under(case.state[0])
        return outcome

    def expected_options(self, case: Case) -> dict[str, int]:
        if _has_passages(case):
            return {}
        return typed_options(case) if case.questions else scores.right_options(case.expected, self.meta)

    def example_cases(self) -> list[Case]:
        ranked = self._listed("example_ranked") * (self._ranks and self.meta.pairs)
        texts = self._listed("example_pairs" if self.meta.pairs else "example_texts")
        return [*ranked, *texts, *self._asked("example_asked")]

    def builtin_cases(self) -> list[Case]:
        if not self._reaches_limit:
            return super().builtin_cases()
        limit = self.meta.max_len
        # Both texts are too long and the first is the longer, which tries all of the rule for truncating a pair.
        long_pair = Case(name="pair-over-the-limit", state=[self._filler(limit * 3 // 4), self._filler(limit // 2, 70)])
        question = {"unhappy": self._library["questions"]["unhappy"]}
        long_state = Case(name="ask-over-the-limit", state=self._filler(limit), questions=question)
        # The hypothesis takes most of the room, which tells the zero-shot rule for truncating from that of a pair.
        claim = {"claim": {"type": "noul", "instructions": self._of_length("claim", limit * 3 // 4).state}}
        long_claim = Case(name="ask-at-length", state=self._filler(limit, 70), questions=claim)
        return [*super().builtin_cases(), long_pair, *([long_state, long_claim] if self.meta.nli else [])]

    def calibration_cases(self) -> list[Case]:
        """A model of pairs gets each text with a question about it. Any other gets a few, as the parity cases have."""
        cases = super().calibration_cases()
        for case, pair in list(zip(cases, written_pairs(), strict=True))[:: 1 if self.meta.pairs else 8]:
            case.state = list(reversed(pair) if self._ranks else pair)
        return cases

    @property
    def _ranks(self) -> bool:
        return len(self.meta.labels) == 1

    def _rows(self, file: CasesFile) -> Iterator[tuple[str, Case]]:
        pairs = ("passages", "passage", "text") if self._ranks else ()
        usual = (Columns("query", pair=name, needs_pair=True) for name in pairs)
        return super()._rows(file.with_usual_columns(*usual, Columns()))

    def _written_cases(self) -> list[Case]:
        texts, pairs, asked = self._listed("texts"), self._listed("pairs"), self._asked("asked")
        # One of each kind comes early, for a backend that gets through the first cases only.
        ranked = self._listed("ranked") * self._ranks
        return [*texts[:1], *pairs[:1], *asked[:1], *texts[1:], *pairs[1:], *asked[1:], *ranked]

    def _asked(self, section: str) -> list[Case]:
        """They name their questions, which are listed once."""
        questions = self._library["questions"]
        return [
            Case(name=row["name"], state=row["state"], questions={name: questions[name] for name in row["questions"]})
            for row in (self._library[section] if self.meta.nli else [])
        ]
