"""Load and call times of a site's models in Chromium, by the site's own lib/bench.js."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from playwright.sync_api import Error, Page
from pydantic import BaseModel

from tabship.bundles.check.browsers.chromium import Chromium, Unresponsive
from tabship.bundles.check.page import PageFailure
from tabship.core.documents import Document
from tabship.core.errors import first_line
from tabship.parity.verdicts.verdict import Run

BENCH_SCRIPT = "lib/bench.js"
# A refusal is caught in the page, where its message is still whole.
_BENCHMARK = """async (options) => {
  const site = new URL(".", location.href);
  const { benchmark } = await import(new URL("lib/bench.js", site));
  const { describe } = await import(new URL("lib/tabship.js", site));
  try {
    const picked = await describe(site, { model: options.model }).then(({ choice }) => choice, () => ({}));
    return { ...(await benchmark(site, options)), picked };
  } catch (error) {
    return { error: error.message };
  }
}"""
_CHOICE = ("backend", "variant", "compute", "weights")


class Figures(BaseModel):
    example: str
    tokens: int | None
    adapter: str | None
    threads: int
    downloaded_bytes: int
    cold_load_ms: float | None
    cached_load_ms: float | None
    """None if the browser would not keep the model."""
    first_call_ms: float
    median_ms: float
    p95_ms: float
    calls_ms: list[float]


class TimedRun(Run):
    picked: bool = False
    """Whether a page takes this path here unless it is told otherwise."""
    figures: Figures | None = None
    reason: str = ""
    """Why there are no figures."""

    @property
    def path(self) -> str:
        return f"{self.variant} on {self.backend}, {self.compute} compute, {self.weights}"


class Benchmark(Document):
    format: str = "tabship-benchmark"
    version: int = 1
    browser: str
    runs: list[TimedRun]


@dataclass
class Stopwatch:
    chromium: Chromium
    url: str
    example: str | None
    calls: int
    budget_s: float
    timeout_s: float
    browser: str = "Chromium"

    def time(self, run: TimedRun) -> TimedRun:
        """A path that fails is returned with the reason, so that the others are still timed."""
        options = run.model_dump(include={"model", *_CHOICE})
        options |= {"example": self.example, "calls": self.calls, "budgetMs": self.budget_s * 1000}
        try:
            with self._fresh_page() as page:
                found: dict[str, Any] = page.evaluate(_BENCHMARK, options)
        except PageFailure as failure:
            found = {"error": str(failure)}
        if "error" in found:
            return run.model_copy(update={"reason": found["error"]})
        figures = Figures(
            example=found["example"],
            tokens=found["tokens"],
            adapter=found["info"]["adapter"],
            threads=found["info"]["threads"],
            downloaded_bytes=found["info"]["downloadedBytes"],
            cold_load_ms=found["coldLoadMs"],
            cached_load_ms=found["cachedLoadMs"],
            first_call_ms=found["firstCallMs"],
            median_ms=found["medianMs"],
            p95_ms=found["p95Ms"],
            calls_ms=found["callsMs"],
        )
        picked = all(found["picked"].get(key) == options[key] for key in _CHOICE)
        return run.model_copy(update={"figures": figures, "picked": picked})

    @contextmanager
    def _fresh_page(self) -> Iterator[Page]:
        """In a new browser, whose caches are empty, and under the site's own headers."""
        with self.chromium.start() as process:
            self.browser = f"Chromium {process.browser.version}"
            try:
                with process.deadline(self.timeout_s + self.budget_s):
                    page = process.browser.new_page()
                    page.set_default_timeout(0)
                    page.goto(urljoin(self.url, "index.html"))
                    # On some hosts the page first reloads itself, to get threads.
                    page.wait_for_selector("body:not([data-state=starting])", state="attached")
                    yield page
            except Unresponsive as error:
                raise PageFailure(f"{error}. On a slow machine, raise --timeout.") from error
            except Error as error:
                raise PageFailure(f"the page failed: {first_line(error)}") from error
