"""`tabship bench`"""

from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.browsers.interface import Adapter
from tabship.bundles.check.timing import Benchmark, TimedRun, time_run
from tabship.bundles.serving.location import OpenSite, open_location
from tabship.bundles.site.assemble import Examples
from tabship.bundles.site.index import SiteModel
from tabship.commands.settings import BenchSettings
from tabship.core.errors import InputError
from tabship.core.run import Run
from tabship.settings.browser import require_seconds
from tabship.settings.declaration import choose_many, command

_MAX_CALLS = 100_000


@command(BenchSettings)
def bench(settings: BenchSettings) -> Benchmark:
    """Time each path that a site's page can take on this machine. The site is left as it is."""
    require_seconds(settings.budget)
    if not 1 <= settings.calls <= _MAX_CALLS:
        raise InputError(f"--calls is {settings.calls}. Give a number from 1 to {_MAX_CALLS:,}.")
    options = {"example": settings.example, "calls": settings.calls, "budgetMs": settings.budget * 1000}
    runs, products = [], []
    with open_location(settings.site) as opened:
        planned = _planned(opened, settings)
        for name in settings.browsers:
            with BROWSERS[name].launch(settings, "webgpu" in settings.backends, opened.reach) as browser:
                for run in (run for run in planned if run.browser == name):
                    run.reason = _obstacle(run, browser.adapter, insisted=settings.backend is not None)
                    if not run.reason:
                        settings.progress.note(f"Timing {run.model}: {run.label}")
                        run = time_run(browser, opened.url, run, options, settings.timeout + settings.budget)
                    runs.append(run)
                products.append(browser.describe())
    if not any(run.figures for run in runs):
        raise InputError(f"Nothing could be timed. {runs[-1].label}: {runs[-1].reason}")
    return Benchmark(browser=", ".join(products), runs=runs)


def _planned(opened: OpenSite, settings: BenchSettings) -> list[TimedRun]:
    models = opened.site.models if settings.model is None else [opened.site.model(settings.model)]
    for model in models if settings.example is not None else ():
        _require_example(opened, model, settings.example)
    offered = list(dict.fromkeys(variant.precision for model in models for variant in model.variants))
    precisions = choose_many("--precision", settings.precision, offered)
    planned = [
        TimedRun(**path.path._asdict(), model=model.name, browser=browser)
        for browser in settings.browsers
        for model in models
        for path in model.paths
        if settings.selects(path) and path.variant in precisions
    ]
    if not planned:
        raise InputError(f"{settings.site} has no path with these flags. `tabship inspect` lists those that it has.")
    return planned


def _require_example(opened: OpenSite, model: SiteModel, name: str | None) -> None:
    names = [example.name for example in Examples.read(opened.file(model.examples)).examples]
    if name not in names:
        raise InputError(f"{model.name} has no example named {name!r}. Choose from: {', '.join(map(repr, names))}.")


def _obstacle(run: Run, adapter: Adapter | None, insisted: bool) -> str:
    if run.backend != "webgpu":
        return ""
    if adapter is None:
        return "the browser has no WebGPU adapter"
    if adapter.software and not insisted:
        return "the GPU is software, which a page passes over; --backend webgpu times it"
    return "the adapter has no shader-f16" if run.compute == "fp16" and not adapter.fp16 else ""
