"""What Windows refuses and Linux allows, as faults in this process. It knows what is held from /proc."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path


def _held():
    maps = (line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines())
    names = {fields[5] for fields in maps if len(fields) == 6}
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if not descriptor.is_dir():
                names.add(str(descriptor.readlink()))
    return names


def _real(path, dir_fd=None):
    path = Path(f"/proc/self/fd/{dir_fd}", path) if dir_fd is not None else Path(path)
    return str(path.parent.resolve() / path.name)


def _require_free(path):
    if any(name == path or name.startswith(path + "/") for name in _held()):
        raise PermissionError(errno.EACCES, "It is being used by another process", path)


def imitate_windows(monkeypatch):
    unlink, rename, replace = os.unlink, os.rename, os.replace

    def refuse_link(*_, **__):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    def strict_unlink(path, *, dir_fd=None):
        _require_free(real := _real(path, dir_fd))
        if not os.lstat(real).st_mode & stat.S_IWUSR:
            raise PermissionError(errno.EACCES, "Access is denied", real)
        unlink(real)

    def strict_rename(source, target):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "Cannot create a file when that file already exists", target)
        _require_free(_real(source))
        rename(source, target)

    def strict_replace(source, target):
        if Path(target).is_dir():
            raise PermissionError(errno.EACCES, "Access is denied", target)
        for path in (source, target):
            _require_free(_real(path))
        replace(source, target)

    def unsupported(_):
        raise NotImplementedError("Path.is_mount() is unsupported on this system")

    faults = {"symlink": refuse_link, "link": refuse_link, "rename": strict_rename, "replace": strict_replace}
    for name, fault in (faults | {"unlink": strict_unlink, "remove": strict_unlink}).items():
        monkeypatch.setattr(os, name, fault)
    for name in ("killpg", "getpgid", "lchown", "sched_getaffinity"):
        monkeypatch.delattr(os, name)
    monkeypatch.setattr(Path, "is_mount", unsupported)
