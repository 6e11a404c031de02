"""A loaded embedder's methods."""

from collections.abc import Iterable

from tabship.exporter.families.embedder.model import EmbedderModel
from tabship.exporter.families.loaded import LoadedModel, case_of, each_of, result_of
from tabship.exporter.families.results import Embedding


class EmbedderMethods(LoadedModel[EmbedderModel]):
    def embed(self, text: str, *, prompt_name: str | None = None) -> Embedding:
        """The vector for a text. One that is too long is cut."""
        return self.embed_many([text], prompt_name=prompt_name)[0]

    def embed_many(self, texts: Iterable[str], *, prompt_name: str | None = None) -> list[Embedding]:
        """`embed` for each text, in batches."""
        cases = [*map(case_of, each_of(texts, "`texts`", "embed"))]
        return [*map(result_of, self._model.with_prompt(prompt_name).answer_each(self._run, cases))]
