"""The commands, in the order in which `--help` lists them.

Each imports the numeric libraries only when it runs, so that `--help` is quick and `doctor` works without them.
"""

from importlib import import_module
from typing import Annotated

import typer

import tabship
from tabship.cli.flags import Command

_COMMANDS = "build export parity bundle check compare publish predict serve bench inspect doctor"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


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


for name in _COMMANDS.split():
    app.command(cls=Command)(getattr(import_module(f"tabship.cli.{name}"), name))
