"""A loaded extractor's methods."""

from tabship.exporter.families.extractor.model import ExtractorModel
from tabship.exporter.families.extractor.spans import MAX_ANSWER_TOKENS, best_answer
from tabship.exporter.families.loaded import LoadedModel, case_of, count_or_none, result_of
from tabship.exporter.families.results import Span


class ExtractorMethods(LoadedModel[ExtractorModel]):
    def answer(
        self, question: str, context: str, *, allow_no_answer: bool = True, max_answer_tokens: int = MAX_ANSWER_TOKENS
    ) -> Span:
        """The best span in all of the context. `answer` is `context[start:end]`, and empty if there is none."""
        longest = count_or_none("max_answer_tokens", max_answer_tokens) or MAX_ANSWER_TOKENS
        outcome = self._answer(case_of([question, context]))
        span: Span = result_of(outcome) | best_answer(
            context, outcome.decisions, self._model.meta.has_null, allow_no_answer, longest
        )
        return span
