"""An export folder with its family's model and PyTorch's answers, as the later stages need it."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain

from pydantic import BaseModel

from tabship.core.cases.file import CasesFile
from tabship.core.cases.read_summary import Reading
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.names import Precision
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.core.stage_cache import Stages
from tabship.exporter.calibration.record import count_fitted
from tabship.exporter.families.protocol import Checkpoint, Model
from tabship.exporter.families.registry import family_named
from tabship.exporter.source import is_unchanged, relocate
from tabship.parity.cpu_gate import CpuGate
from tabship.parity.cpu_session import open_graph
from tabship.parity.explain import with_explanations
from tabship.parity.gate import run_gate
from tabship.parity.reference.answers_file import Answers, AnswersHeader, LabelsRecord
from tabship.parity.reference.pytorch_answers import CaseSet, References
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.verdict import Report
from tabship.settings.kinds import PathLike
from tabship.settings.limits import LimitSettings


class Probe(BaseModel):
    """The case on which a page proves its backend."""

    case: Case
    logits: dict[Precision, list[float]]
    """What the graph that computes in fp32 gives on the CPU."""


class OpenedExport:
    """The model, and torch with it, is loaded only for what the export has not stored yet."""

    def __init__(self, export: Export, source: PathLike | None, progress: Progress) -> None:
        self.export = export
        self.stages = Stages(export.gate_folder)
        self.family = family_named(export.manifest.family)
        self._source = source
        self._progress = progress
        self._references = References(export, lambda: self.model, self.open_checkpoint, progress)

    @cached_property
    def model(self) -> Model:
        return self.family.open_model(self.export.folder)

    def open_checkpoint(self) -> Checkpoint:
        source = self.export.manifest.source
        located = relocate(source, str(self._source) if self._source else None, self._progress)
        checkpoint = self.family.open_checkpoint(located.path)
        if not is_unchanged(located, checkpoint, source):
            raise InputError(
                f"The checkpoint is not the one that {self.export.folder} was exported from ({source.location}), "
                "or it has changed since. Run `tabship export` again, or pass the original with --source."
            )
        return checkpoint

    def builtin_answers(self) -> Answers:
        return self._answers("builtin", None, lambda: self.model.builtin_cases())

    def private_answers(self, cases: CasesFile) -> Answers:
        answers = self._answers("private", cases, lambda: chain(self.model.read_cases(cases), self.model.own_cases()))
        if cases.label_column != CasesFile.label_column and answers.header.labels == LabelsRecord():
            self._progress.warn(
                f"{cases.path} has no labels for this model under `{cases.label_column}`, which --label-column names. "
                "No accuracy is reported."
            )
        calibration = self.export.manifest.calibration
        if calibration and (count := count_fitted(calibration, (row.case for row in answers))):
            self._progress.warn(
                f"{count:,} of the cases in {cases.path} took part in calibration, so this gate flatters the "
                "model. Export again with --cases, which keeps them out."
            )
        return answers

    def example_answers(self, examples: CasesFile | None) -> Answers:
        return self._answers(
            "examples", examples, lambda: self.model.read_cases(examples) if examples else self.model.example_cases()
        )

    def release_pytorch(self) -> None:
        self._references.release()

    def gate(
        self, answers: Answers, limits: LimitSettings, baseline: Baseline | None = None, reuse: bool = False
    ) -> Report:
        self.release_pytorch()
        gate = CpuGate(self.export, self.family, lambda: self.model, answers, limits, self._progress, reuse)
        return run_gate(gate, baseline)

    def explained(self, report: Report, answers: Answers) -> Report:
        return with_explanations(report, self.export, self.model, answers, self.open_checkpoint, self._progress)

    def probe(self) -> Probe:
        return self.stages.once("probe", self.export.file_hashes, Probe, self._run_probe)

    def _answers(self, name: CaseSet, file: CasesFile | None, cases: Callable[[], Iterable[Case]]) -> Answers:
        inputs = [self.export.manifest.model_sha256, file and file.sha256(), file and str(file.path)]
        if file:
            reading = self.stages.once(f"{name} reading", inputs, Reading, lambda: file.reading(self.model.read_cases))
            self._progress.note(reading.sentence)
        header = self.stages.once(
            f"{name} cases", inputs, AnswersHeader, lambda: self._references.describe(name, cases())
        )
        return self._references.answers(name, header, cases)

    def _run_probe(self) -> Probe:
        export, probe = self.export, Probe(case=self.model.probe_case(), logits={})
        for variant in export.manifest.variants:
            graph = variant.graph()
            logits = self.model.probe_logits(open_graph(export.folder, graph), export.manifest.target)
            if not all(map(math.isfinite, logits)):
                raise InputError(f"{export.folder / graph.file} gives NaN. Run `tabship parity` on it to see more.")
            probe.logits[variant.precision] = logits
        return probe
