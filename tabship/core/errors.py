"""The errors that tabship raises on purpose."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tabship.core.trials import Trial


class InputError(Exception):
    """Bad input or a missing prerequisite. The message names the file, the cause and the remedy.

    A failed gate is not an error: the gates return a report whose `passed` is false.
    """


class NothingFits(Exception):
    """`--precision auto` found no recipe within the limits. The message names the nearest ones."""

    def __init__(self, message: str, trials: "list[Trial]") -> None:
        super().__init__(message)
        self.trials = trials


def first_line(error: BaseException | str) -> str:
    """A library's error, cut to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__
