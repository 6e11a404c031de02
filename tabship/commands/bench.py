"""`tabship bench`"""

from collections.abc import Sequence
from typing import get_args

from tabship.bundles.check.browsers.chromium import Adapter, open_chromium
from tabship.bundles.check.timing import BENCH_SCRIPT, Benchmark, Stopwatch, TimedRun
from tabship.bundles.serving.location import OpenSite, open_location
from tabship.bundles.site.assemble import Examples
from tabship.bundles.site.index import SiteModel
from tabship.bundles.site.record import BROWSER_BACKENDS, unjudged
from tabship.commands.arguments import Names, PathLike, choose_many
from tabship.core.errors import InputError
from tabship.core.progress import SILENT, Progress
from tabship.core.time_limits import BENCH_BUDGET_S, BENCH_CALLS, TimeLimits
from tabship.parity.verdicts.verdict import Run, Weights

_MAX_CALLS = 100_000


def bench(
    site: PathLike,
    *,
    backend: Names | None = None,
    precision: Names | None = None,
    weights: Names | None = None,
    model: str | None = None,
    example: str | None = None,
    calls: int = BENCH_CALLS,
    budget: float = BENCH_BUDGET_S,
    timeout: float = TimeLimits.step_s,
    chromium_flags: Sequence[str] | None = None,
    progress: Progress = SILENT,
) -> Benchmark:
    """Time each path that a site's page can take on this machine. The site is left as it is."""
    backends = list(BROWSER_BACKENDS) if backend is None else choose_many("--backend", backend, BROWSER_BACKENDS)
    forms = get_args(Weights) if weights is None else choose_many("--weights", weights, get_args(Weights))
    limits = TimeLimits(timeout, budget)
    if not 1 <= calls <= _MAX_CALLS:
        raise InputError(f"--calls is {calls}. Give a number from 1 to {_MAX_CALLS:,}.")
    with open_location(site) as opened:
        if BENCH_SCRIPT not in opened.site.code:
            raise InputError(f"{site} was bundled by an older tabship, without {BENCH_SCRIPT}. Bundle it again.")
        models = opened.site.models if model is None else [opened.site.model(model)]
        for entry in models if example is not None else ():
            _require_example(opened, entry, example)
        offered = list(dict.fromkeys(variant.precision for entry in models for variant in entry.variants))
        precisions = offered if precision is None else choose_many("--precision", precision, offered)
        runs = [
            TimedRun(**path.model_dump(include=set(Run.model_fields)))
            for entry in models
            for name in backends
            for path in unjudged(entry, name)
            if path.variant in precisions and path.weights in forms
        ]
        if not runs:
            raise InputError(f"{site} has no path with these flags. `tabship inspect` lists those that it has.")
        with open_chromium(chromium_flags, "webgpu" in backends, opened.chromium_flags) as chromium:
            stopwatch = Stopwatch(chromium, opened.url, example, calls, budget, limits.step_s)
            for index, run in enumerate(runs):
                run.reason = _obstacle(run, chromium.adapter, backend is not None)
                if not run.reason:
                    progress.note(f"Timing {run.model}: {run.path}")
                    runs[index] = stopwatch.time(run)
    if not any(run.figures for run in runs):
        raise InputError(f"Nothing could be timed. {runs[-1].path}: {runs[-1].reason}")
    return Benchmark(browser=stopwatch.browser, runs=runs)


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
