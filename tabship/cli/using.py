"""The flags of the commands that put a finished model to use."""

import json as json_module
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import tabship
from tabship.cli import options as o
from tabship.core.time_limits import TimeLimits


def predict(
    folder: Annotated[Path, typer.Argument(help="An export folder or a site.")],
    cases: Annotated[Path, typer.Option(help="The cases (JSON, CSV, Parquet, xlsx or text).", show_default=False)],
    precision: Annotated[str | None, typer.Option(help="The variant to run. Default: the first.")] = None,
    backend: Annotated[str, typer.Option(help="cpu, or for a site, wasm or webgpu.")] = "cpu",
    weights: Annotated[str, typer.Option(help="packed, or in a browser, expanded.")] = "packed",
    model: Annotated[str | None, typer.Option(help="Which of a site's models. Default: the first.")] = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    pair_column: o.PairColumn = None,
    timeout: o.Timeout = TimeLimits.step_s,
) -> None:
    """Print one line of JSON for each case."""
    flags = locals().copy()
    from tabship.cli.display import TerminalProgress

    for result in tabship.predict(**flags, progress=TerminalProgress()):
        typer.echo(json_module.dumps(result, ensure_ascii=False))


def serve(
    site: Annotated[Path, typer.Argument(help="A site's folder.")],
    port: Annotated[int, typer.Option(help="0 picks a free one.")] = 8000,
) -> None:
    """Serve a site on this machine until interrupted."""
    with tabship.serve(site, port=port) as url, suppress(KeyboardInterrupt):
        typer.echo(f"Serving {site} at {url} (Ctrl+C stops it)")
        threading.Event().wait()
