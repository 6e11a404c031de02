"""`tabship serve`"""

import time
from contextlib import suppress

import typer

import tabship
from tabship.cli.flags import Given, with_flags
from tabship.commands.settings import ServeSettings


@with_flags(ServeSettings)
def serve(given: Given) -> None:
    """Serve a site on this machine until interrupted."""
    with tabship.serve(**given) as url, suppress(KeyboardInterrupt):
        typer.echo(f"Serving {given['site']} at {url} (Ctrl+C stops it)")
        # On Windows, Ctrl+C interrupts a sleep, and no other wait.
        while True:
            time.sleep(3600)
