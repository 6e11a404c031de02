"""What a way from a transformers folder to graphs provides. `direct.py` is one, and `traced/` the other."""

from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from tabship.core.manifest import RouteName, Variant
from tabship.core.names import Precision, Target
from tabship.exporter.families.protocol import Arrays, ExportOptions
from tabship.exporter.text.meta import Layout, TextMeta
from tabship.exporter.text.model import TextModel
from tabship.exporter.variants import Blueprint


class Network(Protocol):
    """The reference. It takes the tokenizer's int64 arrays for one text or pair, and `pooling_mask`: [1, tokens]."""

    def output(self, inputs: Arrays) -> NDArray[Any]:
        """The task's output, [1, width] or [1, tokens, width]."""

    def layers(self, inputs: Arrays) -> Arrays:
        """The outputs of at least the layers that the graphs tap, each [rows, width]."""


class Route(Protocol):
    """Making one validates the folder for it."""

    name: RouteName
    weight_files: list[Path]
    """With the configuration and the tokenizer, these decide the answers."""
    reference_files: list[Path]
    """What else the reference reads."""

    @property
    def parameters(self) -> int: ...

    @property
    def multiply_adds_per_token(self) -> int: ...

    @property
    def positions(self) -> int | None:
        """The most tokens that the model has positions for."""

    def layout(self, target: Target) -> Layout: ...

    def blueprint(self, options: ExportOptions, meta: TextMeta) -> Blueprint | None: ...

    def write_variant(
        self, folder: Path, precision: Precision, options: ExportOptions, model: TextModel[Any]
    ) -> Variant:
        """`model` is opened on the assets, which `folder` holds already."""

    def network(self) -> Network:
        """`network.TransformersNetwork`, wherever the folder has safetensors."""
