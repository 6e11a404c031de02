"""What the rest of tabship needs to know of an engine. Each has its other half in the library's `engines/`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tabship.core.names import Backend

if TYPE_CHECKING:
    from tabship.bundles.site.index import SiteGraph, SiteVariant


class LogFindings(NamedTuple):
    cpu_nodes: list[str] | None
    """Those that ran on the CPU. None if the log does not say."""
    fault: str = ""


class Engine(Protocol):
    def can_run(self, graph: "SiteGraph", backend: Backend) -> bool: ...

    def runtime_for(self, backend: Backend) -> str | None:
        """Which of a site's `runtimes` a page must download for it, if any."""

    def files_of(self, graph: "SiteGraph") -> list[str]:
        """What it reads besides the weights."""

    def largest_buffer_bytes(self, variant: "SiteVariant", graph: "SiteGraph") -> int: ...

    def max_tokens(self, attention_heads: int, backend: Backend) -> int | None:
        """The longest sequence that it can hold, if its attention takes memory by the square of that."""

    def read_log(self, console: Sequence[str], is_built: bool) -> LogFindings:
        """Of a page that has loaded a model on WebGPU. `is_built` if tabship wrote the graph for the web."""
