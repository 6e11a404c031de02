"""`tabship predict`"""

import json

import typer

import tabship
from tabship.cli.flags import Given, with_flags
from tabship.cli.terminal import TerminalProgress
from tabship.commands.settings import PredictSettings


@with_flags(PredictSettings)
def predict(given: Given) -> None:
    """Print one line of JSON for each case."""
    for result in tabship.predict(**given, progress=TerminalProgress()):
        typer.echo(json.dumps(result, ensure_ascii=False))
