"""A project's settings for `build`: `tabship.toml`, or `[tool.tabship]` in `pyproject.toml`."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tabship.core.errors import InputError
from tabship.core.files import MAX_NESTING, open_text

CONFIG_NAME, PYPROJECT_NAME = "tabship.toml", "pyproject.toml"
BUILTIN = "builtin"
"""Stands for tabship's own cases where `calibrate` would take a file."""
UNCALIBRATED = "none"
"""Stands there for false, which a flag cannot say."""
MAX_CONFIG_BYTES = 2**20
_VERSION = 1
_DEFAULT_OUT = "site"


class _Kind(NamedTuple):
    description: str
    scalars: tuple[type, ...]
    container: type | None = None

    def accepts(self, value: Any) -> bool:
        inner = value.values() if isinstance(value, dict) else value
        # Exact types, since a bool is an int to isinstance.
        return all(type(item) in self.scalars for item in (inner if type(value) is self.container else [value]))


_TEXT = _Kind("text in quotes", (str,))
_PATH = _Kind("a path in quotes", (str,))
_PATHS = _Kind("a path in quotes, or a list of paths", (str,), list)
_PLACE = _Kind("a path or an address in quotes", (str,))
_PATH_OR_SWITCH = _Kind("a path in quotes, or true for the built-in cases", (str, bool))
_NAMES = _Kind("a name in quotes, or a list of names", (str,), list)
_SWITCH = _Kind("true or false", (bool,))
_NUMBER = _Kind("a number", (int, float))
_LIMIT = _Kind("a number, or a table such as { int8 = 0.4 }", (int, float), dict)
_SIZE = _Kind('a size such as "450MB", or a table such as { int8 = "450MB" }', (int, str), dict)
_FLAGS = _Kind("a list of flags in quotes", (str,), list)

KINDS = {
    **dict.fromkeys(("source", "tools", "embedder"), _PLACE),
    **dict.fromkeys(("workflows", "documents", "agent_tools", "memories"), _PATHS),
    **dict.fromkeys(("out", "work", "laya_calibration", "cases", "examples", "questions", "baseline"), _PATH),
    **dict.fromkeys(("json", "junit", "markdown", "html"), _PATH),
    **dict.fromkeys(("target", "revision", "subfolder", "text_column", "label_column", "pair_column"), _TEXT),
    **dict.fromkeys(("title", "license", "host"), _TEXT),
    **dict.fromkeys(("precision", "ptr_args", "app", "backend", "require"), _NAMES),
    **dict.fromkeys(("fp16_compute", "cut", "explain"), _SWITCH),
    **dict.fromkeys(("timeout", "budget", "software_budget", "threshold"), _NUMBER),
    **dict.fromkeys(("max_mean_dp", "max_worst_dp", "max_logit_diff", "max_relative_error"), _LIMIT),
    **dict.fromkeys(("tie_margin", "min_agreement", "min_cosine"), _LIMIT),
    "max_size": _SIZE,
    "calibrate": _PATH_OR_SWITCH,
    "chromium_flags": _FLAGS,
}


def find_config(folder: Path) -> Path | None:
    """The file in `folder` that holds settings, if one does."""
    own, shared = folder / CONFIG_NAME, folder / PYPROJECT_NAME
    # Looked for as text, so that a fault in a pyproject.toml that is none of tabship's business stops nothing.
    in_shared = shared.is_file() and b"tabship" in shared.read_bytes() and _File.read(shared).table is not None
    if own.exists() and in_shared:
        raise InputError(f"Both {own} and [tool.tabship] in {shared} hold settings. Keep one, or pick with --config.")
    return own if own.exists() else shared if in_shared else None


def read_config(path: str | Path = CONFIG_NAME) -> dict[str, Any]:
    """The keywords for `tabship.build` that a file holds, with its paths taken from its own folder."""
    file = _File.read(Path(path))
    if file.table is None:
        raise InputError(f"{path} has no [tool.tabship] table. Add one, or name another file.")
    settings: dict[str, Any] = {}
    for key, value in file.table.items():
        name = key.lower().replace("-", "_")
        if name in settings:
            raise InputError(f"{file.place_of(key)}: `{key}` is set twice, in two spellings. Remove one.")
        settings[name] = file.checked(key, name, value)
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

    def checked(self, key: str, name: str, value: Any) -> Any:
        if name == "version":
            if value != _VERSION:
                raise InputError(f"{self.place_of(key)}: this tabship reads version {_VERSION}. Upgrade tabship.")
            return value
        if name not in KINDS:
            raise InputError(f"{self.place_of(key)}: there is no setting `{key:.60}`. {_remedy(name, value)}")
        kind = KINDS[name]
        if not kind.accepts(value):
            raise InputError(f"{self.place_of(key)}: `{key}` is {value!r:.60}. Give {kind.description}.")
        if kind is _FLAGS:
            return [value] if isinstance(value, str) else value
        if kind is _PATHS:
            return [self._path_of(text) for text in ([value] if isinstance(value, str) else value)]
        if kind is _PATH_OR_SWITCH and isinstance(value, str) and value not in (BUILTIN, UNCALIBRATED):
            kind = _PATH
        if kind is not _PATH and kind is not _PLACE:
            return value
        path = self._path_of(value)
        if kind is _PATH:
            return path
        if name == "tools":
            return value if "://" in value else str(path)
        # Anything else is a Hub id or a demo. A missing checkpoint must not be taken for one in the current folder.
        # Path.exists raises an error for a name that is too long.
        return str(path) if value.startswith((".", "~")) or any(map(os.path.exists, (path, value))) else value

    def _path_of(self, text: str) -> Path:
        # Path.expanduser raises an error for a name such as ~draft.
        return self.path.parent / os.path.expanduser(text)  # noqa: PTH111


def _remedy(name: str, value: Any) -> str:
    if isinstance(value, dict) and any(inner.lower().replace("-", "_") in KINDS for inner in value):
        return "Settings are not grouped in tables, so remove that heading."
    if KINDS.get(switch := name.removeprefix("no_")) is _SWITCH:
        return f"Write `{switch.replace('_', '-')} = false`."
    nearest = difflib.get_close_matches(name, KINDS, n=1, cutoff=0)[0]
    return f"The nearest is `{nearest.replace('_', '-')}`; the settings are the flags of `tabship build`."
