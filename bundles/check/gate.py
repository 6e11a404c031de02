"""The gate in the browser: every chosen path of a site's models, its apps, and the record that the site keeps."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial

from tabship.bundles.check.app_walk import not_walked, standing_problems, walk_apps, walking_backend
from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.browsers.interface import Browser
from tabship.bundles.check.kept_passes import KeptPasses
from tabship.bundles.check.lanes import Launch, in_lanes, lane_count
from tabship.bundles.check.plan import Step, plan_path
from tabship.bundles.check.runner import PathRunner
from tabship.bundles.check.sample import Sample
from tabship.bundles.check.site_record import SiteRecord
from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.footprint import first_visits
from tabship.bundles.site.index import SiteModel
from tabship.bundles.site.record import unjudged, variants_without_a_pass
from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file
from tabship.core.names import BROWSER_NAMES, Backend, BrowserName
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Family
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.browser import BrowserGateSettings


@dataclass
class BrowserGate:
    opened: OpenSite
    family_named: Callable[[str], Family]
    settings: BrowserGateSettings
    progress: Progress
    private: Answers | None = None
    parity_verdicts: Sequence[Verdict] = ()
    """The CPU's on the `private` cases, which the site may have been bundled too early to record."""
    kept: KeptPasses = field(default_factory=KeptPasses)
    _gpu: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def planned(self) -> list[Verdict]:
        settings, planned = self.settings, []
        for model in self.opened.site.models:
            blanks = (blank for name in settings.browsers for blank in unjudged(model, name))
            spare = {path for path, setting in model.spare_paths().items() if getattr(settings, setting) is None}
            spare -= {v.path for v in self._record.verdicts if (v.model, v.status) == (model.name, "failed")}
            for blank in (blank for blank in blanks if settings.selects(blank) and blank.path not in spare):
                limits = self._record.limits_for(blank, settings)
                planned.append(blank.model_copy(update={"limits": limits, **self._samples[model.name].description}))
        return planned

    def cases_of(self, model: str) -> Sample:
        return self._samples[model]

    def judge(self) -> Report:
        opened, site, settings, record = self.opened, self.opened.site, self.settings, self._record
        if not self.planned:
            raise InputError("The site has no path with these flags. `tabship inspect` lists those that it has.")
        # The first is looked for as it starts. A later one must not turn out to be missing only after that has run.
        for name in settings.browsers[1:]:
            BROWSERS[name].find_program()
        problems, verdicts = record.edits(), []
        walked: dict[BrowserName, Backend] = {}
        for name in settings.browsers:
            launch = partial(BROWSERS[name].launch, settings, "webgpu" in settings.backends, opened.reach)
            with launch() as browser:
                version = browser.describe()
                verdicts += (fresh := self._verdicts(browser, version, launch))
                record.add(fresh)
                if site.apps:
                    # Before the walks, which may never end.
                    record.write([*problems, *standing_problems(record.problems, walked), not_walked(name)])
                # An app loads no variant that has failed, so it is walked only if the record is clean.
                if not any(verdict.status == "failed" for verdict in record.verdicts):
                    problems += self._walk(browser, version) if site.apps else []
                    walked[name] = walking_backend(browser, settings.backends)
                record.write([*problems, *standing_problems(record.problems, walked)])
        problems += standing_problems(record.problems, walked)
        self.kept.save()

        problems = [*self._gaps(verdicts), *record.failures_besides(verdicts), *problems]
        passed = not problems and not any(verdict.status == "failed" for verdict in verdicts)
        visits = list(first_visits(site, opened.folder, record.verdicts))
        return Report(
            stage="check", passed=passed, problems=problems, verdicts=verdicts, files=record.files, first_visits=visits
        )

    @cached_property
    def _record(self) -> SiteRecord:
        return SiteRecord(self.opened)

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        models, private = self.opened.site.models, self.private
        owners = [model.name for model in models if private and model.model_sha256 == private.header.model_sha256]
        if private and not owners:
            raise InputError(f"{private.path} is for a model that this site does not hold. Pass its own export.")
        return {
            model.name: Sample(Answers.open(self.opened.file(model.answers)), private if model.name in owners else None)
            for model in models
        }

    @cached_property
    def _inputs(self) -> list[object]:
        """What every run depends on, beside its own plan and its browser."""
        return [self._record.files, self.private and sha256_of_file(self.private.path), self.settings.chromium_flags]

    def _verdicts(self, browser: Browser, version: str, launch: Launch) -> list[Verdict]:
        site, settings = self.opened.site, self.settings
        runners = {model.name: self._runner(model) for model in site.models}
        blanks = (v.model_copy(update={"browser_version": version}) for v in self.planned if v.browser == browser.name)
        steps = [plan_path(blank, site.model(blank.model), browser.adapter, settings) for blank in blanks]
        inputs = [[self._inputs, step.verdict.model_dump(), step.seconds] for step in steps]
        found = [
            step.verdict if step.verdict.reason else self.kept.verdict(each)
            for step, each in zip(steps, inputs, strict=True)
        ]
        for verdict in (verdict for verdict in found if verdict and verdict.kept):
            self.progress.note(f"Keeping the pass of {verdict.label}, since nothing that it depends on has changed")

        due = [step for step, verdict in zip(steps, found, strict=True) if verdict is None]
        held = (p.held_bytes for v, _ in due for p in site.model(v.model).paths if p.path == v.path)
        tasks = [partial(self._run, runners[step.verdict.model], step) for step in due]
        ran = iter(in_lanes(tasks, browser, launch, settings.jobs or lane_count(max(held, default=0))))
        verdicts = [verdict or next(ran) for verdict in found]
        for each, verdict in zip(inputs, verdicts, strict=True):
            self.kept.add_verdict(each, verdict)
        return verdicts

    def _runner(self, model: SiteModel) -> PathRunner:
        cases, family = self._samples[model.name], self.family_named(model.family)
        on_cpu = [v for v in self._record.verdicts if (v.model, v.backend) == (model.name, "cpu")]
        on_cpu += self.parity_verdicts if cases.private else []
        failures = [verdict for verdict in self._record.verdicts if verdict.status == "failed"]
        return PathRunner(self.opened, model, family, cases, on_cpu, failures, self.settings.timeout, self.progress)

    def _run(self, runner: PathRunner, step: Step, browser: Browser) -> Verdict:
        """A real GPU takes one model at a time, since nothing says how much memory it has."""
        with self._gpu if step.verdict.adapter and not step.verdict.software_adapter else nullcontext():
            return runner.run(browser, step)

    def _walk(self, browser: Browser, version: str) -> list[str]:
        opened, settings = self.opened, self.settings
        on_gpu = walking_backend(browser, settings.backends) == "webgpu"
        # The record decides which path an app takes.
        passed = [v.key for v in self._record.verdicts if v.status == "passed"]
        inputs = [self._inputs, version, on_gpu and str(browser.adapter), passed]
        problems = []
        if self.kept.has_walk(inputs):
            self.progress.note(f"Keeping the apps' walks in {BROWSER_NAMES[browser.name]}")
        else:
            problems = walk_apps(
                browser, opened.url, opened.site.apps, settings.backends, settings.timeout, self.progress
            )
        if not problems:
            self.kept.add_walk(inputs)
        return problems

    def _gaps(self, verdicts: list[Verdict]) -> Iterator[str]:
        """Why the check fails although none of its `verdicts` need have. No browser stands in for another."""
        site, settings = self.opened.site, self.settings
        for name in settings.browsers:
            own = [verdict for verdict in verdicts if verdict.browser == name]
            where = f" in {BROWSER_NAMES[name]}" * (len(settings.browsers) > 1)
            for variant in variants_without_a_pass(site, own, settings.backends):
                yield f"{variant} has passed whole on no backend{where}."
            for backend in settings.required_backends:
                for variant in variants_without_a_pass(site, own, [backend], every_case=True):
                    yield f"{backend} is required, and {variant} has not passed whole on it{where}, on every case."
