"""The report files that a gate writes and the baseline that it reads, checked before any work starts."""

import os
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.output import require_outside_sites, write_text
from tabship.parity.reports.formats import FORMATS
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.verdict import Report
from tabship.settings.reports import FormatSettings, ReportSettings


class ReportFiles:
    """Make one first, hand its `baseline` to the gates, and `write` their report, passed or not."""

    def __init__(self, settings: FormatSettings, site: Path | None = None) -> None:
        """`site` is a folder that is a site or will become one. Those that tabship has written are known anyway."""
        self._paths = {name: Path(path) for name in FORMATS if (path := getattr(settings, name)) is not None}
        baseline, fall = (
            (settings.baseline, settings.allowed_fall) if isinstance(settings, ReportSettings) else (None, None)
        )
        if fall is not None and baseline is None:
            raise InputError("--max-accuracy-fall is measured from a baseline. Add --baseline REPORT.")
        taken = {} if baseline is None else {Path(baseline).resolve(): "baseline"}
        for name, path in self._paths.items():
            require_outside_sites(path, site)
            if (other := taken.setdefault(path.resolve(), name)) != name:
                raise InputError(f"--{name} and --{other} both name {path}. Give each a file of its own.")
            _require_writable(name, path)
        self.baseline = None if baseline is None else Baseline.read(Path(baseline), fall)

    def write(self, report: Report) -> None:
        for name, path in self._paths.items():
            # Again, since a gate can take long enough for something else to appear there.
            _require_writable(name, path)
            write_text(path.resolve(), FORMATS[name].render(report))


def write_every_format(folder: Path, report: Report) -> None:
    """Write `<stage>.json`, `.xml`, `.md` and `.html` into a folder of tabship's own."""
    for kind in FORMATS.values():
        write_text(folder / f"{report.stage}{kind.suffix}", kind.render(report))


def _require_writable(name: str, path: Path) -> None:
    """A report goes to a new or empty file, or over an earlier report in the same format."""
    require_outside_sites(path)
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or FORMATS[name].wrote(path))):
        raise InputError(f"--{name} would replace {path}, which is not a report in that format. Choose another path.")
    nearest = next(folder for folder in path.resolve().parents if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--{name} {path} cannot be written, since {nearest} is no writable folder. Choose another.")
