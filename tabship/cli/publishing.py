"""The flags of `publish`, and what it shows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tabship
from tabship.cli import options as o
from tabship.cli.running import GATE_FAILED, JsonOutput, say
from tabship.core.sizes import format_size
from tabship.core.time_limits import TimeLimits

if TYPE_CHECKING:
    from tabship.bundles.publish.repository_update import Changes
    from tabship.commands.publish import Publication


def publish(
    site: Annotated[Path, typer.Argument(help="A site's folder.", show_default=False)],
    space: Annotated[str, typer.Option(help="The static Space to create or update.", metavar="OWNER/NAME")],
    model_repo: Annotated[
        str | None, typer.Option(help="A public model repository for the weights.", metavar="OWNER/NAME")
    ] = None,
    private: Annotated[bool, typer.Option("--private", help="The Space and its page must be private.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would change, and write nothing.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Run `check` on the Space once it is served.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Publish without passed gates, and over files that others wrote.")
    ] = False,
    wait: Annotated[float, typer.Option(help="Seconds that --verify waits for the Space to be served.")] = 300,
    json: JsonOutput = False,
    backend: o.Backends = "webgpu,wasm",
    require: o.Require = None,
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
    """Upload a gated site to a Hugging Face Space. The browser's flags and the limits are for --verify."""
    flags = {name: value for name, value in locals().items() if name != "json"}
    from tabship.bundles.publish.gate_status import FailedGates
    from tabship.cli.display import TerminalProgress

    try:
        publication = tabship.publish(**flags, progress=TerminalProgress())
    except FailedGates as refusal:
        typer.echo(f"error: {refusal}", err=True)
        raise typer.Exit(GATE_FAILED) from None
    if json:
        typer.echo(publication.to_json(), nl=False)
    else:
        _show(publication)
    if not publication.passed:
        raise typer.Exit(GATE_FAILED)


def _show(publication: "Publication") -> None:
    from tabship.cli.display import show

    for changes in filter(None, (publication.model_repo, publication.space)):
        _show_changes(changes, publication.dry_run)
    if publication.dry_run:
        say("This was a dry run, and nothing was written.")
    elif publication.page_url:
        say(f"The page is at {publication.page_url}")
    if publication.check:
        show(publication.check, {})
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
