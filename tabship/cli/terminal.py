"""Progress on standard error, results on standard output, and the exit statuses."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Self

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from tabship.core.progress import Item, Progress

GATE_FAILED = 1
CANNOT_RUN = 2
_LOG_INTERVAL_S = 20
_LOG_WIDTH = 140


def console(stderr: bool = False) -> Console:
    # No markup, since names come from users' files.
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = _LOG_WIDTH
    return made


def say(line: str = "", style: str = "") -> None:
    """A line may hold someone's names, which a terminal must not obey."""
    printable = "".join(character if character.isprintable() else "?" for character in line)
    console().print(printable, style=style, soft_wrap=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], words: int, title: str = "") -> None:
    """The first `words` columns are words, and the rest figures."""
    table = Table(title=Text(title) if title else None, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(headings):
        table.add_column(heading, justify="left" if column < words else "right", no_wrap=column >= words)
    for row in rows:
        table.add_row(*row)
    console().print(table)


def say_columns(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Unlike a table, these are never squeezed to fit."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        say("  ".join(map(str.ljust, row, widths)).rstrip(), "bold" if row is headings else "")


def exit_unless(passed: bool) -> None:
    if not passed:
        raise typer.Exit(GATE_FAILED)


class TerminalProgress(Progress):
    """Use it in a `with` block, which takes away any bar that an error has left standing."""

    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bars = Bars(console=self._console, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    def note(self, message: str) -> None:
        self._console.print(message, style="dim", soft_wrap=True)

    def warn(self, message: str) -> None:
        self._console.print(f"warning: {message}", style="yellow", soft_wrap=True)

    def track(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        return self._drawn(label, items, total) if self._console.is_terminal else self._logged(label, items, total)

    def _drawn(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        task = self._bars.add_task(label, total=total)
        self._bars.start()
        try:
            yield from self._bars.track(items, total, task_id=task)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self.__exit__()

    def _logged(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        started_at, logged_at = time.monotonic(), float("-inf")
        for done, item in enumerate(items):
            if time.monotonic() - logged_at > _LOG_INTERVAL_S:
                logged_at = time.monotonic()
                left = timedelta(seconds=round((logged_at - started_at) / max(done, 1) * (total - done)))
                self.note(f"{label}: {done} of {total}" + f", about {left} left" * bool(done))
            yield item
