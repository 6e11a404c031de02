"""Every valid way to run a model in a page, best first. It is decided here alone, and the page reads the list."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel

from tabship.bundles.engines import ENGINES
from tabship.core.documents import RelativePath
from tabship.core.manifest import Count
from tabship.core.names import BROWSER_BACKENDS, Backend, EngineName
from tabship.core.run import ExecutionPath
from tabship.parity.verdicts.verdict import Verdict

if TYPE_CHECKING:
    from tabship.bundles.site.index import SiteGraph, SiteVariant

_COMPUTER_GB = 8
# Beyond this, expanding delays the first answer by seconds, to gain an encoder a third of a second a call.
_MAX_ENCODER_EXPANSION_BYTES = 1_000_000_000


class MemoryAllowance(BaseModel):
    """What a page may take for the sake of speed. A tab that takes too much is ended with no error to catch."""

    phone_bytes: Count = 400_000_000
    """Phones end a tab long before their memory is full, whatever they report."""
    unstated_bytes: Count = 1_000_000_000
    """Only Chromium says how much a device has."""
    bytes_per_stated_gb: Count = 300_000_000
    max_bytes: Count = 3_500_000_000
    """WASM addresses 4 GiB, of which a long input's activations need their share."""


class SitePath(ExecutionPath):
    graph: RelativePath
    runtime: str | None
    """Which of the site's `runtimes` it needs."""
    files: list[RelativePath]
    download_bytes: Count
    """Those files and the runtime."""
    held_bytes: Count
    """About what the loaded model holds."""
    largest_tensor_bytes: Count
    needs_proof: bool
    """A page takes it by itself only after a pass. No emulation shows how a GPU sums fp16 products, and `check` leaves
    out a path whose work a better one does."""
    needs_spare_memory: bool
    max_tokens: Count | None = None
    """A page refuses a longer sequence on this path."""


@dataclass(frozen=True)
class ModelFiles:
    """The sizes of what a page may fetch for one model."""

    variants: Sequence["SiteVariant"]
    assets: Sequence[str]
    file_bytes: Mapping[str, int]
    saved_bytes: Mapping[str, int]
    """By bit-packing, in the download alone."""
    runtime_bytes: Mapping[str, int]
    attention_heads: int | None = None

    def bytes_of(self, names: Iterable[str]) -> int:
        """As they are downloaded."""
        return sum(self.file_bytes[name] - self.saved_bytes.get(name, 0) for name in names)

    def held_bytes_of(self, names: Iterable[str]) -> int:
        return sum(self.file_bytes[name] for name in names)

    def paths(self, engines: Iterable[EngineName] = ENGINES) -> list[SitePath]:
        """WebGPU first, then by engine, the fewest bytes of weights, expansion, and the arithmetic that suits."""
        graphs = sorted(((variant, graph) for variant in self.variants for graph in variant.graphs), key=self._rank)
        return [
            self._path(variant, graph, engine, backend)
            for backend in BROWSER_BACKENDS
            for engine in engines
            for variant, graph in graphs
            if ENGINES[engine].can_run(graph, backend)
        ]

    def _rank(self, pair: tuple["SiteVariant", "SiteGraph"]) -> tuple[int, int, bool]:
        variant, graph = pair
        # Under onnxruntime, fp16 arithmetic halves the GPU memory of fp16 weights. Over int8 it measured slower.
        suits_fp16 = any(g.widen for g in variant.graphs)
        expansion_rank = 1 if graph.weights == "packed" else 2 * _is_slow_to_expand(graph)
        return self.bytes_of(variant.weights), expansion_rank, (graph.compute == "fp16") != suits_fp16

    def _path(self, variant: "SiteVariant", graph: "SiteGraph", engine: EngineName, backend: Backend) -> SitePath:
        runtime = ENGINES[engine].runtime_for(backend)
        files = [*self.assets, *ENGINES[engine].files_of(graph), *variant.weights]
        runtime_bytes = self.runtime_bytes[runtime] if runtime else 0
        held_bytes = self.held_bytes_of(files) + runtime_bytes
        is_lowered = any(other.kernels for other in variant.graphs)
        is_spare = ((engine, backend) == ("onnxruntime", "webgpu") and is_lowered) or _is_slow_to_expand(graph)
        return SitePath(
            variant=variant.precision,
            compute=graph.compute,
            weights=graph.weights,
            engine=engine,
            backend=backend,
            graph=graph.file,
            runtime=runtime,
            files=files,
            download_bytes=self.bytes_of(files) + runtime_bytes,
            held_bytes=graph.expansion.memory_bytes[backend] if graph.expansion else held_bytes,
            largest_tensor_bytes=ENGINES[engine].largest_buffer_bytes(variant, graph),
            needs_proof=graph.compute == "fp16" or is_spare,
            needs_spare_memory=graph.expansion is not None,
            max_tokens=self.attention_heads and ENGINES[engine].max_tokens(self.attention_heads, backend),
        )


def _is_slow_to_expand(graph: "SiteGraph") -> bool:
    """A decoder is always worth it, since packed weights are expanded anew for every token."""
    return (
        not graph.cache
        and graph.expansion is not None
        and (graph.expansion.memory_bytes["wasm"] > _MAX_ENCODER_EXPANSION_BYTES)
    )


def default_path(paths: Iterable[SitePath], backend: Backend, verdicts: Sequence[Verdict]) -> SitePath | None:
    """What a page takes by itself on a computer with 8 GB. A variant that has failed anywhere is passed over."""
    failed = {verdict.variant for verdict in verdicts if verdict.status == "failed"}
    proved = {verdict.path for verdict in verdicts if verdict.status == "passed"}
    spare_bytes = _COMPUTER_GB * MemoryAllowance().bytes_per_stated_gb
    for path in paths:
        is_offered = path.backend == backend and path.variant not in failed
        fits = not path.needs_spare_memory or path.held_bytes <= spare_bytes
        if is_offered and fits and (not path.needs_proof or path.path in proved):
            return path
    return None
