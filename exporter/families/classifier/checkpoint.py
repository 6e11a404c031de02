"""A sequence classifier's checkpoint, or a reranker's."""

from pathlib import Path
from typing import Any

from tabship.core.documents import validate
from tabship.exporter.families.classifier.config import ClassifierConfig
from tabship.exporter.families.classifier.family import ClassifierFamily
from tabship.exporter.families.classifier.meta import ClassifierMeta
from tabship.exporter.families.classifier.model import ClassifierModel
from tabship.exporter.text.checkpoint import TextCheckpoint
from tabship.exporter.text.folder import TextFolder, architecture_at
from tabship.exporter.text.missing_tasks import missing_task
from tabship.exporter.text.sentence_model import SETTINGS_NAME, SentenceModel
from tabship.exporter.text.task import OwnHead


class ClassifierCheckpoint(TextCheckpoint):
    _open_model = ClassifierModel

    def __init__(self, folder: Path) -> None:
        sentence = SentenceModel.of(folder)
        source = sentence.source if sentence else TextFolder(folder)
        if not sentence and not (architecture_at(folder) or "").endswith(ClassifierFamily.head):
            raise missing_task(source)
        pooled = sentence.task if sentence else None
        # Where modules give the scores, the encoder's own labels are not theirs.
        stated = {"num_labels": pooled.width} if pooled else source.config
        self._config = config = validate(ClassifierConfig, stated, str(source.config_path), "Correct it.")

        self._is_cross_encoder = bool(sentence) or config.is_cross_encoder
        if sentence and (activation := sentence.settings.activation_fn):
            self._scoring = config.cross_encoder_scoring(activation, folder / SETTINGS_NAME)
        elif self._is_cross_encoder:
            self._scoring = config.cross_encoder_scoring(config.activation_path, source.config_path)
        else:
            self._scoring = config.pipeline_scoring()
        super().__init__(source, pooled or OwnHead(len(config.labels)), sentence)

    def _complete_meta(self, shared: dict[str, Any]) -> ClassifierMeta:
        config, (problem, activation) = self._config, self._scoring
        nli = config.nli if problem == "single_label" else None
        return ClassifierMeta(
            **shared | {"strip": config.strips and not self._sentence},
            labels=config.labels,
            problem=problem,
            activation=activation,
            pairs=bool(nli) or self._is_cross_encoder,
            nli=nli,
            whole_hypothesis=True,
            ranks_by_sigmoid=len(config.labels) == 1 and not self._is_cross_encoder,
        )
