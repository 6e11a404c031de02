"""One HTML page with plots. It has no script, and fetches nothing."""

from collections.abc import Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from tabship.core.version import __version__
from tabship.parity.compare.accuracy import Confusion
from tabship.parity.compare.metrics import ERROR_NAMES, Kind
from tabship.parity.compare.plot_data import SAMPLED_DECISIONS
from tabship.parity.release.changes import Release
from tabship.parity.reports import confusion, plots, release, summary, tables, wording
from tabship.parity.reports.markup import Child, element
from tabship.parity.reports.worst_cases import worst_case
from tabship.parity.verdicts.verdict import Report, Verdict

OPENING = "<!doctype html>\n<!-- tabship-report"
_SCATTER_LEADS: dict[Kind, str] = {
    "probabilities": "The probability of PyTorch's top answer, for up to {} decisions. On the diagonal, the two agree. "
    "Rings mark the worst decisions, and red rings those whose top answer changed.",
    "values": "The value that moved most, for up to {} cases. On the diagonal, the two agree. Rings mark the worst.",
    "embeddings": "Each text's cosine with its nearest neighbour in PyTorch, for up to {} texts. On the diagonal, the "
    "two agree. Rings mark the worst embeddings, and red rings those whose neighbours swapped beyond the limit.",
}
_SPREAD_LEADS: dict[Kind, str] = {
    "probabilities": "Every decision, by how far its probabilities moved.",
    "values": "Every case, by how far its values moved.",
    "embeddings": "Every text, by how far its embedding turned from PyTorch's.",
}


def render(report: Report) -> str:
    models, outcome = wording.by_model(report), wording.outcome(report)
    subject = release.title(report.release) if report.release else ", ".join(models)
    title = element("title", f"tabship {report.stage} {outcome}{wording.coverage(report)}: {subject}")
    header = element(
        "header",
        element("p", f"tabship {report.stage}", class_="muted"),
        element("h1", subject, " ", _tag(outcome), wording.coverage(report)),
        *(element("p", element("b", caution), class_="notice not-run") for caution in wording.cautions(report)),
        *(element("p", problem, class_="notice failed") for problem in report.problems),
        *(_cause(verdict) for verdict in report.verdicts if verdict.status == "failed"),
        element("p", release.headline(report.release)) if report.release else None,
        _overview(report),
    )
    sections = [part for model, verdicts in models.items() for part in _model(model, verdicts, len(models) > 1)]
    sections += _release(report.release) if report.release else []
    private = " This page quotes private cases." * bool(report.release or any(v.private for v in report.verdicts))
    footer = element("footer", f"Written by tabship {__version__}.{private}", class_="muted")
    body = element("body", header, element("main", *sections), footer)
    # Split, not replaced one after the other, since a user's text may spell a slot's name.
    template = (files("tabship.web_template") / "report.html").read_text(encoding="utf-8")
    start, rest = template.split("<title>tabship</title>")
    middle, end = rest.split("<body></body>")
    return "".join([start, _html(title), middle, _html(body), end])


def _html(root: Element) -> str:
    return tostring(root, encoding="unicode", method="html")


def _tag(status: str) -> Element:
    return element("span", status, class_=f"tag {status.replace(' ', '-')}")


def _overview(report: Report) -> Element:
    """What decides a release."""
    lines = summary.lines(report)
    entries = ((element("dt", topic) if topic else None, element("dd", text)) for topic, text in lines)
    return element("dl", *(part for entry in entries for part in entry), class_="panel")


def _section(title: str, lead: str, *children: Child) -> Element:
    return element("section", element("h2", title), element("p", lead, class_="muted") if lead else None, *children)


def _table(headings: list[str], rows: list[list[Child]], style: str) -> Element:
    head = element("thead", element("tr", *(element("th", text, scope="col") for text in headings)))
    cells = ((element("td", cell, data_heading=text) for text, cell in zip(headings, row, strict=True)) for row in rows)
    body = element("tbody", *(element("tr", *row) for row in cells))
    return element(
        "div",
        element("table", head, body, class_=style + " cards" * (style != "layers")),
        class_="panel wide",
        tabindex=0,
    )


def _gallery(figures: list[tuple[Verdict, Element]]) -> Element:
    panels = (element("figure", element("figcaption", v.label), svg, class_="panel") for v, svg in figures)
    return element("div", *panels, class_="gallery")


