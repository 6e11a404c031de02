"""Reading files that people bring, with errors that name the file and the cause."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from tabship.core.errors import InputError

MAX_JSON_BYTES = 256 * 2**20
MAX_NESTING = 64
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def require_file(path: Path, remedy: str = "Check the path.") -> Path:
    """Return `path` if it is a file with real content, as opposed to a Git LFS pointer."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file. {remedy}")
    if not path.is_file():
        raise InputError(f"{path} does not exist. {remedy}")
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise InputError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository.")
    return path


@contextmanager
def open_text(path: Path, remedy: str = "Check the path.") -> Iterator[TextIO]:
    """Open UTF-8 text, with or without a byte-order mark."""
    try:
        with require_file(path, remedy).open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the UTF-8 encoding.") from error


def read_json(path: Path, remedy: str = "Check the path.") -> Any:
    with open_text(path, remedy) as file:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{path} is larger than {MAX_JSON_BYTES // 2**20} MiB, the limit for one JSON document.")
        return parse_json(file.read(), str(path))


def parse_json(text: str, origin: str, first_line_number: int = 1) -> Any:
    with json_errors(origin):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if not text.strip():
                raise InputError(f"{origin} is empty, but should hold JSON. Restore it from its source.") from error
            place = f"{origin}, line {first_line_number + error.lineno - 1}, column {error.colno}"
            raise not_json(place, error.msg) from error


def not_json(place: str, cause: str) -> InputError:
    return InputError(f"{place}: not valid JSON ({cause}). Correct it, or restore a cut-off file.")


@contextmanager
def json_errors(origin: str) -> Iterator[None]:
    """Explain valid JSON that Python's decoder gives up on."""
    try:
        yield
    except RecursionError as error:
        raise InputError(f"{origin} is nested more than {MAX_NESTING} levels deep. Flatten it.") from error
    except UnicodeError:
        raise
    except ValueError as error:
        raise InputError(f"{origin} holds a number with too many digits. Write it as a string.") from error


def require_shallow(value: object, origin: str) -> None:
    """Refuse nesting that the recursive code in Python and in the page could not follow."""
    level = [value]
    for _ in range(MAX_NESTING):
        containers = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        level = [child for container in containers for child in container]
        if not level:
            return
    raise InputError(f"{origin} is nested more than {MAX_NESTING} levels deep. Flatten it.")


def sha256_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_of_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
