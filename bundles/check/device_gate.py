"""The gate on someone's own device: judging the file that the page's "Prove it on this device" saved."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from tabship.bundles.check.runner import new_comparison
from tabship.bundles.check.sample import Sample
from tabship.bundles.check.site_record import SiteRecord
from tabship.bundles.publish.files import some_of
from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.index import SiteModel
from tabship.bundles.site.record import unjudged
from tabship.core.documents import Document
from tabship.core.errors import InputError, first_line
from tabship.core.manifest import META_NAME
from tabship.core.names import BrowserName
from tabship.core.outcomes import Outcome
from tabship.core.progress import Progress
from tabship.core.run import ExecutionPath
from tabship.exporter.families.protocol import Family
from tabship.parity.reference.answers_file import Answers
from tabship.parity.reports.wording import one_line
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.browser import BrowserGateSettings

_AGAIN = 'Press "Prove it on this device" again, on a page that serves this site, and save the file.'


class SavedAnswer(BaseModel):
    outcome: Outcome
    results: list[Any]


class SavedOutcomes(Document):
    format: str = "tabship-outcomes"
    version: int = 1
    device: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    browser: BrowserName
    user_agent: str
    edition: str
    files: dict[str, str]
    """The SHA-256 of the scripts and the cases, as the device fetched them."""
    model: str
    path: ExecutionPath
    adapter: str | None
    software_adapter: bool
    notes: list[str]
    """Why the page passed over a faster path."""
    answers: list[SavedAnswer]
    """In the cases' order. There are fewer if the visitor stopped it, or after an `error`."""
    error: str | None


def _as_text(words: str) -> str:
    return one_line(first_line(words or "nothing"))


@dataclass
class DeviceGate:
    opened: OpenSite
    family_named: Callable[[str], Family]
    settings: BrowserGateSettings
    progress: Progress
    file: Path

    @cached_property
    def planned(self) -> list[Verdict]:
        saved = self._saved
        blank = next((v for v in unjudged(self._model, saved.browser) if v.path == saved.path.path), None)
        if blank is None or len(saved.answers) > len(self._cases):
            raise InputError(f"{self.file} has a path or cases that this site lacks. {_AGAIN}")
        facts = {
            "reason": "",
            "device": one_line(saved.device),
            "browser_version": _as_text(saved.user_agent),
            "adapter": _as_text(saved.adapter or "unnamed adapter") if blank.backend == "webgpu" else None,
            "software_adapter": saved.software_adapter,
            "limits": self._record.limits_for(blank, self.settings),
        }
        return [blank.model_copy(update=facts | self._cases.description)]

    def cases_of(self, model: str) -> Sample:
        return self._cases

    def judge(self) -> Report:
        record, verdict = self._record, self._judged(*self.planned)
        for note in self._saved.notes:
            self.progress.warn(f"The page said on {verdict.device}: {_as_text(note)}.")
        if not self.opened.is_local:
            self.progress.warn("Only a site's folder keeps the verdict. Check that, and publish it again.")
        record.add([verdict])
        record.write([*record.problems, *record.edits()])
        problems = [*record.failures_besides([verdict]), *record.edits()]
        if verdict.status == "not run":
            problems.append(f"There is no verdict, since {verdict.reason}. Let it finish.")
        for backend in set(self.settings.required_backends) - {verdict.backend}:
            problems.append(f"{backend} is required, and the page ran {verdict.backend} on {verdict.device}.")
        passed = verdict.status == "passed" and not problems
        return Report(stage="check", passed=passed, problems=problems, verdicts=[verdict], files=record.files)

    @cached_property
    def _record(self) -> SiteRecord:
        return SiteRecord(self.opened)

    @cached_property
    def _saved(self) -> SavedOutcomes:
        saved, site = SavedOutcomes.read(self.file, _AGAIN), self.opened.site
        if saved.edition != site.edition:
            raise InputError(f"{self.file} was saved from another site, or from another build of this one. {_AGAIN}")
        # A host may add to a page, so the device hashes none.
        names = [*(name for name in site.code if not name.endswith(".html")), site.model(saved.model).answers]
        if other := [name for name in names if saved.files.get(name) != self._record.files[name]]:
            raise InputError(f"{self.file} was saved with other bytes of {some_of(other)} than this site's. {_AGAIN}")
        return saved

    @property
    def _model(self) -> SiteModel:
        return self.opened.site.model(self._saved.model)

    @cached_property
    def _cases(self) -> Sample:
        return Sample(Answers.open(self.opened.file(self._model.answers)), None)

    def _judged(self, verdict: Verdict) -> Verdict:
        saved, model = self._saved, self._model
        if saved.error is not None:
            verdict.cases = min(len(saved.answers) + 1, verdict.cases_total)
            return verdict.failed(f"the page failed: {_as_text(saved.error)}", "Try it again there.")
        meta = json.loads(b"".join(self.opened.file(part.path).read_bytes() for part in model.files[META_NAME].parts))
        comparison = new_comparison(verdict, model, self.family_named(model.family), meta)
        try:
            for row, answer in zip(self._cases, saved.answers, strict=False):
                comparison.add(row.case, row.outcome, answer.outcome, answer.results)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.file} is damaged at case {comparison.cases}. {_AGAIN}") from error
        if saved.answers:
            verdict = verdict.judged(comparison)
        if verdict.status != "failed" and verdict.cases < verdict.cases_total:
            return verdict.skipped(f"it was stopped after {verdict.cases:,} of {verdict.cases_total:,} cases")
        return verdict
