"""Peak memory of the gates as the cases grow, on a tiny model, where any growth shows. Linux only.

PYTHONPATH=examples python benchmarks/streaming.py [--family agent] [--suffix .json] [--counts 1000,10000] [--check]

Each command runs in a process of its own, and the figure is that process's peak resident size, without the browser's.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import tabship
from tiny_agent import write_agent
from tiny_checkpoint import write_checkpoint

_QUESTIONS = {"desk": {"type": "choice", "instructions": "Which desk?", "criteria": ["billing", "delivery", "faults"]}}
_MEASURED = """
import atexit, pathlib, sys
from tabship.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]))
main()
"""


def peak_mb(*arguments: object) -> str:
    run = subprocess.run([sys.executable, "-c", _MEASURED, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    if run.returncode not in (0, 1):
        sys.exit(run.returncode)
    return f"{int(run.stdout.split()[-1]) * 1024 / 1e6:.0f}"


def write_cases(path: Path, count: int) -> Path:
    rows = [{"state": f"Order {n * 7919} came {n % 97} days late.", "questions": _QUESTIONS} for n in range(count)]
    path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=["decision", "agent"], default="decision")
    parser.add_argument("--suffix", choices=[".jsonl", ".json"], default=".jsonl")
    parser.add_argument("--counts", default="1000,10000")
    parser.add_argument("--check", action="store_true", help="also run `check --reference` on WASM")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = write_agent(folder / "agent.pt") if options.family == "agent" else write_checkpoint(folder / "model")
        export = tabship.export(source, folder / "export", precision="int8", fp16_compute=False).folder
        reports = ["--threshold", 0.5, "--json", folder / "report.json", "--html", folder / "report.html"]
        if options.check:
            tabship.bundle(export, folder / "site")
        for count in map(int, options.counts.split(",")):
            cases = write_cases(folder / f"cases{options.suffix}", count)
            print(f"parity, {count:,} cases: {peak_mb('parity', export, '--cases', cases, *reports)} MB", flush=True)
            if options.check:
                check = ["check", folder / "site", "--reference", export, "--backend", "wasm"]
                print(f"check, {count:,} cases: {peak_mb(*check, *reports)} MB", flush=True)


if __name__ == "__main__":
    main()
