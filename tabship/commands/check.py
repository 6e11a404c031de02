"""`tabship check`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, Unpack

from tabship.bundles.check.app_walk import failed_on_gpu, walk_apps, walking_backend
from tabship.bundles.check.browsers.chromium import open_chromium
from tabship.bundles.check.gate import BrowserGate
from tabship.bundles.check.sample import Sample
from tabship.bundles.serving.location import OpenSite, open_location
from tabship.bundles.site.index import VERDICTS_NAME
from tabship.bundles.site.record import (
    BROWSER_BACKENDS,
    edited_references,
    merged,
    unjudged,
    variants_without_a_pass,
    write_record,
)
from tabship.commands.arguments import Names, PathLike, choose_many
from tabship.commands.report_files import Reporting
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.progress import SILENT, Progress
from tabship.core.time_limits import TimeLimits
from tabship.exporter.families import family_named
from tabship.parity.cpu_gate import last_report
from tabship.parity.reference.answers_file import Answers
from tabship.parity.reference.pytorch_answers import private_answers
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.limit_overrides import LimitArguments, LimitOverrides
from tabship.parity.verdicts.verdict import Backend, Report, Verdict

_NOT_WALKED = "The check stopped before it had walked the apps."


@dataclass(frozen=True)
class CheckPlan:
    backends: list[Backend]
    required: list[Backend]
    cut: bool | None
    time_limits: TimeLimits
    chromium_flags: Sequence[str] | None

    @classmethod
    def of(
        cls,
        backend: Names,
        require: Names | None,
        cut: bool | None,
        time_limits: TimeLimits,
        chromium_flags: Sequence[str] | None,
    ) -> Self:
        backends = choose_many("--backend", backend, BROWSER_BACKENDS)
        required = [] if require is None else choose_many("--require", require, BROWSER_BACKENDS)
        if missing := set(required) - set(backends):
            raise InputError(f"--require names {missing.pop()}, which --backend leaves out. Add it there.")
        return cls(backends, required, cut, time_limits, chromium_flags)


def check(
    site: PathLike,
    *,
    backend: Names = BROWSER_BACKENDS,
    require: Names | None = None,
    reference: PathLike | None = None,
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
    progress: Progress = SILENT,
    **limits: Unpack[LimitArguments],
) -> Report:
    """Hold a site's real page to PyTorch's answers in headless Chromium. A local site keeps the verdicts."""
    plan = CheckPlan.of(backend, require, cut, TimeLimits(timeout, budget, software_budget), chromium_flags)
    overrides = LimitOverrides(limits)
    reporting = Reporting.of(json=json, junit=junit, markdown=markdown, html=html, baseline=baseline, site=site)
    export = Export.open(Path(reference)) if reference else None
    private, parity = (private_answers(export), last_report(export)) if export else (None, None)
    if reference and not private:
        raise InputError(f"{reference} has no private cases. Run `tabship parity {reference} --cases FILE` first.")
    with open_location(site) as opened:
        report = check_site(
            opened, plan, private, overrides, progress, reporting.baseline, parity.verdicts if parity else []
        )
    reporting.write(report)
    return report


def check_site(
    opened: OpenSite,
    plan: CheckPlan,
    private: Answers | None,
    overrides: LimitOverrides,
    progress: Progress,
    baseline: Baseline | None = None,
    parity_verdicts: Sequence[Verdict] = (),
) -> Report:
    """`parity_verdicts` are the CPU's on the `private` cases, which the site may be too old to record."""
    site = opened.site
    owners = [model.name for model in site.models if private and model.model_sha256 == private.header.model_sha256]
    if private and not owners:
        raise InputError(f"{private.path} is for a model that this site does not hold. Pass its own export.")
    samples = {
        model.name: Sample(
            Answers.open(opened.file(model.answers)),
            private if model.name in owners else None,
            family_named(model.family).confidences,
            family_named(model.family).allowed_result,
        )
        for model in site.models
    }
    about_cases = {
        name: {
            "cases_sha256": sample.sha256,
            "cases_total": len(sample),
            "private": sample.private,
            "labels_left_out": private.header.labels.left_out if private and sample.private else 0,
        }
        for name, sample in samples.items()
    }
    if baseline:
        blanks = (blank for model in site.models for backend in plan.backends for blank in unjudged(model, backend))
        baseline.require_comparable([blank.model_copy(update=about_cases[blank.model]) for blank in blanks])
    earlier = Report.read(opened.file(VERDICTS_NAME), "Run `tabship bundle` again.")
    files = site.judged_files(opened.file)
    on_cpu = [verdict for verdict in earlier.verdicts if verdict.backend == "cpu"]
    on_cpu += [verdict.model_copy(update={"model": name}) for verdict in parity_verdicts for name in owners]
    edited = edited_references(site, earlier.files, files)
    site_problems = [
        f"{name} was edited, so it is no record of PyTorch. Run `tabship bundle` again." for name in edited
    ]
    # With their first hashes, so that a second check finds the same.
    recorded_files = files | {name: earlier.files[name] for name in edited}

    verdicts: list[Verdict] = []
    with open_chromium(plan.chromium_flags, "webgpu" in plan.backends, opened.chromium_flags) as chromium:
        gate = BrowserGate(
            chromium,
            opened,
            overrides,
            earlier.verdicts,
            on_cpu,
            plan.cut,
            plan.time_limits,
            progress,
            plan.backends,
            "webgpu" in plan.required,
        )
        for model in site.models:
            for backend in plan.backends:
                verdicts += gate.verdicts(model, samples[model.name], backend)
        verdicts = [verdict.model_copy(update=about_cases[verdict.model]) for verdict in verdicts]
        record = merged(site, earlier, files, verdicts)
        failures = [verdict for verdict in record if verdict.status == "failed"]
        if failures or walking_backend(chromium, plan.backends) == "wasm":
            site_problems += filter(failed_on_gpu, earlier.problems)
        # An app loads no variant that has failed, so it goes by the record, and is walked only if that is clean.
        if site.apps and not failures:
            if opened.is_local:
                write_record(opened.folder, site, record, [*site_problems, _NOT_WALKED], recorded_files)
            site_problems += walk_apps(
                chromium, opened.url, site.apps, plan.backends, plan.time_limits.step_s, progress
            )
    if opened.is_local:
        write_record(opened.folder, site, record, site_problems, recorded_files)
    overrides.warn_of_idle([verdict.metrics for verdict in verdicts], progress)

    problems = [
        f"{variant} has passed whole on no backend."
        for variant in variants_without_a_pass(site, verdicts, plan.backends)
    ]
    for backend in plan.required:
        problems += [
            f"{backend} is required, and {variant} has not passed whole on it, on every case."
            for variant in variants_without_a_pass(site, verdicts, [backend], every_case=True)
        ]
    failed_now = {verdict.key for verdict in verdicts if verdict.status == "failed"}
    problems += [_still_failing(verdict) for verdict in failures if verdict.key not in failed_now]
    problems += site_problems
    passed = not problems and not failed_now
    report = Report(stage="check", passed=passed, problems=problems, verdicts=verdicts, files=files)
    return baseline.applied(report) if baseline else report


def _still_failing(verdict: Verdict) -> str:
    cases = f"{verdict.cases_total:,} {'private' if verdict.private else 'built-in'} cases"
    if verdict.backend == "cpu":
        remedy = "Make `tabship parity` pass on those, and bundle again."
    else:
        reference = "with" if verdict.private else "without"
        remedy = f"It stands until they pass there, {reference} --reference."
    failure = f"The site still records a failure of {verdict.label} on {cases}: {verdict.reason}."
    return f"{failure} {remedy} To start afresh, delete the site."
