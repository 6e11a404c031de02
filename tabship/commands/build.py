"""`tabship build`"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from tabship.bundles.check.browsers.chromium import require_chromium
from tabship.bundles.serving.location import open_location
from tabship.bundles.site.assemble import assemble, require_room, require_runtime
from tabship.bundles.site.hosts import DEFAULT_HOST, HOSTS
from tabship.bundles.site.record import BROWSER_BACKENDS
from tabship.bundles.site.tokenizer_support import require_supported_tokenizers
from tabship.commands.apps import Paths, embedders_for, prepare_apps, record_apps, require_models
from tabship.commands.arguments import (
    AUTO,
    Names,
    PathLike,
    calibration_file,
    cases_file,
    choose,
    chosen_precisions,
)
from tabship.commands.bundle import gather
from tabship.commands.check import CheckPlan, check_site
from tabship.commands.export import export
from tabship.commands.opened_export import OpenedExport
from tabship.commands.parity import gate_unless_current
from tabship.commands.report_files import Reporting, write_every_format
from tabship.commands.work_folder import choose_work, holding_work
from tabship.core.errors import InputError, NothingFits
from tabship.core.files import require_file
from tabship.core.manifest import Export
from tabship.core.output import require_outside_sites, require_replaceable, staged_folder, write_text
from tabship.core.progress import SILENT, Progress
from tabship.core.time_limits import TimeLimits
from tabship.exporter.source import locate
from tabship.parity.cpu_gate import forget_private_cases
from tabship.parity.explain import with_explanations
from tabship.parity.verdicts.limit_overrides import LimitArguments, LimitOverrides
from tabship.parity.verdicts.verdict import Report


@dataclass(frozen=True)
class Build:
    export: Export
    parity: Report
    check: Report | None
    """None when parity failed."""
    site: Path | None
    """`out` if the build passed, a folder under `work` if the browser check failed, and None if parity did."""
    work: Path

    @property
    def passed(self) -> bool:
        return self.check is not None and self.check.passed

    @property
    def report(self) -> Report:
        """Both gates in one."""
        verdicts = self.parity.verdicts + (self.check.verdicts if self.check else [])
        return (self.check or self.parity).model_copy(update={"stage": "build", "verdicts": verdicts})


class _Rejected(Exception):
    """Leaves the staging block, so that a site that failed does not replace the last good one."""


def build(
    source: PathLike,
    out: PathLike,
    *,
    work: PathLike | None = None,
    precision: Names | None = None,
    target: str = "web",
    revision: str | None = None,
    subfolder: str | None = None,
    laya_calibration: PathLike | None = None,
    tools: PathLike | None = None,
    ptr_args: Names | None = None,
    fp16_compute: bool | None = None,
    calibrate: PathLike | bool | None = None,
    cases: PathLike | None = None,
    examples: PathLike | None = None,
    questions: PathLike | None = None,
    text_column: str = "text",
    label_column: str = "label",
    pair_column: str | None = None,
    app: Names = "playground",
    workflows: Paths = None,
    documents: Paths = None,
    agent_tools: Paths = None,
    memories: Paths = None,
    embedder: PathLike | None = None,
    title: str | None = None,
    license: str | None = None,
    host: str = DEFAULT_HOST,
    backend: Names = BROWSER_BACKENDS,
    require: Names | None = None,
    cut: bool | None = None,
    timeout: float = TimeLimits.step_s,
    budget: float | None = None,
    software_budget: float | None = None,
    chromium_flags: Sequence[str] | None = None,
    json: PathLike | None = None,
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
    html: PathLike | None = None,
    baseline: PathLike | None = None,
    explain: bool = False,
    progress: Progress = SILENT,
    **limits: Unpack[LimitArguments],
) -> Build:
    """Export, gate, bundle and check. `out` changes only if every gate passes.

    The exports, PyTorch's answers, the parity gate and the apps' recordings are kept from an earlier build in `work`
    where nothing that they depend on has changed. The browser check always runs.
    """
    out = Path(out)
    for path in filter(None, (cases, calibration_file(calibrate))):
        require_outside_sites(Path(path), out)
    require_replaceable(out, "site")
    work = choose_work(work, out, progress)
    overrides, host = LimitOverrides(limits), choose("--host", host, HOSTS)
    reporting = Reporting.of(json=json, junit=junit, markdown=markdown, html=html, baseline=baseline, site=out)
    if baseline and Path(baseline).resolve().is_relative_to(work.resolve()):
        raise InputError(f"--baseline {baseline} is in {work}, where this build would replace it. Copy it elsewhere.")
    plan = CheckPlan.of(backend, require, cut, TimeLimits(timeout, budget, software_budget), chromium_flags)
    for_others = not cases and (examples or calibration_file(calibrate))
    private = cases_file(cases, None if for_others else questions, text_column, label_column, pair_column)
    examples_file = cases_file(examples, questions, text_column, label_column, pair_column) if examples else None
    for path in filter(None, (cases, examples, questions, laya_calibration)):
        require_file(Path(path))
    require_runtime()
    apps = prepare_apps(
        app, embedder, workflows=workflows, documents=documents, agent_tools=agent_tools, memories=memories
    )
    require_chromium()
    if apps:
        require_models(apps, [locate(str(source), revision, subfolder, progress).family.name])

    with holding_work(work, out, progress):
        search_limits: LimitArguments = limits if chosen_precisions(precision) == AUTO else {}
        try:
            exported = export(
                source,
                work / "export",
                precision=precision,
                target=target,
                revision=revision,
                subfolder=subfolder,
                laya_calibration=laya_calibration,
                tools=tools,
                ptr_args=ptr_args,
                fp16_compute=fp16_compute,
                calibrate=calibrate,
                cases=cases,
                questions=questions,
                text_column=text_column,
                label_column=label_column,
                pair_column=pair_column,
                reuse=True,
                progress=progress,
                **search_limits,
            )
        except NothingFits:
            # They would say that this failed build had passed.
            shutil.rmtree(work / "reports", ignore_errors=True)
            raise
        added = embedders_for(apps, [exported], embedder, work / "embedder", progress)
        require_room([exported, *(each.export for each in added)], host)
        require_supported_tokenizers([exported, *(each.export for each in added)])
        opened = OpenedExport(exported, None, progress)
        # Every set of answers now, while PyTorch is loaded anyway.
        private_answers = opened.private_answers(private) if private else None
        if not private:
            # Cases that were taken out of the project must not live on in a cached work folder.
            forget_private_cases(exported)
        opened.example_answers(examples_file)
        builtin_answers = opened.builtin_answers()
        opened.release_pytorch()
        answers = private_answers or builtin_answers
        parity = gate_unless_current(opened, answers, overrides, reporting.baseline, progress)
        if explain and not parity.passed:
            parity = with_explanations(parity, exported, opened.model, answers, opened.open_checkpoint, progress)

        result = Build(exported, parity, None, None, work)
        shutil.rmtree(work / "rejected-site", ignore_errors=True)
        if parity.passed:
            models = [opened, *added]
            contents = gather(models, [examples_file])
            recorded = record_apps(apps, models, progress)
            with suppress(_Rejected), staged_folder(out, "site") as folder:
                progress.note("Writing the site")
                assemble(folder, contents, title, license, host, recorded)
                with open_location(folder) as site:
                    checked = check_site(site, plan, private_answers, overrides, progress, reporting.baseline)
                result = Build(exported, parity, checked, out if checked.passed else work / "rejected-site", work)
                if not checked.passed:
                    with staged_folder(work / "rejected-site", "site") as kept:
                        shutil.copytree(folder, kept, dirs_exist_ok=True)
                    raise _Rejected
        _keep_reports(result)
    reporting.write(result.report)
    return result


def _keep_reports(result: Build) -> None:
    with staged_folder(result.work / "reports", "reports") as folder:
        for report in filter(None, (result.parity, result.check)):
            write_text(folder / f"{report.stage}.json", report.to_json())
        write_every_format(folder, result.report)
