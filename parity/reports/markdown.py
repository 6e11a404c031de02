"""GitHub's Markdown, for a job's summary or a pull request. It gives a private case by its line."""

import html
import re
from collections.abc import Iterable, Iterator

from tabship.parity.reports import release, summary, tables, wording
from tabship.parity.reports.privacy import without_private_words
from tabship.parity.verdicts.verdict import Report, Verdict

OPENING = "<!-- tabship-report"
_RELEASE_ROWS, _BRIEF_ROWS = 50, 5
_MARKS = {"passed": "✅", "failed": "❌", "not run": "➖"}
# With what starts a link, a mention, an emoji or a formula on GitHub.
_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&#!$@]|:(?! )|(?<=www)\.", re.IGNORECASE)


def render(report: Report, brief: bool = False) -> str:
    """`brief` keeps only the tables and the causes of failure."""
    outcome, report = wording.outcome(report), without_private_words(report)
    blocks = [
        f"{OPENING} {report.version} -->",
        f"## {_MARKS[outcome]} tabship {report.stage} {outcome}{wording.coverage(report)}",
    ]
    blocks += [f"⚠️ **{_text(caution)}**" for caution in wording.cautions(report)]
    blocks += [f"{_MARKS['failed']} {_text(problem)}" for problem in report.problems]
    if report.release:
        blocks += [_text(release.headline(report.release)), _table(["", ""], map(list, summary.lines(report)), words=2)]
        for title, table, words in release.tables(report.release, _BRIEF_ROWS if brief else _RELEASE_ROWS):
            blocks += filter(None, [f"### {title}", _table(table.headings, table.rows, words), table.legend])
    elif not brief:
        blocks += [f"**{topic}:** " * bool(topic) + _text(text) for topic, text in summary.lines(report)]
    for model, verdicts in wording.by_model(report).items():
        headings, rows, legend = tables.runs(verdicts)
        marked = [[label, f"{_MARKS[status]} {status}", *rest] for label, status, *rest in rows]
        blocks += [f"### {_code(model)}", _table(headings, marked, words=2)]
        blocks += filter(None, [legend])
        if accuracy := tables.accuracy(verdicts):
            blocks += [_table(accuracy.headings, accuracy.rows, words=1), accuracy.legend]
        for verdict in verdicts:
            blocks += _causes(verdict)
        if not brief:
            blocks += [block for verdict in verdicts for block in _details(verdict)]
    return "\n\n".join(blocks) + "\n"


def _causes(verdict: Verdict) -> Iterator[str]:
    if verdict.status != "passed":
        advice = f" **Next:** {_text(verdict.advice)}" if verdict.advice else ""
        yield f"{_MARKS[verdict.status]} **{_text(verdict.label)}**: {_text(verdict.reason)}.{advice}"
    if explained := verdict.explanation:
        yield f"Layers of {_text(verdict.label)} on {_code(wording.short(explained.case))}: {_text(explained.summary)}"


def _details(verdict: Verdict) -> Iterator[str]:
    if lines := [*wording.facts(verdict), *wording.named_decisions(verdict)]:
        yield f"<details><summary>{html.escape(wording.one_line(verdict.label))}</summary>"
        text = "\n".join(map(wording.one_line, lines))
        fence = _fence(text, 3)
        yield f"{fence}text\n{text}\n{fence}"
        if verdict.explanation:
            yield _table(wording.LAYER_HEADINGS, wording.layer_rows(verdict.explanation), words=1)
        yield "</details>"


def _text(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", wording.one_line(text).strip())


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """Not for a table's cell, where a pipe would end it."""
    fence = _fence(text, 1)
    return f"{fence} {wording.one_line(text)} {fence}"


def _table(headings: list[str], rows: Iterable[list[str]], words: int) -> str:
    """The first `words` columns are set to the left."""
    head, *body = ([_text(cell) for cell in row] for row in (headings, *rows))
    rule = ["---" if column < words else "--:" for column in range(len(headings))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body))
