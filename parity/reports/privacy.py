"""A report for people who may not see the private cases: it gives their places in the file, and never their words."""

from typing import TypeVar

from tabship.parity.compare.findings import Finding
from tabship.parity.verdicts.verdict import Report, Verdict

Found = TypeVar("Found", bound=Finding)


def without_private_words(report: Report) -> Report:
    return report.model_copy(update={"verdicts": [_by_place(v) if v.private else v for v in report.verdicts]})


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
