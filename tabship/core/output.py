"""Output that appears whole or not at all, and never at the cost of someone else's files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO

from filelock import FileLock, Timeout

from tabship.core.documents import Document
from tabship.core.errors import InputError

LEDGER_NAME = ".tabship.json"
FolderKind = Literal["export", "site", "reports"]


class Ledger(Document):
    """Marks a folder as tabship's, and lists the files that it may replace there."""

    format: str = "tabship-ledger"
    version: int = 1
    kind: str
    files: list[str]


def require_outside_sites(path: Path) -> None:
    """Exports and reports hold private cases and local paths, and whatever is in a site gets published."""
    for folder in path.resolve().parents:
        if (folder / LEDGER_NAME).is_file() and Ledger.read(folder / LEDGER_NAME).kind == "site":
            raise InputError(f"{path} is inside the site {folder}, where it would be published. Choose another path.")


def require_replaceable(target: Path, kind: FolderKind) -> None:
    """Refuse a target that `staged_folder` would refuse, before any expensive work."""
    if Path.cwd().is_relative_to(target.resolve()):
        raise InputError(f"{target} holds the current directory, so it cannot be replaced. Choose a subfolder.")
    nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so {target} cannot be a folder. Choose another path.")
    if kind != "site":
        require_outside_sites(target)
    if not target.exists() or not any(target.iterdir()):
        return
    if not (target / LEDGER_NAME).is_file():
        raise InputError(f"{target} is not empty and tabship did not write it. Choose another path, or remove it.")
    found = Ledger.read(target / LEDGER_NAME).kind
    if found != kind:
        raise InputError(f"{target} holds a tabship {found}, which this {kind} would replace. Choose another path.")


@contextmanager
def staged_folder(target: Path, kind: FolderKind) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `target` if the block succeeds.

    Files that someone added to an earlier output, such as `.git` or `CNAME`, are carried over.
    """
    require_replaceable(target, kind)
    target = target.resolve()
    scratch = target.with_name(f".{target.name}.partial")
    fresh, previous = scratch / "fresh", scratch / "previous"
    scratch.mkdir(parents=True, exist_ok=True)
    lock = FileLock(scratch / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another tabship is writing {target}. Wait for it, or choose another path.") from error
    try:
        _restore(previous, target)
        for leftover in (fresh, previous):
            shutil.rmtree(leftover, ignore_errors=True)
        fresh.mkdir()
        yield fresh
        write_text(fresh / LEDGER_NAME, Ledger(kind=kind, files=_files_under(fresh)).to_json())
        if target.exists():
            require_replaceable(target, kind)
            _carry_over_additions(target, fresh)
            target.rename(previous)
        fresh.rename(target)
    finally:
        _restore(previous, target)
        lock.release()
        shutil.rmtree(scratch, ignore_errors=True)


def _restore(previous: Path, target: Path) -> None:
    # A run that stopped between the two renames left the old output here.
    if previous.exists() and not target.exists():
        previous.rename(target)


def _files_under(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _carry_over_additions(old: Path, fresh: Path) -> None:
    if not (old / LEDGER_NAME).exists():
        return
    ours = {LEDGER_NAME, *Ledger.read(old / LEDGER_NAME).files}
    our_folders = {parent for name in ours for parent in Path(name).parents}
    for path in sorted(old.rglob("*")):
        name = path.relative_to(old)
        if name.as_posix() in ours or name in our_folders:
            continue
        if path.is_dir() and not path.is_symlink():
            (fresh / name).mkdir(parents=True, exist_ok=True)
            continue
        if (fresh / name).exists():
            raise InputError(f"{path} was not written by tabship, which now needs that name. Move it away.")
        (fresh / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, fresh / name, follow_symlinks=False)


@contextmanager
def staged_file(path: Path) -> Iterator[TextIO]:
    """Yield a text file that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with staged_file(path) as file:
        file.write(text)
