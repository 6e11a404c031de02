"""A loaded tagger's methods."""

from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import Any, Literal, get_args

import numpy as np

from tabship.core.errors import InputError
from tabship.core.outcomes import Decision
from tabship.exporter.families.loaded import Listed, LoadedModel, case_of, result_of
from tabship.exporter.families.results import Entity
from tabship.exporter.families.tagger.entities import OUTSIDE, entities_in
from tabship.exporter.families.tagger.model import TaggerModel
from tabship.exporter.text.windows import Window

Strategy = Literal["none", "simple", "first", "average", "max"]
_OF_A_WORD: dict[str, Callable[[list[list[float]]], list[float]]] = {
    "first": lambda rows: rows[0],
    "max": lambda rows: max(rows, key=max),
    "average": lambda rows: np.mean(rows, axis=0).tolist(),
}


class TaggerMethods(LoadedModel[TaggerModel]):
    def tag(self, text: str, *, aggregation_strategy: Strategy = "simple") -> Listed[Entity]:
        """The entities in all of a text, in order, as the `transformers` pipeline gives them."""
        if aggregation_strategy not in (known := get_args(Strategy)):
            raise InputError(f"`aggregation_strategy` cannot be {aggregation_strategy!r:.60}. Choose from {known}.")
        outcome = self._answer(case_of(text))
        result, model = result_of(outcome), self._model
        entities: list[Any] = result["entities"]
        if aggregation_strategy == "none":
            entities = [*self._each_token(text, outcome.decisions, model.windows(text))]
        elif aggregation_strategy != "simple":
            words = [*self._words(text, outcome.decisions, aggregation_strategy)]
            entities = entities_in(words, model.meta.labels, lambda run: model.joined([word.name for word in run]))
        return Listed(entities, result["usage"])

    def _words(self, text: str, tokens: list[Decision], strategy: str) -> Iterator[Decision]:
        """Each is named by its spelling."""
        runs: list[list[Decision]] = []
        for token in tokens:
            if runs and token.offsets[0] == runs[-1][0].offsets[0] and self._model.is_subword(text, token):
                runs[-1].append(token)
            else:
                runs.append([token])
        for run in runs:
            probabilities = _OF_A_WORD[strategy]([token.probabilities for token in run])
            offsets = [*run[0].offsets[:2], run[-1].offsets[2]]
            yield Decision(name=self._model.word(text, run), tokens=[], probabilities=probabilities, offsets=offsets)

    def _each_token(self, text: str, tokens: list[Decision], windows: list[Window]) -> Iterator[Entity]:
        """Once, as the window has it in which it is furthest from an end."""
        middles = [-1, *((a.first + len(a.spans) - 1 + b.first) / 2 for a, b in pairwise(windows)), np.inf]
        for number, own in groupby(tokens, lambda token: token.offsets[0]):
            for place, token in enumerate(own, windows[number].first):
                label = self._model.meta.labels[int(np.argmax(token.probabilities))]
                if label != OUTSIDE and middles[number] < place <= middles[number + 1]:
                    yield {
                        "entity": label,
                        "score": max(token.probabilities),
                        "index": windows[number].at + place,
                        "word": self._model.piece(text, token),
                        "start": token.offsets[1],
                        "end": token.offsets[2],
                    }
