"""An export folder with its family's model and PyTorch's answers, as the later stages need it."""

from itertools import chain

from tabship.commands.arguments import PathLike
from tabship.core.cases import CasesFile
from tabship.core.manifest import Export
from tabship.core.progress import Progress
from tabship.exporter.families import family_named
from tabship.exporter.families.protocol import Checkpoint
from tabship.exporter.source import relocate
from tabship.parity.answers import Answers
from tabship.parity.references import References


class OpenedExport:
    def __init__(self, export: Export, source: PathLike | None, progress: Progress) -> None:
        self.export = export
        family = family_named(export.manifest.family)
        self.model = family.open_model(export.folder)

        def open_checkpoint() -> Checkpoint:
            return family.open_checkpoint(relocate(export.manifest.source, str(source) if source else None).path)

        self._references = References(export, open_checkpoint, progress)

    def builtin_answers(self) -> Answers:
        return self._references.answers("builtin", self.model.builtin_cases)

    def private_answers(self, cases: CasesFile) -> Answers:
        return self._references.answers("private", lambda: chain(self.model.read_cases(cases), self.model.own_cases()))

    def example_answers(self, examples: CasesFile | None) -> Answers:
        return self._references.answers(
            "examples", lambda: self.model.read_cases(examples) if examples else self.model.example_cases()
        )

    def release_pytorch(self) -> None:
        self._references.release()
