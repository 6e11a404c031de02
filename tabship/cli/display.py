"""Progress on standard error, and results on standard output."""

import shlex
import time
from collections.abc import Iterable, Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from tabship.bundles.site import Site
from tabship.core.manifest import Export
from tabship.core.progress import Item, Progress
from tabship.parity.metrics import Difference
from tabship.parity.verdicts import Report, Verdict

_STATUS_STYLES = {"passed": "green", "failed": "bold red", "not run": "yellow"}
_LOG_INTERVAL_S = 20
_LOG_WIDTH = 140
_WORST_SHOWN_ON_A_PASS = 3
_CHANGED_SHOWN = 50


def _console(stderr: bool = False) -> Console:
    # No markup, since names come from users' files.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    return console


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._console = _console(stderr=True)

    def note(self, message: str) -> None:
        self._console.print(message, style="dim", soft_wrap=True)

    def warn(self, message: str) -> None:
        self._console.print(f"warning: {message}", style="yellow", soft_wrap=True)

    def track(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        if self._console.is_terminal:
            yield from track(items, label, total=total, console=self._console)
            return
        logged_at = float("-inf")
        for done, item in enumerate(items):
            if time.monotonic() - logged_at > _LOG_INTERVAL_S:
                logged_at = time.monotonic()
                self.note(f"{label}: {done} of {total}")
            yield item


def show(result: Any, flags: dict[str, Any]) -> None:
    console = _console()
    if isinstance(result, Export):
        _show_export(console, result)
    elif isinstance(result, Site):
        _say(console, f"Wrote {flags['out']}. Gate it with: tabship check {shlex.quote(str(flags['out']))}")
    elif isinstance(result, Report):
        _show_report(console, result)
    else:
        _show_export(console, result.export)
        _show_report(console, result.report)
        if not result.passed:
            _say(console, f"{flags['out']} was left as it was. The export and the reports are in {result.work}.")
        if result.site:
            _say(console, f"Open the page with: tabship serve {shlex.quote(str(result.site))}")


def _say(console: Console, line: str, style: str = "") -> None:
    printable = "".join(character if character.isprintable() else "?" for character in line)
    console.print(printable, style=style, soft_wrap=True)


def _show_export(console: Console, export: Export) -> None:
    manifest = export.manifest
    sizes = ", ".join(f"{v.precision} {export.download_bytes(v) / 1e6:,.1f} MB" for v in manifest.variants)
    _say(console, f"Exported {manifest.source.name} ({manifest.parameters:,} parameters) to {export.folder}: {sizes}")


def _show_report(console: Console, report: Report) -> None:
    models = list(dict.fromkeys(verdict.model for verdict in report.verdicts))
    for model in models:
        verdicts = [verdict for verdict in report.verdicts if verdict.model == model]
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, title=Text(model) if len(models) > 1 else None)
        for heading in ("Run", "Verdict", "Cases", "Same top", "Mean Δp", "Worst Δp", "Max |Δlogit|"):
            table.add_column(heading, justify="left" if heading in ("Run", "Verdict") else "right")
        for verdict in verdicts:
            table.add_row(verdict.label, Text(verdict.status, _STATUS_STYLES[verdict.status]), *_figures(verdict))
        console.print(table)
        for verdict in verdicts:
            _explain(console, verdict)
    for problem in report.problems:
        _say(console, problem, "red")
    _say(console, "PASSED" if report.passed else "FAILED", "bold green" if report.passed else "bold red")


def _figures(verdict: Verdict) -> list[str]:
    cases, m = f"{verdict.cases}/{verdict.cases_total}", verdict.metrics
    if m is None:
        return [cases]
    same = f"{m.decisions - m.not_finite - m.changed_tops}/{m.decisions}"
    return [cases, same, *(f"{value:.2g}" for value in (m.mean_dp, m.worst_dp, m.max_logit_diff))]


def _explain(console: Console, verdict: Verdict) -> None:
    _say(console, f"{verdict.label}: {verdict.status}{': ' * bool(verdict.reason)}{verdict.reason}")
    if verdict.adapter and verdict.metrics:
        nodes = "not reported" if verdict.cpu_nodes is None else ", ".join(verdict.cpu_nodes) or "none"
        _say(console, f"  adapter: {verdict.adapter}; nodes on the CPU: {nodes}", "dim")
    if (m := verdict.metrics) and m.max_hidden_diff is not None:
        texts = "".join(f"; same {kind} in {same}/{verdict.cases} cases" for kind, same in m.same_texts.items())
        errors = ", ".join(f"{output} {error:.2g}" for output, error in m.relative_errors.items())
        _say(console, f"  max |Δhidden| {m.max_hidden_diff:.2g}; relative error: {errors}{texts}", "dim")
    for difference in verdict.changed[:_CHANGED_SHOWN]:
        _say(console, f"  {_describe(difference)}")
    if (unshown := len(verdict.changed) - _CHANGED_SHOWN) > 0:
        _say(console, f"  and {unshown:,} more changed answers, which the JSON report lists")
    if verdict.status == "failed":
        for difference in verdict.worst:
            if difference not in verdict.changed[:_CHANGED_SHOWN]:
                _say(console, f"  {_describe(difference)}")
        _say(console, f"  Next: {verdict.advice}", "bold")
    elif verdict.worst:
        _say(console, f"  worst: {'; '.join(map(_describe, verdict.worst[:_WORST_SHOWN_ON_A_PASS]))}", "dim")


def _describe(difference: Difference) -> str:
    amount = "not finite" if difference.dp is None else f"Δp {difference.dp:.2g}"
    change = f", top changed (lead {difference.lead:.2g})" if difference.top_changed else ""
    return f"{difference.case}/{difference.decision} {amount}{change}"
