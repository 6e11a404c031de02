"""How a cases file was read, in a sentence of counts and column names."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from tabship.core.cases.row_parsing import Row, Sources, quoted
from tabship.core.outcomes import Case

_COLUMNS_KEPT = 100


class Reading(BaseModel):
    sentence: str
    """It holds no case's text, name or label."""


@dataclass
class Tally:
    form: str = ""
    count: int = 0
    labelled: int = 0
    spanning: int = 0
    columns: dict[str, dict[str, None]] = field(default_factory=dict)
    """By what they gave, in the order in which they were met."""

    def add(self, form: str, row: Row, case: Case, sources: Sources) -> None:
        self.form = form
        self.count += 1
        self.labelled += case.expected is not None
        self.spanning += row.spans_lines
        for part, names in sources._asdict().items():
            self._note(part, names)
        if isinstance(row.fields, dict):
            self._note("all", row.fields)

    def _note(self, part: str, names: Iterable[str]) -> None:
        if len(known := self.columns.setdefault(part, {})) < _COLUMNS_KEPT:
            known |= dict.fromkeys(names)

    def reading(self, path: Path) -> Reading:
        columns = self.columns
        clauses = [f"{self.count:,} {'case' if self.count == 1 else 'cases'}"]
        if self.spanning:
            clauses[0] += f" ({self.spanning:,} on several lines)"
        for part, words in (("state", "input"), ("questions", "questions"), ("name", "names")):
            if columns.get(part):
                clauses.append(f"{words} from {quoted(columns[part])}")
        clauses.append(f"{self.labelled:,} labelled by {quoted(columns['labels'])}" if self.labelled else "no labels")
        used = {name for part in Sources._fields for name in columns.get(part, ())}
        unused = quoted(name for name in columns.get("all", ()) if name not in used)
        ending = f"; not used: {unused}" if unused else ""
        return Reading(sentence=f"Read {path} as {self.form}: {', '.join(clauses)}{ending}.")
