"""The gate on the CPU: every graph of an export under onnxruntime, against PyTorch's answers."""

from pathlib import Path

from tabship.core.files import read_json
from tabship.core.manifest import META_NAME, Export
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.core.stage_cache import Stages
from tabship.exporter.families.protocol import Family, Model
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.cpu_session import open_graph
from tabship.parity.reference.answers_file import Answers, sha256_of_inputs, tag_of
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.limit_overrides import LimitOverrides
from tabship.parity.verdicts.verdict import Report, Verdict


def _report_path(export: Export) -> Path:
    return export.gate_folder / "parity.json"


def last_report(export: Export) -> Report | None:
    """The stored report, if it judged the files that the export has now."""
    report = Report.read(_report_path(export)) if _report_path(export).exists() else None
    return report if report and report.files == export.file_hashes else None


def forget_private_cases(export: Export) -> None:
    """Remove their text from the export, and with it whatever was found on them."""
    path = export.gate_folder / "private.jsonl"
    if path.exists():
        Stages(export.gate_folder).forget("private cases", "parity")
        _report_path(export).unlink(missing_ok=True)
        path.unlink()


def gate_on_cpu(
    export: Export,
    model: Model,
    family: Family,
    answers: Answers,
    overrides: LimitOverrides,
    progress: Progress,
    baseline: Baseline | None = None,
    afresh: bool = False,
) -> Report:
    """The export keeps the report as it is before `baseline` is applied, since that says nothing about the export.

    Unless `afresh`, it also keeps its failures on other private cases.
    """
    manifest, cases_sha256 = export.manifest, sha256_of_inputs(answers)
    planned = {
        graph.file: Verdict(
            model=manifest.source.name,
            variant=variant.precision,
            compute=graph.compute,
            backend="cpu",
            family=manifest.family,
            download_bytes=export.download_bytes(variant),
            reference=variant.reference,
            emulated=graph.compute == "fp16",
            private=answers.header.private,
            cases_total=len(answers),
            cases_sha256=cases_sha256,
            cases_tag=tag_of(cases_sha256),
            labels_left_out=answers.header.labels.left_out,
            limits=overrides.apply(manifest.limits[variant.precision], variant.precision),
        )
        for variant in manifest.variants
        for graph in variant.whole_graphs
    }
    if baseline:
        baseline.require_comparable(list(planned.values()))
    verdicts, rules = [], ResultRules(family.allowed_result, read_json(export.folder / META_NAME))
    for graph in (graph for variant in manifest.variants for graph in variant.whole_graphs):
        verdict = planned[graph.file]
        answer = model.answerer(open_graph(export.folder, graph), manifest.target)
        comparison = verdict.new_comparison(family.confidences, rules)
        for row in progress.track(verdict.label, answers, len(answers)):
            comparison.add(row.case, row.outcome, answer(row.case.following(row.outcome)), place=row.place)
        verdicts.append(verdict.judged(comparison))
        del answer  # Frees the session before the next one loads.
    overrides.warn_of_idle([verdict.metrics for verdict in verdicts], progress)
    passed = all(verdict.status == "passed" for verdict in verdicts)
    report = Report(stage="parity", passed=passed, verdicts=verdicts, files=export.file_hashes)
    earlier = None if afresh else last_report(export)
    failures = [v for v in earlier.verdicts if v.private and v.status == "failed"] if earlier else []
    if standing := [verdict for verdict in failures if verdict.cases_sha256 != cases_sha256]:
        report.passed = False
        report.problems.append(
            f"{export.folder} has failed on {standing[0].cases_total:,} cases of your own, and other cases cannot "
            f"clear that. Run it with those, or delete {_report_path(export)} to start afresh."
        )
    write_text(_report_path(export), report.model_copy(update={"verdicts": [*verdicts, *standing]}).to_json())
    return baseline.applied(report) if baseline else report
