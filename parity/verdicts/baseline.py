"""Holding a report to an earlier one, so that a retrain cannot lose accuracy, nor error and size creep up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.outcomes import Answered
from tabship.parity.compare.case_figures import case_id
from tabship.parity.compare.findings import AgainstBaseline
from tabship.parity.reports.wording import describe_change, model_prefix
from tabship.parity.verdicts import tolerances
from tabship.parity.verdicts.paired_runs import PairedRuns
from tabship.parity.verdicts.verdict import DOWNLOAD, Report, Verdict

_REMEDY = "Give --baseline a report that --json wrote."
_RENEW = "Run once with --json and without --baseline, and use that report from then on."


@dataclass(frozen=True)
class Baseline:
    path: Path
    report: Report
    max_accuracy_fall: float | None = None

    @classmethod
    def read(cls, path: Path, max_accuracy_fall: float | None = None) -> Self:
        data = read_json(path, _REMEDY)
        if not isinstance(data, dict) or data.get("format") != Report.model_fields["format"].default:
            raise InputError(f"{path} is not a tabship report. {_REMEDY}")
        report = Report.parse(data, str(path))
        if report.stage == "site":
            raise InputError(f"{path} is a site's record, which does not say what cases it is about. {_REMEDY}")
        if report.stage == "compare":
            raise InputError(f"{path} compares two releases, and holds no gate's figures. {_REMEDY}")
        return cls(path, report, max_accuracy_fall)

    def require_comparable(self, planned: list[Verdict], cases_of: Callable[[str], Iterable[Answered]]) -> None:
        """Refuse a baseline that would prove nothing about these runs, before they are made."""
        pairs = [(earlier, now) for now in planned for earlier in self._of_variant(now, planned)]
        if not pairs:
            raise InputError(
                f"The baseline {self.path} is about {_variants(self.report.verdicts) or 'nothing'}, "
                f"not {_variants(planned)}. {_RENEW}"
            )
        for earlier, now in pairs:
            is_other = earlier.backend == now.backend and earlier.metrics and earlier.cases_sha256 != now.cases_sha256
            if is_other and not _shares_a_case(self._of_variant(now, planned), cases_of(now.model)):
                raise InputError(
                    f"The baseline {self.path} was measured on other cases ({_cases(earlier)}) than this run's "
                    f"({_cases(now)}), and lists none of these. {_RENEW}"
                )

    def applied(self, report: Report) -> Report:
        """`report` with each run beside its earlier self. A regression fails the report, and leaves the verdict."""
        compared = (_compare(self._of_variant(v, report.verdicts), v, self.max_accuracy_fall) for v in report.verdicts)
        verdicts = [v.model_copy(update={"baseline": each}) for v, each in zip(report.verdicts, compared, strict=True)]
        regressions = dict.fromkeys(
            f"{model_prefix(report, verdict.model)}{verdict.variant if change.figure == DOWNLOAD else verdict.label} "
            f"has regressed: {describe_change(change)}."
            for verdict in verdicts
            for change in (verdict.baseline.changes if verdict.baseline else [])
            if change.regressed
        )
        problems = [*report.problems, *regressions]
        passed = report.passed and not regressions
        return report.model_copy(update={"verdicts": verdicts, "problems": problems, "passed": passed})

    def _of_variant(self, now: Verdict, all_now: list[Verdict]) -> list[Verdict]:
        """Lone models are paired whatever their names, since each training run tends to get a folder of its own."""
        earlier = self.report.verdicts
        lone = all(len({verdict.model for verdict in verdicts}) == 1 for verdicts in (earlier, all_now))
        return [
            verdict for verdict in earlier if verdict.variant == now.variant and (lone or verdict.model == now.model)
        ]


def _shares_a_case(earlier: list[Verdict], cases: Iterable[Answered]) -> bool:
    listed = {int(id_) for verdict in earlier if verdict.by_case for id_ in verdict.by_case.case_ids}
    return any(case_id(row.case) in listed for row in cases)


def _variants(verdicts: list[Verdict]) -> str:
    return ", ".join(dict.fromkeys(f"{verdict.variant} of {verdict.model}" for verdict in verdicts))


def _cases(verdict: Verdict) -> str:
    return f"{verdict.cases_total:,} {'private' if verdict.private else 'built-in'}"


def _compare(of_variant: list[Verdict], now: Verdict, max_fall: float | None) -> AgainstBaseline | None:
    if now.metrics is None:
        return None
    if not of_variant:
        return AgainstBaseline(changes=[], note=f"nothing was compared, since the baseline has no such {now.variant}")
    # Engines differ only by rounding, so a run on another one serves if there is none on this.
    alike = (v for v in of_variant if (v.path._replace(engine=now.engine), *v.key[2:]) == now.key[1:] and not v.cut)
    earlier = min(alike, key=lambda verdict: (verdict.metrics is None, verdict.engine != now.engine), default=None)
    size = (earlier or of_variant[0]).download_bytes
    changes = [tolerances.SIZE.change(DOWNLOAD, size, now.download_bytes)] if size and now.download_bytes else []
    # Accuracy is the model's and hardly the path's, so the baseline's fullest run serves for any.
    fullest = max(of_variant, key=lambda v: (bool(v.metrics and v.accuracy), v.cases, v is earlier))
    scored = PairedRuns(fullest, now) if fullest.metrics else None
    accuracy = scored.accuracy_change(max_fall) if scored else None
    changes += [accuracy] if accuracy else []
    paired = PairedRuns(earlier, now) if earlier and earlier.metrics else None
    if why := _why_not_compared(earlier, now, paired):
        note = f"errors were not compared, since {why}"
    else:
        assert paired
        note = ""
        changes += paired.error_changes()
    if fullest.accuracy and not accuracy:
        note += f"{'; ' * bool(note)}accuracy was not compared, since no shared case has a label in both runs"
    counted = scored if why else paired
    cases, other_answers = (counted.cases, counted.other_answers) if counted else (0, None)
    return AgainstBaseline(changes=changes, note=note, cases=cases, other_answers=other_answers)


def _why_not_compared(earlier: Verdict | None, now: Verdict, paired: PairedRuns | None) -> str | None:
    if not (earlier and earlier.metrics and now.metrics and paired):
        return "the baseline did not run this graph on this backend"
    if not paired.cases:
        return "the two runs share no case" if earlier.by_case else "the baseline does not list its cases"
    if earlier.metrics.kind != now.metrics.kind:
        return f"the baseline's model gave {earlier.metrics.kind}, and this one gives {now.metrics.kind}"
    return "the baseline's answers were not finite" if earlier.metrics.not_finite else None
