"""A loaded classifier's methods."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tabship.core.errors import InputError
from tabship.exporter.families.classifier.model import ClassifierModel
from tabship.exporter.families.loaded import Listed, LoadedModel, case_of, each_of, result_of
from tabship.exporter.families.questions import Thresholds, read_questions
from tabship.exporter.families.results import Classification, Decided, Ranked


class ClassifierMethods(LoadedModel[ClassifierModel]):
    def classify(self, text: str | Sequence[str], *, prompt_name: str | None = None) -> Classification:
        """The label and scores for a text, or for a pair of texts. One that is too long is cut."""
        return self.classify_many([text], prompt_name=prompt_name)[0]

    def classify_many(
        self, texts: Iterable[str | Sequence[str]], *, prompt_name: str | None = None
    ) -> list[Classification]:
        """`classify` for each, in batches."""
        cases = [*map(case_of, each_of(texts, "`texts`", "classify"))]
        for index, state in enumerate(case.state for case in cases):
            is_pair = isinstance(state, list) and len(state) == 2 and all(isinstance(text, str) for text in state)
            if not (is_pair or isinstance(state, str)):
                where = f", at index {index}" if len(cases) > 1 else ". `classify_many` takes a list of those"
                raise InputError(f"`classify` reads a text or a pair, not {state!r:.60}{where}.")
        return [*map(result_of, self._model.with_prompt(prompt_name).answer_each(self._run, cases))]

    def rank(self, query: str, passages: Iterable[str], *, prompt_name: str | None = None) -> Listed[Ranked]:
        """A reranker's scores for some passages, best first."""
        if (count := len(self._model.meta.labels)) != 1:
            raise InputError(f"only a model with one score ranks, and this one has {count}. Call classify().")
        if not (listed := each_of(passages, "`passages`", "classify")):
            return Listed([], {"input_tokens": 0, "truncated": False})
        answer = self._model.with_prompt(prompt_name).answerer(self._run, self._opened.target)
        result = result_of(answer(case_of([query, listed])))
        return Listed(result["ranking"], result["usage"])

    def decide(self, state: Any, questions: Mapping[str, Any], *, min_confidence: Thresholds | None = None) -> Decided:
        """Answer questions as a decision model does, if the classifier was trained on entailment."""
        case = case_of(state, questions, min_confidence)
        if state is None or not read_questions(case.questions):
            raise InputError("`decide` needs a state, and at least one question.")
        decided: Decided = result_of(self._answer(case))
        return decided
