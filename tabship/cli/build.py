"""`tabship build`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import tabship
from tabship.cli.export import show_export, showing_nothing_fits
from tabship.cli.flags import Given, Verbose, with_flags
from tabship.cli.terminal import TerminalProgress, exit_unless, say
from tabship.commands.settings import BuildSettings, read_config
from tabship.core.errors import InputError
from tabship.settings.config_file import CONFIG_NAME, find_config

Config = Annotated[
    Path | None, typer.Option(help="Settings, which flags override. Default: tabship.toml or pyproject.toml here.")
]


@with_flags(BuildSettings, required=False)
def build(given: Given, config: Config = None, verbose: Verbose = False) -> None:
    """Export, gate, bundle and check in one go."""
    from tabship.cli.report import show_report

    keywords = _over_settings_file(given, config or find_config(Path()))
    with showing_nothing_fits(), TerminalProgress() as progress:
        built = tabship.build(**keywords, progress=progress)
    if verbose or built.export.manifest.trials:
        show_export(built.export)
    show_report(built.report, verbose, keywords.get("markdown"))
    if not built.passed:
        say(f"{keywords['out']} was left as it was.")
    say(f"The full report is {built.work / 'reports' / 'build.html'}", "dim")
    if built.site:
        say(f"Open the page with: tabship serve {shlex.quote(str(built.site))}")
    exit_unless(built.passed)


def _over_settings_file(given: Given, path: Path | None) -> Given:
    keywords = (read_config(path) if path else {}) | given
    for name in ("source", "out"):
        if name not in keywords:
            spelling = BuildSettings.flags()[name].spelling
            raise InputError(f"{spelling} is missing. Give it, or set `{name}` in {path or CONFIG_NAME}.")
    if path:
        typer.echo(f"Using the settings in {path}", err=True)
    return keywords
