"""The gate on the CPU: every graph of an export under onnxruntime, against PyTorch's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tabship.core.files import read_json, sha256_of_file
from tabship.core.manifest import META_NAME, Export, pick_variant
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.core.stage_cache import Stages
from tabship.exporter.families.protocol import Family, Model
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.cpu_session import open_graph
from tabship.parity.reference.answers_file import Answers, sha256_of_inputs, tag_of
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.limits import LimitSettings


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
        Stages(export.gate_folder).forget("private cases", "parity", "check")
        _report_path(export).unlink(missing_ok=True)
        path.unlink()


@dataclass
class CpuGate:
    export: Export
    family: Family
    open_model: Callable[[], Model]
    answers: Answers
    settings: LimitSettings
    progress: Progress
    reuse: bool = False
    """Keep the last result if nothing has changed, and otherwise forget failures on other private cases."""

    @cached_property
    def planned(self) -> list[Verdict]:
        manifest, answers, cases_sha256 = self.export.manifest, self.answers, sha256_of_inputs(self.answers)
        return [
            Verdict(
                model=manifest.source.name,
                variant=variant.precision,
                compute=graph.compute,
                backend="cpu",
                family=manifest.family,
                download_bytes=self.export.download_bytes(variant),
                reference=variant.reference,
                emulated=graph.compute == "fp16",
                private=answers.header.private,
                cases_total=len(answers),
                cases_sha256=cases_sha256,
                cases_tag=tag_of(cases_sha256),
                labels_left_out=answers.header.labels.left_out,
                limits=self.settings.limits_over(manifest.limits[variant.precision], variant.precision),
            )
            for variant in manifest.variants
            for graph in variant.graphs
        ]

    def cases_of(self, model: str) -> Answers:
        return self.answers

    def judge(self) -> Report:
        if not self.reuse:
            return self._run(last_report(self.export))
        stages, planned = Stages(self.export.gate_folder), [verdict.model_dump() for verdict in self.planned]
        inputs = [self.export.file_hashes, sha256_of_file(self.answers.path), planned]
        # `tabship parity` may have run on the export since, and the site takes its verdicts from the last report.
        if (kept := stages.recall("parity", inputs, Report)) and kept == last_report(self.export):
            self.progress.note(
                "Keeping the parity gate's result, since the export, the cases and the limits are the same"
            )
            return kept
        stages.record("parity", inputs, report := self._run(None))
        return report

    def _run(self, earlier: Report | None) -> Report:
        """The export keeps the report, with the failures of the `earlier` one on other private cases."""
        export, verdicts = self.export, [*map(self._judged, self.planned)]
        passed = all(verdict.status == "passed" for verdict in verdicts)
        report = Report(stage="parity", passed=passed, verdicts=verdicts, files=export.file_hashes)
        failures = [v for v in earlier.verdicts if v.private and v.status == "failed"] if earlier else []
        if standing := [verdict for verdict in failures if verdict.cases_sha256 != verdicts[0].cases_sha256]:
            report.passed = False
            report.problems.append(
                f"{export.folder} has failed on {standing[0].cases_total:,} cases of your own, and other cases cannot "
                f"clear that. Run it with those, or delete {_report_path(export)} to start afresh."
            )
        write_text(_report_path(export), report.model_copy(update={"verdicts": [*verdicts, *standing]}).to_json())
        return report

    def _judged(self, verdict: Verdict) -> Verdict:
        folder, manifest = self.export.folder, self.export.manifest
        graph = pick_variant(manifest.variants, verdict.variant).graph(verdict.compute)
        answer = self.open_model().answerer(open_graph(folder, graph), manifest.target)
        rules = ResultRules(self.family, read_json(folder / META_NAME))
        comparison = verdict.new_comparison(self.family.confidences, rules)
        for row in self.progress.track(verdict.label, self.answers, len(self.answers)):
            comparison.add(row.case, row.outcome, answer(row.case.following(row.outcome)), place=row.place)
        return verdict.judged(comparison)
