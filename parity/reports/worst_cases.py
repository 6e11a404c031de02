"""The page's worst cases: each one's input, and both answers to it side by side."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from tabship.parity.compare.findings import Difference, WorstCase
from tabship.parity.reports import wording
from tabship.parity.reports.markup import element

_OPTIONS_SHOWN = 6
_VECTOR_LENGTH, _NUMBERS_SHOWN = 16, 6
_KINDS = ("other", "moved", "same")


def worst_case(case: WorstCase, variant: str, is_open: bool) -> Element:
    difference = case.difference
    amount = f"{wording.short(difference.decision)}: {wording.amount_of(difference)}" if difference else "no decision"
    asked = [_heading("Input"), element("pre", case.state)]
    if case.questions:
        asked.append(_heading("Questions"))
        asked += [element("pre", element("b", name), f"\n{_as_json(body)}") for name, body in case.questions.items()]
    answered = [*(_decision(difference, case.options, variant) if difference else []), *_results(case, variant)]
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


def _decision(difference: Difference, names: list[str], variant: str) -> Iterator[Element]:
    """Values need no table of their own, since the result holds them."""
    if difference.dp is not None:
        yield from _options(difference, names, variant)
    elif difference.neighbours:
        yield from _neighbours(difference, variant)


def _neighbours(difference: Difference, variant: str) -> Iterator[Element]:
    found = difference.found or []
    places = sorted(range(len(found)), key=lambda n: -found[n])
    rows = [
        element(
            "tr",
            element("td", name),
            element("td", f"{difference.expected[n]:.4f}"),
            element("td", f"{found[n]:.4f}", f" (now no. {places.index(n) + 1})" * (places[n] != n)),
            class_="same" if places[n] == n else "moved",
        )
        for n, name in enumerate(difference.neighbours)
    ]
    yield _heading("Cosines with its nearest earlier cases")
    yield _table("Neighbour", variant, rows)


def _options(difference: Difference, names: list[str], variant: str) -> Iterator[Element]:
    """The likeliest options of the decision that moved most."""
    expected, found = difference.expected, difference.found
    if found is None:
        return
    likeliest = sorted(range(len(expected)), key=lambda n: -max(expected[n], found[n]))[:_OPTIONS_SHOWN]
    names = names if len(names) == len(expected) else [f"position {n + 1}" for n in range(len(expected))]
    rows = [
        element("tr", element("td", wording.short(names[n])), _bar(expected[n], "pytorch"), _bar(found[n], variant))
        for n in sorted(likeliest)
    ]
    yield _heading(f"Probabilities for {wording.short(difference.decision)}")
    yield _table("Option", variant, rows)


def _bar(probability: float, style: str) -> Element:
    fill = element("span", class_=style, style=f"width:{probability:.1%}")
    return element("td", element("span", fill, class_="bar"), f"{probability:.4f}")


def _results(case: WorstCase, variant: str) -> Iterator[Element]:
    expected, found = dict(_leaves(case.expected or {})), dict(_leaves(case.found or {}))
    fields = [(path, expected.get(path, ...), found.get(path, ...)) for path in expected | found]
    fields.sort(key=lambda field: _KINDS.index(_kind(*field[1:])))
    rows = [
        element("tr", *(element("td", text) for text in (path, *map(_shown, pair))), class_=_kind(*pair))
        for path, *pair in fields
    ]
    yield _heading("Result, with the differences first" if case.found else f"Result, of which {variant} gave none")
    yield element("div", _table("Field", variant, rows), class_="scrolls", tabindex=0)


def _kind(expected: object, found: object) -> str:
    """Fractions are expected to move a little. Anything else that differs is another answer."""
    if expected == found:
        return "same"
    return "moved" if {type(expected), type(found)} in ({float}, {float, int}) else "other"


def _shown(value: object) -> str:
    if value is ...:
        return "–"
    if isinstance(value, float):
        value = float(f"{value:.7g}")
    return f"“{value}”" if isinstance(value, str) else _as_json(value)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, list) and len(value) >= _VECTOR_LENGTH and all(isinstance(n, int | float) for n in value):
        yield from ((f"{path} › {n + 1} of {len(value)}", value[n]) for n in range(_NUMBERS_SHOWN))
    elif isinstance(value, dict | list) and (value or not path):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path} › {key}" if path else str(key))
    else:
        yield path, value
