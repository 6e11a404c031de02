"""Finding a browser's program on each system, and ending it with all that it started."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tabship.core.errors import InputError, first_line

_WINDOWS_ROOTS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_EXIT_TIMEOUT_S = 5


@dataclass(frozen=True)
class Program:
    title: str
    variable: str
    """Names the program in place of any search."""
    commands: Sequence[str]
    on_macos: Sequence[str] = ()
    """Below an Applications folder. Installers put a browser on the `PATH` neither there nor on Windows."""
    on_windows: Sequence[str] = ()

    def chosen(self) -> str | None:
        if not (name := os.environ.get(self.variable)):
            return None
        if found := shutil.which(name):
            return found
        raise InputError(f"{self.variable} is {name}, which is not a program. Point it to {self.title}.")

    def installed(self) -> str | None:
        places: list[Path] = []
        if sys.platform == "darwin":
            places = [root / "Applications" / name for name in self.on_macos for root in (Path("/"), Path.home())]
        elif sys.platform == "win32":
            roots = [*filter(None, map(os.environ.get, _WINDOWS_ROOTS))]
            places = [Path(root, name) for name in self.on_windows for root in roots]
        on_path = filter(None, map(shutil.which, self.commands))
        return next(on_path, None) or next((str(place) for place in places if place.is_file()), None)


def kill_tree(pid: int) -> None:
    """Windows has no process groups to signal, and a frozen renderer outlives its parent."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def running(command: Sequence[str], log: Path, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """It stays in this process's group, so that whatever ends a CI job ends it too."""
    try:
        with log.open("ab") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    except OSError as error:
        raise InputError(f"{command[0]} did not start ({first_line(error)}). Install it again.") from error
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process.pid)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_TIMEOUT_S)
