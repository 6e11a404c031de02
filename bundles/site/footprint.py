"""What a variant costs a visitor on each backend: the download, and an estimate of the memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from tabship.bundles.site.index import SiteGraph, SiteVariant
from tabship.bundles.site.record import BROWSER_BACKENDS
from tabship.core.manifest import Compute
from tabship.parity.verdicts.verdict import Backend, Verdict, Weights

PHONE_BYTES = 1_500_000_000
# WASM addresses 4 GiB, of which a long input's activations need their share.
MAX_WASM_BYTES = 3_500_000_000
# What lib/device/memory-allowance.js allows expanded weights on a computer with 8 GB.
_COMPUTER_BYTES = 2_400_000_000
# Peak memory over the size of the weights as the runtime is given them. WebGPU's includes the GPU's own memory,
# which a phone takes from the same pool.
_LOADING_FACTOR: dict[Backend, float] = {"webgpu": 2.9, "wasm": 1.35}
_EXPANDED_FACTOR: dict[Backend, float] = {**_LOADING_FACTOR, "wasm": 1.15}
# The same, where the runtime itself widens fp16 to fp32 as it loads. Measured from 2.6 up to this.
_FOLDING_FACTOR = 4.5
# An allowance for the page and the runtime themselves.
_TAB_BYTES = 150_000_000


def _tab_bytes(factor: float, weight_bytes: int) -> int:
    return int(round(_TAB_BYTES + factor * weight_bytes, -7))


def expanded_memory_bytes(weight_bytes: int) -> dict[Backend, int]:
    return {backend: _tab_bytes(factor, weight_bytes) for backend, factor in _EXPANDED_FACTOR.items()}


class Load(BaseModel):
    """One graph of a variant on one backend."""

    backend: Backend
    compute: Compute
    weights: Weights = "packed"
    picked: bool
    """The page takes this on this backend, unless the visitor asks for another or is short of memory."""
    download_bytes: int
    """With the runtime, as the page counts it."""
    estimated_memory_bytes: int


@dataclass(frozen=True)
class Footprint:
    """Follows the choice that lib/site/choices.js makes on a computer with 8 GB."""

    variants: Sequence[SiteVariant]
    assets: Sequence[str]
    file_bytes: Mapping[str, int]
    runtime_bytes: Mapping[str, int]
    verdicts: Sequence[Verdict]

    def weight_bytes(self, variant: SiteVariant) -> int:
        """A graph that has no weight files holds the weights itself."""
        return sum(self.file_bytes[name] for name in variant.weights or [variant.graphs[0].file])

    def loads(self, variant: SiteVariant) -> Iterator[Load]:
        """For each backend, the graph that the page would take."""
        for backend in BROWSER_BACKENDS:
            yield self._load(variant, self._graph(variant, backend), backend, variant is self._picked())

    def other_loads(self, variant: SiteVariant) -> Iterator[Load]:
        """The same graphs with their weights held the other way."""
        for backend in BROWSER_BACKENDS:
            taken = self._graph(variant, backend)
            for graph in variant.whole_graphs:
                if graph.compute == taken.compute and graph.weights != taken.weights:
                    yield self._load(variant, graph, backend, picked=False)

    def _load(self, variant: SiteVariant, graph: SiteGraph, backend: Backend, picked: bool) -> Load:
        names = (*self.assets, *graph.files, *variant.weights)
        return Load(
            backend=backend,
            compute=graph.compute,
            weights=graph.weights,
            picked=picked,
            download_bytes=self.runtime_bytes[backend] + sum(self.file_bytes[name] for name in names),
            estimated_memory_bytes=self._memory_bytes(variant, graph, backend),
        )

    def _picked(self) -> SiteVariant | None:
        failed = {verdict.variant for verdict in self.verdicts if verdict.status == "failed"}
        sound = (variant for variant in self.variants if variant.precision not in failed)
        return min(sound, key=lambda variant: sum(self.file_bytes[name] for name in variant.weights), default=None)

    def _graph(self, variant: SiteVariant, backend: Backend) -> SiteGraph:
        plain, half = variant.graph("fp32"), variant.graph("fp16")
        assert plain is not None
        best_first = [plain]
        proof = (variant.precision, "fp16", "webgpu", False, "packed")
        if backend == "wasm":
            expanded = (graph for graph in variant.graphs if graph.expansion and graph.compute == "fp32")
            best_first[:0] = (g for g in expanded if self._memory_bytes(variant, g, backend) <= _COMPUTER_BYTES)
        elif half and any(v.key[1:] == proof and v.status == "passed" for v in self.verdicts):
            best_first = [half, plain] if plain.widen else [plain, half]
        return min(best_first, key=lambda graph: self._has_failed(variant, graph, backend))

    def _has_failed(self, variant: SiteVariant, graph: SiteGraph, backend: Backend) -> bool:
        judges = ((backend, graph.weights), ("cpu", "packed"))
        keys = {(variant.precision, graph.compute, judge, False, weights) for judge, weights in judges}
        return any(v.key[1:] in keys and v.status == "failed" for v in self.verdicts)

    def _memory_bytes(self, variant: SiteVariant, graph: SiteGraph, backend: Backend) -> int:
        if graph.expansion:
            return graph.expansion.memory_bytes[backend]
        if graph.widen:
            factor = 2 * _LOADING_FACTOR[backend]
        elif (variant.precision, graph.compute) == ("fp16", "fp32"):
            factor = _FOLDING_FACTOR
        else:
            factor = _LOADING_FACTOR[backend]
        return _tab_bytes(factor, self.weight_bytes(variant))
