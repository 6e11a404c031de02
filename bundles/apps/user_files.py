"""Reading the files that people give to an app, as the page reads those that are picked there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from tabship.core.errors import InputError
from tabship.core.files import open_text, require_file

MAX_BYTES = 20 * 10**6
_SUFFIXES = (".json", ".jsonl", ".txt", ".md", ".markdown")
_NOT_TEXT = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "an Office document or an archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"{\\rtf": "rich text",
}


class UserFile(TypedDict):
    name: str
    """Without its folder, since an app may show it on the page."""
    text: str
    folder: NotRequired[str]
    """The first folder on its way down from the one that was named."""


def read_user_files(flag: str, paths: Sequence[Path]) -> list[UserFile]:
    found = {file: file.relative_to(path).parts[:-1] for path in paths for file in _files_at(flag, path)}
    if sum(file.stat().st_size for file in found) > MAX_BYTES:
        raise InputError(f"The files of {flag} are larger than {MAX_BYTES // 10**6} MB in all. Bundle fewer.")
    return [_user_file(file, folders) for file, folders in found.items()]


def warnings_of_unread_files(paths: Sequence[Path]) -> Iterator[str]:
    """Without them, a folder of PDFs and one README would give a site that holds only the README."""
    for folder in filter(Path.is_dir, paths):
        unread = [file for file in _visible_files(folder) if file.suffix.lower() not in _SUFFIXES and file not in paths]
        if kinds := Counter(file.suffix.lower() or "without a suffix" for file in unread):
            counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
            yield f"Files in {folder} are left out: {counts}. A folder gives only its {', '.join(_SUFFIXES)} files."


def _user_file(file: Path, folders: Sequence[str]) -> UserFile:
    read = UserFile(name=file.name, text=_text_of(file))
    if folders:
        read["folder"] = folders[0]
    return read


def _files_at(flag: str, path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield require_file(path, f"Check the path after {flag}.")
        return
    inside = [file for file in _visible_files(path) if file.suffix.lower() in _SUFFIXES]
    if not inside:
        raise InputError(f"{path} holds no file that {flag} reads ({', '.join(_SUFFIXES)}). Name the files instead.")
    yield from map(require_file, inside)


def _visible_files(folder: Path) -> list[Path]:
    found = (file for file in folder.rglob("*") if file.is_file())
    return sorted(file for file in found if not any(part[0] == "." for part in file.relative_to(folder).parts))


def _text_of(file: Path) -> str:
    with file.open("rb") as binary:
        opening = binary.read(max(map(len, _NOT_TEXT)))
    if kind := next((kind for start, kind in _NOT_TEXT.items() if opening.startswith(start)), None):
        raise InputError(f"{file} is {kind}, which cannot be read. Save its text as a .txt file.")
    with open_text(file) as opened:
        text = opened.read()
    if "\0" in text:
        raise InputError(f"{file} is not UTF-8 text. Save it again with the UTF-8 encoding.")
    return text
