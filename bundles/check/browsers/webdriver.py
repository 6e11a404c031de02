"""A browser behind a WebDriver session. Time limits are kept out here, where a frozen page cannot hold them up."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from tabship.bundles.check.browsers.interface import (
    ADAPTER_MODULE,
    ADAPTER_TIMEOUT_S,
    FIND_ADAPTER,
    Adapter,
    PageFailure,
    Unresponsive,
)
from tabship.bundles.check.browsers.programs import kill_tree
from tabship.bundles.serving.reach import Reach
from tabship.bundles.serving.server import serving
from tabship.core.errors import InputError, first_line
from tabship.core.held_files import scratch_folder
from tabship.core.names import BROWSER_NAMES, Backend, BrowserName

Found = TypeVar("Found")

START_TIMEOUT_S = 60
# On a busy machine, WebKitGTK 2.50 crashes on as many as one start in three.
_START_TRIES = 10
_POLL_S = 0.05
_EVALUATE = """(async (argument) => {{
  try {{
    const value = ({script});
    return JSON.stringify({{ value: await (typeof value === "function" ? value(argument) : value) }});
  }} catch (error) {{
    return JSON.stringify({{ error: String(error) }});
  }}
}})(JSON.parse({argument}))"""
_USE = """([selector, action, text]) => {
  // The sites' walks use one selector of Playwright's own.
  const [, own, words, others] = selector.match(/^(.*):has-text\\('(.*)'\\),?(.*)$/) ?? [0, selector, "", ""];
  const matching = [...document.querySelectorAll(own)].find(({ textContent }) => textContent.includes(words));
  const found = matching ?? (others && document.querySelector(others));
  if (!found || !action) return Boolean(found);
  if (found.matches(":disabled, [aria-disabled=true]") || found.getClientRects().length === 0) return false;
  if (action === "click") found.click();
  else Object.assign(found, { value: text }).dispatchEvent(new Event("input", { bubbles: true }));
  return true;
}"""
_STATUS = "fetch(location.href).then(({ status }) => status, () => 200)"


class Refusal(PageFailure):
    """The driver's own error."""

    def __init__(self, reply: dict[str, Any]) -> None:
        super().__init__(f"the page failed: {first_line(reply.get('message') or reply['error'])}")


class _Unloaded(PageFailure):
    pass


class Session(Protocol):
    """It has one tab at a time. A method raises `Refusal`, or the connection's error, as when its `seconds` are up."""

    version: str
    pid: int

    def open_tab(self, seconds: float) -> None: ...

    def navigate(self, url: str, seconds: float) -> None: ...

    def execute(self, expression: str, seconds: float) -> str | None:
        """The text that it promises, in the page's own realm. None if the page was unloaded meanwhile."""

    def close_tab(self, seconds: float) -> None:
        """Its storage goes with it."""


StartSession = Callable[[Path, Reach], AbstractContextManager[Session]]
"""Given an empty folder. The browser's console goes to `log_in` it."""


def log_in(folder: Path) -> Path:
    return folder / "output.log"


def once_started(process: subprocess.Popen[bytes], find: Callable[[], Found]) -> Found:
    """What `find` gives once it stops raising, as it does while the program is starting."""
    deadline = time.monotonic() + START_TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, ValueError):
            return find()
        time.sleep(_POLL_S)
    raise PageFailure(f"it gave no sign within {START_TIMEOUT_S} s" if process.poll() is None else "it ended at once")


