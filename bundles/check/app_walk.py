"""Walking each app's main path in a browser, as a visitor would: the recorded example first, then the live model."""

from collections.abc import Sequence
from urllib.parse import urljoin

from tabship.bundles.check.browsers.interface import Browser, PageFailure, Tab, Unresponsive, text_of
from tabship.bundles.site.index import SiteApp, WalkStep
from tabship.core.errors import first_line
from tabship.core.names import Backend
from tabship.core.progress import Progress

_FAILED_ON_GPU = "app failed on a GPU"
_FAULTS = "#app-error:not(:empty), #error:not(:empty)"
# A page whose scripts did not start shows nothing by itself, so its faults are put where the app's own go.
_SHOW_UNCAUGHT = """
const show = (text) => document.getElementById("app-error")?.append(text);
addEventListener("unhandledrejection", ({ reason }) => show(String(reason)));
addEventListener("error", ({ message, target }) => {
  if (message || target.src) show(message ?? `${target.src} or one of its imports did not load`);
}, true);
"""


def walking_backend(browser: Browser, backends: Sequence[Backend]) -> Backend:
    has_gpu = "webgpu" in backends and browser.adapter is not None and not browser.adapter.software
    return "webgpu" if has_gpu else "wasm"


def failed_on_gpu(problem: str) -> bool:
    """A walk on WASM cannot clear such a problem."""
    return problem.partition(":")[0].endswith(_FAILED_ON_GPU)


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
    failed = _FAILED_ON_GPU if backend == "webgpu" else "app failed"
    problems = []
    for app in apps:
        progress.note(f"Walking the {app.name} app on {backend}")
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
