"""Holding a report to an earlier one, so that error and size cannot creep up within their limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.names import Precision
from tabship.parity.compare.findings import AgainstBaseline, Change
from tabship.parity.compare.metrics import Metrics
from tabship.parity.reports.wording import describe_change, model_prefix
from tabship.parity.verdicts.verdict import DOWNLOAD, Report, Verdict

_REMEDY = "Give --baseline a report that --json wrote."
_RENEW = "Run once with --json and without --baseline, and use that report from then on."


@dataclass(frozen=True)
class Tolerance:
    """A figure may grow by a share of itself, and then by an amount, which covers figures near zero."""

    share: float
    amount: float

    def change(self, figure: str, before: float, after: float) -> Change:
        allowed = before * (1 + self.share) + self.amount
        return Change(figure=figure, before=before, after=after, allowed=allowed, regressed=after > allowed)


_SIZE = Tolerance(0.01, 10_000)
_COUNT = Tolerance(0.25, 2)
# Of averages, and of the worst Δp. In fp32 both are the last bits' noise, which differs from one machine to the next.
_EXACT = Tolerance(0.25, 1e-5), Tolerance(0.5, 5e-5)
_ROUNDED = Tolerance(0.25, 5e-4), Tolerance(0.5, 5e-3)
# The same for 1 − cosine, which goes with the square of the error.
_EXACT_COSINE = Tolerance(0.25, 1e-9), Tolerance(0.5, 1e-8)
_ROUNDED_COSINE = Tolerance(0.25, 2e-6), Tolerance(0.5, 2e-5)


@dataclass(frozen=True)
class Baseline:
    path: Path
    report: Report

    @classmethod
    def read(cls, path: Path) -> Self:
        data = read_json(path, _REMEDY)
        if not isinstance(data, dict) or data.get("format") != Report.model_fields["format"].default:
            raise InputError(f"{path} is not a tabship report. {_REMEDY}")
        report = Report.parse(data, str(path))
        if report.stage == "site":
            raise InputError(f"{path} is a site's record, which does not say what cases it is about. {_REMEDY}")
        return cls(path, report)

    def require_comparable(self, planned: list[Verdict]) -> None:
        """Refuse a baseline that would prove nothing about these runs, before they are made."""
        pairs = [(earlier, now) for now in planned for earlier in self._of_variant(now, planned)]
        if not pairs:
            raise InputError(
                f"The baseline {self.path} is about {_variants(self.report.verdicts) or 'nothing'}, "
                f"not {_variants(planned)}. {_RENEW}"
            )
        for earlier, now in pairs:
            if earlier.backend == now.backend and earlier.metrics and earlier.cases_sha256 != now.cases_sha256:
                raise InputError(
                    f"The baseline {self.path} was measured on other cases ({_cases(earlier)}) than this run's "
                    f"({_cases(now)}), so their errors cannot be compared. {_RENEW}"
                )

    def applied(self, report: Report) -> Report:
        """`report` with each run beside its earlier self. A regression fails the report, and leaves the verdict."""
        verdicts = [
            verdict.model_copy(update={"baseline": _compare(self._of_variant(verdict, report.verdicts), verdict)})
            for verdict in report.verdicts
        ]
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


def _variants(verdicts: list[Verdict]) -> str:
    return ", ".join(dict.fromkeys(f"{verdict.variant} of {verdict.model}" for verdict in verdicts))


def _cases(verdict: Verdict) -> str:
    return f"{verdict.cases_total:,} {'private' if verdict.private else 'built-in'}"


def _compare(of_variant: list[Verdict], now: Verdict) -> AgainstBaseline | None:
    if now.metrics is None:
        return None
    if not of_variant:
        return AgainstBaseline(changes=[], note=f"nothing was compared, since the baseline has no such {now.variant}")
    # Engines differ only by rounding, so a run on another one serves if there is none on this.
    alike = (v for v in of_variant if (v.path._replace(engine=now.engine), *v.key[2:]) == now.key[1:] and not v.cut)
    earlier = min(alike, key=lambda verdict: (verdict.metrics is None, verdict.engine != now.engine), default=None)
    size = (earlier or of_variant[0]).download_bytes
    changes = [_SIZE.change(DOWNLOAD, size, now.download_bytes)] if size and now.download_bytes else []
    if earlier is None or earlier.metrics is None:
        why = "the baseline did not run this graph on this backend"
    elif earlier.cases_sha256 != now.cases_sha256:
        why = "the baseline was measured on other cases"
    elif earlier.cases != now.cases:
        why = f"the baseline's time covered {earlier.cases:,} cases, and this run's {now.cases:,}"
    elif now.sampled and now.shortest_first != earlier.shortest_first:
        why = "the samples hold other cases"
    elif now.sampled and (earlier.budget_s or now.budget_s):
        why = "each sample holds its own run's worst cases"
    elif earlier.metrics.kind != now.metrics.kind:
        why = f"the baseline's model gave {earlier.metrics.kind}, and this one gives {now.metrics.kind}"
    elif earlier.metrics.not_finite:
        why = "the baseline's answers were not finite"
    else:
        return AgainstBaseline(changes=[*changes, *_error_changes(earlier.metrics, now.metrics, now.variant)])
    return AgainstBaseline(changes=changes, note=f"errors were not compared, since {why}")


def _error_changes(before: Metrics, after: Metrics, variant: Precision) -> Iterator[Change]:
    average, worst = _EXACT if variant == "fp32" else _ROUNDED
    of_mean, of_worst = average, worst
    if after.embeddings:
        of_mean, of_worst = _EXACT_COSINE if variant == "fp32" else _ROUNDED_COSINE
    yield of_mean.change(f"mean {after.errors.name}", before.errors.mean, after.errors.mean)
    yield of_worst.change(f"worst {after.errors.name}", before.errors.worst, after.errors.worst)
    if before.embeddings and after.embeddings:
        changed = (m.ranked - m.same_nearest for m in (before.embeddings, after.embeddings))
        yield _COUNT.change("changed nearest neighbours", *changed)
    elif not after.values:
        yield _COUNT.change("changed top answers", before.changed_tops, after.changed_tops)
    for output, error in after.relative_errors.items():
        if output in before.relative_errors:
            yield average.change(f"relative error of {output}", before.relative_errors[output], error)
    if (was := before.crossings) and (now := after.crossings) and was.threshold == now.threshold:
        yield _COUNT.change("threshold crossings", was.fell + was.rose, now.fell + now.rose)
