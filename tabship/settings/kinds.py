"""The kinds of value that settings take: how each is typed on the command line, and read from a settings file."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any


class _Strict:
    """As pydantic's `Strict`, which `--help` would have to wait for. It keeps true from passing for 1."""

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], dict[str, Any]]) -> dict[str, Any]:
        return handler(source) | {"strict": True}


StrictFloat = Annotated[float, _Strict()]
StrictInt = Annotated[int, _Strict()]
PathLike = str | Path
Paths = PathLike | Sequence[PathLike] | None
Names = str | Sequence[str]
Limit = StrictFloat | Mapping[str, StrictFloat] | None
"""One number for all variants, or a number for each precision."""
Size = StrictInt | str | Mapping[str, StrictInt | str] | None
"""The same in bytes, or with a unit, as in `450MB`."""

BUILTIN = "builtin"
"""Stands for tabship's own cases where `calibrate` would take a file."""
UNCALIBRATED = "none"
"""Stands there for false, which a flag cannot say."""


@dataclass(frozen=True)
class Kind:
    description: str
    typed_as: Any = str
    """What the command line makes of the text."""
    metavar: str | None = None
    parse: Callable[[str], Any] | None = None
    from_file: Callable[[Any, Path], Any] = lambda value, _folder: value
    """Given the folder of the settings file, at which its paths start."""


def as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path) else list(given or ())


def _path(text: str, folder: Path) -> Path:
    # Path.expanduser raises an error for a name such as ~draft.
    return folder / os.path.expanduser(text)  # noqa: PTH111


def _checkpoint(text: str, folder: Path) -> str:
    # Anything else is a Hub id or a demo. A missing checkpoint must not be taken for one in the current folder.
    # Path.exists raises an error for a name that is too long.
    path = _path(text, folder)
    return str(path) if text.startswith((".", "~")) or any(map(os.path.exists, (str(path), text))) else text


def _path_or_address(text: str, folder: Path) -> str:
    return text if "://" in text else str(_path(text, folder))


def _calibration(value: str | bool, folder: Path) -> Path | str | bool:
    return value if isinstance(value, bool) or value in (BUILTIN, UNCALIBRATED) else _path(value, folder)


def _by_precision(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    """Reads `0.4` for every variant, or `int8=0.4,fp16=0.05`."""

    def parse(text: str) -> Any:
        if "=" not in text:
            return convert(text)
        return {name.strip(): convert(value) for name, _, value in (pair.partition("=") for pair in text.split(","))}

    return parse


TEXT = Kind("text in quotes")
NAMES = Kind("a name in quotes, or a list of names", metavar="NAMES")
WORDS = Kind("a list of flags in quotes", list[str], from_file=lambda value, _folder: as_list(value))
SWITCH = Kind("true or false", bool)
NUMBER = Kind("a number", float)
COUNT = Kind("a whole number", int)
PATH = Kind("a path in quotes", Path, from_file=_path)
PATHS = Kind(
    "a path in quotes, or a list of paths",
    list[Path],
    "PATH",
    from_file=lambda value, folder: [_path(text, folder) for text in as_list(value)],
)
CHECKPOINT = Kind("a path or an address in quotes", from_file=_checkpoint)
PATH_OR_ADDRESS = Kind("a path or an address in quotes", from_file=_path_or_address)
CALIBRATION = Kind("a path in quotes, or true for the built-in cases", metavar="[FILE]", from_file=_calibration)
LIMIT = Kind("a number, or one for each precision, such as { int8 = 0.4 }", Any, "N", _by_precision(float))
SIZE = Kind('a size such as "450MB", or a table such as { int8 = "450MB" }', Any, "SIZE", _by_precision(str))
