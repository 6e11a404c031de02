"""Storing a file in a site, in slices if it is large."""

import hashlib
import io
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import numpy as np

from tabship.bundles.site.index import Part, StoredFile
from tabship.core.bit_packing import NarrowRun, packed, runs_within, unpacked
from tabship.core.errors import InputError
from tabship.core.files import require_file, sha256_of_file

# Under the 25 MiB that the strictest static host allows for one file.
MAX_PART_BYTES = 24 * 2**20
# A page holds a few of these at a time, each twice over while it is hashed.
SLICE_BYTES = 8 * 2**20
_THREADS = 4


def store(
    content: Path | bytes,
    site: Path,
    path: str,
    sha256: str | None = None,
    whole: bool = False,
    narrow: Sequence[NarrowRun] = (),
) -> StoredFile:
    """Write `content` at `path` if it fits one part or must stay whole, and as slices in `parts/` beside it if not.

    `sha256` is that of the whole, where the caller has proved it already. The `narrow` runs are bit-packed.
    """
    size = content.stat().st_size if isinstance(content, Path) else len(content)
    part_bytes = max(size, 1) if whole or size <= MAX_PART_BYTES else min(SLICE_BYTES, MAX_PART_BYTES)
    name = PurePosixPath(path)

    def opened() -> BinaryIO:
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)

    def store_part(index: int) -> Part:
        with opened() as stream:
            stream.seek(index * part_bytes)
            chunk = stream.read(part_bytes)
        runs = runs_within(narrow, index * part_bytes, (index + 1) * part_bytes)
        chunk = packed(chunk, runs)
        digest = hashlib.sha256(chunk).hexdigest()
        # The hash in the name keeps a host's cache from serving old weights.
        part = name if len(chunk) == size else name.parent / "parts" / f"{name.name}.{index:03}.{digest[:12]}.bin"
        (site / part).parent.mkdir(parents=True, exist_ok=True)
        (site / part).write_bytes(chunk)
        return Part(path=str(part), bytes=len(chunk), sha256=digest, narrow=runs or None)

    with ThreadPoolExecutor(_THREADS) as pool:
        parts = pool.map(store_part, range(math.ceil(size / part_bytes)))
        sha256 = sha256 or (
            sha256_of_file(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()
        )
        return StoredFile(bytes=size, sha256=sha256, parts=list(parts))


def rejoin(site: Path, file: StoredFile, destination: Path, widen: bool = False) -> None:
    """Do on disk what the page does in memory: verify, unpack and join the parts, and widen fp16 to fp32 if asked."""
    with destination.open("wb") as joined:
        for part in file.parts:
            chunk = require_file(site / part.path, "Run `tabship bundle` again.").read_bytes()
            if hashlib.sha256(chunk).hexdigest() != part.sha256:
                raise InputError(f"{site / part.path} does not match its SHA-256. Run `tabship bundle` again.")
            chunk = unpacked(chunk, part.narrow or ())
            joined.write(np.frombuffer(chunk, np.float16).astype(np.float32).tobytes() if widen else chunk)
