"""What a classifier's configuration says of its outputs, as the library that saved it reads it."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from tabship.core.errors import InputError
from tabship.exporter.families.classifier.meta import Activation, Nli, Problem
from tabship.exporter.text.labels import LabelsConfig
from tabship.exporter.text.sentence_model import torch_class

_OF_ONE_OUTPUT: dict[str | None, Activation | None] = {"Identity": None, "Sigmoid": "sigmoid", "Tanh": "tanh"}


class ClassifierConfig(LabelsConfig):
    label2id: dict[str, Any] | None = None
    problem_type: Literal["single_label_classification", "multi_label_classification", "regression"] | None = None
    # Where CrossEncoder kept its activation in versions 4 to 5.3, and before those.
    sentence_transformers: dict[str, str | None] | None = None
    sbert_ce_default_activation_function: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ((commonest, count),) = Counter(self.labels).most_common(1)
        if count > 1:
            raise ValueError(f"`id2label` has {commonest!r:.60} more than once, and scores go by label")
        for name, index in self._numbered.items():
            if name.lower().startswith("entail") and self._entailments(self.labels) not in ([], [index]):
                raise ValueError(f"`label2id` and `id2label` disagree about which output is {name!r:.60}")
        return self

    @property
    def _numbered(self) -> dict[str, int]:
        return {name: index for name, index in (self.label2id or {}).items() if isinstance(index, int)}

    @staticmethod
    def _entailments(names: list[str]) -> list[int]:
        return [index for index, name in enumerate(names) if name.lower().startswith("entail")]

    @property
    def is_cross_encoder(self) -> bool:
        return bool(self.model_fields_set & {"sentence_transformers", "sbert_ce_default_activation_function"})

    @property
    def strips(self) -> bool:
        """CrossEncoder stripped both texts until version 4."""
        return self.is_cross_encoder and self.sentence_transformers is None

    @property
    def activation_path(self) -> str | None:
        return (self.sentence_transformers or {}).get("activation_fn") or self.sbert_ce_default_activation_function

    def pipeline_scoring(self) -> tuple[Problem, Activation | None]:
        if self.problem_type == "multi_label_classification":
            return "multi_label", None
        if self.problem_type == "regression":
            return "regression", None
        return ("regression", "sigmoid") if len(self.labels) == 1 else ("single_label", None)

    def cross_encoder_scoring(self, activation_path: str | None, origin: Path) -> tuple[Problem, Activation | None]:
        """Several outputs without an activation are left to the pipeline, since CrossEncoder gives bare logits."""
        is_single = len(self.labels) == 1
        name = torch_class(activation_path) if activation_path else "Sigmoid" if is_single else "Identity"
        if is_single and name in _OF_ONE_OUTPUT:
            return "regression", _OF_ONE_OUTPUT[name]
        if not is_single and name == "Identity":
            return self.pipeline_scoring()
        if not is_single and name in ("Sigmoid", "Softmax"):
            return "multi_label" if name == "Sigmoid" else "single_label", None
        raise InputError(
            f"{origin} puts the scores through {activation_path:.100}. tabship follows torch.nn's Identity and "
            "Sigmoid, Tanh for one score, and Softmax for several. Save the CrossEncoder with one of those."
        )

    @property
    def nli(self) -> Nli | None:
        """Found by the labels' names. transformers' zero-shot pipeline looks for them in `label2id`."""
        names = self.labels
        if not self._entailments(names):
            by_index = {index: name for name, index in self._numbered.items()}
            names = [by_index.get(index, name) for index, name in enumerate(names)]
        if len(entailment := self._entailments(names)) != 1:
            return None
        others = (n for n, name in enumerate(names) if name.lower().startswith("contradict") or len(names) == 2)
        if (contradiction := next((index for index in others if index != entailment[0]), None)) is None:
            return None
        return Nli(entailment=entailment[0], contradiction=contradiction)
