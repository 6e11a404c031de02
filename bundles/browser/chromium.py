"""Finding and starting Chromium, with the best WebGPU adapter that the machine has."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Error, Page, Playwright, sync_playwright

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
SOFTWARE_FLAGS = ("--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader")
_ADAPTER_TIMEOUT_S = 20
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


@dataclass(frozen=True)
class Chromium:
    browser: Browser
    adapter: Adapter | None


def evaluate(page: Page, function: str, argument: object, timeout_s: float) -> Any:
    """Await a JavaScript function. Unlike `page.evaluate`, this times out even if the page is frozen."""
    wrapped = f"async (argument) => JSON.stringify([await ({function})(argument)])"
    return json.loads(page.wait_for_function(wrapped, arg=argument, timeout=timeout_s * 1000).json_value())[0]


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


def _launch(playwright: Playwright, flags: Sequence[str]) -> Chromium:
    executable = _find_executable(playwright)
    try:
        browser = playwright.chromium.launch(executable_path=executable, args=[*_BASE_FLAGS, *flags])
    except Error as error:
        raise InputError(
            f"{executable} did not start ({first_line(error)}). Run `python -m playwright install-deps chromium`, "
            f"or set {EXECUTABLE_VARIABLE} to another Chromium."
        ) from error
    page = browser.new_page()
    try:
        page.route(_BLANK_PAGE + "**", lambda route: route.fulfill(body="", content_type="text/html"))
        page.goto(_BLANK_PAGE)
        found = evaluate(page, _READ_ADAPTER, None, _ADAPTER_TIMEOUT_S)
        page.close()
    except Error:
        # Some Vulkan drivers hang for good when asked for an adapter.
        found = None
    return Chromium(browser, Adapter(**found) if found else None)


@contextmanager
def open_chromium(flags: Sequence[str] | None = None) -> Iterator[Chromium]:
    """Start on a hardware GPU if there is one and on SwiftShader if not. `flags` replaces that choice."""
    with sync_playwright() as playwright:
        chromium = _launch(playwright, HARDWARE_FLAGS if flags is None else flags)
        if flags is None and (chromium.adapter is None or chromium.adapter.software):
            chromium.browser.close()
            chromium = _launch(playwright, SOFTWARE_FLAGS)
        try:
            yield chromium
        finally:
            chromium.browser.close()
