"""Passing a command's flags, by name, to the function that does the work."""

from typing import Any

import typer

import tabship

GATE_FAILED = 1


def run_stage(command: str, flags: dict[str, Any]) -> None:
    """Run a stage, show its result, and exit with its status."""
    from tabship.cli.display import TerminalProgress, show

    result = getattr(tabship, command)(**flags, progress=TerminalProgress())
    show(result, flags)
    if not getattr(result, "passed", True):
        raise typer.Exit(GATE_FAILED)
