"""Peak memory of the whole browser while a site's page loads its model. Linux only.

python benchmarks/memory.py SITE [--backend wasm] [--engine kernels] [--variant int8] [--weights packed] [--private]

Memory is the proportional set size (PSS) summed over every Chromium process: browser, renderer, GPU and services. What
they share counts once, and the kernel's cache of files that they read does not count. "Tab" is the peak less the same
browser's size with an empty tab, just before. "Card" is the same for an NVIDIA card's own memory, which nothing else
may be using. Other cards are not seen. On SwiftShader, GPU buffers are ordinary memory.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page, TimeoutError

import tabship
from harness import print_table
from tabship.bundles.check.browsers.chromium import BrowserProcess, Chromium, find_program, open_chromium

SAMPLE_INTERVAL_S = 0.02
STARTUP_MS = 3000
HEADINGS = ["Backend", "Visit", "Download MB", "Empty browser MB", "Peak MB", "Tab MB", "Card MB", "Both / download"]
_DOWNLOAD_BYTES = """async (options) =>
  (await (await import(new URL("lib/tabship.js", location.href))).describe(".", options)).choice.bytes"""
_SETTLED = "body:is([data-state=idle], [data-state=ready], [data-state=error])"


def pss_bytes(process_group: int) -> int:
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended since the listing.
            if os.getpgid(int(process.name)) == process_group:
                found = re.search(r"^Pss: +(\d+) kB", (process / "smaps_rollup").read_text(), re.MULTILINE)
                total += 1024 * int(found[1]) if found else 0
    return total


def card_bytes() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return 2**20 * sum(map(int, subprocess.check_output(query).split())) if shutil.which(query[0]) else 0


@contextmanager
def sampling(read: Callable[[], int]) -> Iterator[list[int]]:
    """The first sample is from before the block, and the last from after it."""
    samples, done = [read()], threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_INTERVAL_S):
            samples.append(read())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
    samples.append(read())


@contextmanager
def open_tab(chromium: Chromium, executable: str, profile: str, private: bool) -> Iterator[tuple[BrowserProcess, Page]]:
    """A visitor's browser has a profile on disk. A private window keeps its cache in memory instead."""
    if private:
        with chromium.start() as process:
            yield process, process.browser.new_page()
        return
    launch = chromium.playwright.chromium.launch_persistent_context
    with launch(
        profile, executable_path=executable, args=["--disable-background-networking", *chromium.flags]
    ) as window:
        assert window.browser is not None
        yield BrowserProcess(window.browser), window.pages[0]


def measure(process: BrowserProcess, page: Page, url: str, options: dict[str, str], timeout_s: float) -> list[str]:
    """From the press of Load until the model has passed its probe."""
    with process.deadline(timeout_s + 120):
        page.wait_for_timeout(STARTUP_MS)
        tab_bytes = partial(pss_bytes, os.getpgid(process.pid))
        empty, empty_card = tab_bytes(), card_bytes()
        page.goto(f"{url}?{urlencode(options)}")
        page.wait_for_selector(_SETTLED)
        if error := page.text_content("#error"):
            raise SystemExit(error)
        download = page.evaluate(_DOWNLOAD_BYTES, options)
        with sampling(tab_bytes) as samples, sampling(card_bytes) as card_samples, suppress(TimeoutError):
            page.click("#load")
            page.wait_for_selector("body:is([data-state=ready], [data-state=error])", timeout=1000 * timeout_s)
        outcome = page.text_content("#error") or page.text_content("#loader-status") or ""
    tab, card = max(samples) - empty, max(card_samples) - empty_card
    sizes = [f"{size / 1e6:,.0f}" for size in (download, empty, max(samples), tab, card)]
    return [*sizes, f"{(tab + card) / download:.2f}", outcome]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("site", type=Path)
    parser.add_argument("--backend", choices=["wasm", "webgpu"], action="append", help="both by default")
    parser.add_argument("--engine", help="the page's own choice by default")
    parser.add_argument("--variant", help="the page's own choice by default")
    parser.add_argument("--weights", choices=["packed", "expanded"], help="the page's own choice by default")
    parser.add_argument("--private", action="store_true", help="in a private window, which has no second visit")
    parser.add_argument("--timeout", type=float, default=900, help="seconds, after which the peak so far is given")
    arguments = parser.parse_args()
    if sys.platform != "linux":
        parser.error("this reads /proc, which only Linux has")

    executable, rows = find_program(), []
    named = {"engine": arguments.engine, "variant": arguments.variant, "weights": arguments.weights}
    with tabship.serve(arguments.site, port=0) as url, open_chromium() as chromium:
        for backend in arguments.backend or ["wasm", "webgpu"]:
            options = {"backend": backend} | {name: value for name, value in named.items() if value}
            # Beside the site, because the system's temporary folder may itself be memory.
            with tempfile.TemporaryDirectory(dir=arguments.site.resolve().parent) as profile:
                for visit in ["private"] if arguments.private else ["first", "second"]:
                    with open_tab(chromium, executable, profile, arguments.private) as (process, page):
                        rows.append([backend, visit, *measure(process, page, url, options, arguments.timeout)])
                        version = process.browser.version
    adapter = chromium.adapter.name if chromium.adapter else "none"
    print(f"Chromium {version}, {os.cpu_count()} cores, WebGPU adapter: {adapter}\n")
    print_table([*HEADINGS, "Outcome"], rows)


if __name__ == "__main__":
    main()
