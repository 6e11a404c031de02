"""The formats in which a report can be written, and how a file of each is known again."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tabship.core.errors import InputError
from tabship.parity.reports import junit, markdown, page
from tabship.parity.verdicts.verdict import Report


@dataclass(frozen=True)
class Format:
    suffix: str
    render: Callable[[Report], str]
    opening: str | None
    """What every such file begins with. JSON is parsed instead."""

    def wrote(self, path: Path) -> bool:
        if self.opening is None:
            try:
                Report.read(path)
            except InputError:
                return False
            return True
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(len(self.opening)) == self.opening


FORMATS = {
    "json": Format(".json", Report.to_json, None),
    "junit": Format(".xml", junit.render, junit.OPENING),
    "markdown": Format(".md", markdown.render, markdown.OPENING),
    "html": Format(".html", page.render, page.OPENING),
}
