"""`tabship check`"""

import tabship
from tabship.cli.flags import Given, Verbose, with_flags
from tabship.cli.terminal import TerminalProgress, exit_unless
from tabship.commands.settings import CheckSettings


@with_flags(CheckSettings)
def check(given: Given, verbose: Verbose = False) -> None:
    """Gate a site's page against PyTorch, in a headless browser. Limits default to those that parity used."""
    from tabship.cli.report import show_report

    with TerminalProgress() as progress:
        report = tabship.check(**given, progress=progress)
    show_report(report, verbose, given.get("markdown"))
    exit_unless(report.passed)
