"""A ModernBERT classifier beside Optimum's own export of it, in one run. Needs the optimum extra. Prints Markdown."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from decision_latency import LOADS, REPEATS, plain_feeds
from harness import HERE, Cost, open_bench, optimum_int8, print_table, run_python
from tabship.core.manifest import Export, Graph
from tabship.exporter.families.classifier.checkpoint import ClassifierCheckpoint
from tabship.exporter.families.classifier.model import ClassifierModel
from tabship.exporter.text.encoding import Encoded
from tabship.exporter.text.feeds import feeds_for
from tabship.parity.cpu_session import open_graph

# The longer built-in cases would take most of the run.
_MAX_CASE_CHARACTERS = 800


@dataclass(frozen=True)
class Entrant:
    label: str
    cost: Cost
    folder: Path
    graph: str
    weights: list[str]
    model: ClassifierModel
    """It knows which feeds the graph takes."""

    @property
    def megabytes(self) -> float:
        return sum((self.folder / name).stat().st_size for name in (self.graph, *self.weights, "tokenizer.json")) / 1e6


def export_all(checkpoint: Path, work: Path) -> list[Entrant]:
    # So that neither route pays for reading the libraries from disk, or for compiling them.
    run_python("-c", "import optimum.commands.optimum_cli, optimum.onnxruntime, tabship.exporter.text.direct")
    ours, plain, quantized = work / "export", work / "optimum", work / "optimum-int8"
    tracing, quantizing = optimum_int8(checkpoint, "text-classification", plain, quantized)
    both = Cost(tracing.seconds + quantizing.seconds, max(tracing.peak_gb, quantizing.peak_gb))
    direct = run_python("-m", "tabship", "export", checkpoint, "--out", ours)

    (variant,) = Export.open(ours).manifest.variants
    padded = ClassifierModel(ours)
    padded.meta = padded.meta.model_copy(update={"feeds": "padded", "row_len": 8192})
    return [
        Entrant("Optimum fp32", tracing, plain, "model.onnx", [], padded),
        Entrant("Optimum int8", both, quantized, "model_quantized.onnx", [], padded),
        Entrant("tabship int8", direct, ours, variant.graphs[0].file, variant.weights, ClassifierModel(ours)),
    ]


def print_sizes_and_errors(checkpoint: Path, entrants: list[Entrant]) -> None:
    ours = entrants[-1]
    plain = (case for case in ours.model.builtin_cases() if not case.questions)
    cases = [case for case in plain if len(str(case.state)) <= _MAX_CASE_CHARACTERS]
    in_pytorch = ClassifierCheckpoint(checkpoint).reference(ours.folder).answer
    expected = np.array([in_pytorch(case).decisions[0].probabilities for case in cases])
    rows = []
    for entrant in entrants:
        answer = entrant.model.answerer(open_graph(entrant.folder, Graph(file=entrant.graph, compute="fp32")), "web")
        found = np.array([answer(case).decisions[0].probabilities for case in cases])
        gaps, same = np.abs(found - expected).max(axis=1), (found.argmax(axis=1) == expected.argmax(axis=1)).sum()
        costs = [f"{entrant.cost.seconds:.1f}", f"{entrant.cost.peak_gb:.2f}", f"{entrant.megabytes:.1f}"]
        rows.append([entrant.label, *costs, f"{same} of {len(cases)}", f"{gaps.mean():.2g}", f"{gaps.max():.2g}"])
    print_table(["", "Export, s", "Peak memory, GB", "Download, MB", "Same top", "Mean Δp", "Worst Δp"], rows)


def print_latencies(work: Path, entrants: list[Entrant]) -> None:
    random = Random(0)
    loads = {
        name: [Encoded([random.randrange(300, 1000) for _ in range(count)], [0] * count, False) for count in lengths]
        for name, lengths in LOADS.items()
    }
    rows = []
    with open_bench(work) as bench:
        backend = "webgpu" if bench.gpu else "wasm"
        for entrant in entrants:
            feeds = {name: plain_feeds(feeds_for(texts, entrant.model.meta)) for name, texts in loads.items()}
            files = {"folder": bench.address(entrant.folder), "graph": entrant.graph, "weights": entrant.weights}
            times = bench.measure("decision-latency.js", backend, {**files, "loads": feeds, **REPEATS[backend]})
            rows.append([entrant.label, *(f"{times[name]:.0f}" for name in LOADS)])
        print(f"Median ms per call, {bench.device(backend)}.\n")
    print_table(["", *LOADS], rows)
    if backend == "wasm":
        print("WebGPU was not measured: this machine has no hardware adapter.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench-classifier"))
    parser.add_argument("--checkpoint", type=Path, help="default: ModernBERT-base under a seeded head")
    arguments = parser.parse_args()
    work: Path = arguments.work
    checkpoint: Path = arguments.checkpoint or work / "stand-in"
    if not arguments.checkpoint and not checkpoint.exists():
        run_python(HERE / "classifier_stand_in.py", "answerdotai/ModernBERT-base", checkpoint)
    if not checkpoint.is_dir():
        parser.error(f"{checkpoint} is not a folder")

    entrants = export_all(checkpoint, work)
    print(f"{Export.open(entrants[-1].folder).manifest.parameters:,} parameters, {os.cpu_count()} cores\n")
    print_sizes_and_errors(checkpoint, entrants)
    print_latencies(work, entrants)


if __name__ == "__main__":
    main()
