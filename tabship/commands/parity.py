"""`tabship parity`"""

from pathlib import Path

from tabship.commands.opened_export import OpenedExport
from tabship.commands.report_files import ReportFiles
from tabship.commands.settings import ParitySettings
from tabship.core.manifest import Export
from tabship.core.output import require_outside_sites
from tabship.parity.verdicts.verdict import Report
from tabship.settings.declaration import command


@command(ParitySettings)
def parity(settings: ParitySettings) -> Report:
    """Hold every variant of an export to PyTorch's answers, on the CPU."""
    files, private = ReportFiles(settings), settings.cases_file(settings.cases)
    settings.require_rows_for_questions(private)
    if private:
        require_outside_sites(private.path)
    opened = OpenedExport(Export.open(Path(settings.folder)), settings.source, settings.progress)
    answers = opened.private_answers(private) if private else opened.builtin_answers()
    report = opened.gate(answers, settings, files.baseline)
    if settings.explain:
        report = opened.explained(report, answers)
    files.write(report)
    return report
