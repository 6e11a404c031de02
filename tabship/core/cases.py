"""Cases files: JSON Lines, JSON, CSV and plain text."""

import csv
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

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
_STATE_KEYS = {"state", "prompt"}
_DELIMITERS = (",", ";", "\t")
# What laya-train asks of a CSV's rows, so that a model fine-tuned on the file sees the same question.
_CSV_QUESTION = {"type": "choice", "instructions": "Classify the input into the correct category."}

Questions = dict[str, Any]
_Rows = Iterator[tuple[str, object]]


@dataclass(frozen=True)
class CasesFile:
    path: Path
    questions_path: Path | None = None
    text_column: str = "text"
    label_column: str = "label"

    def sha256(self) -> str:
        """Of all that decides the cases. The file's name does, since it names them and says how they are written."""
        contents = [sha256_of_file(require_file(path)) for path in (self.path, self.questions_path) if path]
        return sha256_of_json([self.path.name, self.text_column, self.label_column, *contents])

    def read(self, default_questions: Questions | None = None) -> Iterator[tuple[str, Case]]:
        """Yield each case with its place in the file, for messages. Only `.json` is held in memory whole.

        Rows without questions take those of `questions_path`, else `default_questions`, else a CSV's labels.
        """
        questions = read_questions(self.questions_path) if self.questions_path else default_questions
        suffix = self.path.suffix.lower()
        if suffix in (".csv", ".tsv"):
            questions = questions or self._question_from_labels()
            rows: _Rows = ((place, {"state": text}) for place, text, _ in self._csv_rows())
        elif suffix == ".json":
            rows = self._json_rows()
        elif suffix in (".jsonl", ".ndjson"):
            rows = self._json_lines_rows()
        else:
            rows = self._text_rows()
        found = False
        for place, row in rows:
            found = True
            origin = f"{self.path}, {place}"
            yield origin, _to_case(row, f"{self.path.name} {place}", origin, questions)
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

    def _text_rows(self) -> _Rows:
        for number, line in self._filled_lines():
            if line.lstrip().startswith("{") and any(f'"{key}"' in line for key in _STATE_KEYS):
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
            document = [document] if document.keys() & _STATE_KEYS else document.get("cases")
        if not isinstance(document, list):
            raise InputError(f'{self.path} has no list of cases. Write {{"questions": …, "cases": [{{"state": …}}]}}.')
        for number, row in enumerate(document, 1):
            yield f"case {number}", {**shared, **row} if isinstance(row, dict) else row

    def _csv_rows(self) -> Iterator[tuple[str, str, str]]:
        csv.field_size_limit(MAX_LINE_CHARS)
        with open_text(self.path) as file:
            lines = self._lines(file)
            header_line, delimiter, columns = self._find_header(lines)
            text_index = columns.index(self.text_column.casefold())
            label_name = self.label_column.casefold()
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
                    if not cells[text_index].strip():
                        raise InputError(f"{self.path}, {place}: `{self.text_column}` is empty. Fill or delete it.")
                    label = cells[columns.index(label_name)].strip() if label_name in columns else ""
                    yield place, cells[text_index], label
            except csv.Error as error:
                line = header_line + reader.line_num
                raise InputError(f"{self.path}, line {line}: not valid CSV ({error}). Check its quotes.") from error

    def _find_header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """Spreadsheets save titles above the header and delimiters by locale, so look for the text column."""
        wanted = self.text_column.casefold()
        first = ""
        for number, line in enumerate(itertools.islice(lines, _HEADER_SEARCH_LINES), 1):
            first = first or line.strip()
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                columns = [cell.strip().casefold() for cell in cells]
                if columns.count(wanted) > 1:
                    raise InputError(f"{self.path}, line {number}: two columns are named `{wanted}`. Rename one.")
                if wanted in columns:
                    return number, delimiter, columns
        raise InputError(
            f"{self.path} has no column `{self.text_column}`; it begins {first[:80]!r}. "
            "Name the right one with --text-column."
        )

    def _question_from_labels(self) -> Questions | None:
        labels = list(dict.fromkeys(label for _, _, label in self._csv_rows() if label))
        return {"label": {**_CSV_QUESTION, "criteria": labels}} if len(labels) > 1 else None


def read_questions(path: Path) -> Questions:
    """Read a map of question id to definition, bare or under a `questions` key."""
    document = read_json(path)
    require_shallow(document, str(path))
    if isinstance(document, dict) and isinstance(inner := document.get("questions"), dict) and "type" not in inner:
        document = inner
    if not isinstance(document, dict) or not document:
        raise InputError(f'{path} holds no questions. Write {{"id": {{"type": …, "instructions": …}}}}.')
    return document


def _to_case(row: object, default_name: str, origin: str, default_questions: Questions | None) -> Case:
    if isinstance(row, dict) and "prompt" in row:
        row = {"state": row["prompt"], **row}
    if not isinstance(row, dict) or row.get("state") is None:
        raise InputError(
            f'{origin}: a case needs a state. Write {{"state": …, "questions": …}}, or for an agent {{"prompt": …}}.'
        )
    require_shallow(row, origin)
    questions = row.get("questions") or default_questions
    if questions is not None and not isinstance(questions, dict):
        raise InputError(f"{origin}: `questions` must be an object that maps each id to its definition.")
    name = str(row.get("id", row.get("name", default_name)))
    try:
        json.dumps([name, row["state"], questions], ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{origin}: holds half of a surrogate pair, which is not text. Remove it.") from error
    return Case(name=name, state=row["state"], questions=questions)
