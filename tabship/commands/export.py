"""`tabship export`"""

from dataclasses import replace
from pathlib import Path
from typing import Unpack, get_args

from tabship.commands.arguments import AUTO, Names, PathLike, calibration_file, choose, chosen_precisions, split_names
from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.manifest import Export, Target
from tabship.core.output import require_outside_sites, require_replaceable
from tabship.core.progress import SILENT, Progress
from tabship.exporter.calibration.sample import Sample
from tabship.exporter.draft import Named, Plan
from tabship.exporter.families.protocol import ExportOptions
from tabship.exporter.source import locate
from tabship.exporter.writer import Recipe
from tabship.parity.verdicts.limit_overrides import LimitArguments, LimitOverrides, flag_for
from tabship.settings.config_file import UNCALIBRATED


def export(
    source: PathLike,
    out: PathLike,
    *,
    precision: Names | None = None,
    target: str = "web",
    revision: str | None = None,
    subfolder: str | None = None,
    laya_calibration: PathLike | None = None,
    tools: PathLike | None = None,
    ptr_args: Names | None = None,
    fp16_compute: bool | None = None,
    calibrate: PathLike | bool | None = None,
    cases: PathLike | None = None,
    questions: PathLike | None = None,
    text_column: str = "text",
    label_column: str = "label",
    pair_column: str | None = None,
    reuse: bool = False,
    progress: Progress = SILENT,
    **limits: Unpack[LimitArguments],
) -> Export:
    """Write a checkpoint's graphs, weights and manifest to the folder `out`.

    `calibrate` is a file of cases, or True for the built-in ones. Those that are also in `cases` are left out.
    None leaves it to the family whether int8 is calibrated.
    `precision="auto"` takes the smallest recipe that meets `limits`, and raises `NothingFits` if there is none.
    With `reuse`, an export already there is kept if it was made that way from the same inputs.
    """
    precisions, overrides = chosen_precisions(precision), LimitOverrides(limits)
    options = ExportOptions(
        target=choose("--target", target, get_args(Target)),
        laya_calibration=Path(laya_calibration) if laya_calibration else None,
        tools=None if tools is None else str(tools),
        ptr_args=None if ptr_args is None else [name.strip() for name in split_names(ptr_args)],
    )
    if precisions != AUTO and (given := [name for name, value in limits.items() if value is not None]):
        raise InputError(
            f"An export takes {flag_for(given[0])} only with --precision auto. Give it to `tabship parity`."
        )
    if "int4" in precisions and options.target != "web":
        raise InputError("Standard ONNX has no 4-bit operator at opset 17. Use --target web, or --precision int8.")
    how_to_read = (Path(questions) if questions else None, text_column, label_column, pair_column)
    sample = Sample(
        *(CasesFile(Path(path), *how_to_read) if path else None for path in (calibration_file(calibrate), cases))
    )
    if sample.file:
        _require_apart(sample.file.path, Path(out))
    if cases:
        require_outside_sites(Path(cases))
    require_replaceable(Path(out), "export")
    located = locate(str(source), revision, subfolder, progress)
    if fp16_compute is None:
        fp16_compute = located.family.default_fp16_compute
    options = replace(options, fp16_compute=fp16_compute)
    if isinstance(precisions, list):
        precisions = precisions or [located.family.default_precision]
        if calibrate is None:
            calibrate = located.family.default_calibrate and "int8" in precisions
        plan: Plan = Named(precisions, sample, calibrate not in (False, UNCALIBRATED))
    else:
        # It brings in onnxruntime, which a plain export does without.
        from tabship.commands.precision_search import Auto

        plan = Auto(sample, overrides)
    recipe = Recipe(located, plan, options)
    return recipe.write_unless_current(Path(out), progress) if reuse else recipe.write(Path(out), progress)


def _require_apart(calibration: Path, out: Path) -> None:
    """An output folder keeps the files that it finds there, so this one would travel with it. So would a link to it."""
    if any(path.resolve().is_relative_to(out.resolve()) for path in (calibration, calibration.parent)):
        raise InputError(f"--calibrate {calibration} is inside {out}, and would be shared with it. Move the file out.")
    require_outside_sites(calibration)
