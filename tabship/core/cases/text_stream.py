"""The text of a cases file, unpacked and within its limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tabship.core.errors import InputError, first_line
from tabship.core.files import require_file

MAX_LINE_CHARS = 2**20
MAX_UNPACKED_BYTES = 256 * 2**20


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def require_unpacked_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} holds more than {MAX_UNPACKED_BYTES // 2**20} MiB, the limit for a .json, .gz, .xlsx or .parquet "
            "file once unpacked. Use fewer cases, or a plain .jsonl or .csv, which may be of any size."
        )


def require_gzip_size(path: Path) -> None:
    """It unpacks the file to find out, since the size that gzip records wraps at 4 GiB and covers one member only."""
    with open_cases_text(path) as file:
        require_unpacked_size(path, file.buffer.seek(MAX_UNPACKED_BYTES + 1))


@contextmanager
def open_cases_text(path: Path) -> Iterator[TextIO]:
    """UTF-8, or the UTF-16 that Excel's "Unicode Text" and PowerShell write, which begins with a byte-order mark."""
    require_file(path)
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as binary:
            is_utf16 = binary.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            yield io.TextIOWrapper(binary, "utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError as error:
        raise InputError(
            f'{path} is not UTF-8 text. Save it again with the UTF-8 encoding, which Excel calls "CSV UTF-8", '
            "or as .xlsx."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be unpacked ({first_line(error)}). Compress it again with gzip.") from error


def read_lines(path: Path) -> Iterator[str]:
    with open_cases_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARS:
                raise InputError(
                    f"{path}, line {number}: over the limit of {MAX_LINE_CHARS:,} characters. Shorten it, or if it "
                    "is JSON that holds many cases, name the file *.json."
                )
            if "\0" in line:
                raise InputError(f"{path}, line {number}: holds NUL bytes. Save the file as UTF-8 text.")
            # Files that were joined end to end keep each one's byte-order mark.
            yield line.removeprefix("\ufeff")


def filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            yield number, line.rstrip("\n")
