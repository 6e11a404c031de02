"""What the stages need from a model family."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from tabship.core.cases import CasesFile
from tabship.core.manifest import Precision, Target, Variant
from tabship.core.outcomes import Case, Outcome
from tabship.core.progress import Progress

Arrays = Mapping[str, NDArray[Any]]
RunGraph = Callable[[Arrays], Arrays]
Answer = Callable[[Case], Outcome]


class Reference(NamedTuple):
    """PyTorch's fp32 answers."""

    whole: Answer
    cut: Answer
    """From the layers that the cut graph keeps."""


@dataclass(frozen=True)
class ExportOptions:
    target: Target
    fp16_compute: bool = True
    laya_calibration: Path | None = None


class Checkpoint(Protocol):
    """A checkpoint whose files have been validated. Its weights are read only when needed."""

    @property
    def parameters(self) -> int: ...

    @property
    def multiply_adds_per_token(self) -> int: ...

    def sha256(self) -> str:
        """One digest over every file that decides the model's answers."""

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        """Write `meta.json` and whatever else all variants share, and return the names."""

    def write_variant(self, folder: Path, precision: Precision, options: ExportOptions) -> Variant: ...

    def reference(self, assets: Path) -> Reference: ...


class Model(Protocol):
    """An exported model's assets: everything needed to put a case to its graphs."""

    def builtin_cases(self) -> list[Case]:
        """The default parity cases. They end with `own_cases`."""

    def own_cases(self) -> list[Case]:
        """Cases made from what the checkpoint says of its own use. They join the user's cases too."""

    def example_cases(self) -> list[Case]:
        """What the page offers, its default first."""

    def probe_case(self) -> Case:
        """A short case of at least 64 tokens, on which a page proves its backend."""

    def read_cases(self, file: CasesFile) -> Iterator[Case]:
        """The user's cases, each checked against this model."""

    def answerer(self, run: RunGraph, target: Target) -> Answer: ...


class Family(Protocol):
    name: str
    description: str
    marker: str
    """The file by which a checkpoint of this family is recognised."""
    file_patterns: tuple[str, ...]
    default_precision: Precision

    def resolve_alias(self, name: str) -> str | None:
        """The Hub id, with any subfolder, that a short name stands for."""

    def open_checkpoint(self, folder: Path) -> Checkpoint: ...

    def open_model(self, assets: Path) -> Model: ...
