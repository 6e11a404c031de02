"""The flags of `inspect` and `doctor`, and what they show."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import tabship
from tabship.cli import options as o
from tabship.cli.running import CANNOT_RUN, JsonOutput, say
from tabship.core.sizes import format_size

if TYPE_CHECKING:
    from tabship.bundles.site.inspection import ModelFacts

_WIDTH = 100
_STATUS_COLOURS = {"ok": "green", "limited": "yellow", "missing": "red"}
_HEADINGS = ("Variant", "Weights", "Backend", "Compute", "Held", "Download", "Memory (estimate)", "")


def inspect(
    path: Annotated[str, typer.Argument(help="A checkpoint (folder, .pt file, Hub id or demo), an export or a site.")],
    json: JsonOutput = False,
    precision: o.Precisions = None,
    target: Annotated[str | None, typer.Option(help="web or portable. Default: web.", rich_help_panel="Export")] = None,
    revision: o.Revision = None,
    subfolder: o.Subfolder = None,
    tools: o.Tools = None,
) -> None:
    """Show a model's family, sizes, operators, download and memory need."""
    flags = {name: value for name, value in locals().items() if name != "json"}
    from tabship.cli.display import TerminalProgress

    progress = TerminalProgress()
    inspection = tabship.inspect(**flags, progress=progress)
    if json:
        typer.echo(inspection.to_json(), nl=False)
    else:
        for model in inspection.models:
            _show_model(model, inspection.kind)
        for app in inspection.apps:
            say(f"App: {app.name}, at {app.page}. It may reach {', '.join(app.hosts) or 'no other host'}.")
    for warning in inspection.warnings:
        progress.warn(warning)


def _show_model(model: "ModelFacts", kind: str) -> None:
    say(f"{model.name} ({kind})", bold=True)
    say(f"Family: {model.family}. Parameters: {model.parameters:,}. Target: {model.target}.")
    revision = f" Revision: {model.revision}." if model.revision else ""
    say(f"Licence: {model.license or 'not stated'}.{revision} Shared files: {format_size(model.asset_bytes)}.")
    rows = [
        (
            *(variant.precision, format_size(variant.weight_bytes), load.backend, load.compute, load.weights),
            *(format_size(load.download_bytes), format_size(load.estimated_memory_bytes)),
            "the page's pick" * (load.picked and (len(model.variants) > 1 or bool(variant.other_loads))),
        )
        for variant in model.variants
        for load in sorted((*variant.loads, *variant.other_loads), key=lambda load: load.backend == "wasm")
    ]
    say("")
    say_table(_HEADINGS, rows)
    say("The download includes the runtime.")
    for variant in model.variants:
        nodes, largest = sum(variant.operators.values()), format_size(variant.largest_tensor_bytes)
        say("")
        say(f"{variant.precision}: {nodes:,} nodes, and a largest tensor of {largest}")
        for line in textwrap.wrap(", ".join(f"{name}×{n}" for name, n in variant.operators.items()), _WIDTH):
            say(f"  {line}")
    say("")


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        say("  ".join(map(str.ljust, row, widths)).rstrip(), bold=row is headings)


def doctor(json: JsonOutput = False, chromium_flags: o.ChromiumFlags = None) -> None:
    """Show the browser, its WebGPU adapter, and anything that is missing."""
    diagnosis = tabship.doctor(chromium_flags=chromium_flags)
    if json:
        typer.echo(diagnosis.to_json(), nl=False)
    else:
        for finding in diagnosis.findings:
            typer.secho(f"{finding.status:<9}", fg=_STATUS_COLOURS[finding.status], nl=False)
            say(f"{finding.subject}: {finding.detail}")
            if finding.remedy:
                say(f"{'':<11}{finding.remedy}")
    if missing := [finding.subject for finding in diagnosis.findings if finding.status == "missing"]:
        typer.echo(f"error: missing here: {', '.join(missing)}. The report gives the remedies.", err=True)
        raise typer.Exit(CANNOT_RUN)
