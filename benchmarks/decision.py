"""A decision model beside the traced route, in one run: export time, memory, download and latency. Prints Markdown."""

import argparse
import os
import statistics
from pathlib import Path

import decision_latency
import traced_decision
from harness import HERE, print_table, run_python
from tabship.core.manifest import Export

_START_UPS = 9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--checkpoint", type=Path, help="default: a 421M stand-in made from ModernBERT-large")
    arguments = parser.parse_args()
    work: Path = arguments.work
    checkpoint: Path = arguments.checkpoint or work / "stand-in"
    if not arguments.checkpoint and not checkpoint.exists():
        run_python(HERE / "stand_in.py", "answerdotai/ModernBERT-large", checkpoint)
    if not checkpoint.is_dir():
        parser.error(f"{checkpoint} is not a folder")

    start_up_s = statistics.median(run_python("-m", "tabship", "--help").seconds for _ in range(_START_UPS))
    # So that neither route pays for reading the libraries from disk.
    run_python("-c", "import torch, transformers, onnxruntime, onnxscript")
    traced = run_python(HERE / "traced_decision.py", checkpoint, work / "traced")
    ours = run_python("-m", "tabship", "export", checkpoint, "--out", work / "export")
    guards = traced_decision.write_cleaned(work / "traced")
    export = Export.open(work / "export")
    our_mb = export.download_bytes(export.manifest.variants[0]) / 1e6
    peer_files = [work / "traced" / name for name in (traced_decision.GRAPH_NAME, traced_decision.WEIGHTS_NAME)]
    traced_mb = sum(path.stat().st_size for path in (*peer_files, export.folder / "tokenizer.json")) / 1e6

    print(f"{export.manifest.parameters:,} parameters, int8, {os.cpu_count()} cores\n")
    print_table(
        ["", "Export, s", "Peak memory, GB", "Download, MB"],
        [
            [name, f"{cost.seconds:.1f}", f"{cost.peak_gb:.2f}", f"{mb:.1f}"]
            for name, cost, mb in (("traced", traced, traced_mb), ("tabship", ours, our_mb))
        ],
    )
    print(f"Export is {traced.seconds / ours.seconds:.1f} times faster. `tabship --help` takes {start_up_s:.2f} s.\n")

    measured = decision_latency.measure(work, export, work / "traced")
    print(f"Median ms per call, {measured.device}. The cleaned graph lacks {guards} NaN guards.\n")
    times = measured.milliseconds
    picked = times["tabship, fp32 compute"]  # What a page picks for int8.
    rows = [[label, *(f"{ms:.0f}" for ms in by_load.values())] for label, by_load in times.items()]
    for peer in ("traced", "cleaned"):
        rows.append([f"speed-up over {peer}", *(f"{times[peer][load] / picked[load]:.1f}×" for load in picked)])
    print_table(["", *decision_latency.LOADS], rows)
    if not measured.on_gpu:
        print("WebGPU was not measured: this machine has no hardware adapter.")


if __name__ == "__main__":
    main()
