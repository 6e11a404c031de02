"""How a checkpoint of the tagger family is known, and what its results must be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.allowed_result import Like, Near
from tabship.exporter.families.protocol import Checkpoint, Model, Options
from tabship.exporter.families.tagger.entities import entities_in
from tabship.exporter.text.family import TextFamily


def _names(tokens: list[Decision]) -> str:
    return f"{tokens[0].name} to {tokens[-1].name}"


class TaggerFamily(TextFamily):
    name = "tagger"
    description = "transformers token classifiers"
    head = "ForTokenClassification"
    decodes_tokens = True
    quotes_input = True

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        return {decision.name: max(decision.probabilities) for decision in outcome.decisions if outcome.result}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        """The tokens' labels are held to PyTorch's, and the entities to those that these labels make."""
        assert expected.result
        # Only a word that PyTorch has too, of the same tokens, is known.
        exact, moved = (entities_in(outcome.decisions, meta["labels"], _names) for outcome in (expected, found))
        words = {ours["word"]: its["word"] for ours, its in zip(exact, expected.result["entities"], strict=True)}
        any_word = Like("a word", lambda word: isinstance(word, str))
        entities = [
            each | {"score": Near(each["score"], 0), "word": words.get(each["word"], any_word)} for each in moved
        ]
        return expected.result | {"entities": entities}

    def gists(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"entities": [(entity["entity_group"], entity["start"], entity["end"]) for entity in result["entities"]]}

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        return Options(meta["labels"], "tokens")

    def answers(self, case: Case, outcome: Outcome, meta: Mapping[str, Any]) -> dict[str, str]:
        assert outcome.result
        spans = self.gists(outcome.result)["entities"]
        return {"entities": ", ".join(f"{case.state[start:end]} ({group})" for group, start, end in spans) or "none"}

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.tagger.model import TaggerCheckpoint

        return TaggerCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.tagger.model import TaggerModel

        return TaggerModel(assets)
