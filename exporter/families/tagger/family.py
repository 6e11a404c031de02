"""How a checkpoint of the tagger family is known, and what its results must be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.allowed_result import Like, Near
from tabship.exporter.families.protocol import Checkpoint, Model
from tabship.exporter.families.tagger.entities import entities_in
from tabship.exporter.text.family import TextFamily


class TaggerFamily(TextFamily):
    name = "tagger"
    description = "transformers token classifiers"
    head = "ForTokenClassification"
    decodes_tokens = True

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        return {decision.name: max(decision.probabilities) for decision in outcome.decisions if outcome.result}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        """The tokens' labels are held to PyTorch's, and the entities to those that these labels make."""
        assert expected.result
        words = {(entity["start"], entity["end"]): entity["word"] for entity in expected.result["entities"]}
        any_word = Like("a word", lambda word: isinstance(word, str))
        entities = [
            entity | {"score": Near(entity["score"], 0), "word": words.get((entity["start"], entity["end"]), any_word)}
            for entity in entities_in(found.decisions, meta["labels"], lambda _: "")
        ]
        return expected.result | {"entities": entities}

    def gists(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"entities": [(entity["entity_group"], entity["start"], entity["end"]) for entity in result["entities"]]}

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.tagger.model import TaggerCheckpoint

        return TaggerCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.tagger.model import TaggerModel

        return TaggerModel(assets)
