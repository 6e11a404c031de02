"""How a checkpoint of the classifier family is known, and its defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.allowed_answers import allowed_answers
from tabship.exporter.families.classifier.allowed_result import allowed_classification, allowed_ranking
from tabship.exporter.families.labels import question_options
from tabship.exporter.families.protocol import Checkpoint, Fetch, Model, Options
from tabship.exporter.text.family import TextFamily


class ClassifierFamily(TextFamily):
    name = "classifier"
    description = "transformers text classifiers (a folder with config.json, a tokenizer and weights)"
    head = "ForSequenceClassification"

    def find(self, path: Path, fetch: Fetch) -> bool:
        """Any other transformers model is claimed too, without its weights, so as to be told what it lacks."""
        from tabship.exporter.text import folder
        from tabship.exporter.text.sentence_model import fetch_kind
        from tabship.exporter.text.tokenizer import TOKENIZER_CONFIG_NAME

        if fetch_kind(path, fetch) or super().find(path, fetch):
            return True
        fetch([TOKENIZER_CONFIG_NAME])
        has_settings = all((path / name).is_file() for name in (folder.CONFIG_NAME, TOKENIZER_CONFIG_NAME))
        return has_settings or folder.architecture_at(path) is not None

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        """The top probability: as `answer_confidence` rounds it for a question, and for a label, of on or off."""
        if outcome.result and "answers" in outcome.result:
            return {name: answer["answer_confidence"] for name, answer in outcome.result["answers"].items()}
        return {d.name: max(d.probabilities) for d in outcome.decisions if d.probabilities and outcome.result}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        if expected.result and "answers" in expected.result:
            return allowed_answers(expected, found, {})
        if expected.result and "ranking" in expected.result:
            return allowed_ranking(expected, found)
        return allowed_classification(expected, found, meta["labels"])

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        if case.questions:
            return question_options(case, decision.name)
        if meta["problem"] == "multi_label":
            return Options(["off", "on"], decision.name)
        return Options(meta["labels"], decision.name) if meta["problem"] == "single_label" else None

    def answers(self, case: Case, outcome: Outcome, meta: Mapping[str, Any]) -> dict[str, str]:
        if outcome.result and "ranking" in outcome.result:
            return {"order": ", ".join(str(passage["index"] + 1) for passage in outcome.result["ranking"])}
        return super().answers(case, outcome, meta)

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.classifier.checkpoint import ClassifierCheckpoint

        return ClassifierCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.classifier.model import ClassifierModel

        return ClassifierModel(assets)
