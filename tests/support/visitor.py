"""What a visitor does, on a site's own page or on one that imports its library."""

import os
import signal
from contextlib import contextmanager

from playwright.sync_api import expect

from support.files import QUESTIONS

SLOW_MS = 90_000
# Passes the software adapter off as hardware, to the page though not to its worker.
PRETEND_HARDWARE = """
Object.defineProperty(GPUAdapter.prototype, "info", { get: () => ({ vendor: "pretend", isFallbackAdapter: false }) });
"""
_REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) => {
  reportError(new Error(`${violatedDirective} refused ${blockedURI}`));
});
"""


class Visitor:
    """A page at /mine.html that imports the library of the site at `site_url`."""

    def __init__(self, page, site_url, own_url=None):
        self.page, self.site_url, self.requests = page, site_url, []
        page.context.on("request", lambda request: self.requests.append(request.url))
        page.goto((own_url or site_url) + "mine.html")

    def run(self, body):
        function = f"""async ({{ url, questions }}) => {{
          const {{ load, describe }} = await import(url + "lib/tabship.js");
          {body}
        }}"""
        return self.page.evaluate(function, {"url": self.site_url, "questions": QUESTIONS})

    def load_error(self, options="{}"):
        return self.run(f"return load(url, {options}).then(() => null, (error) => [error.code, error.message]);")

    def fetched(self, word):
        return [url for url in self.requests if word in url]


@contextmanager
def watch_for_faults(page):
    """An uncaught error, or anything that the page's policy refuses, fails the test."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.add_init_script(_REPORT_VIOLATIONS)
    yield
    assert faults == []


def loaded_page(browser, url):
    """A page with its model loaded, which the tests of one file share."""

    def load(page):
        arrive(page, url).click("#load")
        page.wait_for_selector("body[data-state=ready]")

    return browser.kept_page(url, load)


def settle(page):
    """Wait until the page is neither starting nor loading, and give its state. `page` may be a frame."""
    page.wait_for_selector("body:is([data-state=idle], [data-state=ready], [data-state=error])")
    return page.get_attribute("body", "data-state")


def arrive(page, url):
    page.goto(url)
    assert settle(page) == "idle", page.text_content("#error")
    return page


def press_run(page):
    """Load the model if need be, and give the text of the error, which is empty for an answer."""
    page.click("#run")
    page.wait_for_selector("#run[aria-disabled=false]")
    return page.text_content("#run-error")


def answer_as_pytorch(page):
    """Run the page's example, which it compares with the recording. Gives what is running."""
    assert press_run(page) == ""
    expect(page.locator("#answers[data-source=live] .match")).to_have_class("match hint")
    return page.evaluate("tabship.model.info")


def wait_until_kept(page):
    expect(page.locator("#loader-detail")).to_contain_text("works offline", timeout=SLOW_MS)


def cached_parts(page):
    """The hash under which each part is cached, and the hash of what is there."""
    return page.evaluate("""async () => {
      const cache = await caches.open("tabship-parts-v1");
      const entries = (await cache.keys()).map(async (key) => {
        const digest = await crypto.subtle.digest("SHA-256", await (await cache.match(key)).arrayBuffer());
        return [key.url.split("=").pop(), new Uint8Array(digest).toHex()];
      });
      return Object.fromEntries(await Promise.all(entries));
    }""")


def kill_spinning_tab(page):
    """As a system short of memory does. Nothing says which renderer is the tab's, but the others are idle."""
    devtools = page.context.browser.new_browser_cdp_session()

    def cpu_seconds():
        processes = devtools.send("SystemInfo.getProcessInfo")["processInfo"]
        return {each["id"]: each["cpuTime"] for each in processes if each["type"] == "renderer"}

    before, busy = cpu_seconds(), []
    while not busy:
        busy = [process for process, seconds in cpu_seconds().items() if seconds > before.get(process, seconds) + 0.5]
    with page.expect_event("crash"):
        os.kill(busy[0], signal.SIGKILL)


def overflow_px(page):
    return page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
