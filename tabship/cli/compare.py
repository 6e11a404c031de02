"""`tabship compare`"""

import tabship
from tabship.cli.flags import Given, Verbose, with_flags
from tabship.cli.terminal import TerminalProgress, exit_unless
from tabship.commands.settings import CompareSettings


@with_flags(CompareSettings)
def compare(given: Given, verbose: Verbose = False) -> None:
    """Show what a new release changes, and fail if its accuracy fell."""
    from tabship.cli.report import show_report

    with TerminalProgress() as progress:
        report = tabship.compare(**given, progress=progress)
    show_report(report, verbose, given.get("markdown"))
    exit_unless(report.passed)
