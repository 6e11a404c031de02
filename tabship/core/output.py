"""Output that appears whole or not at all, and never at the cost of someone else's files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from filelock import FileLock, Timeout

from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.folder_swap import (
    copy_additions,
    files_under,
    holds_a_mount,
    move_in,
    require_free_names,
)
from tabship.core.held_files import once_released, remove_tree

LEDGER_NAME = ".tabship.json"
_SCRATCH_INSIDE = ".tabship.partial"
_IN_AN_EMPTY_FOLDER = {"lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", _SCRATCH_INSIDE}
FolderKind = Literal["export", "site", "reports"]


class Ledger(Document):
    """Marks a folder as tabship's, and lists the files that it may replace there."""

    format: str = "tabship-ledger"
    version: int = 1
    kind: str
    files: list[str]


def require_outside_sites(path: Path, site: Path | None = None) -> None:
    """Whatever is in a site gets published, and so does what a link there points to.

    `site` is a folder that is to become one. Those that tabship has written are known anyway.
    """
    for folder in (*path.resolve().parents, *(path.parent.resolve() / path.name).parents):
        is_site = (folder / LEDGER_NAME).is_file() and Ledger.read(folder / LEDGER_NAME).kind == "site"
        if is_site or (site and folder == site.resolve()):
            raise InputError(f"{path} is inside the site {folder}, where it would be published. Choose another path.")


def ignore_in_git(folder: Path) -> None:
    """For a folder that holds, or will hold, private cases."""
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")


def require_replaceable(target: Path, kind: FolderKind) -> None:
    """Refuse a target that `staged_folder` would refuse, before any expensive work."""
    if Path.cwd().is_relative_to(target.resolve()):
        raise InputError(f"{target} holds the current directory, so it cannot be replaced. Choose a subfolder.")
    nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so {target} cannot be a folder. Choose another path.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{target} cannot be written, since {nearest} is not a writable folder. Choose another path.")
    if kind != "site":
        require_outside_sites(target)
    if not target.exists() or {path.name for path in target.iterdir()} <= _IN_AN_EMPTY_FOLDER:
        return
    if not (target / LEDGER_NAME).is_file():
        raise InputError(f"{target} is not empty and tabship did not write it. Choose another path, or remove it.")
    found = Ledger.read(target / LEDGER_NAME).kind
    if found != kind:
        raise InputError(f"{target} holds a tabship {found}, which this {kind} would replace. Choose another path.")


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path, timeout=0).acquire()
    except Timeout as error:
        raise InputError(refusal) from error
    with held:
        yield


@contextmanager
def staged_folder(target: Path, kind: FolderKind) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `target` if the block succeeds.

    Files that someone added to an earlier output, such as `.git` or `CNAME`, are kept.
    """
    require_replaceable(target, kind)
    target = target.resolve()
    is_fixed = target.exists() and (not os.access(target.parent, os.W_OK) or holds_a_mount(target))
    scratch = target / _SCRATCH_INSIDE if is_fixed else target.with_name(f".{target.name}.partial")
    fresh, previous = scratch / "fresh", scratch / "previous"
    with locked(scratch / "lock", f"Another tabship is writing {target}. Wait for it, or choose another path."):
        try:
            ignore_in_git(scratch)
            _restore(previous, target)
            for leftover in (fresh, previous):
                remove_tree(leftover)
            fresh.mkdir()
            yield fresh
            ledger = Ledger(kind=kind, files=files_under(fresh))
            if target.exists():
                require_replaceable(target, kind)
                _replace(target, fresh, ledger, None if is_fixed else previous)
            else:
                write_text(fresh / LEDGER_NAME, ledger.to_json())
                _rename(fresh, target)
            if kind != "site":
                ignore_in_git(target)
        finally:
            _restore(previous, target)
            remove_tree(scratch)
    # Windows kept the lock's file, and with it the folder, until now.
    with suppress(OSError):
        scratch.rmdir()


def _replace(target: Path, fresh: Path, ledger: Ledger, previous: Path | None) -> None:
    """By way of `previous` in two renames, or else a file at a time."""
    ours = {LEDGER_NAME, *(Ledger.read(target / LEDGER_NAME).files if (target / LEDGER_NAME).exists() else ())}
    require_free_names(target, fresh, ours)
    if previous:
        write_text(fresh / LEDGER_NAME, ledger.to_json())
        copy_additions(target, fresh, ours)
        try:
            _rename(target, previous)
        except OSError:
            # It is in use, on Windows, or it is bound to another on the same disk, and so a mount point after all.
            remove_tree(target / _SCRATCH_INSIDE)
            fresh = shutil.copytree(fresh, target / _SCRATCH_INSIDE / "fresh", symlinks=True)
        else:
            _rename(fresh, target)
            return
    # Both lists first, so that a run that is killed leaves no file that the next one would take for the user's.
    both = sorted({*ours, *ledger.files} - {LEDGER_NAME})
    write_text(target / LEDGER_NAME, ledger.model_copy(update={"files": both}).to_json())
    move_in(fresh, target, ledger.files, {*files_under(target)} & {*both} - {*ledger.files})
    write_text(target / LEDGER_NAME, ledger.to_json())
    if previous:
        remove_tree(target / _SCRATCH_INSIDE)


def _rename(folder: Path, name: Path) -> None:
    once_released(lambda: folder.rename(name))


def _restore(previous: Path, target: Path) -> None:
    # A run that stopped between the two renames left the old output here.
    if previous.exists() and not target.exists():
        _rename(previous, target)


@contextmanager
def staged_file(path: Path) -> Iterator[TextIO]:
    """Yield a text file that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        once_released(lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with staged_file(path) as file:
        file.write(text)
