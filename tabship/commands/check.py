"""`tabship check`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, Unpack

from tabship.bundles.apps.walk import record_problems, walk_apps
from tabship.bundles.browser.chromium import open_chromium
from tabship.bundles.browser.gate import BrowserGate, Sample
from tabship.bundles.location import OpenSite, open_location
from tabship.bundles.record import BROWSER_BACKENDS, unjudged, update_record, variants_without_a_pass
from tabship.bundles.site import VERDICTS_NAME
from tabship.commands.arguments import Names, PathLike, choose_many
from tabship.commands.reporting import Reporting
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.progress import SILENT, Progress
from tabship.core.time_limits import TimeLimits
from tabship.exporter.families import family_named
from tabship.parity.answers import Answers, sha256_of_inputs
from tabship.parity.baseline import Baseline
from tabship.parity.limits import LimitArguments, LimitOverrides
from tabship.parity.references import private_answers
from tabship.parity.verdicts import Backend, Report, Verdict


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
    budget: float = TimeLimits.budget_s,
    software_budget: float = TimeLimits.software_budget_s,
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
    private = private_answers(Export.open(Path(reference))) if reference else None
    if reference and not private:
        raise InputError(f"{reference} has no private cases. Run `tabship parity {reference} --cases FILE` first.")
    with open_location(site) as opened:
        report = check_site(opened, plan, private, overrides, progress, reporting.baseline)
    reporting.write(report)
    return report


def check_site(
    opened: OpenSite,
    plan: CheckPlan,
    private: Answers | None,
    overrides: LimitOverrides,
    progress: Progress,
    baseline: Baseline | None = None,
) -> Report:
    site = opened.site
    owners = [model.name for model in site.models if private and model.model_sha256 == private.header.model_sha256]
    if private and not owners:
        raise InputError(f"{private.path} is for a model that this site does not hold. Pass its own export.")
    samples = {
        model.name: Sample(
            Answers.open(opened.file(model.answers)),
            private if model.name in owners else None,
            family_named(model.family).confidences,
        )
        for model in site.models
    }
    about_cases = {
        name: {
            "cases_sha256": sha256_of_inputs(sample),
            "cases_total": len(sample),
            "private": sample.private,
            "labels_left_out": private.header.labels.left_out if private and sample.private else 0,
        }
        for name, sample in samples.items()
    }
    if baseline:
        blanks = (blank for model in site.models for backend in plan.backends for blank in unjudged(model, backend))
        baseline.require_comparable([blank.model_copy(update=about_cases[blank.model]) for blank in blanks])
    recorded = Report.read(opened.file(VERDICTS_NAME), "Run `tabship bundle` again.").verdicts
    files = site.judged_files(opened.file)

    verdicts: list[Verdict] = []
    with open_chromium(plan.chromium_flags, "webgpu" in plan.backends) as chromium:
        required = "webgpu" in plan.required
        gate = BrowserGate(chromium, opened.url, overrides, recorded, plan.cut, plan.time_limits, progress, required)
        for model in site.models:
            for backend in plan.backends:
                verdicts += gate.verdicts(model, samples[model.name], backend)
        app_problems = walk_apps(chromium, opened.url, site.apps, plan.backends, plan.time_limits.step_s, progress)
    verdicts = [verdict.model_copy(update=about_cases[verdict.model]) for verdict in verdicts]
    overrides.warn_of_idle([verdict.metrics for verdict in verdicts], progress)
    if opened.is_local:
        recorded = update_record(opened.folder, site, verdicts).verdicts
        record_problems(opened.folder, app_problems)
    failed_now = {verdict.key for verdict in verdicts if verdict.status == "failed"}
    for earlier in recorded:
        if earlier.status == "failed" and earlier.key not in failed_now:
            progress.warn(f"The site still records a failure of {earlier.label} from another run: {earlier.reason}.")

    problems = [
        f"{variant} has passed whole on no backend."
        for variant in variants_without_a_pass(site, verdicts, plan.backends)
    ]
    for backend in plan.required:
        unproven = variants_without_a_pass(site, verdicts, [backend])
        problems += [f"{backend} is required, and {variant} has not passed whole on it." for variant in unproven]
    problems += app_problems
    passed = not problems and all(verdict.status != "failed" for verdict in verdicts)
    report = Report(stage="check", passed=passed, problems=problems, verdicts=verdicts, files=files)
    return baseline.applied(report) if baseline else report
