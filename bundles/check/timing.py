"""Load and call times of a site's models in a browser, by the site's own lib/bench.js."""

from typing import Any
from urllib.parse import urljoin

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from tabship.bundles.check.browsers.interface import Browser, PageFailure, Unresponsive
from tabship.core.documents import Document
from tabship.core.run import ExecutionPath, Run

# A refusal is caught in the page, where its message is still whole.
_BENCHMARK = """async (options) => {
  const site = new URL(".", location.href);
  const { benchmark } = await import(new URL("lib/bench.js", site));
  const { describe } = await import(new URL("lib/tabship.js", site));
  try {
    const picked = await describe(site, { model: options.model }).then(({ choice }) => choice, () => null);
    return { ...(await benchmark(site, options)), picked };
  } catch (error) {
    return { error: error.message };
  }
}"""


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
    def label(self) -> str:
        return f"{self.variant} on {self.place}, {self.compute} compute, {self.weights}"


class Benchmark(Document):
    format: str = "tabship-benchmark"
    version: int = 1
    browser: str
    runs: list[TimedRun]


def time_run(browser: Browser, url: str, run: TimedRun, options: dict[str, Any], timeout_s: float) -> TimedRun:
    """`options` are those of the library's `benchmark`. A path that fails is returned with the reason."""
    browser.close()  # So that nothing is compiled yet.
    try:
        with browser.tab(timeout_s) as tab:
            tab.visit(urljoin(url, "index.html"))
            # On some hosts the page first reloads itself, to get threads.
            tab.wait_for("body:not([data-state=starting])")
            found = tab.evaluate(_BENCHMARK, {"model": run.model, **run.path._asdict(), **options})
    except Unresponsive as failure:
        found = {"error": f"{failure}. On a slow machine, raise --timeout."}
    except PageFailure as failure:
        found = {"error": str(failure)}
    if "error" in found:
        return run.model_copy(update={"reason": found["error"]})
    figures = Figures.model_validate(
        {to_snake(key): value for key, value in (found["info"] | found).items()} | {"p95_ms": found["p95Ms"]}
    )
    picked = found["picked"] is not None and ExecutionPath.model_validate(found["picked"]).path == run.path
    return run.model_copy(update={"figures": figures, "picked": picked})
