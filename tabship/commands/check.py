"""`tabship check`"""

from pathlib import Path

from tabship.bundles.check.device_gate import DeviceGate
from tabship.bundles.check.gate import BrowserGate
from tabship.bundles.serving.location import open_location
from tabship.commands.report_files import ReportFiles
from tabship.commands.settings import CheckSettings
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.exporter.families.registry import family_named
from tabship.parity.cpu_gate import last_report
from tabship.parity.gate import run_gate
from tabship.parity.reference.pytorch_answers import private_answers
from tabship.parity.verdicts.verdict import Report
from tabship.settings.declaration import command


@command(CheckSettings)
def check(settings: CheckSettings) -> Report:
    """Hold a site's real page to PyTorch's answers in a headless browser. A local site keeps the verdicts."""
    files, reference = ReportFiles(settings, site=Path(settings.site)), settings.reference
    if reference and settings.outcomes:
        raise InputError("A device runs the site's public cases, so --outcomes cannot go with --reference.")
    export = Export.open(Path(reference)) if reference else None
    private, parity = (private_answers(export), last_report(export)) if export else (None, None)
    if reference and not private:
        raise InputError(f"{reference} has no private cases. Run `tabship parity {reference} --cases FILE` first.")
    with open_location(settings.site) as opened:
        common = opened, family_named, settings, settings.progress
        gate = (
            DeviceGate(*common, Path(settings.outcomes))
            if settings.outcomes
            else BrowserGate(*common, private, parity.verdicts if parity else [])
        )
        report = run_gate(gate, files.baseline)
    files.write(report)
    return report
