"""A gate's report on the terminal: a short summary, and before it the details if they were asked for."""

from itertools import islice
from pathlib import Path

from rich.text import Text

from tabship.cli.step_summary import append_step_summary
from tabship.cli.terminal import TerminalProgress, console, say, say_table
from tabship.core.cases.privacy import hides_cases
from tabship.parity.release.changes import Release
from tabship.parity.reports import release, summary, tables, wording
from tabship.parity.reports.privacy import without_private_words
from tabship.parity.verdicts.verdict import Report, Verdict

_STATUS_STYLES = {"passed": "green", "failed": "bold red", "not run": "yellow"}
_WIDE_TABLE = 100
_CASES_IN_BRIEF, _ROWS_IN_BRIEF = 3, 10


def show_report(report: Report, verbose: bool, markdown_file: Path | None = None) -> None:
    append_step_summary(report, markdown_file, TerminalProgress())
    if hides_cases():
        report = without_private_words(report)
    if report.release:
        _show_release(report.release, verbose)
    elif verbose:
        _show_details(report)
    passed_style = "bold yellow" if wording.cautions(report) else "bold green"
    say(summary.headline(report), passed_style if report.passed else "bold red")
    _show_failures(report, verbose)
    lines = list(summary.lines(report, brief=not report.passed))
    width = max((len(topic) for topic, _ in lines), default=0)
    for topic, text in lines:
        say(f"  {topic:<{width}}  {text}")


def _show_failures(report: Report, verbose: bool) -> None:
    failed = [verdict for verdict in report.verdicts if verdict.status == "failed" or verdict.strays]
    # The paths of a variant tend to stray alike, so the first speaks for them all.
    first = {(verdict.model, verdict.variant): verdict for verdict in reversed(failed) if verdict.strays}
    told = [verdict for verdict in failed if verbose or not verdict.strays or verdict in first.values()]
    for verdict in failed:
        say(f"  {wording.model_prefix(report, verdict.model)}{wording.headline(verdict)}", "red")
        if verdict in told:
            cases = islice(wording.named_decisions(verdict), 0 if verbose else _CASES_IN_BRIEF)
            for line in (*cases, *(wording.layer_lines(verdict.explanation) if verdict.explanation else ())):
                say(f"    {line}")
    for problem in report.problems:
        say(f"  {problem}", "red")
    for advice in dict.fromkeys(verdict.advice for verdict in told if verdict.advice):
        say(f"  Next: {advice}", "bold")
    if any(verdict.backend == "cpu" and verdict.strays and not verdict.explanation for verdict in failed):
        say("  `tabship parity EXPORT --explain` names the layer at which a variant departs.", "dim")


def _show_release(changes: Release, verbose: bool) -> None:
    for title, table, words in release.tables(changes, None if verbose else _ROWS_IN_BRIEF):
        say_table(table.headings, ([*map(wording.one_line, row)] for row in table.rows), words, title)
        if table.legend:
            say(table.legend + " --verbose and the reports have more." * (not verbose), "dim")
            say()


def _show_details(report: Report) -> None:
    models = wording.by_model(report)
    for model, verdicts in models.items():
        _show_runs(verdicts, wording.one_line(model) if len(models) > 1 else "")
        if accuracy := tables.accuracy(verdicts):
            say_table(accuracy.headings, accuracy.rows, words=1)
            say(accuracy.legend, "dim")
            say()
        for verdict in verdicts:
            say(wording.headline(verdict))
            for fact in wording.facts(verdict):
                say(f"  {fact}", "dim")
            for line in wording.named_decisions(verdict):
                say(f"  {line}")
    say()


def _show_runs(verdicts: list[Verdict], title: str) -> None:
    headings, rows, _ = tables.runs(verdicts)
    left_out = ("Size", "Crossings", "Mean cosine") if console().width < _WIDE_TABLE else ()
    columns = [column for column, heading in enumerate(headings) if heading not in left_out]
    cells: list[list[str | Text]] = [
        [row[0], Text(row[1], _STATUS_STYLES[row[1]]), *(row[column] for column in columns[2:])] for row in rows
    ]
    say_table([headings[column] for column in columns], cells, words=2, title=title)
