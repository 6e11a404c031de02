"""How a checkpoint of the classifier family is known, and its defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.limits import Limits
from tabship.core.names import Precision
from tabship.core.outcomes import Outcome
from tabship.exporter.families.allowed_answers import allowed_answers
from tabship.exporter.families.classifier.allowed_result import allowed_classification
from tabship.exporter.families.protocol import Checkpoint, Family, Fetch, Model

# A confident classifier's probabilities hardly move whatever goes wrong, so its logits have a limit too.
_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(max_worst_dp=1e-4, max_logit_diff=1e-3, max_relative_error=1e-4, tie_margin=0, min_agreement=1),
    "fp16": Limits(max_worst_dp=0.02, max_logit_diff=0.1, max_relative_error=0.01, tie_margin=0.02),
    "int8": Limits(max_worst_dp=0.10, max_mean_dp=0.02, max_logit_diff=0.75, max_relative_error=0.05, tie_margin=0.10),
    "int6": Limits(max_worst_dp=0.20, max_mean_dp=0.03, max_logit_diff=1.5, max_relative_error=0.1, tie_margin=0.15),
    "int4": Limits(max_worst_dp=0.35, max_mean_dp=0.06, max_logit_diff=2.5, max_relative_error=0.2, tie_margin=0.25),
}


class ClassifierFamily(Family):
    name = "classifier"
    description = "transformers text classifiers (a folder with config.json, a tokenizer and safetensors)"
    default_limits = _LIMITS

    def find(self, path: Path, fetch: Fetch) -> bool:
        """Any other transformers model is claimed too, without its weights, so as to be told what it lacks."""
        from tabship.exporter.text import folder
        from tabship.exporter.text.sentence_model import fetch_kind
        from tabship.exporter.text.tokenizer import TOKENIZER_CONFIG_NAME

        if fetch_kind(path, fetch):
            return True
        fetch([folder.CONFIG_NAME])
        if folder.is_classifier(path):
            folder.fetch_folder(path, fetch)
            return True
        fetch([TOKENIZER_CONFIG_NAME])
        has_settings = all((path / name).is_file() for name in (folder.CONFIG_NAME, TOKENIZER_CONFIG_NAME))
        return has_settings or folder.architecture_at(path) is not None

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        """The top probability: as `answer_confidence` rounds it for a question, and for a label, of on or off."""
        if outcome.result and "answers" in outcome.result:
            return {name: answer["answer_confidence"] for name, answer in outcome.result["answers"].items()}
        return {d.name: max(d.probabilities) for d in outcome.decisions if d.probabilities and outcome.result}

    def allowed_result(self, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        if expected.result and "answers" in expected.result:
            return allowed_answers(expected, found, {})
        return allowed_classification(expected, found, meta["labels"])

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.classifier.checkpoint import ClassifierCheckpoint

        return ClassifierCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.classifier.model import ClassifierModel

        return ClassifierModel(assets)
