"""Windows refuses to rename or delete a file that anyone has open or mapped, such as a model or a virus scanner."""

import atexit
import gc
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_WAITS_S = (0, 0.1, 0.3, 1)


def once_released(action: Callable[[], object]) -> None:
    """Try again for a moment. A mapping of this process's own may only be waiting for the garbage collector."""
    for wait_s in _WAITS_S:
        with suppress(PermissionError):
            action()
            return
        gc.collect()
        time.sleep(wait_s)
    action()


def remove_tree(folder: Path) -> None:
    """Read-only files and folders too. What is still held stays."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    gc.collect()
    for path in (folder, *folder.rglob("*")):
        with suppress(OSError):
            # A linked file's mode is someone else's too.
            if not path.is_symlink() and (path.is_dir() or path.stat().st_nlink == 1):
                path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A model that was loaded from it may outlive the block. Its files then go when the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="tabship-", dir=parent))
    try:
        yield folder
    finally:
        remove_tree(folder)
        if folder.exists():
            atexit.register(remove_tree, folder)
