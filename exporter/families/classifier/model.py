"""An exported classifier: the cases to put to it, and how to read its logits."""

from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.calibration.sample import written_cases
from tabship.exporter.families.classifier import entailment, scores
from tabship.exporter.families.classifier.meta import ClassifierMeta
from tabship.exporter.families.labels import typed_options
from tabship.exporter.text.encoding import Entailment, Texts
from tabship.exporter.text.model import Reading, TextModel
from tabship.exporter.text.task import Classification


class ClassifierModel(TextModel[ClassifierMeta]):
    output = Classification.output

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
        raise InputError(f"a classifier reads a text or a list of two, not {case.state!r:.60}.")

    def decode(self, case: Case, readings: list[Reading]) -> Outcome:
        if case.questions and self.meta.nli:
            return entailment.decided(case, readings, self.meta.nli)
        return scores.classified(readings[0], self.meta)

    def expected_options(self, case: Case) -> dict[str, int]:
        return typed_options(case) if case.questions else scores.right_options(case.expected, self.meta)

    def example_cases(self) -> list[Case]:
        return [*self._listed("example_pairs" if self.meta.pairs else "example_texts"), *self._asked("example_asked")]

    def builtin_cases(self) -> list[Case]:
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
        for case, asked in list(zip(cases, written_cases(), strict=True))[:: 1 if self.meta.pairs else 8]:
            case.state = [case.state, next(iter((asked.questions or {}).values()))["instructions"]]
        return cases

    def _written_cases(self) -> list[Case]:
        texts, pairs, asked = self._listed("texts"), self._listed("pairs"), self._asked("asked")
        # One of each kind comes early, for a backend that gets through the first cases only.
        return [*texts[:1], *pairs[:1], *asked[:1], *texts[1:], *pairs[1:], *asked[1:]]

    def _asked(self, section: str) -> list[Case]:
        """They name their questions, which are listed once."""
        questions = self._library["questions"]
        return [
            Case(name=row["name"], state=row["state"], questions={name: questions[name] for name in row["questions"]})
            for row in (self._library[section] if self.meta.nli else [])
        ]
