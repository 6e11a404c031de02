"""The report on a GitHub Actions job's summary page."""

import os
from pathlib import Path

from tabship.core.progress import Progress
from tabship.parity.reports import markdown
from tabship.parity.verdicts.verdict import Report

_VARIABLE = "GITHUB_STEP_SUMMARY"
# GitHub drops a step's whole summary beyond this, with whatever other commands wrote to it.
_MAX_BYTES = 2**20


def append_step_summary(report: Report, markdown_file: str | Path | None, progress: Progress) -> None:
    """The summary is a courtesy, so trouble with it never changes a gate's result."""
    if not os.environ.get(_VARIABLE):
        return
    path = Path(os.environ[_VARIABLE])
    if markdown_file and Path(markdown_file).resolve() == path.resolve():
        return
    try:
        with path.open("ab") as file:
            for brief in (False, True):
                # The blank line ends whatever block another command left open.
                text = f"\n\n{markdown.render(report, brief)}".encode()
                if path.stat().st_size + len(text) <= _MAX_BYTES:
                    file.write(text)
                    return
        progress.warn(f"The report is not in {_VARIABLE}, which is too near GitHub's limit of 1 MiB.")
    except OSError as error:
        progress.warn(f"The report is not in {_VARIABLE}: {error}.")
