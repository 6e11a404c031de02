"""The decision benchmark's figures, as Markdown."""

from itertools import groupby

import decision_targets
from decision_latency import LOADS
from decision_work import INT4, INT6, INT8, SEARCHED, TRACED, UNCALIBRATED, Results, Timing, Work
from harness import print_table

_MADE_BY = {TRACED: "trace", UNCALIBRATED: "export", SEARCHED: "auto"} | dict.fromkeys((INT8, INT6, INT4), "calibrate")
_ERRORS = ["Same top", "Mean Δp", "Worst Δp"]
_LOAD_STAGES = ("read", "start", "answer")


def _cells(milliseconds: dict[str, float], names: tuple[str, ...] = tuple(LOADS)) -> list[str]:
    return [f"{milliseconds[name]:,.0f}" if name in milliseconds else "" for name in names]


def _print_models(results: Results, megabytes: dict[str, float]) -> None:
    rows = []
    for label, size in megabytes.items():
        cost, errors = results.costs.get(_MADE_BY.get(label, "")), results.fidelity.get(label)
        costs = [f"{cost.seconds:.1f}", f"{cost.peak_gb:.2f}"] if cost else [""] * 2
        rows.append([label, f"{size:.1f}", *costs, *(errors.cells() if errors else [""] * 3)])
    print("One export makes the calibrated int8, int6 and int4.", end=" ")
    print(f"Errors are on {results.cases}.\n" if results.fidelity else "\n")
    print_table(["", "Download, MB", "Export, s", "Peak memory, GB", *_ERRORS], rows)


def _print_timings(timings: list[Timing]) -> None:
    for (device, threads), group in groupby(timings, lambda timing: (timing.device, timing.threads)):
        print(f"{device}, threads: {threads}. Milliseconds from the cache to a first answer, then medians per call.\n")
        rows = [
            [
                ", ".join(filter(None, (t.model, t.path, "what a page picks" * bool(t.path and t.default)))),
                *(*_cells(t.stages_ms, _LOAD_STAGES), f"{t.first_answer_ms:,.0f}", *_cells(t.median_ms)),
            ]
            for t in group
        ]
        print_table(["", *map(str.capitalize, _LOAD_STAGES), "In all", *LOADS], rows)


def print_all(work: Work) -> None:
    results, megabytes = work.results, work.megabytes()
    _print_models(results, megabytes)
    _print_timings(results.timings)
    print("The targets for sizes and times are set for the 421M stand-in.\n")
    print_table(decision_targets.HEADINGS, decision_targets.judge(results, megabytes))