class WebDriverTab:
    def __init__(self, session: Session, log: Path, timeout_s: float) -> None:
        self._session, self._log, self._timeout_s = session, log, timeout_s
        self._log_start = log.stat().st_size
        with self._step() as seconds:
            session.open_tab(seconds)

    @property
    def console(self) -> list[str]:
        return self._log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()

    def visit(self, url: str, first_script: str = "", blocked_origins: Sequence[str] = ()) -> None:
        """Every origin but the site's is blocked already."""
        with self._step() as seconds:
            self._session.navigate(url, seconds)
        if (status := self._until(f"() => {{ {first_script}; return {_STATUS}; }}")) >= 400:
            raise PageFailure(f"{urlsplit(url).path.lstrip('/')} gave status {status}")

    def evaluate(self, script: str, argument: object = None, steps: int = 1) -> Any:
        with self._step(steps) as seconds:
            expression = _EVALUATE.format(script=script, argument=json.dumps(json.dumps(argument)))
            if (text := self._session.execute(expression, seconds)) is None:
                raise _Unloaded("the page failed: it was unloaded in the middle of a step")
        if "error" in (reply := json.loads(text)):
            raise PageFailure(f"the page failed: {first_line(reply['error'])}")
        return reply.get("value")

    def wait_for(self, selector: str, steps: int = 1) -> None:
        self._until(_USE, [selector], steps)

    def click(self, selector: str) -> None:
        self._until(_USE, [selector, "click"])

    def fill(self, selector: str, text: str) -> None:
        self._until(_USE, [selector, "fill", text])

    def close(self) -> None:
        with self._step() as seconds:
            self._session.close_tab(seconds)

    def _until(self, script: str, argument: object = None, steps: int = 1) -> Any:
        deadline = time.monotonic() + steps * self._timeout_s
        while time.monotonic() < deadline:
            # On some hosts the page reloads itself.
            with suppress(_Unloaded):
                if found := self.evaluate(script, argument, steps):
                    return found
            time.sleep(_POLL_S)
        raise Unresponsive(f"the page did not respond within {steps * self._timeout_s:g} s")

    @contextmanager
    def _step(self, steps: int = 1) -> Iterator[float]:
        try:
            yield steps * self._timeout_s
        except TimeoutError as error:
            raise Unresponsive(f"the page did not respond within {steps * self._timeout_s:g} s") from error
        except (OSError, HTTPException) as error:
            raise PageFailure("the page failed: the browser has ended") from error


@dataclass
class WebDriverBrowser:
    """Its tabs share one process, until one of them fails."""

    name: BrowserName
    start: StartSession
    remedy: str
    reach: Reach
    adapter: Adapter | None = None
    _running: tuple[Session, Path] | None = field(default=None, init=False)
    _closing: ExitStack = field(default_factory=ExitStack, init=False)

    def describe(self) -> str:
        return f"{BROWSER_NAMES[self.name]} {self._started()[0].version}"

    @contextmanager
    def tab(self, timeout_s: float, backend: Backend = "wasm") -> Iterator[WebDriverTab]:
        try:
            yield (tab := WebDriverTab(*self._started(), timeout_s))
            tab.close()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._running = None
        self._closing.close()

    def kill(self) -> None:
        if running := self._running:
            kill_tree(running[0].pid)

    def _started(self, tries: int = _START_TRIES) -> tuple[Session, Path]:
        if self._running is None:
            folder = self._closing.enter_context(scratch_folder())
            try:
                self._running = self._closing.enter_context(self.start(folder, self.reach)), log_in(folder)
            except (PageFailure, OSError, HTTPException) as error:
                if isinstance(error, ConnectionAbortedError) and tries > 1:
                    return self._started(tries - 1)
                last_words = log_in(folder).read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1:]
                cause = "; ".join([first_line(error), *map(first_line, last_words)])
                raise InputError(f"{BROWSER_NAMES[self.name]} did not start ({cause}). {self.remedy}") from error
        return self._running


@contextmanager
def launch(
    name: BrowserName, start: StartSession, remedy: str, needs_gpu: bool, reach: Reach
) -> Iterator[WebDriverBrowser]:
    """`remedy` is for a browser that does not start."""
    with (
        serving(ADAPTER_MODULE.parent) as url,
        closing(WebDriverBrowser(name, start, remedy, reach.including(url))) as browser,
    ):
        if needs_gpu:
            with suppress(PageFailure), browser.tab(ADAPTER_TIMEOUT_S) as tab:
                tab.visit(url + ADAPTER_MODULE.name)
                browser.adapter = Adapter.described(tab.evaluate(FIND_ADAPTER))
        yield browser
