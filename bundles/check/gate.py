"""The gate in the browser: every chosen path of a site's models, its apps, and the record that the site keeps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tabship.bundles.check.app_walk import failed_on_gpu, walk_apps, walking_backend
from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.browsers.interface import Browser
from tabship.bundles.check.plan import plan_path
from tabship.bundles.check.runner import PathRunner
from tabship.bundles.check.sample import Sample
from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.footprint import first_visits
from tabship.bundles.site.index import VERDICTS_NAME
from tabship.bundles.site.record import (
    Hashes,
    edited_references,
    merged,
    unjudged,
    variants_without_a_pass,
    write_record,
)
from tabship.core.errors import InputError
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Family
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.browser import BrowserGateSettings

_NOT_WALKED = "The check stopped before it had walked the apps."


@dataclass
class BrowserGate:
    opened: OpenSite
    family_named: Callable[[str], Family]
    settings: BrowserGateSettings
    progress: Progress
    private: Answers | None = None
    parity_verdicts: Sequence[Verdict] = ()
    """The CPU's on the `private` cases, which the site may have been bundled too early to record."""

    @cached_property
    def planned(self) -> list[Verdict]:
        """A variant is held to the limits that parity used for it, unless the settings change them."""
        settings, planned = self.settings, []
        on_cpu = {(v.model, v.variant): v.limits for v in reversed(self._earlier.verdicts) if v.backend == "cpu"}
        for model in self.opened.site.models:
            blanks = (blank for name in settings.browsers for blank in unjudged(model, name))
            spare = {path for path, setting in model.spare_paths().items() if getattr(settings, setting) is None}
            spare -= {v.path for v in self._earlier.verdicts if (v.model, v.status) == (model.name, "failed")}
            for blank in (blank for blank in blanks if settings.selects(blank) and blank.path not in spare):
                limits = settings.limits_over(on_cpu.get((model.name, blank.variant), blank.limits), blank.variant)
                planned.append(blank.model_copy(update={"limits": limits, **self._samples[model.name].description}))
        return planned

    def judge(self) -> Report:
        opened, site, settings, earlier = self.opened, self.opened.site, self.settings, self._earlier
        if not self.planned:
            raise InputError("The site has no path with these flags. `tabship inspect` lists those that it has.")
        files = site.judged_files(opened.file)
        edited = edited_references(site, earlier.files, files)
        problems = [f"{name} was edited, so it is no record of PyTorch. Run `tabship bundle` again." for name in edited]
        # With their first hashes, so that a second check finds the same.
        recorded_files = files | {name: earlier.files[name] for name in edited}
        verdicts: list[Verdict] = []
        walked_on_gpu = False
        for name in settings.browsers:
            with BROWSERS[name].launch(settings, "webgpu" in settings.backends, opened.fetcher.certificates) as browser:
                verdicts += self._verdicts(browser)
                record = merged(site, earlier, files, verdicts)
                # An app loads no variant that has failed, so it is walked only if the record is clean.
                if site.apps and not any(verdict.status == "failed" for verdict in record):
                    self._write(
                        record, [*problems, *filter(failed_on_gpu, earlier.problems), _NOT_WALKED], recorded_files
                    )
                    problems += walk_apps(
                        browser, opened.url, site.apps, settings.backends, settings.timeout, self.progress
                    )
                    walked_on_gpu |= walking_backend(browser, settings.backends) == "webgpu"
        if not walked_on_gpu:
            problems += filter(failed_on_gpu, earlier.problems)
        self._write(record, problems, recorded_files)

        problems = [*self._gaps(verdicts, record), *problems]
        passed = not problems and not any(verdict.status == "failed" for verdict in verdicts)
        visits = list(first_visits(site, opened.folder, record))
        return Report(
            stage="check", passed=passed, problems=problems, verdicts=verdicts, files=files, first_visits=visits
        )

    @cached_property
    def _earlier(self) -> Report:
        return Report.read(self.opened.file(VERDICTS_NAME), "Run `tabship bundle` again.")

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

    def _verdicts(self, browser: Browser) -> Iterator[Verdict]:
        for model in self.opened.site.models:
            cases, family = self._samples[model.name], self.family_named(model.family)
            on_cpu = [v for v in self._earlier.verdicts if (v.model, v.backend) == (model.name, "cpu")]
            on_cpu += self.parity_verdicts if cases.private else []
            runner = PathRunner(
                browser, self.opened, model, family, cases, on_cpu, self.settings.timeout, self.progress
            )
            for blank in (v for v in self.planned if (v.model, v.browser) == (model.name, browser.name)):
                for verdict, seconds in plan_path(blank, model, browser.adapter, self.settings):
                    yield verdict if verdict.reason else runner.run(verdict, seconds)

    def _write(self, record: list[Verdict], problems: list[str], files: Hashes) -> None:
        if self.opened.is_local:
            write_record(self.opened.folder, self.opened.site, record, problems, files)

    def _gaps(self, verdicts: list[Verdict], record: list[Verdict]) -> Iterator[str]:
        """Why the check fails although none of its own `verdicts` need have."""
        site = self.opened.site
        for variant in variants_without_a_pass(site, verdicts, self.settings.backends):
            yield f"{variant} has passed whole on no backend."
        for backend in self.settings.required_backends:
            for variant in variants_without_a_pass(site, verdicts, [backend], every_case=True):
                yield f"{backend} is required, and {variant} has not passed whole on it, on every case."
        failed_now = {verdict.key for verdict in verdicts if verdict.status == "failed"}
        yield from (_still_failing(v) for v in record if v.status == "failed" and v.key not in failed_now)


def _still_failing(verdict: Verdict) -> str:
    cases = f"{verdict.cases_total:,} {'private' if verdict.private else 'built-in'} cases"
    if verdict.backend == "cpu":
        remedy = "Make `tabship parity` pass on those, and bundle again."
    else:
        reference = "with" if verdict.private else "without"
        remedy = f"It stands until they pass there, {reference} --reference."
    failure = f"The site still records a failure of {verdict.label} on {cases}: {verdict.reason}."
    return f"{failure} {remedy} To start afresh, delete the site."
