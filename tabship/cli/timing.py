"""The flags of `bench`, and what it shows."""

from typing import TYPE_CHECKING, Annotated

import typer

import tabship
from tabship.cli import options as o
from tabship.cli.examining import say_table
from tabship.cli.running import JsonOutput, say
from tabship.core.time_limits import BENCH_BUDGET_S, BENCH_CALLS, TimeLimits

if TYPE_CHECKING:
    from tabship.bundles.check.timing import TimedRun

_HEADINGS = ("Path", "Cold load", "Cached load", "First call", "Median", "p95", "Calls", "")


def bench(
    site: Annotated[str, typer.Argument(help="A site's folder or address.")],
    backend: Annotated[str | None, typer.Option(help="webgpu or wasm. Default: both, but no software GPU.")] = None,
    precision: Annotated[str | None, typer.Option(help="The variants to time, with commas. Default: all.")] = None,
    weights: Annotated[str | None, typer.Option(help="packed or expanded. Default: both.")] = None,
    model: Annotated[str | None, typer.Option(help="Which of the site's models. Default: all.")] = None,
    example: Annotated[str | None, typer.Option(help="Which of its examples to answer. Default: the first.")] = None,
    calls: Annotated[int, typer.Option(help="Calls to time on each path, after the first.")] = BENCH_CALLS,
    budget: Annotated[float, typer.Option(help="Seconds for those calls. Three are always made.")] = BENCH_BUDGET_S,
    timeout: Annotated[float, typer.Option(help="Seconds allowed for a path beyond the budget.")] = TimeLimits.step_s,
    chromium_flags: o.ChromiumFlags = None,
    json: JsonOutput = False,
) -> None:
    """Time loading and calls in Chromium, on this machine's GPU and on WASM."""
    flags = {name: value for name, value in locals().items() if name != "json"}
    from tabship.cli.display import TerminalProgress

    benchmark = tabship.bench(**flags, progress=TerminalProgress())
    if json:
        typer.echo(benchmark.to_json(), nl=False)
        return
    for name in dict.fromkeys(run.model for run in benchmark.runs):
        _show_model(name, [run for run in benchmark.runs if run.model == name], benchmark.browser)
    say("Times are in milliseconds. A cold load includes the download, and a call includes tokenizing.")


def _show_model(name: str, runs: list["TimedRun"], browser: str) -> None:
    say(name, bold=True)
    if timed := [(run, run.figures) for run in runs if run.figures]:
        first = timed[0][1]
        devices = dict.fromkeys(figures.adapter or f"WASM threads: {figures.threads}" for _, figures in timed)
        tokens = f", {first.tokens:,} tokens" if first.tokens else ""
        say(f"{'; '.join([browser, *devices])}. Example: {first.example}{tokens}.")
        rows = [
            (
                run.path,
                *map(_milliseconds, (f.cold_load_ms, f.cached_load_ms, f.first_call_ms, f.median_ms, f.p95_ms)),
                *(str(len(f.calls_ms)), "the page's pick" * run.picked),
            )
            for run, f in timed
        ]
        say("")
        say_table(_HEADINGS, rows)
    for run in runs:
        if not run.figures:
            say(f"Not timed: {run.path}: {run.reason}")
    say("")


def _milliseconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.{1 if value < 100 else 0}f}"
