"""The flags of the commands that write an export or a site."""

from pathlib import Path
from typing import Annotated

import typer

from tabship.cli import options as o
from tabship.cli.running import run_stage
from tabship.core.time_limits import TimeLimits


def build(
    source: o.Source,
    out: o.Out,
    work: Annotated[Path | None, typer.Option(help="Keeps the export and the reports. Default: OUT.work.")] = None,
    json: o.Json = None,
    precision: o.Precisions = None,
    target: o.Target = "web",
    revision: o.Revision = None,
    subfolder: o.Subfolder = None,
    laya_calibration: o.LayaCalibration = None,
    tools: o.Tools = None,
    ptr_args: o.PtrArgs = None,
    fp16_compute: o.Fp16Compute = True,
    cases: o.Cases = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    max_mean_dp: o.MaxMeanDp = None,
    max_worst_dp: o.MaxWorstDp = None,
    max_logit_diff: o.MaxLogitDiff = None,
    max_relative_error: o.MaxRelativeError = None,
    tie_margin: o.TieMargin = None,
    min_agreement: o.MinAgreement = None,
    app: o.App = "playground",
    examples: o.Examples = None,
    title: o.Title = None,
    license: o.License = None,
    backend: o.Backends = "webgpu,wasm",
    require: o.Require = None,
    cut: o.Cut = None,
    timeout: o.Timeout = TimeLimits.step_s,
    budget: o.Budget = TimeLimits.budget_s,
    software_budget: o.SoftwareBudget = TimeLimits.software_budget_s,
    chromium_flags: o.ChromiumFlags = None,
) -> None:
    """Export, gate, bundle and check in one go."""
    run_stage("build", locals())


def export(
    source: o.Source,
    out: o.Out,
    precision: o.Precisions = None,
    target: o.Target = "web",
    revision: o.Revision = None,
    subfolder: o.Subfolder = None,
    laya_calibration: o.LayaCalibration = None,
    tools: o.Tools = None,
    ptr_args: o.PtrArgs = None,
    fp16_compute: o.Fp16Compute = True,
) -> None:
    """Write a checkpoint as ONNX graphs and weights."""
    run_stage("export", locals())


def bundle(
    folders: Annotated[list[Path], typer.Argument(help="One export folder or several.")],
    out: o.Out,
    source: o.MovedSource = None,
    app: o.App = "playground",
    examples: o.Examples = None,
    title: o.Title = None,
    license: o.License = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
) -> None:
    """Write the static site."""
    run_stage("bundle", locals())
