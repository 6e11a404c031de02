"""`tabship doctor`"""

import typer

import tabship
from tabship.cli.flags import Given, JsonOutput, with_flags
from tabship.cli.terminal import CANNOT_RUN, say
from tabship.commands.settings import DoctorSettings

_STATUS_COLOURS = {"ok": "green", "limited": "yellow", "missing": "red"}


@with_flags(DoctorSettings)
def doctor(given: Given, json: JsonOutput = False) -> None:
    """Show the browser, its WebGPU adapter, and anything that is missing."""
    diagnosis = tabship.doctor(**given)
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
