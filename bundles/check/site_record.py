"""A site's record, as one check reads it, adds to it and writes it back."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.index import VERDICTS_NAME
from tabship.bundles.site.record import edited_references, merged, write_record
from tabship.core.limits import Limits
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.limits import LimitSettings


class SiteRecord:
    def __init__(self, opened: OpenSite) -> None:
        self._opened = opened
        self._earlier = Report.read(opened.file(VERDICTS_NAME), "Run `tabship bundle` again.")
        self._fresh: list[Verdict] = []
        self.files = opened.site.judged_files(opened.file)
        self._edited = edited_references(opened.site, self._earlier.files, self.files)
        self.verdicts = self._earlier.verdicts
        self.problems = self._earlier.problems
        """Those that it had before this check."""

    def limits_for(self, blank: Verdict, settings: LimitSettings) -> Limits:
        """A variant is held to the limits that parity used for it, unless the settings change them."""
        on_cpu = (
            v for v in self._earlier.verdicts if (v.model, v.variant, v.backend) == (blank.model, blank.variant, "cpu")
        )
        return settings.limits_over(next(on_cpu, blank).limits, blank.variant)

    def edits(self) -> list[str]:
        return [
            f"{name} was edited, so it is no record of PyTorch. Run `tabship bundle` again." for name in self._edited
        ]

    def add(self, fresh: Sequence[Verdict]) -> None:
        self._fresh += fresh
        self.verdicts = merged(self._opened.site, self._earlier, self.files, self._fresh)

    def write(self, problems: Sequence[str]) -> None:
        """An edited file keeps its first hash, so that a second check finds the same."""
        if self._opened.is_local:
            files = self.files | {name: self._earlier.files[name] for name in self._edited}
            write_record(self._opened.folder, self._opened.site, self.verdicts, [*dict.fromkeys(problems)], files)

    def failures_besides(self, fresh: Sequence[Verdict]) -> Iterator[str]:
        failed_now = {verdict.key for verdict in fresh if verdict.status == "failed"}
        return (_still_failing(v) for v in self.verdicts if v.status == "failed" and v.key not in failed_now)


def _still_failing(verdict: Verdict) -> str:
    cases = f"{verdict.cases_total:,} {'private' if verdict.private else 'built-in'} cases"
    if verdict.backend == "cpu":
        remedy = "Make `tabship parity` pass on those, and bundle again."
    elif verdict.device:
        query = urlencode({"model": verdict.model, **verdict.path._asdict()})
        remedy = f"It stands until they pass on the page at ?{query}, with the same name for the device."
    else:
        reference = "with" if verdict.private else "without"
        remedy = f"It stands until they pass there, {reference} --reference."
    failure = f"The site still records a failure of {verdict.label} on {cases}: {verdict.reason}."
    return f"{failure} {remedy} To start afresh, delete the site."
