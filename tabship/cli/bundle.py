"""`tabship bundle`"""

import shlex

import tabship
from tabship.cli.flags import Given, with_flags
from tabship.cli.terminal import TerminalProgress, say
from tabship.commands.settings import BundleSettings


@with_flags(BundleSettings)
def bundle(given: Given) -> None:
    """Write the static site."""
    with TerminalProgress() as progress:
        tabship.bundle(**given, progress=progress)
    say(f"Wrote {given['out']}. Gate it with: tabship check {shlex.quote(str(given['out']))}")
