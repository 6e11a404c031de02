"""What the commands need from a browser. It is little, so that one without a driver can offer it too."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from tabship.core.names import Backend, BrowserName


class PageFailure(Exception):
    """The page gave an error, crashed or ran out of time."""


class Unresponsive(PageFailure):
    """The browser was killed for taking too long."""


@dataclass(frozen=True)
class Adapter:
    name: str
    software: bool
    fp16: bool


class Tab(Protocol):
    """Each method raises `PageFailure`, and takes no longer than the tab's time limit."""

    console: list[str]

    def visit(self, url: str, first_script: str = "", blocked_origins: Sequence[str] = ()) -> None:
        """`first_script` runs before the page's own."""

    def evaluate(self, script: str, argument: object = None, steps: int = 1) -> Any:
        """Give the value of an expression, or of a function of `argument`. It gets the time of so many steps."""

    def wait_for(self, selector: str) -> None: ...

    def click(self, selector: str) -> None: ...

    def fill(self, selector: str, text: str) -> None: ...


class Browser(Protocol):
    @property
    def name(self) -> BrowserName: ...

    @property
    def adapter(self) -> Adapter | None:
        """None if it has no WebGPU, or was opened without asking."""

    def describe(self) -> str:
        """Its product name and version."""

    def tab(self, timeout_s: float, backend: Backend = "wasm") -> AbstractContextManager[Tab]:
        """A tab with storage of its own, fit for that backend. One that fails cannot touch the next."""

    def close(self) -> None:
        """End its processes. The next tab starts afresh, with no compiled code or shaders."""


def text_of(tab: Tab, selector: str) -> str | None:
    """None if nothing matches."""
    found: str | None = tab.evaluate("(selector) => document.querySelector(selector)?.textContent ?? null", selector)
    return found
