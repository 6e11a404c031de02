"""Storing a file in a site, in slices if it is large."""

import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import numpy as np

from tabship.bundles.site import cuts
from tabship.bundles.site.index import Part, StoredFile
from tabship.core.bit_packing import NarrowRun, packed, runs_within, unpacked
from tabship.core.errors import InputError
from tabship.core.files import require_file, sha256_of_file

_THREADS = 4


def cut(
    content: Path | bytes,
    path: str,
    whole: bool = False,
    narrow: Sequence[NarrowRun] = (),
    tensors: cuts.Tensors | None = None,
    site: Path | None = None,
) -> list[Part]:
    """The parts of `content`, with its `narrow` runs bit-packed. They are written if there is a `site`.

    A lone part lies at `path`, and others in `parts/` beside it.
    """
    size, name = _size_of(content), PurePosixPath(path)

    def part_between(start: int, end: int) -> Part:
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
            stream.seek(start)
            chunk = stream.read(end - start)
        runs = runs_within(narrow, start, end)
        chunk = packed(chunk, runs)
        digest = hashlib.sha256(chunk).hexdigest()
        # Named by content alone: no host's cache serves old weights, and a part that stays is not published again.
        part = name if len(chunk) == size else name.parent / "parts" / f"{name.name}.{digest[:16]}.bin"
        if site:
            (site / part).parent.mkdir(parents=True, exist_ok=True)
            (site / part).write_bytes(chunk)
        return Part(path=str(part), bytes=len(chunk), sha256=digest, narrow=runs or None)

    edges = [0, size] if whole and size else cuts.edges(size, tensors)
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(part_between, edges, edges[1:]))


def store(
    content: Path | bytes,
    site: Path,
    path: str,
    sha256: str | None = None,
    whole: bool = False,
    narrow: Sequence[NarrowRun] = (),
    tensors: cuts.Tensors | None = None,
) -> StoredFile:
    """`sha256` is that of the whole, where the caller has proved it already."""
    sha256 = sha256 or (sha256_of_file(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest())
    return StoredFile(bytes=_size_of(content), sha256=sha256, parts=cut(content, path, whole, narrow, tensors, site))


def _size_of(content: Path | bytes) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def rejoin(site: Path, file: StoredFile, destination: Path, widen: bool = False) -> None:
    """Do on disk what the page does in memory: verify, unpack and join the parts, and widen fp16 to fp32 if asked."""
    with destination.open("wb") as joined:
        for part in file.parts:
            chunk = require_file(site / part.path, "Run `tabship bundle` again.").read_bytes()
            if hashlib.sha256(chunk).hexdigest() != part.sha256:
                raise InputError(f"{site / part.path} does not match its SHA-256. Run `tabship bundle` again.")
            chunk = unpacked(chunk, part.narrow or ())
            joined.write(np.frombuffer(chunk, np.float16).astype(np.float32).tobytes() if widen else chunk)
