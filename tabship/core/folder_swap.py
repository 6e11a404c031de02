"""Putting a new folder in an old one's place, with all that a user added to the old one."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.held_files import once_released


def files_under(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def holds_a_mount(folder: Path) -> bool:
    # Before Python 3.12, `Path.is_mount` raises on Windows.
    return any(path.is_dir() and os.path.ismount(path) for path in (folder, *folder.rglob("*")))


def require_free_names(old: Path, fresh: Path, ours: Collection[str]) -> None:
    for name in files_under(fresh):
        if name not in ours and os.path.lexists(old / name):
            raise InputError(f"{old / name} was not written by tabship, which now needs that name. Move it away.")


def copy_additions(old: Path, fresh: Path, ours: Collection[str]) -> None:
    """Every folder that stays keeps its mode and its owner, since a server or a team may depend on them."""
    for path in _additions(old, ours):
        copy = fresh / path.relative_to(old)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            copy.mkdir(exist_ok=True)
        else:
            shutil.copy2(path, copy, follow_symlinks=False)
            _keep_owner(path, copy)
    for copy in sorted((fresh, *fresh.rglob("*")), reverse=True):
        path = old / copy.relative_to(fresh)
        if path.is_dir() and copy.is_dir() and not copy.is_symlink():
            _keep_owner(path, copy)
            shutil.copymode(path, copy)


def move_in(fresh: Path, old: Path, names: Collection[str], stale: Collection[str]) -> None:
    """For a folder that cannot be renamed. The files at its top, which name the others, change last."""
    for name in sorted(names, key=lambda name: -name.count("/")):
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        once_released(partial((fresh / name).replace, old / name))
    for name in stale:
        once_released(partial((old / name).unlink, missing_ok=True))
        for folder in Path(name).parents[:-1]:
            with suppress(OSError):
                (old / folder).rmdir()


def _additions(folder: Path, ours: Collection[str]) -> Iterator[Path]:
    our_folders = {parent for name in ours for parent in Path(name).parents}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if name.as_posix() not in ours and name not in our_folders:
            yield path


def _keep_owner(path: Path, copy: Path) -> None:
    was, now = path.lstat(), copy.lstat()
    if (was.st_uid, was.st_gid) != (now.st_uid, now.st_gid):
        with suppress(PermissionError):
            os.lchown(copy, was.st_uid, was.st_gid)
