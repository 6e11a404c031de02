"""JUnit XML: a suite for each model, and a test for each graph on each backend. It gives a private case by its line."""

from xml.etree.ElementTree import Element, indent, tostring

from tabship.parity.reports import release, summary, tables, wording
from tabship.parity.reports.markup import element
from tabship.parity.reports.privacy import without_private_words
from tabship.parity.verdicts.verdict import Report, Verdict

OPENING = '<?xml version="1.0" encoding="utf-8"?>\n<!-- tabship-report'


def render(report: Report) -> str:
    name, report = f"tabship {report.stage}", without_private_words(report)
    suites = {
        f"{name}: {model}": [_test(verdict) for verdict in verdicts]
        for model, verdicts in wording.by_model(report).items()
    }
    if report.release:
        suites[f"{name}: {release.title(report.release)}"] = [_release_test(report)]
    if report.problems:
        suites[name] = [_problem(problem, report.stage) for problem in report.problems]
    root = element(
        "testsuites",
        *(
            element("testsuite", *tests, name=wording.one_line(suite), **_totals(tests))
            for suite, tests in suites.items()
        ),
        name=wording.one_line(". ".join([name + wording.coverage(report), *wording.cautions(report)])),
        **_totals([test for tests in suites.values() for test in tests]),
    )
    indent(root)
    return f"{OPENING} {report.version} -->\n{tostring(root, encoding='unicode')}\n"


def _totals(tests: list[Element]) -> dict[str, int]:
    failures, skipped = (sum(test.find(tag) is not None for test in tests) for tag in ("failure", "skipped"))
    return {"tests": len(tests), "failures": failures, "errors": 0, "skipped": skipped}


def _test(verdict: Verdict) -> Element:
    headings, (row,), _ = tables.runs([verdict])
    lines = [
        "; ".join(f"{heading}: {cell}" for heading, cell in zip(headings[2:], row[2:], strict=True) if cell),
        *([wording.describe_accuracy(verdict.accuracy)] if verdict.accuracy else []),
        *wording.facts(verdict),
        *wording.named_decisions(verdict),
        *(wording.layer_lines(verdict.explanation) if verdict.explanation else []),
    ]
    details, reason = "\n".join(map(wording.one_line, lines)), wording.one_line(verdict.reason)
    # Some CI systems show a failure's own text, and not its output.
    results = {
        "failed": element("failure", f"{reason}\n{details}\nNext: {verdict.advice}", message=reason, type="gate"),
        "not run": element("skipped", message=reason),
    }
    suite = f"tabship.{wording.one_line(verdict.model)}"
    return element(
        "testcase", results.get(verdict.status), element("system-out", details), classname=suite, name=verdict.label
    )


def _release_test(report: Report) -> Element:
    assert report.release
    lines = [summary.headline(report), *(f"{topic:<12}  {text}" for topic, text in summary.lines(report))]
    for title, table, _ in release.tables(report.release):
        lines += ["", title, *map(" | ".join, (table.headings, *table.rows)), *filter(None, [table.legend])]
    details = element("system-out", "\n".join(map(wording.one_line, lines)))
    return element("testcase", details, classname="tabship.compare", name="what the release changes")


def _problem(problem: str, stage: str) -> Element:
    text = wording.one_line(problem)
    return element(
        "testcase", element("failure", text, message=text, type="gate"), classname=f"tabship.{stage}", name=text
    )
