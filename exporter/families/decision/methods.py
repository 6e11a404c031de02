"""A loaded decision model's methods."""

from collections.abc import Mapping
from typing import Any

from tabship.exporter.families.decision.model import DecisionModel
from tabship.exporter.families.loaded import LoadedModel, case_of, count_or_none, result_of
from tabship.exporter.families.questions import Thresholds, read_questions
from tabship.exporter.families.results import Decided
from tabship.exporter.vocabulary.scripts import flagging


class DecisionMethods(LoadedModel[DecisionModel]):
    def decide(self, state: Any, questions: Mapping[str, Any], *, min_confidence: Thresholds | None = None) -> Decided:
        """Answer questions about a state, as laya's `predict` does. A state that is too long is cut."""
        decided: Decided = result_of(self._answer(case_of(state, questions, min_confidence)))
        return decided

    def decide_long(
        self,
        state: Any,
        questions: Mapping[str, Any],
        *,
        min_confidence: Thresholds | None = None,
        window: int | None = None,
        stride: int | None = None,
    ) -> Decided:
        """Scan a long state in overlapping windows, as `predict_long` does. Sizes are in tokens."""
        sizes = count_or_none("window", window), count_or_none("stride", stride)
        decider = self._model.decider(self._run, self._opened.target)
        scan = flagging(lambda case: decider.scan(case, *sizes), self._model.meta.scripts)
        decided: Decided = result_of(scan(case_of(state, questions, min_confidence)))
        return decided

    def sequences(self, state: Any, questions: Mapping[str, Any]) -> dict[str, str]:
        """What the model reads for each question. It runs nothing."""
        case, layout = case_of(state, questions), self._model.layout
        read, heads = layout.state(case.state), map(layout.head, read_questions(case.questions))
        return {head.question.id: layout.decode(layout.sequence(head, read).ids) for head in heads}
