"""An exported decision model: the cases to put to it, and how to put them."""

import bisect
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.manifest import META_NAME
from tabship.core.names import Target
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.calibration.sample import written_cases
from tabship.exporter.families.decision.config import DecisionMeta
from tabship.exporter.families.decision.decider import Decider
from tabship.exporter.families.decision.layer_states import graph_states
from tabship.exporter.families.decision.sequences import Layout
from tabship.exporter.families.labels import typed_options
from tabship.exporter.families.protocol import Answer, Model, ReadLayers, RunGraph
from tabship.exporter.families.questions import read_questions
from tabship.exporter.vocabulary.scripts import flagging

_PROBE_TOKENS = 72
_OWN_QUESTION_STATES = 4
_SHORT_QUESTION = {"late": {"type": "choice", "instructions": "Is it late?", "criteria": ["yes", "no", "unsure"]}}


class DecisionModel(Model):
    def __init__(self, assets: Path) -> None:
        self.meta = DecisionMeta.read(assets / META_NAME)
        self.layout = Layout(assets, self.meta)
        self._library = read_json(Path(__file__).with_name("builtin_cases.json"))

    def decider(self, run: RunGraph, target: Target) -> Decider:
        return Decider(self.meta, self.layout, run, target)

    def answerer(self, run: RunGraph, target: Target) -> Answer:
        return flagging(self.decider(run, target).answer, self.meta.scripts)

    def answer_each(self, run: RunGraph, target: Target, cases: list[Case]) -> list[Outcome]:
        outcomes = iter(self.decider(run, target).answer_each(cases))
        return [*map(flagging(lambda _: next(outcomes), self.meta.scripts), cases)]

    def layer_reader(self, run: RunGraph, target: Target) -> ReadLayers:
        return partial(graph_states, self.answerer, run, target)

    def read_cases(self, file: CasesFile) -> Iterator[Case]:
        for origin, case in file.read(self.meta.questions):
            if not case.questions:
                raise InputError(
                    f"{origin}: the case has no questions. Pass --questions FILE, or for a CSV, a --label-column "
                    "with at least two labels."
                )
            try:
                self._lengths("", case.questions)
            except InputError as error:
                raise InputError(f"{origin}: {error}") from error
            yield case

    def expected_options(self, case: Case) -> dict[str, int]:
        """A decision's probabilities are in the order in which the options were shown."""
        options = {}
        for name, option in typed_options(case).items():
            order = (case.questions or {})[name].get("option_order")
            options[name] = [*map(int, order)].index(option) if order else option
        return options

    def builtin_cases(self) -> list[Case]:
        radius, limit = self.meta.window_radius, self.meta.max_len
        # At radius + 2 tokens the window first hides one, and at 2 * radius + 2 it hides one from every token.
        lengths = sorted({n for n in (radius + 1, radius + 2, 2 * radius + 1, 2 * radius + 2) if n < limit})
        sized = [self._of_length(f"length-{length}", length) for length in (*lengths, limit)]
        over = Case(name="list-over-the-limit", state=self._filler_words(limit), questions=_SHORT_QUESTION)
        written = self._written("cases")
        # A software GPU gets through the first cases only, so one beyond the window comes early.
        return [*written[:1], *sized[-2:-1], *written[1:], *sized[:-2], sized[-1], over, *self.own_cases()]

    def own_cases(self) -> list[Case]:
        questions = self._fitting(self.meta.questions or {})
        if not questions:
            return []
        states = [case.state for case in self._written("examples")[:_OWN_QUESTION_STATES]]
        return [
            Case(name=f"own-questions-{n}", state=state, questions=questions, min_confidence=self.meta.min_confidence)
            for n, state in enumerate(states, 1)
        ]

    def calibration_cases(self) -> list[Case]:
        """Where the checkpoint names its own questions, a share of the states is asked those."""
        own = itertools.cycle({name: question} for name, question in self._fitting(self.meta.questions or {}).items())
        cases = []
        for number, case in enumerate(written_cases()):
            if questions := (next(own, None) if number % 3 == 0 else None) or self._fitting(case.questions or {}):
                cases.append(case.model_copy(update={"questions": questions}))
        return cases

    def example_cases(self) -> list[Case]:
        own = [case.model_copy(update={"name": "This checkpoint's questions"}) for case in self.own_cases()[:1]]
        return own + self._written("examples")

    def probe_case(self) -> Case:
        return self._of_length("probe", min(_PROBE_TOKENS, self.meta.max_len))

    def probe_logits(self, run: RunGraph, target: Target) -> list[float]:
        (decision,) = self.answerer(run, target)(self.probe_case()).decisions
        return decision.logits

    def _lengths(self, state: Any, questions: dict[str, Any]) -> list[int]:
        """Each question's token count."""
        read, heads = self.layout.state(state), map(self.layout.head, read_questions(questions))
        return [len(self.layout.sequence(head, read).ids) for head in heads]

    def _written(self, section: str) -> list[Case]:
        """The cases that come with tabship. They name their questions, which are listed once."""
        cases = []
        for row in self._library[section]:
            if questions := self._fitting({name: self._library["questions"][name] for name in row["questions"]}):
                cases.append(Case(name=row["name"], state=row["state"], questions=questions))
        scripts = self.meta.scripts
        return [case for case in cases if not scripts or scripts.covers([case.state, case.questions])]

    def _fitting(self, questions: dict[str, Any]) -> dict[str, Any]:
        """Leave out questions with more options than this model's `max_len` holds."""
        fitting = {}
        for name, question in questions.items():
            try:
                self._lengths("", {name: question})
                fitting[name] = question
            except InputError:
                continue
        return fitting

    def _filler_words(self, count: int) -> list[str]:
        return list(itertools.islice(itertools.cycle(self._library["filler"].split()), count))

    def _of_length(self, name: str, length: int) -> Case:
        """A case whose one question has `length` tokens, or the fewest above that the tokenizer allows."""
        text = " ".join(self._filler_words(length))

        def tokens(characters: int) -> int:
            return self._lengths(text[:characters], _SHORT_QUESTION)[0]

        return Case(
            name=name, state=text[: bisect.bisect_left(range(len(text)), length, key=tokens)], questions=_SHORT_QUESTION
        )
