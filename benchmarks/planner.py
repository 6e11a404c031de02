"""The chat app's planner on model-labelled prompts, in Chromium on WASM: invalid plans, and right tools.

python benchmarks/planner.py [--checkpoint ID] [--precision int8] [--split test] [--work build/bench-planner]
"""

import argparse
import json
import math
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

import tabship
from harness import HERE, open_bench, print_table
from tabship.core.files import read_json

_NO_TOOL = "no tool"

Row = dict[str, Any]


def picked(row: Row) -> str:
    return "invalid" if row["problem"] else row["call"]["tool"] if row["call"] else _NO_TOOL


def has_right_argument(row: Row) -> bool:
    if picked(row) != row["tool"]:
        return False
    if row["tool"] == "calculator":
        return row["value"] is not None and math.isclose(row["value"], float(row["expect"]))
    return bool(row["expect"].lower() in next(iter(row["call"]["args"].values())).lower())


def report(rows: list[Row]) -> None:
    labels = Counter(row["tool"] for row in rows)
    ((commonest, baseline),) = labels.most_common(1)
    print(f"Invalid plans: {sum(picked(row) == 'invalid' for row in rows)} of {len(rows)}.")
    print(f"Right tool: {sum(picked(row) == row['tool'] for row in rows)}. Always “{commonest}”: {baseline}.")
    median_s = statistics.median(row["ms"] for row in rows[1:]) / 1000
    print(f"The first plan took {rows[0]['ms'] / 1000:.1f} s, and the median of the rest {median_s:.1f} s.\n")
    table = []
    for label in labels:
        own = [row for row in rows if row["tool"] == label]
        picks = Counter(map(picked, own))
        arguments = str(sum(map(has_right_argument, own))) if "expect" in own[0] else "–"
        table.append([label, str(len(own)), *(str(picks[tool]) for tool in labels), arguments])
    print_table(["Label", "Prompts", *(f"Picked {tool}" for tool in labels), "Right tool and argument"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--split", choices=["test", "dev"], default="test", help="Tune on dev, and never on test.")
    parser.add_argument("--work", type=Path, default=Path("build/bench-planner"))
    flags = parser.parse_args()

    export = tabship.export(flags.checkpoint, flags.work / "export", precision=flags.precision, reuse=True)
    tabship.bundle(export.folder, flags.work / "site")
    prompts = read_json(HERE / "planner-prompts.json")[flags.split]
    with open_bench(flags.work) as bench, bench.tab("planner.js", "wasm") as call:
        info = call("start", {"site": bench.address(flags.work / "site"), "variant": flags.precision})
        rows = [row | {"tool": row["tool"] or _NO_TOOL} | call("planOne", row) for row in prompts]
        print(
            f"{info['name']}, {info['variant']}, {info['weights']}. {bench.device('wasm')}, {info['threads']} threads."
        )
    (flags.work / f"{flags.split}.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
    report(rows)
    if any(row["problem"] for row in rows):
        raise SystemExit("A plan was invalid, which constrained decoding is meant to rule out.")


if __name__ == "__main__":
    main()
