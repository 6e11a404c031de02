"""What a variant costs a visitor on each backend: the download, and an estimate of the memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, Site, SiteVariant
from tabship.bundles.site.paths import MemoryAllowance, ModelFiles, SitePath, default_path
from tabship.core.names import BROWSER_BACKENDS, Backend, Compute, EngineName, Weights
from tabship.parity.verdicts.verdict import FirstVisit, Verdict

PHONE_BYTES = 1_500_000_000
MAX_WASM_BYTES = MemoryAllowance().max_bytes
# Peak memory over the size of the weights as the runtime is given them. WebGPU's includes the GPU's own memory,
# which a phone takes from the same pool.
_LOADING_FACTOR: dict[Backend, float] = {"webgpu": 2.9, "wasm": 1.35}
_EXPANDED_FACTOR = 1.15
_KERNELS_FACTOR = 2.3
# The same, where the runtime itself widens fp16 to fp32 as it loads. Measured from 2.6 up to this.
_FOLDING_FACTOR = 4.5
# An allowance for the page and the runtime themselves.
_TAB_BYTES = 150_000_000


def _tab_bytes(factor: float, weight_bytes: int) -> int:
    return int(round(_TAB_BYTES + factor * weight_bytes, -7))


def expanded_memory_bytes(weight_bytes: int) -> int:
    return _tab_bytes(_EXPANDED_FACTOR, weight_bytes)


def _weight_files(variant: SiteVariant) -> list[str]:
    """A graph that has no weight files holds the weights itself."""
    return variant.weights or [variant.graphs[0].file]


class Load(BaseModel):
    """One graph of a variant on one backend."""

    backend: Backend
    engine: EngineName = "onnxruntime"
    compute: Compute
    weights: Weights = "packed"
    picked: bool
    """The page takes this on this backend, unless the visitor asks for another or is short of memory."""
    download_bytes: int
    """With the runtime, as the page counts it."""
    estimated_memory_bytes: int


@dataclass(frozen=True)
class Footprint:
    files: ModelFiles
    paths: Sequence[SitePath]
    verdicts: Sequence[Verdict]

    def weight_bytes(self, variant: SiteVariant) -> int:
        return self.files.bytes_of(_weight_files(variant))

    def loads(self, variant: SiteVariant) -> Iterator[Load]:
        """For each backend, the path that the page would take if asked for this variant."""
        return (self._load(variant, path) for path in self._taken(variant))

    def other_loads(self, variant: SiteVariant) -> Iterator[Load]:
        """The same paths with their weights held the other way."""
        for taken in self._taken(variant):
            for path in self.paths:
                if path != taken and path.path._replace(weights=taken.weights) == taken.path:
                    yield self._load(variant, path)

    def _taken(self, variant: SiteVariant) -> Iterator[SitePath]:
        own = [path for path in self.paths if path.variant == variant.precision]
        passes = [verdict for verdict in self.verdicts if verdict.status == "passed"]
        return filter(None, (default_path(own, backend, passes) for backend in BROWSER_BACKENDS))

    def _load(self, variant: SiteVariant, path: SitePath) -> Load:
        picked = path == default_path(self.paths, path.backend, self.verdicts)
        return Load(**path.model_dump(), picked=picked, estimated_memory_bytes=self._memory_bytes(variant, path))

    def _memory_bytes(self, variant: SiteVariant, path: SitePath) -> int:
        if path.weights == "expanded":
            return path.held_bytes
        if path.engine == "kernels":
            factor = _KERNELS_FACTOR
        elif any(graph.widen for graph in variant.graphs if graph.file == path.graph):
            factor = 2 * _LOADING_FACTOR[path.backend]
        elif (path.variant, path.compute) == ("fp16", "fp32"):
            factor = _FOLDING_FACTOR
        else:
            factor = _LOADING_FACTOR[path.backend]
        return _tab_bytes(factor, self.files.held_bytes_of(_weight_files(variant)))


def page_files(site: Site, path: SitePath) -> list[str]:
    """The page fetches all of the site's code for its offline copy, but for the runtimes that it does not use."""
    unused = {name for key, each in site.runtimes.items() if key != path.runtime for name in (each.script, each.loader)}
    code = (name for name in site.code if name not in unused)
    return [SITE_NAME, VERDICTS_NAME, *code, *(model.examples for model in site.models)]


def first_visits(site: Site, folder: Path, record: Sequence[Verdict]) -> Iterator[FirstVisit]:
    def bytes_of(*names: str) -> int:
        return sum((folder / name).stat().st_size for name in names)

    scripts = {name: bytes_of(runtime.script, runtime.loader) for name, runtime in site.runtimes.items()}
    for model in site.models:
        verdicts = [verdict for verdict in record if verdict.model == model.name]
        for path in filter(None, (default_path(model.paths, backend, verdicts) for backend in BROWSER_BACKENDS)):
            model_bytes = site.files_of(model).bytes_of(path.files)
            yield FirstVisit(
                **path.path._asdict(),
                model=model.name,
                model_bytes=model_bytes,
                runtime_bytes=path.download_bytes - model_bytes + scripts.get(path.runtime or "", 0),
                page_bytes=bytes_of(*page_files(site, path)) - scripts.get(path.runtime or "", 0),
                checked=any(v.path == path.path and v.status == "passed" and not v.cut for v in verdicts),
            )
