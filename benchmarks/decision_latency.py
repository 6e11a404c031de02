"""Load and call times in Chromium, for each path of tabship's site beside the traced graphs."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import Any

import tabship
from decision_work import CLEANED, TRACED, Entrant, Timing, Work
from harness import Bench, open_bench
from nan_guards import write_without_guards
from tabship.bundles.site.index import SiteModel
from tabship.core.manifest import META_NAME
from tabship.core.names import Backend, Target
from tabship.exporter.families.decision.config import DecisionMeta
from tabship.exporter.families.decision.feeds import FEEDS, Sequence
from tabship.exporter.families.protocol import Arrays
from traced_decision import CLEANED_NAME, GRAPH_NAME

GRAPH_SCRIPT, _SITE_SCRIPT = "decision-latency.js", "decision-site.js"
# The tokens of each question in a call.
LOADS = {"one": [49], "three": [96, 97, 93], "mixed": [49, 46, 97, 83, 58, 61, 27, 41], "long": [512]}
# A GPU compiles shaders for each load. WASM needs only the one untimed call with which every script begins.
REPEATS = {"webgpu": {"warmUps": 3, "calls": 15}, "wasm": {"warmUps": 0, "calls": 3}}


def repeats(backend: str, calls: int | None) -> dict[str, int]:
    usual = REPEATS[backend]
    return usual if calls is None else {"warmUps": min(usual["warmUps"], calls), "calls": calls}


def plain_feeds(runs: Iterable[Arrays]) -> list[dict[str, Any]]:
    return [
        {key: {"type": a.dtype.name, "dims": a.shape, "values": a.ravel().tolist()} for key, a in feeds.items()}
        for feeds in runs
    ]


def loads_for(work: Work, target: Target) -> dict[str, list[dict[str, Any]]]:
    meta, random = DecisionMeta.read(work.shipped().folder / META_NAME), Random(0)

    def question(length: int) -> Sequence:
        ids = [meta.special_tokens.cls, *(random.randrange(300, 1000) for _ in range(length - 1))]
        return Sequence(ids, markers=[10, 14, 18], qtype=0, positions=list(range(length)), option_ids=None)

    return {name: plain_feeds(FEEDS[target](list(map(question, lengths)), meta)) for name, lengths in LOADS.items()}


def files_of(bench: Bench, entrant: Entrant) -> dict[str, Any]:
    return {"folder": bench.address(entrant.folder), "graph": entrant.graph, "weights": entrant.weights}


def _peers(work: Work) -> dict[str, Entrant]:
    if not (traced := work.entrants().get(TRACED)):
        return {}
    write_without_guards(traced.folder / GRAPH_NAME, traced.folder / CLEANED_NAME)
    return {TRACED: traced, CLEANED: replace(traced, graph=CLEANED_NAME)}


def _time(
    bench: Bench, script: str, backend: str, model: str, opening: dict[str, Any], calling: dict[str, Any]
) -> Timing:
    with bench.tab(script, backend) as call:
        opened, median_ms = call("openCached", opening), call("time", calling)
    choice = opening.get("choice")
    return Timing(
        model=model,
        backend=backend,
        path=f"{choice['engine']}, {choice['weights']}, {choice['compute']}" if choice else "",
        default=opened.get("isDefault", True),
        device=bench.device(backend),
        software=backend == "webgpu" and not bench.gpu,
        threads=opened["threads"],
        stages_ms=opened["stagesMs"],
        median_ms=median_ms,
    )


def _on_backend(bench: Bench, work: Work, model: SiteModel, backend: Backend, calls: int | None) -> Iterable[Timing]:
    counts, adapter = repeats(backend, calls), bench.chromium.adapter
    for label, peer in _peers(work).items():
        loads = loads_for(work, peer.target)
        # On WASM the guards cost nothing, so the long loads would only repeat the cleaned graph's times.
        loads = {"one": loads["one"]} if (label, backend) == (TRACED, "wasm") else loads
        opening = files_of(bench, peer) | {"first": loads["one"][0]}
        yield _time(bench, GRAPH_SCRIPT, backend, label, opening, {"loads": loads, **counts})
    for path in (path for path in model.paths if path.backend == backend):
        # No target is set for int4's speed, and WASM takes minutes for each path.
        if (backend == "wasm" and path.variant != "int8") or (
            path.compute == "fp16" and not (adapter and adapter.fp16)
        ):
            continue
        choice = path.path._asdict()
        opening = {"site": bench.address(work.site), "choice": choice, "first": LOADS["one"]}
        yield _time(bench, _SITE_SCRIPT, backend, f"tabship {path.variant}", opening, {"loads": LOADS, **counts})


def measure(work: Work, backend: Backend | None, calls: int | None) -> list[Timing]:
    """By default on WASM, and on a hardware GPU if there is one. Timings on the other backend are kept."""
    model = tabship.bundle(work.shipped().folder, work.site).models[0]
    with open_bench(work.folder) as bench:
        backends: list[Backend] = [backend] if backend else ["webgpu", "wasm"] if bench.gpu else ["wasm"]
        fresh = [timing for name in backends for timing in _on_backend(bench, work, model, name, calls)]
    return [timing for timing in work.results.timings if timing.backend not in backends] + fresh
