"""An exported embedder: the cases to put to it, and its results."""

from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.manifest import META_NAME
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.embedder.meta import EmbedderMeta
from tabship.exporter.text.encoding import Texts
from tabship.exporter.text.model import Reading, TextModel, usage
from tabship.exporter.text.task import Embedding


class EmbedderModel(TextModel[EmbedderMeta]):
    output = Embedding.output

    def __init__(self, assets: Path) -> None:
        super().__init__(assets, EmbedderMeta.read(assets / META_NAME))

    def texts(self, case: Case) -> list[Texts]:
        if case.questions:
            raise InputError("the case has questions, which an embedder does not answer. Leave them out.")
        if not isinstance(case.state, str):
            raise InputError(f"an embedder reads one text, not {case.state!r:.60}.")
        return [self.meta.prepared([case.state])]

    def decode(self, case: Case, readings: list[Reading]) -> Outcome:
        (reading,) = readings
        vector = reading.output.tolist()
        decision = Decision(name="embedding", tokens=reading.tokens, vector=vector)
        return Outcome(result={"embedding": vector, "usage": usage(readings)}, decisions=[decision])

    def example_cases(self) -> list[Case]:
        return self._listed("example_neighbours")

    def _written_cases(self) -> list[Case]:
        texts, neighbours = self._listed("texts"), self._listed("neighbours")
        # Near neighbours come early, for a backend that gets through the first cases only.
        return [*neighbours[:3], *texts[:4], *neighbours[3:], *texts[4:]]
