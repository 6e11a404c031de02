"""Arguments that several commands take, checked before any work starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from tabship.core.cases import CasesFile
from tabship.core.errors import InputError
from tabship.core.output import require_outside_sites
from tabship.parity.verdicts import Report

PathLike = str | Path
Names = str | Sequence[str]
Name = TypeVar("Name", bound=str)


def split_names(given: Names) -> Sequence[str]:
    """Read a list, or names with commas between them."""
    return given.split(",") if isinstance(given, str) else given


def choose_many(flag: str, given: Names, allowed: Sequence[Name]) -> list[Name]:
    names = split_names(given)
    if not names:
        raise InputError(f"{flag} is empty. Choose from: {', '.join(allowed)}.")
    return list(dict.fromkeys(choose(flag, name, allowed) for name in names))


def choose(flag: str, given: str, allowed: Sequence[Name]) -> Name:
    for name in allowed:
        if name == given.strip().lower():
            return name
    raise InputError(f"{flag} cannot be {given!r}. Choose from: {', '.join(allowed)}.")


def cases_file(
    cases: PathLike | None, questions: PathLike | None, text_column: str, label_column: str
) -> CasesFile | None:
    if cases is None:
        if questions is not None:
            raise InputError("--questions supplies the questions for the rows of a file. Pass that file as well.")
        return None
    return CasesFile(Path(cases), Path(questions) if questions else None, text_column, label_column)


def report_file(path: PathLike | None) -> Path | None:
    """Where `--json` may write: to a new or empty file, or over an earlier report."""
    if path is None:
        return None
    path = Path(path)
    require_outside_sites(path)
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        try:
            Report.read(path)
        except InputError as error:
            raise InputError(f"--json would replace {path}, which is not a report. Choose another path.") from error
    return path
