"""What every gate does around its own runs, on the CPU or in a browser."""

from collections.abc import Iterable
from typing import Protocol

from tabship.core.outcomes import Answered
from tabship.core.progress import Progress
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.declaration import flag_for
from tabship.settings.limits import LimitSettings


class Gate(Protocol):
    @property
    def settings(self) -> LimitSettings: ...

    @property
    def progress(self) -> Progress: ...

    @property
    def planned(self) -> list[Verdict]:
        """A blank verdict for each run, which names its cases and its limits."""

    def cases_of(self, model: str) -> Iterable[Answered]: ...

    def judge(self) -> Report:
        """Make the runs, and store what an export or a site keeps of them."""


def run_gate(gate: Gate, baseline: Baseline | None = None) -> Report:
    """The baseline is applied after the report is stored, since it says nothing about the export or the site."""
    if gate.settings.min_accuracy is not None:
        rows = (row.outcome for model in {verdict.model for verdict in gate.planned} for row in gate.cases_of(model))
        remedy = "Give --cases a file that has them, and give `check` that export as --reference."
        gate.settings.require_labels(any(row.right_options or row.labels_left_out for row in rows), remedy)
    if baseline:
        baseline.require_comparable(gate.planned, gate.cases_of)
    report = gate.judge()
    _warn_of_idle_limits(gate, report)
    return baseline.applied(report) if baseline else report


def _warn_of_idle_limits(gate: Gate, report: Report) -> None:
    """A limit that was given and held nothing must not look as if it had been met."""
    measured = [v.metrics for v in report.verdicts if v.metrics and v.metrics.not_finite < v.metrics.decisions]
    kinds = sorted({metrics.kind for metrics in measured})
    outputs = {*kinds, *("relative errors" for metrics in measured if metrics.relative_errors)}
    for name in gate.settings.idle_limits(outputs) if measured else ():
        gate.progress.warn(f"{flag_for(name)} has no effect on this model, which gives {' or '.join(kinds)}.")
