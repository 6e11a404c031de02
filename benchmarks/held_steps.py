"""How well a chat model settles the decision agent's held steps on its built-in tasks, in Chromium on WASM."""

import argparse
import json
import statistics
from pathlib import Path

import tabship
from harness import open_bench, print_table
from tabship.bundles.site.assemble import TEMPLATE
from tabship.core.files import read_json

_COUNTED = {
    "proposalRight": "The held proposal was right",
    "valid": "Engine's call valid",
    "right": "Engine's call right",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="The engine.")
    parser.add_argument("--decider", default="demo:decision")
    parser.add_argument("--work", type=Path, default=Path("build/bench-held-steps"))
    flags = parser.parse_args()

    sources = {"decider": flags.decider, "engine": flags.checkpoint}
    for role, source in sources.items():
        export = tabship.export(source, flags.work / f"{role}-export", precision="int8", reuse=True)
        tabship.bundle(export.folder, flags.work / role)
    tasks = read_json(TEMPLATE / "apps/decision-agent/data/tasks.json")
    with open_bench(flags.work) as bench, bench.tab("held_steps.js", "wasm", timeout_s=3600) as call:
        decider, engine = call("start", {role: bench.address(flags.work / role) for role in sources})
        held = [step for task in tasks for step in call("settleHeldSteps", {"task": task})]
        print(f"{decider['name']} with {engine['name']}, in int8, on {len(tasks)} tasks. {bench.device('wasm')}.\n")
    (flags.work / "held.json").write_text(json.dumps(held, indent=1), encoding="utf-8")
    counts = [str(sum(step[name] for step in held)) for name in _COUNTED]
    median_s = f"{statistics.median(step['ms'] for step in held) / 1000:.1f}" if held else "–"
    print_table(["Held steps", *_COUNTED.values(), "Median, s"], [[str(len(held)), *counts, median_s]])


if __name__ == "__main__":
    main()
