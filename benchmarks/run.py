"""tabship beside the traced route, in one run: export time, memory, download and latency. Prints Markdown."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import latency
import traced_route
from tabship.core.manifest import Export

_HERE = Path(__file__).parent
_START_UPS = 9


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def run(*arguments: str | Path) -> Cost:
    """Run Python in a process of its own, so that imports are timed and memory is its alone."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(map(str, arguments))} failed.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--checkpoint", type=Path, help="default: a 421M stand-in made from ModernBERT-large")
    arguments = parser.parse_args()
    work: Path = arguments.work
    checkpoint: Path = arguments.checkpoint or work / "stand-in"
    if not arguments.checkpoint and not checkpoint.exists():
        run(_HERE / "stand_in.py", "answerdotai/ModernBERT-large", checkpoint)
    if not checkpoint.is_dir():
        parser.error(f"{checkpoint} is not a folder")

    start_up_s = statistics.median(run("-m", "tabship", "--help").seconds for _ in range(_START_UPS))
    # So that neither route pays for reading the libraries from disk.
    run("-c", "import torch, transformers, onnxruntime, onnxscript")
    traced = run(_HERE / "traced_route.py", checkpoint, work / "traced")
    ours = run("-m", "tabship", "export", checkpoint, "--out", work / "export")
    guards = traced_route.write_cleaned(work / "traced")
    export = Export.open(work / "export")
    our_mb = export.download_bytes(export.manifest.variants[0]) / 1e6
    peer_files = [work / "traced" / name for name in (traced_route.GRAPH_NAME, traced_route.WEIGHTS_NAME)]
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

    measured = latency.measure(work, export, work / "traced")
    print(f"Median ms per call, {measured.device}. The cleaned graph lacks {guards} NaN guards.\n")
    times = measured.milliseconds
    picked = times["tabship, fp32 compute"]  # What a page picks for int8.
    rows = [[label, *(f"{ms:.0f}" for ms in by_load.values())] for label, by_load in times.items()]
    for peer in ("traced", "cleaned"):
        rows.append([f"speed-up over {peer}", *(f"{times[peer][load] / picked[load]:.1f}×" for load in picked)])
    print_table(["", *latency.LOADS], rows)
    if not measured.on_gpu:
        print("WebGPU was not measured: this machine has no hardware adapter.")


if __name__ == "__main__":
    main()
