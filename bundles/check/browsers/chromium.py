"""Finding and starting Chromium, with the best WebGPU adapter that the machine has."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from tabship.core.errors import InputError, first_line

EXECUTABLE_VARIABLE = "TABSHIP_CHROMIUM"
_COMMAND_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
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
_ADAPTER_TIMEOUT_S = 30
_CLOSE_TIMEOUT_S = 10
# A secure context that needs no server.
_BLANK_PAGE = "http://localhost/"
_READ_ADAPTER = """async () => {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return null;
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  const name = [vendor, architecture, description].filter(Boolean).join(" ");
  const software = isFallbackAdapter || /swiftshader|llvmpipe|lavapipe|warp/i.test(name);
  return { name, software, fp16: adapter.features.has("shader-f16") };
}"""


@dataclass(frozen=True)
class Adapter:
    name: str
    software: bool
    fp16: bool


class Unresponsive(Exception):
    """The browser was killed for taking too long."""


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
            with suppress(OSError):
                if sys.platform == "win32":
                    os.kill(self.pid, signal.SIGTERM)
                else:
                    # Playwright starts the browser in a process group of its own, which holds its renderers too.
                    os.killpg(os.getpgid(self.pid), signal.SIGKILL)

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


@dataclass(frozen=True)
class Chromium:
    playwright: Playwright
    flags: Sequence[str]
    adapter: Adapter | None = None

    @contextmanager
    def start(self) -> Iterator[BrowserProcess]:
        """A fresh browser, so that one run's memory, crash or hang cannot touch the next."""
        executable = _find_executable(self.playwright)
        try:
            browser = self.playwright.chromium.launch(executable_path=executable, args=[*_BASE_FLAGS, *self.flags])
        except Error as error:
            raise InputError(
                f"{executable} did not start ({first_line(error)}). Run `python -m playwright install-deps chromium`, "
                f"or set {EXECUTABLE_VARIABLE} to another Chromium."
            ) from error
        process = BrowserProcess(browser)
        try:
            yield process
        finally:
            with suppress(Error, Unresponsive), process.deadline(_CLOSE_TIMEOUT_S):
                browser.close()


def _find_executable(playwright: Playwright) -> str:
    if chosen := os.environ.get(EXECUTABLE_VARIABLE):
        if found := shutil.which(chosen):
            return found
        raise InputError(f"{EXECUTABLE_VARIABLE} is {chosen}, which is not a program. Point it to Chromium or Chrome.")
    if Path(playwright.chromium.executable_path).is_file():
        return playwright.chromium.executable_path
    if found := next(filter(None, map(shutil.which, _COMMAND_NAMES)), None):
        return found
    raise InputError(
        "No Chromium was found. Run `python -m playwright install chromium`, install your system's chromium package, "
        f"or set {EXECUTABLE_VARIABLE} to a Chromium or Chrome program."
    )


def require_chromium() -> str:
    with sync_playwright() as playwright:
        return _find_executable(playwright)


def _with_adapter(chromium: Chromium) -> Chromium:
    # Some Vulkan drivers hang for good when asked for an adapter.
    with chromium.start() as process, suppress(Error, Unresponsive), process.deadline(_ADAPTER_TIMEOUT_S):
        page = process.browser.new_page()
        page.route(_BLANK_PAGE + "**", lambda route: route.fulfill(body="", content_type="text/html"))
        page.goto(_BLANK_PAGE)
        if found := page.evaluate(_READ_ADAPTER):
            return replace(chromium, adapter=Adapter(**found))
    return chromium


@contextmanager
def open_chromium(
    flags: Sequence[str] | None = None, needs_gpu: bool = True, site_flags: Sequence[str] = ()
) -> Iterator[Chromium]:
    """Choose a hardware GPU if there is one and SwiftShader if not. `flags` replaces that choice.

    `site_flags` are an open site's `chromium_flags`, and come on top of either.
    """
    with sync_playwright() as playwright:
        chromium = Chromium(playwright, flags or ())
        if needs_gpu:
            chromium = _with_adapter(Chromium(playwright, HARDWARE_FLAGS if flags is None else flags))
            if flags is None and (chromium.adapter is None or chromium.adapter.software):
                chromium = _with_adapter(Chromium(playwright, SOFTWARE_FLAGS))
        yield replace(chromium, flags=[*chromium.flags, *site_flags]) if site_flags else chromium
