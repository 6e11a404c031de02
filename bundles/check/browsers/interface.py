"""What the commands need from a browser. It is little, so that plain WebDriver can offer it too."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol, Self

from tabship.core.names import Backend, BrowserName

# The library's own module, so that a gate and a page agree on what is software.
ADAPTER_MODULE = Path(str(files("tabship.web_template"))) / "lib/device/gpu-adapter.js"
FIND_ADAPTER = "async () => (await import(location.href)).findAdapter()"
# Some Vulkan drivers hang for good when asked for an adapter.
ADAPTER_TIMEOUT_S = 30


class PageFailure(Exception):
    """The page gave an error, crashed or ran out of time."""


class Unresponsive(PageFailure):
    """The browser was killed for taking too long."""


@dataclass(frozen=True)
class Adapter:
    name: str
    software: bool
    fp16: bool

    @classmethod
    def described(cls, found: dict[str, Any] | None) -> Self | None:
        """From what `FIND_ADAPTER` gives."""
        return cls(found["name"], bool(found["software"]), found["fp16"]) if found else None


class Tab(Protocol):
    """Each method raises `PageFailure`, and takes no longer than the tab's time limit."""

    @property
    def console(self) -> list[str]: ...

    def visit(self, url: str, first_script: str = "", blocked_origins: Sequence[str] = ()) -> None:
        """`first_script` runs before the page's own, or where a browser cannot do that, once the page has loaded."""

    def evaluate(self, script: str, argument: object = None, steps: int = 1) -> Any:
        """Give the value of an expression, or of a function of `argument`. It gets the time of so many steps."""

    def wait_for(self, selector: str, steps: int = 1) -> None: ...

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

    def kill(self) -> None:
        """The one method for other threads. The step under way fails."""


def text_of(tab: Tab, selector: str) -> str | None:
    """None if nothing matches."""
    found: str | None = tab.evaluate("(selector) => document.querySelector(selector)?.textContent ?? null", selector)
    return found
