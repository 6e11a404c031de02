"""tabship's kernels beside onnxruntime on one GPU, through the library, against targets. Prints Markdown.

Sites that are in the work folder already are kept, so the timing can be done on another machine.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tabship
from decision_latency import LOADS, REPEATS
from harness import HERE, Bench, open_bench, print_table, run_python
from tabship.bundles.site.index import open_site
from tabship.exporter.calibration.sample import written_texts

_SPEED_UP, _SPEED_UP_OF_ONE, _MAX_ONE_MS, _MAX_CODE_BYTES = 3, 4, 6, 300_000
_CACHED_LOADS = 3
_UNTARGETED = ("tokens a second, sampled",)


class Entrant(NamedTuple):
    label: str
    checkpoint: Callable[[Path], str | Path]
    texts: list[str]
    profiled: dict[str, list[int]]


def _stand_in(work: Path) -> Path:
    run_python(HERE / "stand_in.py", "answerdotai/ModernBERT-large", work / "stand-in")
    return work / "stand-in"


def _agent(work: Path) -> Path:
    from agent import write_checkpoint

    write_checkpoint(work / "agent.pt")
    return work / "agent.pt"


ENTRANTS = {
    "decision": Entrant("421M int8", _stand_in, [], LOADS),
    "chat": Entrant(
        "SmolLM2-135M int8",
        lambda _: "HuggingFaceTB/SmolLM2-135M-Instruct",
        ["Write a long story about a lighthouse keeper who finds a map in a bottle. Describe the storm in detail."],
        {"one token": [1], "256 tokens": [256]},
    ),
    "agent": Entrant(
        "28M agent fp16",
        _agent,
        [
            "Check the weather in Bergen, then find a museum there",
            "Is it windy in Porto? Then search for a surf school",
        ],
        {"64 bytes": [64]},
    ),
    "embedder": Entrant(
        "MiniLM int8",
        lambda _: "sentence-transformers/all-MiniLM-L6-v2",
        list(written_texts()),
        {"one text": [32], "a full row": [64] * 16},
    ),
}


def make_site(name: str, work: Path) -> None:
    """Calibration changes the values of the weights, and not the time that they take."""
    export = work / f"{name}-export"
    if not export.exists():
        tabship.export(ENTRANTS[name].checkpoint(work), export, calibrate="none")
    tabship.bundle(export, work / name)


def _row(name: str, figure: str, ours: float, theirs: float) -> list[str]:
    speed_up = ours / theirs if figure.startswith("tokens a second") else theirs / ours
    wanted = _SPEED_UP_OF_ONE if name == "decision" and figure.startswith("one") else _SPEED_UP
    is_met = speed_up >= wanted and (figure != "one" or ours <= _MAX_ONE_MS)
    target = [f"{wanted}×" + f", and {_MAX_ONE_MS} ms" * (figure == "one"), "met" if is_met else "missed"]
    cells = [f"{value:,.1f}" for value in (ours, theirs, speed_up)]
    return [f"{ENTRANTS[name].label}, {figure}", *cells, *(["", ""] if figure in _UNTARGETED else target)]


def print_speeds(bench: Bench, names: list[str]) -> None:
    rows = []
    for name in names:
        job: dict[str, Any] = {"site": bench.address(bench.work / name), "texts": ENTRANTS[name].texts, "loads": LOADS}
        job |= REPEATS["webgpu"] | {"cachedLoads": _CACHED_LOADS * (name == "decision")}
        ours, theirs = (bench.measure("engines.js", "webgpu", job | {"engine": e}) for e in ("kernels", "onnxruntime"))
        print(name, ours, theirs, file=sys.stderr)
        rows += [_row(name, figure, ours[figure], theirs[figure]) for figure in ours]
    print(f"{bench.device('webgpu')}. Medians, in milliseconds where no other unit is named.\n")
    print_table(["", "Kernels", "onnxruntime", "Speed-up", "Target", "Outcome"], rows)


def print_profile(bench: Bench, name: str) -> None:
    site, loads = bench.work / name, ENTRANTS[name].profiled
    kernels = open_site(site).model(None).variants[0].graph().kernels
    assert kernels
    job: dict[str, Any] = {"plan": bench.address(site) + kernels.plan, "loads": loads, **REPEATS["webgpu"]}
    found = bench.measure("kernel-profile.js", "webgpu", job)
    code_bytes = sum(path.stat().st_size for path in (site / kernels.plan, *site.glob("lib/engines/kernels/**/*.js")))
    outcome = "met" if code_bytes < _MAX_CODE_BYTES else "missed"
    print(f"{ENTRANTS[name].label}. Its engine and plan are {code_bytes / 1e3:.0f} kB, so that target is {outcome}.\n")
    rows = [[kind, str(row["dispatches"]), *(f"{row[load]:.2f}" for load in loads)] for kind, row in found.items()]
    print_table(["Steps", "Dispatches", *loads], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench-engines"))
    parser.add_argument("--only", choices=ENTRANTS, action="append", help="all by default")
    arguments = parser.parse_args()
    work, names = arguments.work, arguments.only or list(ENTRANTS)
    work.mkdir(parents=True, exist_ok=True)
    for name in (name for name in names if not (work / name).exists()):
        make_site(name, work)
    with open_bench(work) as bench:
        if not bench.gpu:
            print(f"This machine has no hardware GPU. The sites are in {work}, to be timed on one that has.")
            return
        print_speeds(bench, names)
        for name in names:
            print_profile(bench, name)


if __name__ == "__main__":
    main()
