"""Walking each app's main path in Chromium, as a visitor would: the recorded example first, then the live model."""

from collections.abc import Sequence
from urllib.parse import urljoin

from playwright.sync_api import BrowserContext, Error, Page

from tabship.bundles.check.browsers.chromium import BrowserProcess, Chromium, Unresponsive
from tabship.bundles.check.page import PageFailure
from tabship.bundles.site.index import SiteApp, WalkStep
from tabship.core.errors import first_line
from tabship.core.progress import Progress
from tabship.parity.verdicts.verdict import Backend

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


def walking_backend(chromium: Chromium, backends: Sequence[Backend]) -> Backend:
    has_gpu = "webgpu" in backends and chromium.adapter is not None and not chromium.adapter.software
    return "webgpu" if has_gpu else "wasm"


def failed_on_gpu(problem: str) -> bool:
    """A walk on WASM cannot clear such a problem."""
    return problem.partition(":")[0].endswith(_FAILED_ON_GPU)


def walk_apps(
    chromium: Chromium,
    url: str,
    apps: Sequence[SiteApp],
    backends: Sequence[Backend],
    timeout_s: float,
    progress: Progress,
) -> list[str]:
    """Give a problem for each app that fails. No step may take longer than `timeout_s`."""
    backend = walking_backend(chromium, backends)
    failed = _FAILED_ON_GPU if backend == "webgpu" else "app failed"
    problems = []
    for app in apps:
        progress.note(f"Walking the {app.name} app on {backend}")
        with chromium.start() as process:
            try:
                _walk(process, urljoin(url, f"{app.page}?backend={backend}"), app, timeout_s)
            except (PageFailure, Unresponsive, Error) as failure:
                problems.append(f"The {app.name} {failed}: {first_line(failure)}.")
    return problems


def _walk(process: BrowserProcess, url: str, app: SiteApp, timeout_s: float) -> None:
    with process.deadline(timeout_s):
        page = _without_network_tools(process.browser.new_context(), app).new_page()
        page.set_default_timeout(0)
        page.add_init_script(_SHOW_UNCAUGHT)
        response = page.goto(url)
        if response and not response.ok:
            raise PageFailure(f"{app.page} gave status {response.status}")
    opening = [WalkStep(wait="body[data-state=idle]"), WalkStep(wait=app.walk.recorded)]
    loading = [WalkStep(click="#load"), WalkStep(wait="body[data-state=ready]")]
    for step in (*opening, *loading, *app.walk.live):
        try:
            with process.deadline(timeout_s):
                _take(page, step)
        except Unresponsive as error:
            raise PageFailure(f"{step.selector} did not appear within {timeout_s:g} s") from error


def _without_network_tools(context: BrowserContext, app: SiteApp) -> BrowserContext:
    """A check must not depend on other people's services, nor send them anything."""
    for host in app.hosts:
        context.route(f"{host}/**", lambda route: route.abort())
    return context


def _take(page: Page, step: WalkStep) -> None:
    faults = page.locator(_FAULTS)
    page.locator(step.selector).or_(faults).first.wait_for(state="attached")
    if faults.count():
        raise PageFailure(faults.first.text_content())
    if step.click:
        page.click(step.click)
    elif step.fill:
        page.fill(step.fill, step.text)
