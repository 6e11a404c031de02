"""Chromium, through Playwright, with the best WebGPU adapter that the machine has."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from tabship.bundles.check.browsers.interface import (
    ADAPTER_MODULE,
    ADAPTER_TIMEOUT_S,
    FIND_ADAPTER,
    Adapter,
    PageFailure,
    Unresponsive,
)
from tabship.bundles.check.browsers.programs import Program, kill_tree
from tabship.bundles.serving.certificates import chromium_flags_for
from tabship.bundles.serving.reach import LOOPBACK, Reach, closed_port
from tabship.core.errors import InputError, first_line
from tabship.core.names import Backend, BrowserName
from tabship.settings.browser import LaunchSettings
from tabship.settings.kinds import as_list

PROGRAM = Program(
    "Chromium or Chrome",
    "TABSHIP_CHROMIUM",
    ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    on_macos=[f"{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")],
    on_windows=[f"{name}/Application/chrome.exe" for name in ("Chromium", "Google/Chrome")],
)
WITHOUT_ADAPTER = "Use a newer Chromium, or other --chromium-flag values. Without one, pass --backend wasm."
_BASE_FLAGS = ("--disable-background-networking", "--disable-component-update", "--disable-quic")
_VULKAN_FLAGS = (
    "--use-angle=vulkan",
    "--enable-features=Vulkan",
    "--disable-vulkan-surface",
    "--enable-dawn-features=vulkan_enable_f16_on_nvidia",
)
# Without --enable-unsafe-webgpu, which would expose features that visitors do not have.
HARDWARE_FLAGS = ("--enable-gpu", *(_VULKAN_FLAGS if sys.platform == "linux" else ()))
SOFTWARE_FLAGS = (
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    # The shader zeroes workgroup memory instead. SwiftShader's own way triples the time that a model takes to load.
    "--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension",
)
# V8 spends ten seconds of a core on optimizing the WebGPU runtime, which then only waits for SwiftShader.
UNOPTIMIZED_WASM_FLAG = "--js-flags=--liftoff-only"
# Mesa's software Vulkan, which Firefox needs, makes Chromium hang when it looks for a GPU.
_WITHOUT_LAVAPIPE = {"VK_LOADER_DRIVERS_DISABLE": "lvp_*"}
_CLOSE_TIMEOUT_S = 10
# A secure context that needs no server.
_BLANK_PAGE = "http://localhost/"
_adapters: dict[tuple[str, ...], Adapter | None] = {}
"""By program and flags. Asking takes a browser of its own."""


class BrowserProcess:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        self.pid: int = next(process["id"] for process in processes if process["type"] == "browser")

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Kill the browser if the block takes longer. Playwright's own timeouts wait for a frozen page for ever."""
        expired = threading.Event()

        def kill() -> None:
            expired.set()
            kill_tree(self.pid)

        timer = threading.Timer(seconds, kill)
        timer.start()
        try:
            yield
        except Error as error:
            if expired.is_set():
                raise Unresponsive(f"the page did not respond within {seconds:g} s") from error
            raise
        finally:
            timer.cancel()


class ChromiumTab:
    def __init__(self, process: BrowserProcess, timeout_s: float) -> None:
        self._process, self._timeout_s = process, timeout_s
        self.console: list[str] = []
        with self._step():
            self._page = process.browser.new_page()
        self._page.set_default_timeout(0)
        self._page.on("console", lambda message: self.console.append(message.text))

    @contextmanager
    def _step(self, count: int = 1) -> Iterator[None]:
        try:
            with self._process.deadline(count * self._timeout_s):
                yield
        except Error as error:
            raise PageFailure(f"the page failed: {first_line(error)}") from error

    def visit(self, url: str, first_script: str = "", blocked_origins: Sequence[str] = ()) -> None:
        with self._step():
            for origin in blocked_origins:
                self._page.context.route(f"{origin}/**", lambda route: route.abort())
            if first_script:
                self._page.add_init_script(first_script)
            if (response := self._page.goto(url)) and not response.ok:
                raise PageFailure(f"{urlsplit(url).path.lstrip('/')} gave status {response.status}")

    def evaluate(self, script: str, argument: object = None, steps: int = 1) -> Any:
        with self._step(steps):
            return self._page.evaluate(script, argument)

    def wait_for(self, selector: str, steps: int = 1) -> None:
        with self._step(steps):
            self._page.wait_for_selector(selector, state="attached")

    def click(self, selector: str) -> None:
        with self._step():
            self._page.click(selector)

    def fill(self, selector: str, text: str) -> None:
        with self._step():
            self._page.fill(selector, text)

    def close(self) -> None:
        with self._step():
            self._page.close()


