"""Cases files: JSON Lines, JSON, CSV and plain text."""

import csv
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from tabship.core.case_rows import Columns, Questions, to_case
from tabship.core.errors import InputError
from tabship.core.files import (
    open_text,
    parse_json,
    read_json,
    require_file,
    require_shallow,
    sha256_of_file,
    sha256_of_json,
)
from tabship.core.outcomes import Case

MAX_LINE_CHARS = 2**20
_HEADER_SEARCH_LINES = 10
_STATE_KEYS = {"state", "prompt", "messages"}
_DELIMITERS = (",", ";", "\t")
# What laya-train asks of a CSV's rows, so that a model fine-tuned on the file sees the same question.
_CSV_QUESTION = {"type": "choice", "instructions": "Classify the input into the correct category."}

_Rows = Iterator[tuple[str, object]]


@dataclass(frozen=True)
class CasesFile:
    path: Path
    questions_path: Path | None = None
    text_column: str = "text"
    label_column: str = "label"
    pair_column: str | None = None
    """Holds a pair's second text. Unless named, it is `text_pair`, which rows may then lack."""

    @property
    def _columns(self) -> Columns:
        default, needs_pair = Columns(), bool(self.pair_column)
        is_named = needs_pair or self.text_column != default.text
        return Columns(self.text_column, self.label_column, self.pair_column or default.pair, needs_pair, is_named)

    def sha256(self) -> str:
        """Of all that decides the cases. The file's name does, since it names them and says how they are written."""
        contents = [sha256_of_file(require_file(path)) for path in (self.path, self.questions_path) if path]
        return sha256_of_json([self.path.name, *self._columns, *contents])

    def read(
        self, default_questions: Questions | None = None, ask_labels: bool = True, text_first: bool = False
    ) -> Iterator[tuple[str, Case]]:
        """Yield each case with its place in the file, for messages. Only `.json` is held in memory whole.

        Rows without questions take those of `questions_path`, else `default_questions`, else with `ask_labels` one
        that offers a CSV's labels. With `text_first`, a row's text wins over its `state` even if no flag names it.
        """
        questions = read_questions(self.questions_path) if self.questions_path else default_questions
        suffix = self.path.suffix.lower()
        keys = self._columns._replace(text_first=True) if text_first else self._columns
        if suffix in (".csv", ".tsv"):
            rows: _Rows = self._table_rows(questions or {})
            questions = questions or (self._question_from_labels() if ask_labels else None)
            keys = Columns()
        elif suffix == ".json":
            rows = self._json_rows()
        elif suffix in (".jsonl", ".ndjson"):
            rows = self._json_lines_rows()
        else:
            rows, keys = self._text_rows(keys), Columns()
        found = False
        for place, row in rows:
            found = True
            origin = f"{self.path}, {place}"
            yield origin, to_case(row, f"{self.path.name} {place}", origin, questions, keys)
        if not found:
            raise InputError(f"{self.path} holds no cases. Add at least one.")

    def _lines(self, file: TextIO) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARS:
                raise InputError(f"{self.path}, line {number}: over the limit of {MAX_LINE_CHARS:,} characters.")
            if "\0" in line:
                raise InputError(f"{self.path}, line {number}: holds NUL bytes. Save the file as UTF-8 text.")
            yield line

    def _filled_lines(self) -> Iterator[tuple[int, str]]:
        with open_text(self.path) as file:
            for number, line in enumerate(self._lines(file), 1):
                if line.strip():
                    yield number, line.rstrip("\n")

    def _text_rows(self, keys: Columns) -> _Rows:
        telltales = [*_STATE_KEYS, *[keys.text] * keys.text_first]
        for number, line in self._filled_lines():
            if line.lstrip().startswith("{") and any(f'"{key}"' in line for key in telltales):
                raise InputError(f"{self.path}, line {number}: this looks like JSON Lines. Name the file *.jsonl.")
            yield f"line {number}", {"state": line.strip()}

    def _json_lines_rows(self) -> _Rows:
        for number, line in self._filled_lines():
            if not line.lstrip().startswith("#"):
                yield f"line {number}", parse_json(line, str(self.path), number)

    def _json_rows(self) -> _Rows:
        try:
            document = read_json(self.path)
        except InputError as error:
            # laya-train reads JSON Lines under any name.
            if not (isinstance(error.__cause__, json.JSONDecodeError) and error.__cause__.msg == "Extra data"):
                raise
            yield from self._json_lines_rows()
            return
        shared = {}
        if isinstance(document, dict):
            shared = {"questions": document.get("questions")}
            is_row = document.keys() & _STATE_KEYS or (self.text_column in document and "cases" not in document)
            document = [document] if is_row else document.get("cases")
        if not isinstance(document, list):
            raise InputError(f'{self.path} has no list of cases. Write {{"questions": …, "cases": [{{"state": …}}]}}.')
        for number, row in enumerate(document, 1):
            yield f"case {number}", {**shared, **row} if isinstance(row, dict) else row

    def _table_rows(self, questions: Questions) -> _Rows:
        """A column that is named after a question holds that question's labels."""
        text, label, pair = (_heading(name) for name in self._columns[:3])
        for place, cells in self._csv_rows():
            second = cells.get(pair, "") if pair != text else ""
            by_question = {
                name: cells[_heading(name)].strip()
                for name in questions
                if _heading(name) in cells and _heading(name) not in (text, pair)
            }
            state = [cells[text], second] if second.strip() else cells[text]
            yield place, {"state": state, "expected": by_question or cells.get(label, cells.get("labels", "")).strip()}

    def _csv_rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's cells, by `_heading`."""
        csv.field_size_limit(MAX_LINE_CHARS)
        with open_text(self.path) as file:
            lines = self._lines(file)
            header_line, delimiter, columns = self._find_header(lines)
            if self.pair_column and _heading(self.pair_column) not in columns:
                raise InputError(
                    f"{self.path} has no column `{self.pair_column}`, only {', '.join(columns):.200}. "
                    "Name the right one with --pair-column."
                )
            reader = csv.reader(lines, delimiter=delimiter, strict=True)
            try:
                for cells in reader:
                    place = f"line {header_line + reader.line_num}"
                    # A table copied out of Markdown ends with its fence.
                    if "".join(cells).strip() in ("", "```"):
                        continue
                    if "".join(cells[len(columns) :]).strip():
                        raise InputError(
                            f"{self.path}, {place}: {len(cells)} cells under {len(columns)} headings. "
                            f"Put quotes around text that holds {delimiter!r}."
                        )
                    cells += [""] * (len(columns) - len(cells))
                    # Reversed, so that the first of two equal headings counts.
                    named = dict(reversed([*zip(columns, cells, strict=False)]))
                    for needed in filter(None, (self.text_column, self.pair_column)):
                        if not named[_heading(needed)].strip():
                            raise InputError(f"{self.path}, {place}: `{needed}` is empty. Fill or delete it.")
                    yield place, named
            except csv.Error as error:
                line = header_line + reader.line_num
                raise InputError(f"{self.path}, line {line}: not valid CSV ({error}). Check its quotes.") from error

    def _find_header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """Spreadsheets save titles above the header and delimiters by locale, so look for the text column."""
        wanted = _heading(self.text_column)
        first = ""
        for number, line in enumerate(itertools.islice(lines, _HEADER_SEARCH_LINES), 1):
            first = first or line.strip()
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                columns = [_heading(cell) for cell in cells]
                if columns.count(wanted) > 1:
                    raise InputError(f"{self.path}, line {number}: two columns are named `{wanted}`. Rename one.")
                if wanted in columns:
                    return number, delimiter, columns
        raise InputError(
            f"{self.path} has no column `{self.text_column}`; it begins {first[:80]!r}. "
            "Name the right one with --text-column."
        )

    def _question_from_labels(self) -> Questions | None:
        column = (cells.get(_heading(self.label_column), "").strip() for _, cells in self._csv_rows())
        labels = list(dict.fromkeys(filter(None, column)))
        return {"label": {**_CSV_QUESTION, "criteria": labels}} if len(labels) > 1 else None


def _heading(name: str) -> str:
    """People write `text_pair` as "Text pair" too."""
    return "_".join(name.casefold().replace("-", " ").split())


def read_questions(path: Path) -> Questions:
    """Read a map of question id to definition, bare or under a `questions` key."""
    document = read_json(path)
    require_shallow(document, str(path))
    if isinstance(document, dict) and isinstance(inner := document.get("questions"), dict) and "type" not in inner:
        document = inner
    if not isinstance(document, dict) or not document:
        raise InputError(f'{path} holds no questions. Write {{"id": {{"type": …, "instructions": …}}}}.')
    return document
