"""The engines that can run a graph in a page. Each has its other half in the library's `engines/`."""

from collections.abc import Sequence
from typing import Protocol

from tabship.bundles.engines import onnxruntime
from tabship.core.manifest import Graph
from tabship.core.names import Backend, EngineName


class Engine(Protocol):
    def can_run(self, graph: Graph, backend: Backend) -> bool: ...

    def runtime_for(self, backend: Backend) -> str | None:
        """Which of a site's `runtimes` a page must download for it, if any."""

    def cpu_nodes(self, console: Sequence[str]) -> list[str] | None:
        """Under WebGPU, the nodes that ran on the CPU. None if the page's log does not say."""


ENGINES: dict[EngineName, Engine] = {"onnxruntime": onnxruntime}
"""The preferred one first."""