@dataclass
class Chromium:
    """Its tabs share one process, until one of them fails or needs other flags."""

    playwright: Playwright
    flags: Sequence[str]
    adapter: Adapter | None = None
    name: BrowserName = "chromium"
    _running: dict[bool, BrowserProcess] = field(default_factory=dict, init=False)
    _closing: ExitStack = field(default_factory=ExitStack, init=False)

    def describe(self) -> str:
        process = next(iter(self._running.values()), None) or self._process(False)
        return f"Chromium {process.browser.version}"

    @contextmanager
    def tab(self, timeout_s: float, backend: Backend = "wasm") -> Iterator[ChromiumTab]:
        is_software = backend == "webgpu" and self.adapter is not None and self.adapter.software
        try:
            yield (tab := ChromiumTab(self._process(is_software), timeout_s))
            tab.close()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._running.clear()
        self._closing.close()

    def kill(self) -> None:
        for process in [*self._running.values()]:
            kill_tree(process.pid)

    def _process(self, is_software: bool) -> BrowserProcess:
        if is_software not in self._running:
            self.close()
            flags = [*[UNOPTIMIZED_WASM_FLAG] * is_software, *self.flags]
            self._running[is_software] = self._closing.enter_context(replace(self, flags=flags).start())
        return self._running[is_software]

    @contextmanager
    def start(self) -> Iterator[BrowserProcess]:
        """A process of its own."""
        executable = _find_executable(self.playwright)
        try:
            browser = self.playwright.chromium.launch(
                executable_path=executable, args=[*_BASE_FLAGS, *self.flags], env={**_WITHOUT_LAVAPIPE, **os.environ}
            )
        except Error as error:
            raise InputError(
                f"{executable} did not start ({first_line(error)}). Run `python -m playwright install-deps chromium`, "
                f"or set {PROGRAM.variable} to another Chromium."
            ) from error
        process = BrowserProcess(browser)
        try:
            yield process
        finally:
            with suppress(Error, Unresponsive), process.deadline(_CLOSE_TIMEOUT_S):
                browser.close()


def _find_executable(playwright: Playwright) -> str:
    if found := PROGRAM.chosen():
        return found
    if Path(playwright.chromium.executable_path).is_file():
        return playwright.chromium.executable_path
    if found := PROGRAM.installed():
        return found
    raise InputError(
        "No Chromium was found. Run `python -m playwright install chromium`, install your system's chromium package, "
        f"or set {PROGRAM.variable} to a Chromium or Chrome program."
    )


def find_program() -> str:
    with sync_playwright() as playwright:
        return _find_executable(playwright)


def _with_adapter(chromium: Chromium) -> Chromium:
    key = (_find_executable(chromium.playwright), *chromium.flags)
    if key not in _adapters:
        with chromium.start() as process, suppress(Error, Unresponsive), process.deadline(ADAPTER_TIMEOUT_S):
            page, module = process.browser.new_page(), ADAPTER_MODULE.read_bytes()
            page.route(_BLANK_PAGE + "**", lambda route: route.fulfill(body=module, content_type="text/javascript"))
            page.goto(_BLANK_PAGE)
            _adapters[key] = Adapter.described(page.evaluate(FIND_ADAPTER))
    return replace(chromium, adapter=_adapters.get(key))


@contextmanager
def open_chromium(
    flags: Sequence[str] | None = None, needs_gpu: bool = True, site_flags: Sequence[str] = ()
) -> Iterator[Chromium]:
    """Choose a hardware GPU if there is one and SwiftShader if not. `flags` replaces that choice.

    `site_flags` come on top of either.
    """
    with sync_playwright() as playwright:
        chromium = Chromium(playwright, flags or ())
        if needs_gpu:
            chromium = _with_adapter(Chromium(playwright, HARDWARE_FLAGS if flags is None else flags))
            if flags is None and (chromium.adapter is None or chromium.adapter.software):
                chromium = _with_adapter(Chromium(playwright, SOFTWARE_FLAGS))
        with closing(replace(chromium, flags=[*chromium.flags, *site_flags])) as opened:
            yield opened


@contextmanager
def launch(settings: LaunchSettings, needs_gpu: bool, reach: Reach) -> Iterator[Chromium]:
    flags = None if settings.chromium_flags is None else as_list(settings.chromium_flags)
    site_flags = chromium_flags_for(certificate for certificate, _ in reach.certificates)
    with closed_port() as port:
        # A site elsewhere may lie behind the system's proxy. Its pages' policy still holds them to its own hosts.
        if reach.is_on_this_machine:
            bypassed = ";".join(["<-loopback>", *reach.addresses])
            site_flags += [f"--proxy-server={LOOPBACK}:{port}", f"--proxy-bypass-list={bypassed}"]
        with open_chromium(flags, needs_gpu, site_flags) as chromium:
            yield chromium
