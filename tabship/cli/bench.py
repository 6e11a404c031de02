"""`tabship bench`"""

from typing import TYPE_CHECKING

import typer

import tabship
from tabship.cli.flags import Given, JsonOutput, with_flags
from tabship.cli.terminal import TerminalProgress, say, say_columns
from tabship.commands.settings import BenchSettings

if TYPE_CHECKING:
    from tabship.bundles.check.timing import TimedRun

_HEADINGS = ("Path", "Cold load", "Cached load", "First call", "Median", "p95", "Calls", "")


@with_flags(BenchSettings)
def bench(given: Given, json: JsonOutput = False) -> None:
    """Time loading and calls in a browser, on WASM and on this machine's GPU. A software GPU must be asked for."""
    benchmark = tabship.bench(**given, progress=TerminalProgress())
    if json:
        typer.echo(benchmark.to_json(), nl=False)
        return
    for name in dict.fromkeys(run.model for run in benchmark.runs):
        _show_model(name, [run for run in benchmark.runs if run.model == name], benchmark.browser)
    say("Times are in milliseconds. A cold load includes the download, and a call includes tokenizing.")


def _show_model(name: str, runs: list["TimedRun"], browser: str) -> None:
    say(name, "bold")
    if timed := [(run, run.figures) for run in runs if run.figures]:
        first = timed[0][1]
        devices = dict.fromkeys(figures.adapter or f"WASM threads: {figures.threads}" for _, figures in timed)
        tokens = f", {first.tokens:,} tokens" if first.tokens else ""
        say(f"{'; '.join([browser, *devices])}. Example: {first.example}{tokens}.")
        rows = [
            (
                run.label,
                *map(_milliseconds, (f.cold_load_ms, f.cached_load_ms, f.first_call_ms, f.median_ms, f.p95_ms)),
                *(str(len(f.calls_ms)), "the page's pick" * run.picked),
            )
            for run, f in timed
        ]
        say()
        say_columns(_HEADINGS, rows)
    for run in runs:
        if not run.figures:
            say(f"Not timed: {run.label}: {run.reason}")
    say()


def _milliseconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.{1 if value < 100 else 0}f}"
