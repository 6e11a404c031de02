"""`tabship export`"""

from pathlib import Path

from tabship.commands.settings import Exporting, ExportSettings
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.output import require_outside_sites, require_replaceable
from tabship.exporter.calibration.sample import Sample
from tabship.exporter.draft import Named, Plan
from tabship.exporter.source import Located, locate
from tabship.exporter.writer import Recipe, options_for
from tabship.settings.declaration import command, flag_for
from tabship.settings.export import AUTO
from tabship.settings.kinds import UNCALIBRATED


@command(ExportSettings)
def export(settings: ExportSettings) -> Export:
    """Write a checkpoint's graphs, weights and manifest to the folder `out`.

    `calibrate` is a file of cases, or True for the built-in ones. Those that are also in `cases` are left out.
    None leaves it to the family whether int8 is calibrated.
    `precision="auto"` takes the smallest recipe that meets the limits, and raises `NothingFits` if there is none.
    """
    out, progress = Path(settings.out), settings.progress
    if settings.precisions != AUTO and (limit := next(iter(settings.given_limits), None)):
        raise InputError(f"An export takes {flag_for(limit)} only with --precision auto. Give it to `tabship parity`.")
    recipe = recipe_for(settings, out)
    return recipe.write_unless_current(out, progress) if settings.reuse else recipe.write(out, progress)


def recipe_for(settings: Exporting, out: Path) -> Recipe:
    """Finds the checkpoint, and writes nothing."""
    sample = Sample(settings.cases_file(settings.calibration_file), settings.cases_file(settings.cases))
    if sample.file:
        _require_apart(sample.file.path, out)
    if settings.cases:
        require_outside_sites(Path(settings.cases))
    require_replaceable(out, "export")
    located = locate(str(settings.source), settings.revision, settings.subfolder, settings.progress)
    options = options_for(located.family, settings, settings.fp16_compute)
    return Recipe(located, _plan(settings, located, sample), options, settings.keep_rounding)


def _plan(settings: Exporting, located: Located, sample: Sample) -> Plan:
    if settings.precisions == AUTO:
        # It brings in onnxruntime, which a plain export does without.
        from tabship.commands.precision_search import Auto

        return Auto(sample, settings)
    precisions, calibrate = settings.precisions or [located.family.default_precision], settings.calibrate
    if calibrate is None:
        calibrate = located.family.default_calibrate and "int8" in precisions
    return Named(precisions, sample, calibrate not in (False, UNCALIBRATED))


def _require_apart(calibration: Path, out: Path) -> None:
    """An output folder keeps the files that it finds there, so this one would travel with it. So would a link to it."""
    if any(path.resolve().is_relative_to(out.resolve()) for path in (calibration, calibration.parent)):
        raise InputError(f"--calibrate {calibration} is inside {out}, and would be shared with it. Move the file out.")
    require_outside_sites(calibration)
