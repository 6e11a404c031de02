"""Arguments that several commands take, checked before any work starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final, Literal, TypeVar, get_args

from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import require_file
from tabship.core.manifest import Precision
from tabship.settings.config_file import BUILTIN, UNCALIBRATED

PathLike = str | Path
Names = str | Sequence[str]
Name = TypeVar("Name", bound=str)
AUTO: Final = "auto"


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


def chosen_precisions(given: Names | None) -> list[Precision] | Literal["auto"]:
    """Empty leaves the choice to the family."""
    if given is None:
        return []
    names = choose_many("--precision", given, (*get_args(Precision), AUTO))
    if AUTO in names and len(names) > 1:
        raise InputError("--precision auto picks one variant itself. Give it alone, or name the precisions.")
    return AUTO if AUTO in names else choose_many("--precision", names, get_args(Precision))


def calibration_file(calibrate: PathLike | bool | None) -> Path | None:
    """None for the built-in cases."""
    return (
        None
        if calibrate is None or isinstance(calibrate, bool) or calibrate in (BUILTIN, UNCALIBRATED)
        else require_file(Path(calibrate))
    )


def cases_file(
    cases: PathLike | None, questions: PathLike | None, text_column: str, label_column: str, pair_column: str | None
) -> CasesFile | None:
    if cases is None:
        if questions is not None:
            raise InputError("--questions supplies the questions for the rows of a file. Pass that file as well.")
        return None
    return CasesFile(Path(cases), Path(questions) if questions else None, text_column, label_column, pair_column)
