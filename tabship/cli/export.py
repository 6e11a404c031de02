"""`tabship export`"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import tabship
from tabship.cli.flags import Given, with_flags
from tabship.cli.terminal import TerminalProgress, exit_unless, say, say_table
from tabship.commands.settings import ExportSettings
from tabship.core.sizes import format_size

if TYPE_CHECKING:
    from tabship.core.manifest import Export
    from tabship.core.trials import Trial


@with_flags(ExportSettings)
def export(given: Given) -> None:
    """Write a checkpoint as ONNX graphs and weights. The limits are for --precision auto."""
    with showing_nothing_fits(), TerminalProgress() as progress:
        exported = tabship.export(**given, progress=progress)
    show_export(exported)


def show_export(export: "Export") -> None:
    manifest = export.manifest
    if manifest.trials:
        _show_trials(manifest.trials)
    if record := manifest.calibration:
        whose = f"{record.own_cases:,} of them yours" if record.own_cases else "all built in"
        say(f"Calibrated on {record.tokens:,} tokens of {record.cases:,} cases, {whose}.", "dim")
    sizes = ", ".join(f"{v.precision} {export.download_bytes(v) / 1e6:,.1f} MB" for v in manifest.variants)
    say(f"Exported {manifest.source.name} ({manifest.parameters:,} parameters) to {export.folder}: {sizes}")


@contextmanager
def showing_nothing_fits() -> Iterator[None]:
    try:
        yield
    except tabship.NothingFits as error:
        _show_trials(error.trials)
        say(str(error))
        say("FAILED", "bold red")
        exit_unless(False)


def _show_trials(trials: list["Trial"]) -> None:
    rows = [
        (t.recipe, format_size(t.download_bytes), t.figures, "chosen" if t.chosen else "; ".join(t.breaches) or "fits")
        for t in trials
    ]
    say("A recipe must keep within three quarters of each limit on error, so that other cases pass too.", "dim")
    say_table(("Recipe", "Size", "On calibration cases", "Result"), rows, words=4)
