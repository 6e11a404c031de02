"""The commands as Typer sees them. Each passes its flags, by name, to the function that does the work."""

import json as json_module
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import tabship
from tabship.cli import options as o
from tabship.core.time_limits import TimeLimits

GATE_FAILED = 1

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _call(command: str, flags: dict[str, Any]) -> None:
    """Run a stage, show its result, and exit with its status."""
    from tabship.cli.display import TerminalProgress, show

    result = getattr(tabship, command)(**flags, progress=TerminalProgress())
    show(result, flags)
    if not getattr(result, "passed", True):
        raise typer.Exit(GATE_FAILED)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"tabship {tabship.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Ship a small model to a browser tab, with proof that it gives PyTorch's answers there.

    Exit status: 0 passed, 1 a gate failed, 2 bad input or a missing prerequisite.
    """


@app.command()
def build(
    source: o.Source,
    out: o.Out,
    work: Annotated[Path | None, typer.Option(help="Keeps the export and the reports. Default: OUT.work.")] = None,
    json: o.Json = None,
    precision: o.Precisions = None,
    target: o.Target = "web",
    revision: o.Revision = None,
    subfolder: o.Subfolder = None,
    laya_calibration: o.LayaCalibration = None,
    tools: o.Tools = None,
    ptr_args: o.PtrArgs = None,
    fp16_compute: o.Fp16Compute = True,
    cases: o.Cases = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    max_mean_dp: o.MaxMeanDp = None,
    max_worst_dp: o.MaxWorstDp = None,
    max_logit_diff: o.MaxLogitDiff = None,
    max_relative_error: o.MaxRelativeError = None,
    tie_margin: o.TieMargin = None,
    min_agreement: o.MinAgreement = None,
    app: o.App = "playground",
    examples: o.Examples = None,
    title: o.Title = None,
    license: o.License = None,
    backend: o.Backends = "webgpu,wasm",
    require: o.Require = None,
    cut: o.Cut = None,
    timeout: o.Timeout = TimeLimits.step_s,
    budget: o.Budget = TimeLimits.budget_s,
    software_budget: o.SoftwareBudget = TimeLimits.software_budget_s,
    chromium_flags: o.ChromiumFlags = None,
) -> None:
    """Export, gate, bundle and check in one go."""
    _call("build", locals())


@app.command()
def export(
    source: o.Source,
    out: o.Out,
    precision: o.Precisions = None,
    target: o.Target = "web",
    revision: o.Revision = None,
    subfolder: o.Subfolder = None,
    laya_calibration: o.LayaCalibration = None,
    tools: o.Tools = None,
    ptr_args: o.PtrArgs = None,
    fp16_compute: o.Fp16Compute = True,
) -> None:
    """Write a checkpoint as ONNX graphs and weights."""
    _call("export", locals())


@app.command()
def parity(
    folder: Annotated[Path, typer.Argument(help="An export folder.")],
    json: o.Json = None,
    source: o.MovedSource = None,
    cases: o.Cases = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    max_mean_dp: o.MaxMeanDp = None,
    max_worst_dp: o.MaxWorstDp = None,
    max_logit_diff: o.MaxLogitDiff = None,
    max_relative_error: o.MaxRelativeError = None,
    tie_margin: o.TieMargin = None,
    min_agreement: o.MinAgreement = None,
) -> None:
    """Gate an export against PyTorch, on the CPU."""
    _call("parity", locals())


@app.command()
def bundle(
    folders: Annotated[list[Path], typer.Argument(help="One export folder or several.")],
    out: o.Out,
    source: o.MovedSource = None,
    app: o.App = "playground",
    examples: o.Examples = None,
    title: o.Title = None,
    license: o.License = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
) -> None:
    """Write the static site."""
    _call("bundle", locals())


@app.command()
def check(
    site: Annotated[str, typer.Argument(help="A site's folder or address.")],
    reference: Annotated[Path | None, typer.Option(help="An export folder, to use its private cases.")] = None,
    json: o.Json = None,
    backend: o.Backends = "webgpu,wasm",
    require: o.Require = None,
    cut: o.Cut = None,
    timeout: o.Timeout = TimeLimits.step_s,
    budget: o.Budget = TimeLimits.budget_s,
    software_budget: o.SoftwareBudget = TimeLimits.software_budget_s,
    chromium_flags: o.ChromiumFlags = None,
    max_mean_dp: o.MaxMeanDp = None,
    max_worst_dp: o.MaxWorstDp = None,
    max_logit_diff: o.MaxLogitDiff = None,
    max_relative_error: o.MaxRelativeError = None,
    tie_margin: o.TieMargin = None,
    min_agreement: o.MinAgreement = None,
) -> None:
    """Gate a site's page against PyTorch, in headless Chromium. Limits default to those that parity used."""
    _call("check", locals())


@app.command()
def predict(
    folder: Annotated[Path, typer.Argument(help="An export folder or a site.")],
    cases: Annotated[Path, typer.Option(help="The cases (.jsonl, .json, .csv or text).", show_default=False)],
    precision: Annotated[str | None, typer.Option(help="The variant to run. Default: the first.")] = None,
    backend: Annotated[str, typer.Option(help="cpu, or for a site, wasm or webgpu.")] = "cpu",
    model: Annotated[str | None, typer.Option(help="Which of a site's models. Default: the first.")] = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    timeout: o.Timeout = TimeLimits.step_s,
) -> None:
    """Print one line of JSON for each case."""
    for result in tabship.predict(**locals()):
        typer.echo(json_module.dumps(result, ensure_ascii=False))


@app.command()
def serve(
    site: Annotated[Path, typer.Argument(help="A site's folder.")],
    port: Annotated[int, typer.Option(help="0 picks a free one.")] = 8000,
) -> None:
    """Serve a site on this machine until interrupted."""
    with tabship.serve(site, port=port) as url, suppress(KeyboardInterrupt):
        typer.echo(f"Serving {site} at {url} (Ctrl+C stops it)")
        threading.Event().wait()
