"""`tabship parity`"""

from pathlib import Path
from typing import Unpack

from tabship.commands.arguments import PathLike, cases_file
from tabship.commands.opened_export import OpenedExport
from tabship.commands.report_files import Reporting
from tabship.core.files import sha256_of_file
from tabship.core.manifest import Export
from tabship.core.output import require_outside_sites
from tabship.core.progress import SILENT, Progress
from tabship.parity.cpu_gate import gate_on_cpu, last_report
from tabship.parity.explain import with_explanations
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.limit_overrides import LimitArguments, LimitOverrides
from tabship.parity.verdicts.verdict import Report


def parity(
    folder: PathLike,
    *,
    cases: PathLike | None = None,
    questions: PathLike | None = None,
    text_column: str = "text",
    label_column: str = "label",
    pair_column: str | None = None,
    source: PathLike | None = None,
    json: PathLike | None = None,
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
    html: PathLike | None = None,
    baseline: PathLike | None = None,
    explain: bool = False,
    progress: Progress = SILENT,
    **limits: Unpack[LimitArguments],
) -> Report:
    """Hold every variant of an export to PyTorch's answers, on the CPU."""
    overrides = LimitOverrides(limits)
    reporting = Reporting.of(json=json, junit=junit, markdown=markdown, html=html, baseline=baseline)
    private = cases_file(cases, questions, text_column, label_column, pair_column)
    if private:
        require_outside_sites(private.path)
    opened = OpenedExport(Export.open(Path(folder)), source, progress)
    answers = opened.private_answers(private) if private else opened.builtin_answers()
    opened.release_pytorch()
    report = gate_on_cpu(opened.export, opened.model, opened.family, answers, overrides, progress, reporting.baseline)
    if explain:
        report = with_explanations(report, opened.export, opened.model, answers, opened.open_checkpoint, progress)
    reporting.write(report)
    return report


def gate_unless_current(
    opened: OpenedExport, answers: Answers, overrides: LimitOverrides, baseline: Baseline | None, progress: Progress
) -> Report:
    export, manifest = opened.export, opened.export.manifest
    limits = [overrides.apply(defaults, precision).model_dump() for precision, defaults in manifest.limits.items()]
    inputs = [manifest.source.name, export.file_hashes, sha256_of_file(answers.path), limits]
    # `tabship parity` may have run on the export since, and the site takes its verdicts from the last report.
    if (kept := opened.stages.recall("parity", inputs, Report)) and kept == last_report(export):
        progress.note("Keeping the parity gate's result, since the export, the cases and the limits are the same")
        if baseline:
            baseline.require_comparable(kept.verdicts)
        return baseline.applied(kept) if baseline else kept
    report = gate_on_cpu(export, opened.model, opened.family, answers, overrides, progress, baseline, afresh=True)
    if stored := last_report(export):
        opened.stages.record("parity", inputs, stored)
    return report
