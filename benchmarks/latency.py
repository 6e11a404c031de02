"""Milliseconds per call in Chromium, for tabship's graphs beside the traced ones."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from tabship.bundles.assemble import RUNTIMES, TEMPLATE
from tabship.bundles.browser.chromium import open_chromium
from tabship.bundles.server import serving
from tabship.core.manifest import META_NAME, Export, Target
from tabship.exporter.families.decision.config import DecisionMeta
from tabship.exporter.families.decision.feeds import FEEDS, Question
from tabship.exporter.families.protocol import Arrays
from traced_route import CLEANED_NAME, GRAPH_NAME, WEIGHTS_NAME

# The tokens of each question in a call.
LOADS = {"one": [49], "three": [96, 97, 93], "mixed": [49, 46, 97, 83, 58, 61, 27, 41], "long": [512]}
_REPEATS = {"webgpu": {"warmUps": 3, "calls": 15}, "wasm": {"warmUps": 1, "calls": 3}}
_TIMEOUT_S = 900
_MEASURE = "async (job) => (await import('/benchmarks/latency.js')).measure(job)"


@dataclass(frozen=True)
class Latencies:
    device: str
    on_gpu: bool
    milliseconds: dict[str, dict[str, float]]
    """By graph, then by load."""


def _plain(runs: Iterable[Arrays]) -> list[dict[str, Any]]:
    return [
        {key: {"type": a.dtype.name, "dims": a.shape, "values": a.ravel().tolist()} for key, a in feeds.items()}
        for feeds in runs
    ]


def _loads(meta: DecisionMeta, target: Target) -> dict[str, Any]:
    random = Random(0)

    def question(length: int) -> Question:
        ids = [meta.special_tokens.cls, *(random.randrange(300, 1000) for _ in range(length - 1))]
        return Question(ids, markers=[10, 14, 18], qtype=0, positions=list(range(length)), option_ids=None)

    return {name: _plain(FEEDS[target](list(map(question, lengths)), meta)) for name, lengths in LOADS.items()}


def measure(work: Path, export: Export, traced: Path) -> Latencies:
    """On a hardware GPU if there is one, and on WASM if not. Both model folders must be inside `work`."""
    shutil.copytree(TEMPLATE, work / "web_template", dirs_exist_ok=True)
    (work / "benchmarks").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_suffix(".js"), work / "benchmarks")
    (work / "index.html").write_text("<!doctype html><title>Benchmark</title>", encoding="utf-8")
    meta = DecisionMeta.read(export.folder / META_NAME)
    (variant,) = export.manifest.variants

    with open_chromium() as chromium, serving(work) as url:
        gpu = chromium.adapter if chromium.adapter and not chromium.adapter.software else None
        backend = "webgpu" if gpu else "wasm"
        graphs: dict[str, tuple[Path, str, list[str], Target]] = {
            "traced": (traced, GRAPH_NAME, [WEIGHTS_NAME], "portable"),
            "cleaned": (traced, CLEANED_NAME, [WEIGHTS_NAME], "portable"),
        }
        for graph in variant.whole_graphs:
            if graph.compute == "fp32" or (gpu and gpu.fp16):
                graphs[f"tabship, {graph.compute} compute"] = (export.folder, graph.file, variant.weights, "web")
        script, stem = (f"/web_template/{name}" for name in RUNTIMES[backend])
        milliseconds = {}
        for label, (folder, file, weights, target) in graphs.items():
            job = {
                "backend": backend,
                "runtime": {"script": script, "stem": stem},
                "folder": f"/{folder.relative_to(work).as_posix()}/",
                "graph": file,
                "weights": weights,
                "loads": _loads(meta, target),
                **_REPEATS[backend],
            }
            with chromium.start() as process, process.deadline(_TIMEOUT_S):
                page, version = process.browser.new_page(), process.browser.version
                page.goto(url)
                milliseconds[label] = page.evaluate(_MEASURE, job)
        device = f"Chromium {version}, {f'WebGPU on {gpu.name}' if gpu else 'WASM'}"
    return Latencies(device, gpu is not None, milliseconds)
