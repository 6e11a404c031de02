"""Progress on standard error, and results on standard output."""

import shlex
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from tabship.bundles.site.index import Site
from tabship.cli.running import printable
from tabship.cli.summary import append_step_summary
from tabship.core.cases.privacy import hides_cases
from tabship.core.errors import NothingFits
from tabship.core.manifest import Export
from tabship.core.progress import Item, Progress
from tabship.core.sizes import format_size
from tabship.core.trials import Trial
from tabship.parity.reports import tables, wording
from tabship.parity.reports.privacy import without_private_words
from tabship.parity.verdicts.verdict import Report, Verdict

_STATUS_STYLES = {"passed": "green", "failed": "bold red", "not run": "yellow"}
_LOG_INTERVAL_S = 20
_LOG_WIDTH = 140
_WIDE_TABLE = 100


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
        started_at, logged_at = time.monotonic(), float("-inf")
        for done, item in enumerate(items):
            if time.monotonic() - logged_at > _LOG_INTERVAL_S:
                logged_at = time.monotonic()
                left = timedelta(seconds=round((logged_at - started_at) / max(done, 1) * (total - done)))
                self.note(f"{label}: {done} of {total}" + f", about {left} left" * bool(done))
            yield item


def show(result: Any, flags: dict[str, Any]) -> None:
    console = _console()
    if isinstance(result, Export):
        _show_export(console, result)
    elif isinstance(result, Site):
        _say(console, f"Wrote {flags['out']}. Gate it with: tabship check {shlex.quote(str(flags['out']))}")
    elif isinstance(result, Report):
        _show_report(console, result)
        append_step_summary(result, flags.get("markdown"), TerminalProgress())
    else:
        _show_export(console, result.export)
        _show_report(console, result.report)
        append_step_summary(result.report, flags.get("markdown"), TerminalProgress())
        if not result.passed:
            _say(console, f"{flags['out']} was left as it was. The export and the reports are in {result.work}.")
        if result.site:
            _say(console, f"Open the page with: tabship serve {shlex.quote(str(result.site))}")


def _say(console: Console, line: str, style: str = "") -> None:
    console.print(printable(line), style=style, soft_wrap=True)


def _show_export(console: Console, export: Export) -> None:
    manifest = export.manifest
    if manifest.trials:
        console.print(_trials_table(manifest.trials))
    if record := manifest.calibration:
        whose = f"{record.own_cases:,} of them yours" if record.own_cases else "all built in"
        _say(console, f"Calibrated on {record.tokens:,} tokens of {record.cases:,} cases, {whose}.", "dim")
    sizes = ", ".join(f"{v.precision} {export.download_bytes(v) / 1e6:,.1f} MB" for v in manifest.variants)
    _say(console, f"Exported {manifest.source.name} ({manifest.parameters:,} parameters) to {export.folder}: {sizes}")


def show_nothing_fits(error: NothingFits) -> None:
    console = _console()
    console.print(_trials_table(error.trials))
    _say(console, str(error))
    _say(console, "FAILED", "bold red")


def _trials_table(trials: list[Trial]) -> Table:
    table = Table("Recipe", "Size", "On calibration cases", "Result", box=box.SIMPLE_HEAD, pad_edge=False)
    for trial in trials:
        result = "chosen" if trial.chosen else "; ".join(trial.breaches) or "fits"
        style = "green" if trial.chosen else ""
        table.add_row(trial.recipe, format_size(trial.download_bytes), trial.figures, result, style=style)
    return table


def _show_report(console: Console, report: Report) -> None:
    if hides_cases():
        report = without_private_words(report)
    models = wording.by_model(report)
    for model, verdicts in models.items():
        console.print(_table(verdicts, model if len(models) > 1 else None, console.width < _WIDE_TABLE))
        if accuracy := tables.accuracy(verdicts):
            console.print(_accuracy_table(accuracy))
            _say(console, accuracy.legend, "dim")
            console.line()
        for verdict in verdicts:
            _show_verdict(console, verdict)
    on_cpu = [verdict for verdict in report.verdicts if verdict.backend == "cpu"]
    if any(verdict.strays and not verdict.explanation for verdict in on_cpu):
        _say(console, "`tabship parity EXPORT --explain` names the layer at which a variant departs.", "dim")
    for problem in report.problems:
        _say(console, problem, "red")
    _say(
        console,
        f"PASSED{wording.coverage(report)}" if report.passed else "FAILED",
        "bold green" if report.passed else "bold red",
    )


def _table(verdicts: list[Verdict], title: str | None, narrow: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.title = Text(wording.one_line(title)) if title else None
    headings, rows, _ = tables.runs(verdicts)
    columns = [
        n for n, heading in enumerate(headings) if not (narrow and heading in ("Size", "Crossings", "Mean cosine"))
    ]
    for column in columns:
        table.add_column(headings[column], justify="left" if column < 2 else "right", no_wrap=column > 0)
    for row in rows:
        table.add_row(row[0], Text(row[1], _STATUS_STYLES[row[1]]), *(row[column] for column in columns[2:]))
    return table


def _accuracy_table(accuracy: tables.Table) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(accuracy.headings):
        table.add_column(heading, justify="right" if column else "left", no_wrap=column > 0)
    for row in accuracy.rows:
        table.add_row(*row)
    return table


def _show_verdict(console: Console, verdict: Verdict) -> None:
    _say(console, wording.headline(verdict))
    for fact in wording.facts(verdict):
        _say(console, f"  {fact}", "dim")
    for line in wording.named_decisions(verdict):
        _say(console, f"  {line}")
    for line in wording.layer_lines(verdict.explanation) if verdict.explanation else []:
        _say(console, f"  {line}")
    if verdict.status == "failed":
        _say(console, f"  Next: {verdict.advice}", "bold")