def _model(name: str, verdicts: list[Verdict], named: bool) -> Iterator[Element]:
    if named:
        yield element("h2", name, class_="model")
    headings, rows, legend = tables.runs(verdicts)
    runs = _table(headings, [[label, _tag(status), *rest] for label, status, *rest in rows], "runs")
    causes = (_cause(verdict) for verdict in verdicts if verdict.status == "not run")
    lead = " ".join([*tables.meanings(verdicts), "A size is the model's, without the runtime.", legend])
    yield _section("Runs", lead, runs, *causes)
    scored = [(verdict, verdict.accuracy) for verdict in verdicts if verdict.accuracy]
    if scored:
        # Of the runs with the most labels, the least accurate.
        verdict, both = max(scored, key=lambda pair: (pair[1].labels, -pair[1].variant.right))
        yield from _confusion({"PyTorch": both.pytorch.confusion, verdict.label: both.variant.confusion})
    if accuracy := tables.accuracy(verdicts):
        table = _table(accuracy.headings, [[*row] for row in accuracy.rows], "scores")
        lead = "Accuracy in each bin of confidence, with PyTorch in grey. A larger dot holds more labels, and a "
        lead += "calibrated model lies on the diagonal."
        diagrams = _gallery([(v, plots.reliability(v)) for v in verdicts if v.accuracy])
        yield _section("Accuracy and calibration", accuracy.legend, table, element("p", lead, class_="muted"), diagrams)
    for kind in tables.kinds(verdicts):
        yield from _plots(verdicts, kind)
    if judged := [verdict for verdict in verdicts if verdict.metrics]:
        judged.sort(key=lambda verdict: not verdict.strays)
        details = [_details(verdict, is_first=index == 0) for index, verdict in enumerate(judged)]
        yield _section("Worst cases", "Run by run, with the failures first.", *details)


def _release(changes: Release) -> Iterator[Element]:
    for title, table, words in release.tables(changes):
        rows: list[list[Child]] = [[*row] for row in table.rows]
        yield _section(title, table.legend, _table(table.headings, rows, "scores" if words == 1 else "flips"))
    sides = {"Old": changes.old.score, "New": changes.new.score}
    yield from _confusion({name: score.confusion for name, score in sides.items() if score})


def _confusion(models: dict[str, Confusion]) -> Iterator[Element]:
    if any(models.values()):
        yield _section("Confusion matrix", confusion.LEAD, *confusion.matrices(models))


def _plots(verdicts: list[Verdict], kind: Kind) -> Iterator[Element]:
    error = ERROR_NAMES[kind]
    if sizes := plots.size_against_error(verdicts):
        lead = f"Each run's mean {error}, with a line up to its worst. "
        lead += "Filled dots are the CPU, and hollow ones the browser."
        yield _section("Size against error", lead, element("figure", sizes, class_="panel wide sizes"))
    if sampled := [(v, plots.against_pytorch(v)) for v in verdicts if v.spread and v.spread.sample]:
        yield _section("Variant against PyTorch", _SCATTER_LEADS[kind].format(SAMPLED_DECISIONS), _gallery(sampled))
    if counted := [(v, plots.spread_of_error(v)) for v in verdicts if v.spread and any(v.spread.dp_counts)]:
        yield _section(f"The spread of {error}", _SPREAD_LEADS[kind], _gallery(counted))


def _cause(verdict: Verdict) -> Element:
    return element(
        "div",
        element("p", element("b", verdict.label), f": {verdict.reason}."),
        element("p", element("b", "Layers: "), verdict.explanation.summary) if verdict.explanation else None,
        element("p", element("b", "Next: "), verdict.advice) if verdict.advice else None,
        class_=f"notice {verdict.status.replace(' ', '-')}",
    )


def _list(summary: str, lines: list[str], total: int) -> Element | None:
    shown = f" (the {len(lines)} largest)" if total > len(lines) else ""
    items = element("ul", *(element("li", line) for line in lines))
    return element("details", element("summary", f"{summary}: {total:,}{shown}"), items) if lines else None


def _details(verdict: Verdict, is_first: bool) -> Element:
    assert verdict.metrics
    crossings = verdict.metrics.crossings
    embeddings, changed = verdict.metrics.embeddings, [*map(wording.describe_difference, verdict.changed)]
    crossed = crossings.fell + crossings.rose if crossings else 0
    return element(
        "article",
        element("h3", verdict.label, " ", _tag(verdict.status)),
        *(element("p", fact, class_="muted") for fact in wording.facts(verdict)),
        *(element("p", wording.describe_mismatch(each), class_="notice failed") for each in verdict.mismatches),
        *_layers(verdict),
        _list("Texts whose neighbours changed order", changed, embeddings.reordered)
        if embeddings
        else _list("Changed top answers", changed, verdict.metrics.changed_tops),
        _list("Crossings of the threshold", [*map(wording.describe_crossing, verdict.crossed)], crossed),
        *(worst_case(case, verdict.variant, is_first and not n) for n, case in enumerate(verdict.worst_cases)),
        class_="panel",
    )


def _layers(verdict: Verdict) -> Iterator[Element]:
    if explanation := verdict.explanation:
        yield element("h4", f"Layers on {wording.short(explanation.case)}")
        yield element("p", explanation.summary)
        table = _table(wording.LAYER_HEADINGS, [[*row] for row in wording.layer_rows(explanation)], "layers")
        yield element("div", table, plots.error_by_layer(explanation, verdict.variant), class_="halves")
