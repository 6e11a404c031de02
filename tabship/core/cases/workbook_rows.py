"""The rows of an Excel workbook."""

import datetime
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from tabship.core.cases.row_parsing import Columns, Rows, quoted
from tabship.core.cases.table_rows import HEADER_SEARCH_ROWS, Header, find_header, no_text_column
from tabship.core.cases.text_stream import require_unpacked_size
from tabship.core.errors import InputError, first_line

_NO_VALUE = "is empty, or holds an error or a formula with no saved result"


def workbook_rows(path: Path, keys: Columns) -> Rows:
    """From the one visible sheet that has the text column."""
    try:
        with zipfile.ZipFile(path) as archive:
            require_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        with closing(_open(path)) as workbook:
            sheet, header = _find_sheet(path, workbook, keys)
            for number, cells in itertools.islice(enumerate(_cells(sheet), 1), header.number, None):
                # A cell beside the table is a note: unlike in a CSV, it cannot be the rest of a text.
                if row := header.row(f"row {number}", cells[: len(header.names)], "", _NO_VALUE):
                    yield row
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{path} cannot be read as a workbook ({first_line(error)}). Save it again as .xlsx, with no password."
        ) from error


def _open(path: Path) -> Any:
    import openpyxl

    # It warns of styles and extensions that it would lose on saving.
    with warnings.catch_warnings(action="ignore"):
        return openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)


def _find_sheet(path: Path, workbook: Any, keys: Columns) -> tuple[Any, Header]:
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tops = [list(itertools.islice(_cells(sheet), HEADER_SEARCH_ROWS)) for sheet in visible]
    found = [
        (sheet, header) for sheet, top in zip(visible, tops, strict=True) if (header := find_header(path, top, keys))
    ]
    if len(found) > 1:
        titles = quoted(sheet.title for sheet, _ in found)
        raise InputError(f"{path} has a column `{keys.text}` on several sheets: {titles}. Hide or delete all but one.")
    if not found:
        raise no_text_column(path, keys, next((", ".join(cells) for top in tops for cells in top if any(cells)), ""))
    return found[0]


def _cells(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    # Some programs record a wrong size, at which openpyxl would stop.
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        yield [unescape(_text(None if cell.data_type == "e" else cell.value)) for cell in row]


def _text(value: object) -> str:
    """As a CSV would hold it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
