"""`tabship parity`"""

import tabship
from tabship.cli.flags import Given, Verbose, with_flags
from tabship.cli.terminal import TerminalProgress, exit_unless
from tabship.commands.settings import ParitySettings


@with_flags(ParitySettings)
def parity(given: Given, verbose: Verbose = False) -> None:
    """Gate an export against PyTorch, on the CPU."""
    from tabship.cli.report import show_report

    with TerminalProgress() as progress:
        report = tabship.parity(**given, progress=progress)
    show_report(report, verbose, given.get("markdown"))
    exit_unless(report.passed)
