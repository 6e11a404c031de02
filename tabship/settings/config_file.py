"""A project's settings for `build`: `tabship.toml`, or `[tool.tabship]` in `pyproject.toml`."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabship.core.errors import InputError
from tabship.core.files import MAX_NESTING, open_text
from tabship.settings.declaration import Flag
from tabship.settings.kinds import SWITCH

CONFIG_NAME, PYPROJECT_NAME = "tabship.toml", "pyproject.toml"
MAX_CONFIG_BYTES = 2**20
_VERSION = 1
_DEFAULT_OUT = "site"


def find_config(folder: Path) -> Path | None:
    """The file in `folder` that holds settings, if one does."""
    own, shared = folder / CONFIG_NAME, folder / PYPROJECT_NAME
    # Looked for as text, so that a fault in a pyproject.toml that is none of tabship's business stops nothing.
    in_shared = shared.is_file() and b"tabship" in shared.read_bytes() and _File.read(shared).table is not None
    if own.exists() and in_shared:
        raise InputError(f"Both {own} and [tool.tabship] in {shared} hold settings. Keep one, or pick with --config.")
    return own if own.exists() else shared if in_shared else None


def read_settings(path: Path, flags: Mapping[str, Flag]) -> dict[str, Any]:
    """The keywords that a file holds, with its paths taken from its own folder."""
    file = _File.read(path)
    if file.table is None:
        raise InputError(f"{path} has no [tool.tabship] table. Add one, or name another file.")
    settings: dict[str, Any] = {}
    for key, value in file.table.items():
        name = key.lower().replace("-", "_")
        if name in settings:
            raise InputError(f"{file.place_of(key)}: `{key}` is set twice, in two spellings. Remove one.")
        settings[name] = file.checked(key, name, value, flags)
    settings.pop("version", None)
    return {"out": file.path.parent / _DEFAULT_OUT} | settings


@dataclass(frozen=True)
class _File:
    path: Path
    text: str
    table: dict[str, Any] | None

    @classmethod
    def read(cls, path: Path) -> "_File":
        with open_text(path) as file:
            if path.stat().st_size > MAX_CONFIG_BYTES:
                raise InputError(f"{path} is larger than {MAX_CONFIG_BYTES // 2**20} MiB, the limit for settings.")
            text = file.read()
        try:
            document = tomllib.loads(text)
        except ValueError as error:
            raise InputError(
                f"{path} is not valid TOML: {error}. Write one `key = value` a line, text in quotes, a path with / "
                "between its folders, and # before any remark."
            ) from error
        except RecursionError as error:
            raise InputError(f"{path} is nested more than {MAX_NESTING} levels deep. Flatten it.") from error
        tool = document.get("tool")
        nested = tool.get("tabship") if isinstance(tool, dict) else None
        if isinstance(nested, dict) and (path.name == PYPROJECT_NAME or len(document) == 1):
            return cls(path, text, nested)
        return cls(path, text, None if path.name == PYPROJECT_NAME else document)

    def place_of(self, key: str) -> str:
        start = max(self.text.find("[tool.tabship"), 0)
        pattern = rf"""^[ \t]*(\[+(tool\.tabship\.)?)?["']?{re.escape(key)}["']?[ \t]*[=.\]]"""
        found = re.compile(pattern, re.MULTILINE).search(self.text, start)
        return f"{self.path}, line {len(self.text[: found.end()].splitlines())}" if found else str(self.path)

    def checked(self, key: str, name: str, value: Any, flags: Mapping[str, Flag]) -> Any:
        if name == "version":
            if value != _VERSION:
                raise InputError(f"{self.place_of(key)}: this tabship reads version {_VERSION}. Upgrade tabship.")
            return value
        if name not in flags:
            raise InputError(f"{self.place_of(key)}: there is no setting `{key:.60}`. {_remedy(name, value, flags)}")
        if not flags[name].accepts(value, strict=True):
            raise InputError(f"{self.place_of(key)}: `{key}` is {value!r:.60}. Give {flags[name].kind.description}.")
        return flags[name].kind.from_file(value, self.path.parent)


def _remedy(name: str, value: Any, flags: Mapping[str, Flag]) -> str:
    if isinstance(value, dict) and any(inner.lower().replace("-", "_") in flags for inner in value):
        return "Settings are not grouped in tables, so remove that heading."
    if (switch := name.removeprefix("no_")) in flags and flags[switch].kind is SWITCH:
        return f"Write `{switch.replace('_', '-')} = false`."
    nearest = difflib.get_close_matches(name, flags, n=1, cutoff=0)[0]
    return f"The nearest is `{nearest.replace('_', '-')}`; the settings are the flags of `tabship build`."
