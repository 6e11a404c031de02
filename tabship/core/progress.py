"""How library code reports progress without printing."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


class Progress:
    """Reports nothing. The command line passes a subclass that draws on standard error."""

    def note(self, message: str) -> None:
        """Announce a step."""

    def warn(self, message: str) -> None:
        """Tell of something that does not stop the work."""

    def track(self, label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Yield `items`, showing how many of `total` are done."""
        yield from items


SILENT = Progress()
