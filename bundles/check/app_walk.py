"""Walking each app's main path in a browser, as a visitor would: the recorded example first, then the live model."""

from collections.abc import Mapping, Sequence
from itertools import product
from urllib.parse import urljoin

from tabship.bundles.check.browsers.interface import Browser, PageFailure, Tab, Unresponsive, text_of
from tabship.bundles.site.index import SiteApp, WalkStep
from tabship.core.errors import first_line
from tabship.core.names import BROWSER_BACKENDS, BROWSER_NAMES, DEFAULT_BROWSER, Backend, BrowserName
from tabship.core.progress import Progress

_FAULTS = "#app-error:not(:empty), #error:not(:empty)"
# A page whose scripts did not start shows nothing by itself, so its faults are put where the app's own go.
_SHOW_UNCAUGHT = """
const show = (text) => document.getElementById("app-error")?.append(text);
addEventListener("unhandledrejection", ({ reason }) => show(String(reason)));
addEventListener("error", ({ message, target }) => {
  if (message || target.src) show(message ?? `${target.src} or one of its imports did not load`);
}, true);
// A module that has failed already fails again when it is imported.
for (const { src } of document.querySelectorAll("script[type=module][src]")) {
  import(src).catch((error) => show(String(error)));
}
"""


def walking_backend(browser: Browser, backends: Sequence[Backend]) -> Backend:
    has_gpu = "webgpu" in backends and browser.adapter is not None and not browser.adapter.software
    return "webgpu" if has_gpu else "wasm"


def _failure_in(browser: BrowserName, backend: Backend) -> str:
    return (
        "app failed"
        + " on a GPU" * (backend == "webgpu")
        + f" in {BROWSER_NAMES[browser]}" * (browser != DEFAULT_BROWSER)
    )


def not_walked(browser: BrowserName) -> str:
    return f"The check stopped before it had walked the apps in {BROWSER_NAMES[browser]}."


def standing_problems(problems: Sequence[str], walked: Mapping[BrowserName, Backend]) -> list[str]:
    """An app's failure stands until it is walked again in that browser, and on a GPU if it failed on one."""
    cleared = {(name, backend) for name, taken in walked.items() for backend in ("wasm", taken)}
    places = (place for place in product(BROWSER_NAMES, BROWSER_BACKENDS) if place not in cleared)
    endings = tuple(_failure_in(*place) for place in places)
    unwalked = {not_walked(name) for name in BROWSER_NAMES if name not in walked}
    return [problem for problem in problems if problem in unwalked or problem.partition(":")[0].endswith(endings)]


def walk_apps(
    browser: Browser,
    url: str,
    apps: Sequence[SiteApp],
    backends: Sequence[Backend],
    timeout_s: float,
    progress: Progress,
) -> list[str]:
    """Give a problem for each app that fails. No step may take longer than `timeout_s`."""
    backend = walking_backend(browser, backends)
    failed = _failure_in(browser.name, backend)
    problems = []
    for app in apps:
        progress.note(f"Walking the {app.name} app on {backend} in {BROWSER_NAMES[browser.name]}")
        try:
            with browser.tab(timeout_s, backend) as tab:
                _walk(tab, urljoin(url, f"{app.page}?backend={backend}"), app, timeout_s)
        except PageFailure as failure:
            problems.append(f"The {app.name} {failed}: {first_line(failure)}.")
    return problems


def _walk(tab: Tab, url: str, app: SiteApp, timeout_s: float) -> None:
    # A check must not depend on other people's services, nor send them anything.
    tab.visit(url, _SHOW_UNCAUGHT, blocked_origins=app.hosts)
    opening = [WalkStep(wait="body[data-state=idle]"), WalkStep(wait=app.walk.recorded)]
    loading = [WalkStep(click="#load"), WalkStep(wait="body[data-state=ready]")]
    for step in (*opening, *loading, *app.walk.live):
        try:
            _take(tab, step)
        except Unresponsive as error:
            raise PageFailure(f"{step.selector} did not appear within {timeout_s:g} s") from error


def _take(tab: Tab, step: WalkStep) -> None:
    tab.wait_for(f"{step.selector}, {_FAULTS}")
    if (fault := text_of(tab, _FAULTS)) is not None:
        raise PageFailure(fault)
    if step.click:
        tab.click(step.click)
    elif step.fill:
        tab.fill(step.fill, step.text)
