"""tabship's own WebGPU kernels. The modules here lower a graph to a plan, which the library's kernels run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tabship.bundles.engines.interface import LogFindings
from tabship.core.names import Backend

if TYPE_CHECKING:
    from tabship.bundles.site.index import SiteGraph, SiteVariant

_ALL_VARIANTS_RAN = "every variant of the kernels has run"


def can_run(graph: "SiteGraph", backend: Backend) -> bool:
    return backend == "webgpu" and graph.kernels is not None


def runtime_for(backend: Backend) -> None:
    return None


def files_of(graph: "SiteGraph") -> list[str]:
    return [graph.kernels.plan, graph.kernels.constants] if graph.kernels else []


def largest_buffer_bytes(variant: "SiteVariant", graph: "SiteGraph") -> int:
    return graph.kernels.largest_buffer_bytes if graph.kernels else 0


def max_tokens(attention_heads: int, backend: Backend) -> None:
    return None


def read_log(console: Sequence[str], is_built: bool) -> LogFindings:
    all_ran = any(_ALL_VARIANTS_RAN in line for line in console)
    return LogFindings([], "" if all_ran else "the page's log does not say that every variant of its kernels ran")
