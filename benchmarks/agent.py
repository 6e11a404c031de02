"""A 28M agent beside the traced route, in one run: export time, download and latency. Prints Markdown."""

import argparse
import os
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import torch

import tabship
from harness import HERE, Bench, open_bench, print_table, run_python
from tabship.core.manifest import Export, Graph
from tabship.parity.cpu_session import open_graph
from tiny_agent import PUBLISHED_SIZE, TOOLS, make_checkpoint
from traced_agent import GRAPH_NAME

_PROMPTS = [
    "Check the weather in Bergen, then find a museum there",
    "Look up cheap kayaks and tell me if it rains in Quito",
    "Is it windy in Porto? Then search for a surf school",
]
_REPEATS = {"webgpu": {"warmUps": 3, "calls": 15}, "wasm": {"warmUps": 1, "calls": 9}}
_EXPORTS = 3
_PEER = "traced fp16"


def write_checkpoint(path: Path) -> None:
    """Untrained, so it is made to call tools for ever, and has only tools whose arguments the pointer always fills."""
    checkpoint = make_checkpoint(hash_width=8192, projection=256, **PUBLISHED_SIZE)
    checkpoint["tools"] = TOOLS[:2]
    checkpoint["route_head"]["fc.bias"][-1] = -100
    torch.save(checkpoint, path)


def require_same_model(traced: Path, portable: Export) -> None:
    feeds = {"input_ids": np.array([list(_PROMPTS[0].encode())])}
    graph = Graph(file=GRAPH_NAME, compute="fp32")
    theirs, ours = (open_graph(folder, graph)(feeds)["hidden"] for folder in (traced, portable.folder))
    np.testing.assert_allclose(theirs, ours, atol=0.05)


def graphs_of(bench: Bench, export: Export, backend: str) -> dict[str, Any]:
    fp16 = backend == "webgpu" and bench.gpu and bench.gpu.fp16
    return {
        f"tabship {export.manifest.target} {variant.precision}, {graph.compute} arithmetic": {
            "folder": bench.address(export.folder),
            "graph": graph.file,
            "weights": variant.weights,
            "cache": graph.cache,
            "target": export.manifest.target,
        }
        for variant in export.manifest.variants
        for graph in variant.graphs
        if graph.compute == "fp32" or fp16
    }


def print_latencies(bench: Bench, backend: str, traced: Path, exports: list[Export]) -> None:
    graphs = {_PEER: {"folder": bench.address(traced), "graph": GRAPH_NAME, "weights": [], "target": "portable"}}
    for export in exports:
        graphs |= graphs_of(bench, export, backend)
    job = {"assets": bench.address(exports[0].folder), "graphs": graphs, "prompts": _PROMPTS, **_REPEATS[backend]}
    measured = bench.measure("agent-latency.js", backend, job)
    print(f"Median ms of {_REPEATS[backend]['calls']} calls, {bench.device(backend)}.\n")
    rows = [
        [
            label,
            *(f"{row[key]:.0f} ({measured[_PEER][key] / row[key]:.1f}×)" for key in ("dispatch", "plan")),
            str(row["characters"]),
        ]
        for label, row in measured.items()
    ]
    print_table(["", "Dispatch", "Four-step plan", "Characters of calls and results"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench-agent"))
    work: Path = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)
    checkpoint, traced = work / "agent.pt", work / "traced"
    write_checkpoint(checkpoint)

    ours: list[str | Path] = ["-m", "tabship", "export", checkpoint, "--out"]
    commands: dict[str, list[str | Path]] = {
        _PEER: [HERE / "traced_agent.py", checkpoint, traced],
        "tabship web fp16": [*ours, work / "web"],
        "tabship portable fp16": [*ours, work / "portable", "--target", "portable"],
    }
    rows = []
    for (label, command), folder in zip(commands.items(), (traced, work / "web", work / "portable"), strict=True):
        seconds = statistics.median(run_python(*command).seconds for _ in range(_EXPORTS))
        model_bytes = sum(path.stat().st_size for pattern in (GRAPH_NAME, "*.data") for path in folder.glob(pattern))
        rows.append([label, f"{seconds:.1f}", f"{model_bytes / 1e6:.2f}"])
    exports = [tabship.export(checkpoint, work / "web", precision="fp16,int8"), Export.open(work / "portable")]
    require_same_model(traced, exports[1])
    print(f"{exports[0].manifest.parameters:,} parameters, {os.cpu_count()} cores\n")
    print_table(["", f"Export, median s of {_EXPORTS}", "Graph and weights, MB"], rows)

    with open_bench(work) as bench:
        print_latencies(bench, "wasm", traced, exports)
        if bench.gpu and bench.gpu.fp16:
            print_latencies(bench, "webgpu", traced, exports)
        else:
            print("WebGPU was not measured: the peer needs a hardware adapter with shader-f16.")


if __name__ == "__main__":
    main()
