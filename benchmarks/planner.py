"""The chat app on model-labelled prompts, in Chromium on WASM: right tools, and answers that use a tool's result.

python benchmarks/planner.py [--checkpoint ID] [--precision int8] [--split test] [--only plans] [--gateway]
"""

import argparse
import json
import math
import re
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


def report_plans(rows: list[Row]) -> None:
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


def _without_separators(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", text)


def _numbers(text: str) -> set[float]:
    return set(map(float, re.findall(r"\d+(?:\.\d+)?", _without_separators(text))))


def uses_result(row: Row) -> bool:
    if row["tool"] == "calculator":
        return float(row["expect"]) in _numbers(row["answer"])
    return bool(re.search(row["states"], _without_separators(row["answer"]), re.IGNORECASE))


def invents_a_number(row: Row) -> bool:
    return not _numbers(row["answer"]) <= _numbers(f"{row['prompt']} {row['result']}")


def report_answers(rows: list[Row]) -> None:
    groups = {tool: [row for row in rows if row["tool"] == tool] for tool in dict.fromkeys(row["tool"] for row in rows)}
    table = [
        [tool, *map(str, (len(own), sum(map(uses_result, own)), sum(map(invents_a_number, own))))]
        for tool, own in (groups | {"All": rows}).items()
    ]
    print_table(["Tool", "Prompts", "Answer uses the result", "Answer has a number from nowhere"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--split", choices=["test", "dev"], default="test", help="Tune on dev, and never on test.")
    parser.add_argument("--only", choices=["plans", "answers"])
    parser.add_argument("--gateway", action="store_true", help="Plan with the gateway's tools too, and their prompts.")
    parser.add_argument("--work", type=Path, default=Path("build/bench-planner"))
    flags = parser.parse_args()

    export = tabship.export(flags.checkpoint, flags.work / "export", precision=flags.precision, reuse=True)
    tabship.bundle(export.folder, flags.work / "site")
    splits = read_json(HERE / "planner-prompts.json")
    to_plan = [*splits[flags.split], *(splits[f"gateway-{flags.split}"] if flags.gateway else [])]
    to_answer = [row for row in (to_plan if flags.split == "test" else splits["answers-dev"]) if row["tool"]]
    with open_bench(flags.work) as bench, bench.tab("planner.js", "wasm", timeout_s=1800) as call:
        info = call("start", {"site": bench.address(flags.work / "site"), "variant": flags.precision})
        plans = [
            row | {"tool": row["tool"] or _NO_TOOL} | call("planOne", row | {"gateway": flags.gateway})
            for row in to_plan
            if flags.only != "answers"
        ]
        answers = [
            row | call("answerOne", row | {"seed": seed}) for seed, row in enumerate(to_answer) if flags.only != "plans"
        ]
        print(
            f"{info['name']}, {info['variant']}, {info['weights']}. {bench.device('wasm')}, {info['threads']} threads."
        )
    outcomes = json.dumps({"plans": plans, "answers": answers}, indent=1)
    (flags.work / f"{flags.split}.json").write_text(outcomes, encoding="utf-8")
    if plans:
        report_plans(plans)
    if answers:
        report_answers(answers)
    if any(row["problem"] for row in plans):
        raise SystemExit("A plan was invalid, which constrained decoding is meant to rule out.")


if __name__ == "__main__":
    main()
