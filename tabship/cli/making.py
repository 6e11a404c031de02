"""The flags of the commands that write an export or a site."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tabship.cli import options as o
from tabship.cli.running import run_stage
from tabship.core.errors import InputError
from tabship.core.time_limits import TimeLimits
from tabship.settings.config_file import BUILTIN, CONFIG_NAME, find_config, read_config

Host = Annotated[str, typer.Option(help="huggingface, github-pages or cloudflare.", rich_help_panel="Site")]


class Calibrating(TyperCommand):
    """Lets `--calibrate` stand alone. Typer has no flag whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            f"{word}={BUILTIN}" if word == "--calibrate" and following.startswith("-") else word
            for word, following in pairwise([*args, "-"])
        ]
        return super().parse_args(ctx, filled)


def build(
    context: typer.Context,
    source: Annotated[
        str | None, typer.Argument(help="A folder, a .pt file, a Hub id, demo:decision or demo:agent.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="Settings, which flags override. Default: tabship.toml or pyproject.toml here.")
    ] = None,
    work: Annotated[Path | None, typer.Option(help="Keeps the export and reports. Default: .tabship/OUT.")] = None,
    precision: o.Precisions = None,
    target: o.Target = "web",
    revision: o.Revision = None,
    subfolder: o.Subfolder = None,
    laya_calibration: o.LayaCalibration = None,
    tools: o.Tools = None,
    ptr_args: o.PtrArgs = None,
    fp16_compute: o.Fp16Compute = None,
    calibrate: o.Calibrate = None,
    cases: o.Cases = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    pair_column: o.PairColumn = None,
    max_mean_dp: o.MaxMeanDp = None,
    max_worst_dp: o.MaxWorstDp = None,
    max_logit_diff: o.MaxLogitDiff = None,
    max_relative_error: o.MaxRelativeError = None,
    tie_margin: o.TieMargin = None,
    min_agreement: o.MinAgreement = None,
    min_cosine: o.MinCosine = None,
    max_size: o.MaxSize = None,
    json: o.Json = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    html: o.Html = None,
    baseline: o.Baseline = None,
    threshold: o.Threshold = None,
    explain: o.Explain = False,
    app: o.App = "playground",
    workflows: o.Workflows = None,
    documents: o.Documents = None,
    agent_tools: o.AgentTools = None,
    memories: o.Memories = None,
    embedder: o.Embedder = None,
    examples: o.Examples = None,
    title: o.Title = None,
    license: o.License = None,
    host: Host = "huggingface",
    backend: o.Backends = "webgpu,wasm",
    require: o.Require = None,
    cut: o.Cut = None,
    timeout: o.Timeout = TimeLimits.step_s,
    budget: o.Budget = TimeLimits.budget_s,
    software_budget: o.SoftwareBudget = TimeLimits.software_budget_s,
    chromium_flags: o.ChromiumFlags = None,
) -> None:
    """Export, gate, bundle and check in one go."""
    run_stage("build", _with_settings(**locals()))


def _with_settings(context: typer.Context, config: Path | None, **flags: Any) -> dict[str, Any]:
    """A flag that was typed comes first, then the project's setting, then the flag's default."""
    path = config or find_config(Path())
    typed = {name for name in flags if (origin := context.get_parameter_source(name)) and origin.name == "COMMANDLINE"}
    flags |= {name: value for name, value in (read_config(path) if path else {}).items() if name not in typed}
    for name, flag in (("source", "SOURCE"), ("out", "--out")):
        if flags[name] is None:
            raise InputError(f"{flag} is missing. Give it, or set `{name}` in {path or CONFIG_NAME}.")
    if path:
        typer.echo(f"Using the settings in {path}", err=True)
    return flags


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
    fp16_compute: o.Fp16Compute = None,
    calibrate: o.Calibrate = None,
    cases: Annotated[
        Path | None, typer.Option(help="Your parity cases, to keep out of calibration.", rich_help_panel="Cases")
    ] = None,
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    pair_column: o.PairColumn = None,
    max_mean_dp: o.MaxMeanDp = None,
    max_worst_dp: o.MaxWorstDp = None,
    max_logit_diff: o.MaxLogitDiff = None,
    max_relative_error: o.MaxRelativeError = None,
    tie_margin: o.TieMargin = None,
    min_agreement: o.MinAgreement = None,
    min_cosine: o.MinCosine = None,
    max_size: o.MaxSize = None,
) -> None:
    """Write a checkpoint as ONNX graphs and weights. The limits are for --precision auto."""
    run_stage("export", locals())


def bundle(
    folders: Annotated[list[Path], typer.Argument(help="One export folder or several.")],
    out: o.Out,
    source: o.MovedSource = None,
    app: o.App = "playground",
    workflows: o.Workflows = None,
    documents: o.Documents = None,
    agent_tools: o.AgentTools = None,
    memories: o.Memories = None,
    embedder: o.Embedder = None,
    examples: o.Examples = None,
    title: o.Title = None,
    license: o.License = None,
    host: Host = "huggingface",
    questions: o.Questions = None,
    text_column: o.TextColumn = "text",
    label_column: o.LabelColumn = "label",
    pair_column: o.PairColumn = None,
) -> None:
    """Write the static site."""
    run_stage("bundle", locals())
