"""What a text encoder's description provides, whatever its architecture."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import onnx_ir as ir

from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.tokens import Tokens
from tabship.exporter.tensors import Shapes


class HeadLayer(NamedTuple):
    """A linear layer of a task's head, and what follows it."""

    name: str
    width: int
    activation: str = "linear"
    bias: bool = True
    norm: str | None = None
    norm_bias: bool = False
    norm_epsilon: float = 0

    def shapes(self, inputs: int) -> Shapes:
        vectors = {
            f"{self.name}.bias": self.bias,
            f"{self.norm}.weight": self.norm,
            f"{self.norm}.bias": self.norm_bias,
        }
        return {f"{self.name}.weight": (self.width, inputs)} | {
            name: (self.width,) for name in vectors if vectors[name]
        }


class Encoder(Protocol):
    """A validated configuration. A `prefix` comes before the name of each of the encoder's own tensors."""

    hidden_size: int
    num_attention_heads: int
    max_position_embeddings: int

    @property
    def base_name(self) -> str:
        """Of the encoder within a model that has a head."""

    @property
    def has_types(self) -> bool: ...

    @property
    def is_rotary(self) -> bool: ...

    @property
    def unplaced_id(self) -> int | None:
        """A token of this id has that number as its position, and the others count on from it."""

    def shapes(self, prefix: str) -> Shapes: ...

    def joined(self, prefix: str) -> dict[str, list[str]]:
        """The tensors that `encode` wants besides, each made of others' rows."""

    def text_head(self, width: int) -> Sequence[HeadLayer]:
        """Over a text's pooled tokens."""

    def token_head(self, width: int, name: str) -> Sequence[HeadLayer]:
        """`name` is what most architectures call its one layer."""

    def encode(self, layers: Layers, prefix: str, tokens: Tokens, special_ids: Sequence[int]) -> tuple[ir.Value, float]:
        """The last layer's output times some scale, and that scale."""
