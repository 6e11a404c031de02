"""The page's worst cases: each one's input, and both answers to it side by side."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from tabship.parity.findings import Difference, WorstCase
from tabship.parity.reports import wording
from tabship.parity.reports.markup import element

_OPTIONS_SHOWN = 6


def worst_case(case: WorstCase, variant: str, is_open: bool) -> Element:
    difference = case.difference
    amount = f"{wording.short(difference.decision)}: {wording.amount_of(difference)}" if difference else "no decision"
    asked = [_heading("Input"), element("pre", case.state)]
    if case.questions:
        asked.append(_heading("Questions"))
        asked += [element("pre", element("b", name), f"\n{_as_json(body)}") for name, body in case.questions.items()]
    answered = [*(_options(difference, variant) if difference else []), *_results(case, variant)]
    return element(
        "details",
        element("summary", element("b", wording.short(case.name)), " ", element("span", amount, class_="muted")),
        element("div", element("div", *asked), element("div", *answered), class_="halves"),
        class_="case",
        open="" if is_open else None,
    )


def _heading(text: str) -> Element:
    return element("h4", text)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _table(first_heading: str, variant: str, rows: list[Element]) -> Element:
    head = element("tr", *(element("th", text) for text in (first_heading, "PyTorch", variant)))
    return element("table", element("thead", head), element("tbody", *rows), class_="pairs")


def _options(difference: Difference, variant: str) -> Iterator[Element]:
    """The likeliest options of the decision that moved most, by their place in what the model was given."""
    expected, found = difference.expected, difference.found
    if found is None:
        return
    likeliest = sorted(range(len(expected)), key=lambda n: -max(expected[n], found[n]))[:_OPTIONS_SHOWN]
    rows = [
        element(
            "tr", element("td", f"{n + 1} of {len(expected)}"), _bar(expected[n], "pytorch"), _bar(found[n], variant)
        )
        for n in sorted(likeliest)
    ]
    yield _heading(f"Probabilities for {wording.short(difference.decision)}")
    yield _table("Option", variant, rows)


def _bar(probability: float, style: str) -> Element:
    fill = element("span", class_=style, style=f"width:{probability:.1%}")
    return element("td", element("span", fill, class_="bar"), f"{probability:.4f}")


def _results(case: WorstCase, variant: str) -> Iterator[Element]:
    expected, found = dict(_leaves(case.expected or {})), dict(_leaves(case.found or {}))
    pairs = {path: (expected.get(path, "–"), found.get(path, "–")) for path in expected | found}
    rows = [
        element("tr", element("td", path), *(element("td", text) for text in pair), class_=_kind(*pair))
        for path, pair in pairs.items()
    ]
    yield _heading("Result" if case.found else f"Result, of which {variant} gave none")
    yield element("div", _table("Field", variant, rows), class_="scrolls", tabindex=0)


def _kind(expected: str, found: str) -> str | None:
    """Numbers are expected to move a little. Anything else that differs is another answer."""
    if expected == found:
        return None
    return "moved" if all(text.lstrip("-")[:1].isdigit() for text in (expected, found)) else "other"


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and (value or not path):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path} › {key}" if path else str(key))
    else:
        # JavaScript writes 1 where Python writes 1.0.
        yield path, _as_json(int(value) if isinstance(value, float) and value.is_integer() else value)
