"""What a graph computes from the encoder's tokens, whichever route makes it."""

from dataclasses import dataclass
from typing import ClassVar

from tabship.exporter.tensors import Tensors
from tabship.exporter.text.meta import Pooling


@dataclass(frozen=True)
class OwnHead:
    """The head that the checkpoint's class has in transformers."""

    output: ClassVar[str] = "logits"
    width: int
    class_suffix: str = "ForSequenceClassification"
    optimum_task: str = "text-classification"
    token_layer: str | None = None
    """For a head that reads each token, what transformers calls its linear layer."""
    columns: tuple[str, ...] = ()
    """The names under which transformers gives the logits, if it gives each of their columns apart."""


@dataclass(frozen=True)
class Dense:
    """Its tensors are `{name}.linear.weight`, and perhaps `{name}.linear.bias` and `{name}.residual.weight`."""

    name: str
    tensors: Tensors
    activation: str
    """A key of `graph.activations.ACTIVATIONS`, which transformers' `ACT2FN` has too."""
    residual: bool
    """Its input is added to its output, through a matrix if their widths differ."""


@dataclass(frozen=True)
class LayerNorm:
    """Its tensors are `{name}.norm.weight` and `{name}.norm.bias`."""

    epsilon: ClassVar[float] = 1e-5
    name: str
    tensors: Tensors


@dataclass(frozen=True)
class Normalize:
    """To length 1."""


@dataclass(frozen=True)
class Truncation:
    """Only the first numbers are kept."""

    width: int


Step = Dense | LayerNorm | Normalize | Truncation


@dataclass(frozen=True)
class Embedding:
    """The encoder's last hidden state, pooled and put through some steps. For a reranker, those end in its logits."""

    class_suffix: ClassVar[str] = ""
    optimum_task: ClassVar[str] = "feature-extraction"
    token_layer: ClassVar[None] = None
    columns: ClassVar[tuple[str, ...]] = ()
    width: int
    pooling: Pooling
    steps: tuple[Step, ...]
    skips_prompt: bool
    """The encoder reads a prompt, but its tokens are not pooled."""
    output: str = "sentence_embedding"

    @property
    def tensors(self) -> list[Tensors]:
        return [step.tensors for step in self.steps if isinstance(step, Dense | LayerNorm)]


Task = OwnHead | Embedding
