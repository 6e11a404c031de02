"""Whether a site's gates have passed, and on the very bytes that are about to be sent."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tabship.bundles.publish.files import Files, some_of
from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, Site, StoredFile
from tabship.bundles.site.record import changed_files, unproven_variants
from tabship.core.errors import InputError
from tabship.parity.verdicts.verdict import Report

_STALE = "the site changed after this gate ran"


class FailedGates(InputError):
    """The site records a failed gate. It is an error here, since a script must not take it for a deployment."""


@dataclass(frozen=True)
class Clearance:
    record: Report
    """The record to publish. It claims no pass for bytes that were not judged."""
    objections: list[str]

    def require(self, folder: Path) -> None:
        if not self.objections:
            return
        refusal = f"{folder} was not published: {'; '.join(self.objections)}."
        if self.record.problems or any(verdict.status == "failed" for verdict in self.record.verdicts):
            raise FailedGates(f"{refusal} Build it again until it passes, or publish it as it is with --force.")
        remedy = (
            "Run `tabship check` on it (after `tabship bundle`, if a model or its answers changed), or pass --force."
        )
        raise InputError(f"{refusal} {remedy}")


def clearance(folder: Path, site: Site, files: Files) -> Clearance:
    record = Report(stage="site", passed=False, verdicts=[], files=site.judged_files(folder.joinpath))
    judged = record.files
    if VERDICTS_NAME in files:
        record = Report.read(folder / VERDICTS_NAME)
    changed = changed_files(site, record.files, judged)
    changed += [SITE_NAME] * any(part.url for stored in _stored_files(site) for part in stored.parts)
    changed += [name for stored in _stored_files(site) for name in _altered_parts(folder, stored, files)]

    objections = [f"{v.label} of {v.model} failed ({v.reason})" for v in record.verdicts if v.status == "failed"]
    objections += [problem.rstrip(".") for problem in record.problems]
    if not objections and (unproven := unproven_variants(site, record.verdicts)):
        objections.append(f"{some_of(unproven)} never passed in a browser on every case")
    if changed:
        objections.append(f"the gates ran on other bytes of {some_of(changed)}")
        blank = {"metrics": None, "cases": 0}
        record.verdicts = [
            v.skipped(_STALE).model_copy(update=blank) if v.status == "passed" else v for v in record.verdicts
        ]
    return Clearance(record.model_copy(update={"passed": not objections}), objections)


def _stored_files(site: Site) -> Iterator[StoredFile]:
    yield from (runtime.binary for runtime in site.runtimes.values())
    yield from (file for model in site.models for file in model.files.values())


def _altered_parts(folder: Path, stored: StoredFile, files: Files) -> list[str]:
    """A verdict names the whole file's hash, so the parts must match their own hashes and add up to that one."""
    whole = hashlib.sha256()
    for part in stored.parts:
        if part.path not in files:
            raise InputError(f"{folder / part.path} is missing, so the page cannot load. Run `tabship bundle` again.")
        whole.update(files[part.path].read())
    altered = [part.path for part in stored.parts if files[part.path].fingerprint.sha256 != part.sha256]
    return altered if altered or whole.hexdigest() == stored.sha256 else [part.path for part in stored.parts]
