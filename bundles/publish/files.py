"""The files that go to the Hub, each with the hashes by which the Hub may know it."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field

from tabship.core.errors import InputError
from tabship.core.manifest import FileRecord

# The Hub keeps nothing larger in Git itself.
_MAX_BLOB_BYTES = 10 * 2**20
_NAMES_SHOWN = 4


class Fingerprint(FileRecord):
    blob_ids: list[str] = Field(default_factory=list)
    """Git's name for a small file, in a SHA-1 repository and in a SHA-256 one."""

    def matches(self, object_id: str) -> bool:
        return object_id in (self.sha256, *self.blob_ids)


@dataclass(frozen=True)
class File:
    content: bytes | Path
    fingerprint: Fingerprint

    @classmethod
    def of_bytes(cls, content: bytes) -> Self:
        blob = b"blob %d\0" % len(content) + content
        blob_ids = [hashlib.sha1(blob, usedforsecurity=False).hexdigest(), hashlib.sha256(blob).hexdigest()]
        sha256 = hashlib.sha256(content).hexdigest()
        return cls(content, Fingerprint(bytes=len(content), sha256=sha256, blob_ids=blob_ids))

    @classmethod
    def of_text(cls, text: str) -> Self:
        return cls.of_bytes(text.encode())

    @classmethod
    def of_path(cls, path: Path) -> Self:
        if path.stat().st_size > _MAX_BLOB_BYTES:
            return cls(path, Fingerprint.of(path))
        return cls.of_bytes(path.read_bytes())

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def text(self) -> str:
        return self.read().decode(errors="replace")


Files = dict[str, File]
"""By path in the site or the repository."""


def total_bytes(files: Files) -> int:
    return sum(file.fingerprint.bytes for file in files.values())


def site_files(folder: Path) -> Files:
    """What `tabship serve` shows of a site. Hidden files, such as `.git` and `.env`, stay behind."""
    return {path.relative_to(folder).as_posix(): File.of_path(path) for path in _visible(folder, folder.resolve())}


def _visible(folder: Path, root: Path) -> Iterator[Path]:
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if path.is_symlink() and not _is_visible_file(Path(os.path.realpath(path)), root):
            raise InputError(f"{path} is a link, and not to one of the site's files. Remove it, or copy the file in.")
        if path.is_dir():
            yield from _visible(path, root)
        elif path.is_file():
            yield path


def _is_visible_file(path: Path, root: Path) -> bool:
    inside = path.is_file() and path.is_relative_to(root)
    return inside and not any(part.startswith(".") for part in path.relative_to(root).parts)


def some_of(names: Sequence[str]) -> str:
    """The first few, for a message."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)
