"""The rows under a table's header, and the tables that are saved as text: CSV, TSV and Excel's .txt."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabship.core.cases.row_parsing import STATE_KEYS, Columns, Row, Rows, heading, quoted
from tabship.core.cases.text_stream import MAX_LINE_CHARS, read_lines
from tabship.core.errors import InputError

HEADER_SEARCH_ROWS = 10
DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_LABELS_KEPT = 1000
_ESCAPED_CELL = re.compile(r'"[^"]*(""[^"]*)+"')


@dataclass(frozen=True)
class Header:
    path: Path
    number: int
    """Of its line or row."""
    names: list[str]
    keys: Columns

    def row(self, place: str, cells: list[str], too_many: str, empty: str = "is empty") -> Row | None:
        """None for a row that holds no case."""
        # A table copied out of Markdown ends with its fence, and tables joined end to end repeat their header.
        if "".join(cells).strip() in ("", "```") or (cells[1:] and [cell.strip() for cell in cells] == self.names):
            return None
        if "".join(cells[len(self.names) :]).strip():
            raise InputError(f"{self.path}, {place}: {len(cells)} cells under {len(self.names)} headings. {too_many}")
        cells = cells + [""] * (len(self.names) - len(cells))
        for needed in self.keys.needed:
            if not cells[self.position(needed) or 0].strip():
                raise InputError(f"{self.path}, {place}: `{needed}` {empty}. Fill or delete it.")
        named: dict[str, str] = {}
        for name, cell in zip(self.names, cells, strict=False):
            if name:
                named.setdefault(self.keys.text if heading(name) in {self.keys.text} & {*STATE_KEYS} else name, cell)
        return Row(place, named)

    def position(self, name: str) -> int | None:
        return next((index for index, own in enumerate(self.names) if heading(own) == heading(name)), None)


def find_header(path: Path, rows: Sequence[Sequence[str]], keys: Columns) -> Header | None:
    """Unless a flag names the text column, it may also be called as in JSON."""
    names = (keys.text, "prompt", "messages") if keys.text == Columns().text else (keys.text,)
    return next(filter(None, (_header_with(path, rows, keys._replace(text=name)) for name in names)), None)


def _header_with(path: Path, rows: Sequence[Sequence[str]], keys: Columns) -> Header | None:
    """Spreadsheets save titles above the header, so look for the text column."""
    companions = {heading(name) for name in (keys.label, keys.pair, "labels", "expected", "id")}
    above = 0
    for number, cells in enumerate(rows, 1):
        headings = [heading(cell) for cell in cells]
        filled = sum(map(bool, headings))
        # Under a row as wide as itself, a lone `text` is a value, as in a column of message types.
        if heading(keys.text) in headings and (not above >= filled > 1 or companions & {*headings}):
            header = Header(path, number, [cell.strip() for cell in cells], keys)
            for name in (keys.text, keys.pair, keys.label):
                if headings.count(heading(name)) > 1:
                    raise InputError(f"{path}: two columns are named `{name}`. Rename one.")
            if keys.needs_pair and header.position(keys.pair) is None:
                raise InputError(
                    f"{path} has no column `{keys.pair}`, only {quoted(header.names)}. "
                    "Name the right one with --pair-column."
                )
            return header
        above = filled
    return None


def no_text_column(path: Path, keys: Columns, beginning: str) -> InputError:
    if not beginning:
        return InputError(f"{path} holds no cases under a heading in its first {HEADER_SEARCH_ROWS} rows. Add some.")
    return InputError(
        f"{path} has no column `{keys.text}`; it begins {beginning[:80]!r}. Name the right one with --text-column, "
        "or add a row of headings."
    )


def first_lines(path: Path) -> list[str]:
    return list(itertools.islice(read_lines(path), HEADER_SEARCH_ROWS))


@dataclass(frozen=True)
class TextTable:
    header: Header
    delimiter: str
    is_spaced: bool
    """A space follows each delimiter, as people type a table."""

    @classmethod
    def find(cls, path: Path, lines: Sequence[str], delimiters: Iterable[str], keys: Columns) -> "TextTable | None":
        """Spreadsheets choose the delimiter by locale. Under a single heading, the first of `delimiters` is taken."""
        csv.field_size_limit(MAX_LINE_CHARS)
        found = []
        for delimiter in delimiters:
            rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
            if header := find_header(path, rows, keys):
                line = lines[header.number - 1].strip()
                if line.startswith("| "):
                    raise InputError(f"{path} holds a Markdown table. Save it as CSV.")
                found.append(cls(header, delimiter, 0 < line.count(delimiter) == line.count(delimiter + " ")))
        return min(found, key=lambda table: table.header.number, default=None)

    def _body(self) -> Iterator[str]:
        return itertools.islice(read_lines(self.header.path), self.header.number, None)

    def _quotes_are_text(self) -> bool:
        """Many programs write a TSV with no quoting. Then its quotes do not pair up, and each line is a whole row."""
        try:
            for _ in csv.reader(self._body(), delimiter="\t", strict=True):
                pass
        except csv.Error:
            rows = (line.rstrip("\n").split("\t") for line in self._body() if line.strip())
            width = len(self.header.names)
            return all(len(cells) == width and not any(map(_ESCAPED_CELL.fullmatch, cells)) for cells in rows)
        return False

    def rows(self) -> Rows:
        header, taken = self.header, list[str]()

        def lines() -> Iterator[str]:
            for line in self._body():
                taken.append(line)
                yield line

        reader = csv.reader(
            lines(),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_NONE if self.delimiter == "\t" and self._quotes_are_text() else csv.QUOTE_MINIMAL,
            skipinitialspace=self.is_spaced,
            strict=True,
        )
        strays = _StrayQuotes(header, self.delimiter)
        advice = f"Put quotes around text that holds {self.delimiter!r}."
        try:
            for cells in reader:
                last = header.number + reader.line_num
                strays.see(taken, last, cells)
                if row := header.row(f"line {last}", cells, advice):
                    yield Row(row.place, row.fields, spans_lines=len(taken) > 1)
                taken.clear()
        except csv.Error as error:
            first = header.number + reader.line_num - len(taken) + 1
            raise InputError(
                f"{header.path}, line {first}: not valid CSV ({error}). Check the quotes of the row that begins there."
            ) from error
        strays.finish()


class _StrayQuotes:
    """One quotation mark that opens a cell and another, rows later, that ends one make valid CSV of a single row."""

    def __init__(self, header: Header, delimiter: str) -> None:
        self._header = header
        self._delimiter = delimiter
        self._label = header.position(header.keys.label)
        self._labels: set[str] = set()
        self._swallowed: dict[str, tuple[int, int]] = {}
        """What stands in the label's place inside a quoted cell, with the cell's first and last line."""
        self._suspect: tuple[int, int] | None = None
        self._has_paragraphs = False
        """Some cell's lines are plainly no rows, so the file's writer does quote texts of several lines."""

    def see(self, lines: list[str], last: int, cells: list[str]) -> None:
        width = len(self._header.names)
        label = cells[self._label] if self._label is not None and self._label < len(cells) else ""
        if label and len(self._labels) < _LABELS_KEPT:
            self._labels.add(label)
        if len(lines) < 2:
            return
        span = (last - len(lines) + 1, last)
        if self._are_rows(lines, len(cells)):
            self._suspect = self._suspect or span
        else:
            self._has_paragraphs = True
        ends = [line.rstrip("\n").split(self._delimiter) for line in (lines[0], lines[-1])]
        if width < 2 or any(len(end) != width for end in ends) or not ends[1][0]:
            return
        if self._delimiter == "\t":
            raise self._error(*span)
        # Prose is full of commas, so there it takes a label that other rows have too.
        if self._label is not None and len(self._swallowed) < _LABELS_KEPT:
            is_after = self._label > (self._header.position(self._header.keys.text) or 0)
            self._swallowed.setdefault(ends[0 if is_after else 1][self._label], span)

    def _are_rows(self, lines: list[str], cell_count: int) -> bool:
        """In prose a space follows a delimiter, unless it parts a number's digits."""
        width = len(self._header.names)
        if width == 1:
            return self._header.path.suffix.lower() == ".tsv"
        parting = re.compile(rf"{re.escape(self._delimiter)}(?! |(?<=\d,)\d{{3}}\b)")
        *counts, last = (len(parting.split(line.strip(" \n" + self._delimiter))) for line in lines)
        return {*counts} == {width} and (last == width or cell_count < width)

    def finish(self) -> None:
        if self._suspect and not self._has_paragraphs:
            raise self._error(*self._suspect)
        if spans := [span for label, span in self._swallowed.items() if label in self._labels]:
            raise self._error(*min(spans))

    def _error(self, first: int, last: int) -> InputError:
        return InputError(
            f"{self._header.path}, line {first}: a quotation mark opens a cell that ends on line {last}, though both "
            'lines look like whole rows. If the marks belong to two texts, write each like this: """Hi" and "5""". '
            "If it is one text, save the table as .xlsx or .jsonl."
        )
