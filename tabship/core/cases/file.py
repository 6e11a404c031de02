"""Cases files: JSON Lines, JSON, tables, Parquet and plain text."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tabship.core.cases.json_rows import json_lines_rows, json_rows
from tabship.core.cases.json_stream import JsonStream
from tabship.core.cases.parquet_rows import parquet_rows
from tabship.core.cases.privacy import hides_cases, place_alone
from tabship.core.cases.read_summary import Reading, Tally
from tabship.core.cases.row_parsing import (
    KNOWN_KEYS,
    STATE_KEYS,
    ClassLabel,
    Columns,
    Questions,
    Row,
    RowReader,
    Rows,
    find_key,
    heading,
    is_given,
)
from tabship.core.cases.table_rows import DELIMITER_NAMES, TextTable, first_lines, no_text_column
from tabship.core.cases.text_stream import filled_lines, is_gzip, open_cases_text, require_gzip_size
from tabship.core.cases.workbook_rows import workbook_rows
from tabship.core.errors import InputError
from tabship.core.files import require_file, require_shallow, sha256_of_file, sha256_of_json
from tabship.core.outcomes import Case

# What laya-train asks of a CSV's rows, so that a model fine-tuned on the file sees the same question.
_LABEL_QUESTION = {"type": "choice", "instructions": "Classify the input into the correct category."}
_ROWS_TRIED = 2000
_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
# Read a line at a time, these would give nonsense, or be taken for text in a wrong encoding.
_REMEDIES = {
    ".xls .xlsb .ods .numbers": "Save it as .xlsx or .csv.",
    ".arrow .feather .pkl .pickle .orc .avro .h5 .db .sqlite": "Save it as .parquet or .jsonl.",
    ".zip .tar .tgz .bz2 .xz .zst .7z .gz": "Unpack it, and pass the file inside.",
    ".yaml .yml .toml .xml .html .htm .rtf .doc .docx .pdf": "Save its cases as .jsonl or .csv.",
}


class _Source(NamedTuple):
    form: str
    rows: Callable[[], Rows]
    is_table: bool = False


@dataclass(frozen=True)
class CasesFile:
    path: Path
    questions_path: Path | None = None
    text_column: str = "text"
    label_column: str = "label"
    pair_column: str | None = None
    """Holds a pair's second text. Unless named, it is `text_pair`, which rows may then lack."""
    listed: list[Any] | None = None
    """Rows that a Python caller gave. `path` is then only their name."""
    _tally: Tally | None = field(default=None, compare=False, repr=False)

    @property
    def _columns(self) -> Columns:
        default, needs_pair = Columns(), bool(self.pair_column)
        is_named = needs_pair or self.text_column != default.text
        return Columns(self.text_column, self.label_column, self.pair_column or default.pair, needs_pair, is_named)

    def with_usual_columns(self, *usual: Columns) -> "CasesFile":
        """Under the first of a task's usual names that suits most rows, labels and all. Flags keep their say."""

        def under(columns: Columns) -> CasesFile:
            texts = {"text_column": columns.text, "pair_column": columns.pair if columns.needs_pair else None}
            label = columns.label if self.label_column == Columns().label else self.label_column
            return replace(self, label_column=label, **({} if self._columns.text_first else texts))  # type: ignore[arg-type]

        return max(map(under, usual), key=CasesFile._fit) if usual[1:] else self

    def _fit(self) -> tuple[int, int, bool]:
        """The rows that can be read, the first row's columns that are found, and whether there are labels."""
        keys, found = self._columns._replace(text_first=True, needs_pair=False), 0
        cases: list[Case] = []
        with suppress(InputError):
            for row in islice(self._source(keys, {}).rows(), 1):
                if isinstance(row.fields, dict):
                    found = sum(bool(find_key(row.fields, name)) for name in (keys.text, keys.pair))
            for _, case in islice(replace(self, _tally=None).read(ask_labels=False, text_first=True), _ROWS_TRIED):
                cases.append(case)
        return len(cases), found, any(case.expected is not None for case in cases)

    def sha256(self) -> str:
        """Of all that decides the cases. The file's name does, since it names them and says how they are written."""
        contents = [sha256_of_file(require_file(path)) for path in (self.path, self.questions_path) if path]
        return sha256_of_json([self.path.name, *self._columns, *contents])

    def reading(self, read_cases: "Callable[[CasesFile], Iterable[Case]]") -> Reading:
        """How a model reads the file. It reads all of it, and so finds any malformed case."""
        tally = Tally()
        if self.listed is None:
            require_file(self.path)
        try:
            for _ in read_cases(replace(self, _tally=tally)):
                pass
        except InputError as error:
            if hides_cases():
                raise InputError(place_alone(str(error), self.path)) from None
            raise
        return tally.reading(self.path)

    def read(
        self,
        default_questions: Questions | None = None,
        ask_labels: bool = True,
        text_first: bool = False,
        for_chat: bool = False,
    ) -> Iterator[tuple[str, Case]]:
        """Yield each case with its place in the file, for messages. One case at a time is held in memory.

        Rows without questions take those of `questions_path`, else `default_questions`, else with `ask_labels` one
        that offers the file's labels. With `text_first`, a row's text wins over its `state` even if no flag names it.
        With `for_chat`, its `messages` win, and even a prompt in plain text keeps what a template reads beside it.
        """
        questions = read_questions(self.questions_path) if self.questions_path else default_questions
        keys = self._columns._replace(text_first=True) if text_first else self._columns
        source = self._source(keys, questions or {})
        asked = cache(lambda: questions or (self._question_from_labels(source.rows()) if ask_labels else None))
        reader, found = RowReader(keys, asked, source.is_table, for_chat), False
        for row in source.rows():
            found = True
            origin = f"{self.path}, {row.place}"
            case, sources = reader.to_case(row.fields, f"{self.path.name} {row.place}", origin)
            if self._tally:
                self._tally.add(source.form, row, case, sources)
            yield origin, case
        if not found:
            raise InputError(f"{self.path} holds no cases. Add at least one.")

    def _source(self, keys: Columns, questions: Questions) -> _Source:
        if (listed := self.listed) is not None:
            return _Source("a list", lambda: (Row(f"item {n}", row) for n, row in enumerate(listed, 1)))
        path = require_file(self.path)
        suffix = Path(path.stem if is_gzip(path) else path.name).suffix.lower()
        # pandas' manual names a file after the compression inside it.
        if path.stem.lower().endswith(_PARQUET) and suffix in (".gzip", ".snappy", ".zstd", ".brotli", ".lz4"):
            suffix = _PARQUET[0]
        if is_gzip(path) and suffix in (*_WORKBOOKS, *_PARQUET):
            raise InputError(f"{path}: a {suffix} file is compressed already. Pass it without the .gz around it.")
        for suffixes, remedy in _REMEDIES.items():
            if suffix in suffixes.split():
                raise InputError(f"{path}: cases cannot be read from a {suffix} file. {remedy}")
        if is_gzip(path):
            require_gzip_size(path)
        if suffix == ".json":
            return _Source("JSON", lambda: json_rows(path, keys))
        if suffix in (".jsonl", ".ndjson"):
            return _Source("JSON Lines", lambda: json_lines_rows(path, keys))
        if suffix in _PARQUET:
            wanted = set(map(heading, (keys.text, keys.label, keys.pair, *KNOWN_KEYS, *questions)))
            return _Source("Parquet", lambda: parquet_rows(path, lambda name: heading(name) in wanted))
        if suffix in _WORKBOOKS:
            return _Source("a workbook", lambda: workbook_rows(path, keys), is_table=True)
        lines = first_lines(path)
        if suffix in (".csv", ".tsv"):
            table = TextTable.find(path, lines, "\t,;|" if suffix == ".tsv" else ",;\t|", keys)
            if not table:
                raise no_text_column(path, keys, next(filter(None, map(str.strip, lines)), ""))
        elif not (table := self._table_in_text(lines, keys)):
            return _Source("one case a line", lambda: self._text_rows(keys))
        form = f"a table with {DELIMITER_NAMES[table.delimiter]}" if table.header.names[1:] else "a table of one column"
        return _Source(form, table.rows, is_table=True)

    def _table_in_text(self, lines: list[str], keys: Columns) -> TextTable | None:
        """Excel names a table with tabs *.txt. Prose may hold the word "text" too, so a header must be beyond doubt."""
        filled = [line for line in lines if line.strip()]
        if not filled:
            return None
        table = TextTable.find(self.path, lines, "\t", keys)
        if table and (table.header.names[1:] or lines[table.header.number - 1] == filled[0]):
            return table
        if not any(f"{delimiter} " in filled[0] for delimiter in ",;|"):
            table = TextTable.find(self.path, lines[: lines.index(filled[0]) + 1], ",;|", keys)
            if table:
                return table
            if heading(keys.label) in map(heading, (cells := re.split("[,;|]", filled[0]))) and cells[1:]:
                raise no_text_column(self.path, keys, filled[0].strip())
        with_tabs = sum("\t" in line.lstrip(" ") for line in filled)
        if "\t" in filled[0].strip() and with_tabs > max(1, len(filled) / 2):
            raise InputError(
                f"{self.path} looks like a table with tabs, but has no column `{keys.text}`. Name the right one with "
                "--text-column, or add a row of headings. If the tabs belong to the texts, save them as .jsonl."
            )
        return None

    def _text_rows(self, keys: Columns) -> Rows:
        telltales = [*STATE_KEYS, keys.text]
        for count, (number, line) in enumerate(filled_lines(self.path)):
            text = line.strip()
            if text.startswith("{") and any(f'"{key}"' in text for key in telltales):
                raise InputError(f"{self.path}, line {number}: this looks like JSON Lines. Name the file *.jsonl.")
            if count == 0 and (text in ("[", "{") or text.startswith('[{"')):
                raise InputError(f"{self.path}, line {number}: this looks like JSON. Name the file *.json.")
            yield Row(f"line {number}", text)

    def _question_from_labels(self, rows: Rows) -> Questions | None:
        labels: dict[str, None] = {}
        for row in rows:
            if isinstance(row.fields, dict) and (key := find_key(row.fields, self.label_column)):
                label = row.fields[key]
                if is_given(label) and not isinstance(label, list | dict):
                    labels[label.name if isinstance(label, ClassLabel) else str(label).strip()] = None
        return {"label": {**_LABEL_QUESTION, "criteria": list(labels)}} if len(labels) > 1 else None


def read_questions(path: Path) -> Questions:
    """Read a map of question id to definition, bare or under a `questions` key."""
    with open_cases_text(path) as file:
        stream, document = JsonStream(file, str(path)), dict[str | int, Any]()
        for key in stream.keys() if stream.peek() == "{" else ():
            # The questions may be those of a large cases file.
            if key == "cases" and stream.peek() == "[":
                stream.skip()
            else:
                document[key] = stream.value()
        if document:
            stream.require_end()
    require_shallow(document, str(path))
    if isinstance(inner := document.get("questions"), dict) and "type" not in inner:
        document = inner
    if not document:
        raise InputError(f'{path} holds no questions. Write {{"id": {{"type": …, "instructions": …}}}}.')
    return {str(key): question for key, question in document.items()}
