"""onnxruntime-web: its files, the graphs that it can run, and its log."""

import re
from collections.abc import Sequence

from tabship.core.manifest import Graph
from tabship.core.names import Backend

# The WebGPU build cannot run the quantized embedding on its CPU path, so WASM has a build of its own.
RUNTIMES = {
    "webgpu": ("runtime/ort.webgpu.min.mjs", "runtime/ort-wasm-simd-threaded.asyncify"),
    "wasm": ("runtime/ort.wasm.min.mjs", "runtime/ort-wasm-simd-threaded"),
}
"""The script, and the stem of its loader and binary."""
# The verbose log has a heading for each provider, then a line for each of its nodes.
_PLACEMENT_HEADING = re.compile(r"placed on \[(\w+)\]\. Number of nodes: (\d+)")
_PLACED_NODE = re.compile(r"VerifyEachNodeIsAssignedToAnEp\]\s+(\w+ \(.*\))")


def can_run(graph: Graph, backend: Backend) -> bool:
    return backend == "webgpu" or graph.compute == "fp32"


def runtime_for(backend: Backend) -> str:
    return backend


def cpu_nodes(console: Sequence[str]) -> list[str] | None:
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
