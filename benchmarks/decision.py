"""A decision model beside the traced route: size, fidelity, export, load and latency, against targets. Prints Markdown.

Stages:
  trace       the traced int8
  trace-int4  the traced int4, from the same trace
  export      tabship's uncalibrated int8
  calibrate   tabship's calibrated int8, int6 and int4
  auto        the smallest recipe that `--precision auto` finds for the traced int8's mean Δp
  fidelity    each of those that the work folder holds, against PyTorch
  latency     load and call times in Chromium, for the traced int8 and each path of tabship's site

The work folder keeps the models and the figures, so that a later run may repeat some stages only.
"""

import argparse
import os
import shutil
import statistics
from pathlib import Path

import decision_fidelity
import decision_latency
import decision_tables
from decision_work import INT4, INT6, INT8, SEARCHED, TRACED, TRACED_INT4, UNCALIBRATED, Work
from harness import HERE, Cost, run_python
from tabship.commands.precision_search import HEADROOM
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.exporter.source import locate

_MAKES = {
    "trace": [TRACED],
    "trace-int4": [TRACED_INT4],
    "export": [UNCALIBRATED],
    "calibrate": [INT8, INT6, INT4],
    "auto": [SEARCHED],
}
STAGES = (*_MAKES, "fidelity", "latency")
_START_UPS = 9
# The search then aims at what the stand-in's traced int8 does. The other limits are lifted, since that breaks them.
_AUTO_LIMITS = ("--max-mean-dp", str(0.028 / HEADROOM), "--max-worst-dp", "0.57", "--tie-margin", "1")


def make(stage: str, checkpoint: Path, work: Work) -> Cost:
    tracing = (HERE / "traced_decision.py", "--trace", work.trace, checkpoint)
    exporting = ("-m", "tabship", "export", checkpoint, "--out")
    if stage == "trace":
        shutil.rmtree(work.trace, ignore_errors=True)
    commands: dict[str, tuple[str | Path, ...]] = {
        "trace": (*tracing, work.traced),
        "trace-int4": (*tracing, work.traced_int4, "--bits", "4"),
        "export": (*exporting, work.uncalibrated),
        "calibrate": (*exporting, work.calibrated, "--precision", "int8,int6,int4", "--calibrate"),
        "auto": (*exporting, work.searched, "--precision", "auto", *_AUTO_LIMITS),
    }
    return run_python(*commands[stage])


def forget(stage: str, work: Work) -> None:
    """Drop the figures about the models that `stage` replaces."""
    results = work.results
    results.costs.pop(stage, None)
    results.fidelity = {label: found for label, found in results.fidelity.items() if label not in _MAKES[stage]}
    if stage not in ("trace-int4", "auto"):
        results.timings = []
    work.save()


def take_calibrated(export: Export, work: Work) -> None:
    precisions = {variant.precision for variant in export.manifest.variants}
    if export.manifest.source.sha256 != work.results.checkpoint_sha256:
        raise InputError(f"{export.folder} was exported from another checkpoint.")
    if not export.manifest.calibration or precisions != {"int8", "int6", "int4"} or export.manifest.target != "web":
        raise InputError(f"{export.folder} was not made by `tabship export --precision int8,int6,int4 --calibrate`.")
    if export.folder.resolve() != work.calibrated.resolve():
        forget("calibrate", work)
        shutil.rmtree(work.calibrated, ignore_errors=True)
        shutil.copytree(export.folder, work.calibrated)


def run_stage(stage: str, checkpoint: Path, work: Work, arguments: argparse.Namespace) -> None:
    results = work.results
    if stage == "fidelity":
        results.fidelity = decision_fidelity.measure(work, arguments.cases)
        results.cases = ", ".join(path.name for path in arguments.cases) or "the built-in cases"
    elif stage == "latency":
        results.timings = decision_latency.measure(work, arguments.backend, arguments.calls)
    else:
        forget(stage, work)
        results.costs[stage] = make(stage, checkpoint, work)
    work.save()


def stage_list(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(STAGES):
        raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))}: choose from {', '.join(STAGES)}")
    return [stage for stage in STAGES if stage in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--checkpoint", help="as `tabship export` takes it; default: a 421M stand-in")
    parser.add_argument("--only", type=stage_list, default=STAGES, metavar="STAGE,…")
    parser.add_argument("--calibrated", type=Path, help="an export to copy, in place of the stage `calibrate`")
    parser.add_argument("--cases", type=Path, nargs="+", default=[], help="default: the built-in parity cases")
    parser.add_argument("--backend", choices=["webgpu", "wasm"], help="default: WASM, and a hardware GPU if any")
    parser.add_argument("--calls", type=int, help="timed calls for each load; default: 15 on WebGPU and 3 on WASM")
    arguments = parser.parse_args()
    if missing := [path for path in arguments.cases if not path.is_file()]:
        parser.error(f"{missing[0]} is not a file")
    if arguments.calls is not None and arguments.calls < 1:
        parser.error("--calls must be 1 or more")
    stand_in = arguments.work / "stand-in"
    if not arguments.checkpoint and not stand_in.exists():
        run_python(HERE / "stand_in.py", "answerdotai/ModernBERT-large", stand_in)
    located = locate(arguments.checkpoint or str(stand_in.resolve()))
    if located.family.name != "decision":
        parser.error(f"{arguments.checkpoint} is not a decision model")
    checkpoint = located.family.open_checkpoint(located.path)
    work = Work(arguments.work, checkpoint.sha256())
    if arguments.calibrated:
        take_calibrated(Export.open(arguments.calibrated), work)
        arguments.only = [stage for stage in arguments.only if stage != "calibrate"]

    print(f"{checkpoint.parameters:,} parameters, {os.cpu_count()} cores.")
    if earlier := [stage for stage in STAGES if stage not in arguments.only]:
        print(f"Any figures of these stages are from an earlier run: {', '.join(earlier)}.")
    if {"trace", "export"} & set(arguments.only):
        start_up_s = statistics.median(run_python("-m", "tabship", "--help").seconds for _ in range(_START_UPS))
        print(f"`tabship --help` takes {start_up_s:.2f} s.")
        # So that neither route pays for reading the libraries from disk.
        run_python("-c", "import torch, transformers, onnxruntime, onnxscript")
    print(flush=True)
    for stage in arguments.only:
        run_stage(stage, located.path, work, arguments)
    decision_tables.print_all(work)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(str(error)) from error
