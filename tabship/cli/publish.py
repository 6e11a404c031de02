"""`tabship publish`"""

from typing import TYPE_CHECKING

import typer

import tabship
from tabship.cli.flags import Given, JsonOutput, Verbose, with_flags
from tabship.cli.terminal import GATE_FAILED, TerminalProgress, exit_unless, say
from tabship.commands.settings import PublishSettings
from tabship.core.sizes import format_size

if TYPE_CHECKING:
    from tabship.bundles.publish.repository_update import Changes
    from tabship.commands.publish import Publication


@with_flags(PublishSettings)
def publish(given: Given, json: JsonOutput = False, verbose: Verbose = False) -> None:
    """Upload a gated site to a Hugging Face Space. The browser's flags and the limits are for --verify."""
    from tabship.bundles.publish.gate_status import FailedGates

    try:
        with TerminalProgress() as progress:
            publication = tabship.publish(**given, progress=progress)
    except FailedGates as refusal:
        typer.echo(f"error: {refusal}", err=True)
        raise typer.Exit(GATE_FAILED) from None
    if json:
        typer.echo(publication.to_json(), nl=False)
    else:
        _show(publication, verbose)
    exit_unless(publication.passed)


def _show(publication: "Publication", verbose: bool) -> None:
    from tabship.cli.report import show_report

    for changes in filter(None, (publication.model_repo, publication.space)):
        _show_changes(changes, publication.dry_run)
    if publication.dry_run:
        say("This was a dry run, and nothing was written.")
    elif publication.page_url:
        say(f"The page is at {publication.page_url}")
    if publication.check:
        show_report(publication.check, verbose)
    for problem in publication.problems:
        say(problem)
    if not publication.passed:
        say("The commit is published, but it is not verified.")


def _show_changes(changes: "Changes", dry_run: bool) -> None:
    if not changes.sent and not changes.removed:
        say(f"{changes.url} is up to date.")
        return
    verb = ("Would update", "Would create") if dry_run else ("Updated", "Created")
    commit = f" at commit {changes.commit}" if changes.commit else ""
    sent = f"{len(changes.sent)} files {'to send' if dry_run else 'sent'} ({format_size(changes.sent_bytes)})"
    removed = f"{len(changes.removed)} {'to remove' if dry_run else 'removed'}"
    say(f"{verb[changes.created]} {changes.url}{commit}: {sent}, {removed}, {changes.unchanged} unchanged")
    if dry_run:
        for line in (*(f"  + {path}" for path in changes.sent), *(f"  - {path}" for path in changes.removed)):
            say(line)
