"""Measure a demo agent checkpoint on generated requests, through the planner that the export uses.

python examples/demo_agent/measure.py CHECKPOINT.pt [--split test] [--mistakes]
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from demo_catalogue import POINTER_ARGS, SPLITS, Split, read_data
from demo_requests import NO_CALL, Generator, Request, phrasings
from tabship.core.outcomes import Case
from tabship.core.progress import SILENT
from tabship.exporter.families.agent.checkpoint import AgentCheckpoint
from tabship.exporter.families.agent.planner import MAX_STEPS
from tabship.exporter.families.protocol import ExportOptions

Calls = list[tuple[str, dict[str, Any]]]
Marks = dict[str, list[bool]]


class Agent:
    """A checkpoint behind the planner, with `added` tools as a visitor would add them."""

    def __init__(self, path: Path, added: Sequence[dict[str, Any]] = ()) -> None:
        checkpoint = AgentCheckpoint(path)
        with tempfile.TemporaryDirectory() as scratch:
            assets, tools = Path(scratch), Path(scratch, "tools.json")
            tools.write_text(json.dumps([*torch.load(path, weights_only=True)["tools"], *added]), encoding="utf-8")
            checkpoint.write_assets(assets, ExportOptions("web", own={"tools": tools}), SILENT)
            self._answer = checkpoint.reference(assets).answer

    def plan(self, prompt: str) -> Calls:
        result = self._answer(Case(name="request", state=prompt)).result
        if result is None:
            raise ValueError(f"The model's output for {prompt!r} is not finite.")
        return [(step["tool"], step["arguments"]) for step in result["plan"]]


def requests(split: Split, per_template: int, plans_per_length: int) -> Iterator[Request]:
    """Each of the split's templates equally often, then plans that join them at random."""
    generator = Generator(1, split)
    for tool in (*generator.tools, NO_CALL):
        for template in list(phrasings(tool, split)) * per_template:
            yield generator.abstention(template) if tool == NO_CALL else generator.call(tool, template)
    for length in list(range(2, MAX_STEPS + 1)) * plans_per_length:
        yield generator.plan(generator.tool_sequence(length))


def mark(request: Request, calls: Calls) -> dict[str, bool]:
    """The figures that this request counts towards, and whether it was right for each."""
    gold = [(step.tool, step.arguments) for step in request.steps]
    if not gold:
        return {"right abstention": not calls}
    if len(gold) > 1:
        kind = "a pointer argument twice" if request.repeats_pointer_argument else "no pointer argument twice"
        return {
            "plan exact": calls == gold,
            f"plan exact, {len(gold)} steps": calls == gold,
            f"plan exact, {kind}": calls == gold,
            "plan has the right tools": [tool for tool, _ in calls] == [tool for tool, _ in gold],
            "plan stops at the right step": len(calls) == len(gold),
        }
    right_tool, exact = bool(calls) and calls[0][0] == gold[0][0], calls[:1] == gold
    marks = {"right tool": right_tool, "right tool and exact arguments": exact, "single call stops": len(calls) == 1}
    if right_tool and gold[0][1]:
        marks["exact arguments, given the right tool"] = exact
        if any(name in POINTER_ARGS for name in gold[0][1]):
            marks["exact arguments, given the right tool, with a pointer argument"] = exact
    return marks


def measure(agent: Agent, cases: Iterator[Request], show_mistakes: bool = False) -> Marks:
    marks: Marks = defaultdict(list)
    for request in cases:
        calls = agent.plan(request.text)
        marked = mark(request, calls)
        for name, right in marked.items():
            marks[name].append(right)
        if show_mistakes and not all(marked.values()):
            print(f"{request.text!r} -> {calls}")
    return dict(marks)


def measure_unseen_tools(path: Path) -> Marks:
    """Each tool is added alone, from its name, its description and three examples."""
    marks = {}
    for tool in read_data("unseen_tools.json"):
        agent = Agent(path, [tool])
        firsts = ([name for name, _ in agent.plan(request)][:1] for request in tool["requests"])
        marks[f"right tool, {tool['name']} added without training"] = [first == [tool["name"]] for first in firsts]
    return marks


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure a demo agent checkpoint on generated requests.")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="development", help="keep test for a finished model")
    parser.add_argument("--per-template", type=int, default=10, help="single requests for each template")
    parser.add_argument("--plans", type=int, default=100, help="plans of each length from 2 to 4")
    parser.add_argument("--mistakes", action="store_true", help="print every request that is answered wrongly")
    options = parser.parse_args()
    if not options.checkpoint.is_file():
        parser.error(f"{options.checkpoint} is not a file. train.py writes one.")
    torch.set_num_threads(1)
    cases = requests(options.split, options.per_template, options.plans)
    marks = measure(Agent(options.checkpoint), cases, options.mistakes)
    if options.split == "test":
        marks |= measure_unseen_tools(options.checkpoint)
    for name, rights in sorted(marks.items()):
        print(f"{sum(rights) / len(rights):6.1%}  {sum(rights):4}/{len(rights):<4}  {name}")


if __name__ == "__main__":
    main()
