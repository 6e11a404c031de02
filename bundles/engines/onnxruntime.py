"""onnxruntime-web: its files, the graphs that it can run, and its log."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tabship.bundles.engines.interface import LogFindings
from tabship.core.names import Backend

if TYPE_CHECKING:
    from tabship.bundles.site.index import SiteGraph, SiteVariant

# The WebGPU build cannot run the quantized embedding on its CPU path, so WASM has a build of its own.
RUNTIMES = {
    "webgpu": ("runtime/ort.webgpu.min.mjs", "runtime/ort-wasm-simd-threaded.asyncify"),
    "wasm": ("runtime/ort.wasm.min.mjs", "runtime/ort-wasm-simd-threaded"),
}
"""The script, and the stem of its loader and binary."""
# The verbose log has a heading for each provider, then a line for each of its nodes.
_PLACEMENT_HEADING = re.compile(r"placed on \[(\w+)\]\. Number of nodes: (\d+)")
_PLACED_NODE = re.compile(r"VerifyEachNodeIsAssignedToAnEp\]\s+(\w+ \(.*\))")
# A layer's attention scores are one buffer. WebGPU promises this much for one, and WASM has 4 GiB for everything.
_SCORE_BYTES = {"webgpu": 128 * 2**20, "wasm": 2**30}
_ALWAYS_HELD_TOKENS = 1024


def can_run(graph: "SiteGraph", backend: Backend) -> bool:
    return graph.weights == "packed" if backend == "webgpu" else graph.compute == "fp32"


def runtime_for(backend: Backend) -> str:
    return backend


def files_of(graph: "SiteGraph") -> list[str]:
    return [graph.file, graph.expansion.plan] if graph.expansion else [graph.file]


def largest_buffer_bytes(variant: "SiteVariant", graph: "SiteGraph") -> int:
    return variant.largest_tensor_bytes * (2 if graph.widen else 1)


def max_tokens(attention_heads: int, backend: Backend) -> int:
    # The masks are as large as a head's scores, and a few of them are held at once.
    squares = attention_heads + 4 * (backend == "wasm")
    return max(math.isqrt(_SCORE_BYTES[backend] // (4 * squares)), _ALWAYS_HELD_TOKENS)


def read_log(console: Sequence[str], is_built: bool) -> LogFindings:
    """A traced graph works out its shapes on the CPU. Its nodes there are reported, and are no fault."""
    nodes = _cpu_nodes(console)
    if not is_built or nodes == []:
        return LogFindings(nodes)
    if nodes is None:
        return LogFindings(nodes, "the runtime's log does not say which nodes ran on the CPU")
    return LogFindings(nodes, f"{len(nodes)} nodes ran on the CPU, each a round trip from the GPU")


def _cpu_nodes(console: Sequence[str]) -> list[str] | None:
    """A node whose line cannot be read still counts."""
    provider, count, nodes = None, 0, []
    for line in console:
        if heading := _PLACEMENT_HEADING.search(line):
            provider = heading[1]
            if provider == "CPUExecutionProvider" and "All nodes" in line:
                return [f"all {heading[2]} nodes"]
            count += int(heading[2]) * (provider == "CPUExecutionProvider")
        elif provider == "CPUExecutionProvider" and (node := _PLACED_NODE.search(line)):
            nodes.append(node[1])
    return [*nodes, *["unnamed"] * (count - len(nodes))] if provider else None
