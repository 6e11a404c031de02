"""`tabship compare`"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tabship.bundles.site import return_visit
from tabship.commands.report_files import ReportFiles
from tabship.commands.settings import CompareSettings
from tabship.commands.stored_model import InExport, InSite, StoredModel, open_stored
from tabship.core.cases.file import CasesFile
from tabship.core.cases.privacy import hides_cases
from tabship.core.errors import InputError
from tabship.core.output import require_outside_sites
from tabship.core.progress import Progress
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.reference.labels import add_labels, place_of, right_options
from tabship.parity.release.changes import Release, ReturnVisit, Side
from tabship.parity.release.comparison import ReleaseComparison, Reply
from tabship.parity.reports.wording import describe_change
from tabship.parity.verdicts.verdict import Report
from tabship.settings.declaration import command


@command(CompareSettings)
def compare(settings: CompareSettings) -> Report:
    """Put the same cases to two exports or sites, on the CPU. The report's `release` says what changed."""
    files, file, progress = ReportFiles(settings), settings.cases_file(settings.cases), settings.progress
    assert file is not None
    require_outside_sites(file.path)
    with ExitStack() as stack:
        old, new = (
            open_stored(stack, Path(each), settings.precision, settings.model, flag=None)
            for each in (settings.old, settings.new)
        )
        if old.family is not new.family:
            raise InputError(
                f"{old.folder} holds a model of the {old.family.name} family, and {new.folder} one of the "
                f"{new.family.name} family, so their answers cannot be compared."
            )
        file.reading(old.model.read_cases)
        progress.note(file.reading(new.model.read_cases).sentence)
        labelled = [any(right_options(new.model, case)) for case in new.model.read_cases(file)]
        settings.limits.require_labels(any(labelled))
        _check_labels(old, file, progress)
        old_rules, new_rules = (ResultRules(stored.family, stored.meta) for stored in (old, new))
        comparison = ReleaseComparison(old_rules, new_rules, settings.threshold)
        replies = zip(_replies(old, file), _replies(new, file), strict=True)
        for was, now in progress.track("Both releases", replies, len(labelled)):
            comparison.add(was, now, place_of(now.case))
        release = comparison.release(_side(old), _side(new), _return_visits(old, new), settings.allowed_fall)
    problems = [*_problems(release, settings.min_accuracy)]
    problems += [f"{new.folder} has failed a gate in {new.precision}."] * new.has_failed
    report = Report(stage="compare", passed=not problems, problems=problems, verdicts=[], files={}, release=release)
    files.write(report)
    return report


def _check_labels(old: StoredModel, file: CasesFile, progress: Progress) -> None:
    """With none that the old release knows, no fall in accuracy could show."""
    known, first_fault = False, None
    for options, faults in (right_options(old.model, case) for case in old.model.read_cases(file)):
        known, first_fault = known or bool(options), first_fault or next(iter(faults), None)
    example = "" if hides_cases() else f" For example, {first_fault}"
    if first_fault and not known:
        raise InputError(f"No label names an option of {old.folder}. Correct the labels, or remove them.{example}")
    if first_fault:
        progress.warn(f"Some labels name no option of {old.folder}, and count as wrong.{example}")


def _replies(stored: StoredModel, file: CasesFile) -> Iterator[Reply]:
    answer = stored.answerer("expanded")
    for case in stored.model.read_cases(file):
        if (outcome := answer(case)).result is None:
            raise InputError(f"{stored.folder} gives NaN on {case.origin}. Run `tabship parity` on its export.")
        add_labels(stored.model, case, outcome)
        yield Reply(case, outcome)


def _side(stored: StoredModel) -> Side:
    classes = stored.family.classes(stored.meta)
    return Side(
        folder=str(stored.folder), variant=stored.precision, download_bytes=stored.download_bytes, classes=classes
    )


def _return_visits(old: InExport | InSite, new: InExport | InSite) -> list[ReturnVisit]:
    if isinstance(old, InSite) and isinstance(new, InSite):
        sites = [return_visit.Served(each.folder, each.site, each.entry, each.precision) for each in (old, new)]
        return [*return_visit.between_sites(*sites)]
    had, wanted = (
        return_visit.parts_of_export(each.export, each.variant)
        if isinstance(each, InExport)
        else return_visit.parts_of_variant(each.entry, each.precision)
        for each in (old, new)
    )
    fetched = return_visit.bytes_beyond(had, wanted)
    return [ReturnVisit(backend=None, model_bytes=fetched, first_visit_bytes=sum(wanted.values()))]


def _problems(release: Release, min_accuracy: float | None) -> Iterator[str]:
    if release.accuracy and release.accuracy.regressed:
        yield f"The new release has regressed: {describe_change(release.accuracy)}."
    if min_accuracy is not None and (new := release.new.labelled) and new.accuracy_with() < min_accuracy:
        yield f"The new release's accuracy is {new.accuracy_with():.1%}, under the limit of {100 * min_accuracy:g}%."
