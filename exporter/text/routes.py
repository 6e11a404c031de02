"""The ways from a transformers folder to graphs, and the choice between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from tabship.core.manifest import Precision, RouteName, Target, Variant
from tabship.exporter.families.protocol import Arrays, ExportOptions
from tabship.exporter.text.folder import TextFolder
from tabship.exporter.text.meta import Layout, TextMeta
from tabship.exporter.text.task import Task
from tabship.exporter.variants import Blueprint


class Network(Protocol):
    """The reference. It takes the tokenizer's int64 arrays for one text or pair, and `pooling_mask`: [1, tokens]."""

    def whole(self, inputs: Arrays) -> NDArray[Any]:
        """The task's output, [1, width]."""

    def cut(self, inputs: Arrays) -> NDArray[Any]:
        """The same from the layers that a cut graph keeps. Asked only if a variant has one."""

    def layers(self, inputs: Arrays) -> Arrays:
        """The outputs of at least the layers that the graphs tap, each [rows, width]."""


@dataclass(frozen=True)
class Job:
    """One variant to write. `folder` already holds the assets."""

    folder: Path
    precision: Precision
    options: ExportOptions
    meta: TextMeta
    sample_feeds: Callable[[], Iterator[Arrays]]
    """The built-in cases as this export's graphs take them, for measuring ranges."""


class Route(Protocol):
    """Making one validates the folder for it."""

    name: RouteName

    @property
    def parameters(self) -> int: ...

    @property
    def multiply_adds_per_token(self) -> int: ...

    @property
    def weight_files(self) -> list[Path]:
        """With the configuration and the tokenizer, these decide the answers."""

    @property
    def reference_files(self) -> list[Path]:
        """What else the reference reads."""

    def layout(self, target: Target) -> Layout: ...

    def blueprint(self, options: ExportOptions, meta: TextMeta) -> Blueprint | None: ...

    def write_variant(self, job: Job) -> Variant: ...

    def network(self) -> Network:
        """`network.TransformersNetwork`, wherever the folder has safetensors."""


def pick_route(source: TextFolder, task: Task) -> Route:
    from tabship.exporter.text import direct

    if direct.builds(source, task):
        return direct.DirectRoute(source, task)
    from tabship.exporter.traced.route import OptimumRoute

    return OptimumRoute(source, task)
