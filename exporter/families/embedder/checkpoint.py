"""A sentence embedder's checkpoint."""

from pathlib import Path
from typing import Any

from tabship.exporter.families.embedder.meta import EmbedderMeta, Similarity
from tabship.exporter.families.embedder.model import EmbedderModel
from tabship.exporter.text.checkpoint import TextCheckpoint
from tabship.exporter.text.sentence_model import SentenceModel
from tabship.exporter.text.task import Normalize

# sentence-transformers takes any other name for the cosine.
_SIMILARITIES: dict[str | None, Similarity] = {"dot": "dot", "euclidean": "euclidean", "manhattan": "manhattan"}


class EmbedderCheckpoint(TextCheckpoint):
    _open_model = EmbedderModel

    def __init__(self, folder: Path) -> None:
        sentence = SentenceModel.of(folder)
        assert sentence and sentence.task
        self._embedding, self._module_files = sentence.task, sentence.files
        self._similarity = _SIMILARITIES.get(sentence.settings.similarity_fn_name, "cosine")
        super().__init__(sentence.source, sentence.task, sentence)

    def first_release_files(self) -> list[Path]:
        return [*super().first_release_files(), *self._module_files]

    def _complete_meta(self, shared: dict[str, Any]) -> EmbedderMeta:
        task = self._embedding
        return EmbedderMeta(
            **shared | {"pooling": task.pooling},
            dimensions=task.width,
            normalize=task.steps[-1:] == (Normalize(),),
            similarity=self._similarity,
        )
