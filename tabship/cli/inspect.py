"""`tabship inspect`"""

import textwrap
from typing import TYPE_CHECKING

import typer

import tabship
from tabship.cli.flags import Given, JsonOutput, with_flags
from tabship.cli.terminal import TerminalProgress, say, say_columns
from tabship.commands.settings import InspectSettings
from tabship.core.sizes import format_size

if TYPE_CHECKING:
    from tabship.bundles.site.inspection import ModelFacts

_WIDTH = 100
_HEADINGS = ("Variant", "Weights", "Backend", "Engine", "Compute", "Held", "Download", "Memory (estimate)", "")


@with_flags(InspectSettings)
def inspect(given: Given, json: JsonOutput = False) -> None:
    """Show a model's family, sizes, operators, download and memory need."""
    with TerminalProgress() as progress:
        inspection = tabship.inspect(**given, progress=progress)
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
    say(f"{model.name} ({kind})", "bold")
    say(f"Family: {model.family}. Parameters: {model.parameters:,}. Target: {model.target}.")
    revision = f" Revision: {model.revision}." if model.revision else ""
    say(f"Licence: {model.license or 'not stated'}.{revision} Shared files: {format_size(model.asset_bytes)}.")
    rows = [
        (
            *(
                variant.precision,
                format_size(variant.weight_bytes),
                load.backend,
                load.engine,
                load.compute,
                load.weights,
            ),
            *(format_size(load.download_bytes), format_size(load.estimated_memory_bytes)),
            "the page's pick" * (load.picked and (len(model.variants) > 1 or bool(variant.other_loads))),
        )
        for variant in model.variants
        for load in sorted((*variant.loads, *variant.other_loads), key=lambda load: load.backend == "wasm")
    ]
    say()
    say_columns(_HEADINGS, rows)
    say("The download includes the runtime.")
    if trimming := model.trimming:
        keeps, saves = ("keeps", "saves") if trimming.applied else ("would keep", "save")
        say(
            f"--scripts {','.join(trimming.scripts)} {keeps} {trimming.kept_tokens:,} of {trimming.tokens:,} tokens, "
            f"and {saves} {format_size(trimming.saved_bytes)} of {model.variants[0].precision}."
        )
    for variant in model.variants:
        nodes, largest = sum(variant.operators.values()), format_size(variant.largest_tensor_bytes)
        say()
        say(f"{variant.precision}: {nodes:,} nodes, and a largest tensor of {largest}")
        for line in textwrap.wrap(", ".join(f"{name}×{n}" for name, n in variant.operators.items()), _WIDTH):
            say(f"  {line}")
        if variant.not_lowered:
            say(f"  It needs onnxruntime on WebGPU too: {variant.not_lowered}.")
    say()
