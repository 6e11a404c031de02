"""The browser that tests share, and the limit on the time that a test may spend in any browser."""

import os
import signal
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS, find_program
from tabship.core.errors import InputError

_WRAPPER = str(Path(__file__).with_name("chromium.sh"))
# A real model takes minutes where a tiny one takes seconds.
_REAL_MODEL_FACTOR = 5

# The cores are shared with another worker's browser.
expect.set_options(timeout=30_000)


class SharedBrowser:
    """Starts when it is first needed, and again after it was closed or killed."""

    def __init__(self):
        self._open, self._browser, self._kept = ExitStack(), None, {}

    @property
    def running(self):
        if self._browser is None:
            driver = self._open.enter_context(sync_playwright())
            self._browser = driver.chromium.launch(executable_path=_WRAPPER, args=SOFTWARE_FLAGS)
        return self._browser

    def new_page(self, service_worker=False):
        """In a context of its own. Animations and the offline copy are a third of a visit's work."""
        workers = "allow" if service_worker else "block"
        context = self.running.new_context(reduced_motion="reduce", service_workers=workers)
        context.set_default_timeout(90_000)
        return context.new_page()

    def kept_page(self, key, prepare):
        """The page that `prepare` was given when a test of this file first asked for `key`."""
        if key not in self._kept:
            page = self.new_page()
            prepare(page)
            self._kept[key] = page
        return self._kept[key]

    def close_kept_pages(self):
        while self._kept:
            self._kept.popitem()[1].context.close()

    def close(self):
        self._open.close()
        self._browser, self._kept = None, {}


_shared = SharedBrowser()


def pytest_addoption(parser):
    parser.addoption("--browser-timeout", type=float, default=120, help="seconds that a test may keep one browser")


def pytest_configure(config):
    config.addinivalue_line("markers", "service_worker: the `page` fixture lets a site register its service worker")


def _own_browsers():
    """Playwright gives each a process group, which holds its renderers too."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == process.pid and "--remote-debugging-pipe" in " ".join(process.cmdline()):
                yield process


@contextmanager
def _killing_browsers_after(seconds):
    """Playwright's own timeouts wait for a frozen page for ever. Yields a list of the browsers that were killed."""
    began, finished, killed = time.time(), threading.Event(), []

    def watch():
        wait_s = seconds
        while not finished.wait(wait_s):
            wait_s = 1
            for process in _own_browsers():
                if time.time() - max(began, process.create_time()) >= seconds:
                    killed.append(process.pid)
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield killed
    finally:
        finished.set()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item, nextitem):
    seconds = item.config.getoption("browser_timeout") * (_REAL_MODEL_FACTOR if item.get_closest_marker("hub") else 1)
    with _killing_browsers_after(seconds) as item.killed_browsers:
        result = yield
    # A second Playwright, such as `check` starts, cannot run inside the first.
    if item.killed_browsers or nextitem is None or "browser" not in nextitem.fixturenames:
        _shared.close()
    elif nextitem.path != item.path:
        _shared.close_kept_pages()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.killed_browsers and report.failed:
        report.sections.append(("browser", "It was killed, since the test kept it for longer than --browser-timeout."))
    return report


@pytest.fixture(scope="session", autouse=True)
def _chromium_through_the_wrapper(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Playwright's driver starts once for each check, in a third less time.
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node-cache")))
        # Most unit tests need none.
        with suppress(InputError):
            if os.environ.get("TABSHIP_CHROMIUM") != _WRAPPER:
                patch.setenv("REAL_CHROMIUM", find_program())
                patch.setenv("TABSHIP_CHROMIUM", _WRAPPER)
        yield


@pytest.fixture(scope="session")
def browser():
    return _shared


@pytest.fixture
def page(browser, request):
    page = browser.new_page(service_worker=bool(request.node.get_closest_marker("service_worker")))
    yield page
    with suppress(Error):  # The browser was killed, which has failed the test already.
        page.context.close()
