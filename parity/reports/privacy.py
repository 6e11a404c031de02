"""A report for people who may not see the private cases: it gives their places in the file, and never their words."""

from typing import TypeVar

from tabship.parity.compare.findings import Finding
from tabship.parity.release.changes import Release
from tabship.parity.verdicts.verdict import Report, Verdict

Found = TypeVar("Found", bound=Finding)


def without_private_words(report: Report) -> Report:
    verdicts = [_by_place(verdict) if verdict.private else verdict for verdict in report.verdicts]
    return report.model_copy(update={"verdicts": verdicts, "release": report.release and _unquoted(report.release)})


def _unquoted(release: Release) -> Release:
    blanks = dict.fromkeys(["state", *("old", "new", "label") * release.has_private_answers], "")
    unscored = {"score": None} if release.has_private_classes else {}
    return release.model_copy(
        update={
            "old": release.old.model_copy(update=unscored),
            "new": release.new.model_copy(update=unscored),
            "flips": [_placed(flip).model_copy(update=blanks) for flip in release.flips],
            "crossed": [*map(_placed, release.crossed)],
        }
    )


def _by_place(verdict: Verdict) -> Verdict:
    lists = ("worst", "changed", "crossed", "mismatches")
    return verdict.model_copy(
        update={
            **{name: [*map(_placed, getattr(verdict, name))] for name in lists},
            "explanation": verdict.explanation and _placed(verdict.explanation),
            "worst_cases": [],
            "reason": verdict.public().reason,
        }
    )


def _placed(finding: Found) -> Found:
    blanks: dict[str, str] = {name: "" for name in ("decision", "detail") if name in type(finding).model_fields}
    return finding.model_copy(update={"case": finding.place or "a case", **blanks})
