"""The page's confusion matrices."""

from collections import Counter
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from tabship.parity.compare.accuracy import Confusion
from tabship.parity.reports import wording
from tabship.parity.reports.markup import element

LEAD = "Each row is a label, and each column what the model answered. The diagonal is right."
_MOST_TOPICS, _MOST_CLASSES = 12, 24
_OTHERS = "all others"

Matrix = Mapping[str, Mapping[str, int]]


def _wrong(matrix: Matrix) -> Counter[str]:
    """By class, the mistakes that it takes part in."""
    wrong: Counter[str] = Counter()
    for wanted, row in matrix.items():
        for given, count in row.items():
            wrong.update(dict.fromkeys((wanted, given), count * (wanted != given)))
    return wrong


def matrices(models: Mapping[str, Confusion]) -> Iterator[Element]:
    """For the topics with the most mistakes, a figure for each model."""
    topics = Counter[str]()
    for confusion in models.values():
        topics.update({topic: _wrong(matrix).total() for topic, matrix in confusion.items()})
    for topic, _ in topics.most_common(_MOST_TOPICS):
        shown = {name: confusion[topic] for name, confusion in models.items() if topic in confusion}
        wrong = Counter[str]()
        for matrix in shown.values():
            wrong.update(_wrong(matrix))
        classes = sorted(name for name, _ in wrong.most_common(_MOST_CLASSES))
        figures = (
            element(
                "figure",
                element("figcaption", name + f": {wording.short(topic)}" * (len(topics) > 1)),
                _table(matrix, classes, len(wrong) > len(classes)),
                class_="panel wide",
                tabindex=0,
            )
            for name, matrix in shown.items()
        )
        yield element("div", *figures, class_="matrices")
    if len(topics) > _MOST_TOPICS:
        yield element("p", f"These are the {_MOST_TOPICS} of {len(topics):,} with the most mistakes.", class_="muted")


def _table(matrix: Matrix, classes: list[str], has_others: bool) -> Element:
    places = {name: place for place, name in enumerate(classes)}
    names = [*map(wording.short, classes), *[_OTHERS] * has_others]
    counts = [[0] * len(names) for _ in names]
    for wanted, row in matrix.items():
        for given, count in row.items():
            counts[places.get(wanted, -1)][places.get(given, -1)] += count
    head = element("tr", element("td"), *(element("th", element("span", name), scope="col") for name in names))
    rows = [
        element("tr", element("th", name, scope="row"), *(_cell(n, sum(row), at == place) for at, n in enumerate(row)))
        for place, (name, row) in enumerate(zip(names, counts, strict=True))
        if any(row)
    ]
    style = "matrix" + " upright" * (sum(map(len, names)) > 40)
    return element("table", element("thead", head), element("tbody", *rows), class_=style)


def _cell(count: int, of_row: int, is_right: bool) -> Element:
    if not count:
        return element("td", "·", class_="muted")
    return element("td", f"{count:,}", class_="passed" if is_right else "failed", style=f"--share:{count / of_row:.0%}")
