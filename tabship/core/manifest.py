"""An export folder and its `manifest.json`."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field, field_validator, model_validator

from tabship.core.bit_packing import NarrowRun, saved_bytes
from tabship.core.documents import Document, RelativePath
from tabship.core.errors import InputError
from tabship.core.files import require_file, sha256_of_file, sha256_of_json
from tabship.core.limits import Limits
from tabship.core.names import Compute, Precision, Target
from tabship.core.trials import Trial

MANIFEST_NAME = "manifest.json"
GATE_NAME = "gate"
META_NAME = "meta.json"
TOKENIZER_NAME = "tokenizer.json"
MODEL_LICENSE_NAME = "MODEL_LICENSE.txt"

RouteName = Literal["direct", "optimum"]
ReferenceName = Literal["pytorch", "onnx"]
Count = Annotated[int, Field(ge=0, lt=2**53)]
"""Within what a page can read exactly."""


class Provenance(BaseModel):
    """Where a model came from, in terms that are safe to publish."""

    name: str
    revision: str | None
    license: str | None
    sha256: str
    """One digest over every checkpoint file that the export read."""


class Source(Provenance):
    location: str
    """A Hub id or an absolute path. The gates find the checkpoint by it; it never reaches a site."""
    subfolder: str | None


class FileRecord(BaseModel):
    bytes: Count
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(bytes=path.stat().st_size, sha256=sha256_of_file(path))


class Graph(BaseModel):
    file: RelativePath
    compute: Compute
    cache: list[str] = []
    """The outputs that a later run takes back in, which a page leaves on the GPU."""

    @property
    def files(self) -> list[str]:
        return [self.file]


GraphType = TypeVar("GraphType", bound=Graph)


class VariantOf(BaseModel, Generic[GraphType]):
    """One set of weights, and the graphs that share it."""

    precision: Precision
    weights: list[RelativePath]
    """Empty when the one graph holds them itself."""
    graphs: list[GraphType]
    largest_tensor_bytes: Count
    route: RouteName = "direct"
    """Whether its graphs were written straight from the weights, or traced by Optimum."""
    reference: ReferenceName = "pytorch"
    """What the gates hold it to. A source without PyTorch weights has only its own fp32 ONNX graph."""
    calibrated: bool = False

    @field_validator("graphs", mode="before")
    @classmethod
    def _migrated(cls, graphs: Any) -> Any:
        """The first release wrote a graph of a few layers for its gate, which must not pass for the model."""
        if not isinstance(graphs, list):
            return graphs
        return [graph for graph in graphs if not (isinstance(graph, dict) and graph.get("cut"))]

    def has_graph(self, compute: Compute) -> bool:
        return any(graph.compute == compute for graph in self.graphs)

    def graph(self, compute: Compute = "fp32") -> GraphType:
        """The one over the weights as they are stored. Every variant has one in fp32."""
        return next(graph for graph in self.graphs if graph.compute == compute)

    def download_bytes(self, assets: Sequence[str], bytes_of: Callable[[str], int]) -> int:
        """What a visitor fetches for this variant, the runtime aside."""
        return max(bytes_of(graph.file) for graph in self.graphs) + sum(map(bytes_of, (*assets, *self.weights)))


class Rounding(BaseModel):
    """What the export of a retrain needs, to round its frozen layers as this variant did."""

    mean_bits: float
    public_ids: str
    """The tokens whose embeddings got most care, with spaces between them."""
    matrices: dict[str, tuple[str, int]]
    """Each one's digest before rounding, and its bits."""


class Variant(VariantOf[Graph]):
    rounding: Rounding | None = None
    narrow: dict[RelativePath, list[NarrowRun]] = {}
    """By weight file, what a site packs for the download."""

    def download_bytes(self, assets: Sequence[str], bytes_of: Callable[[str], int]) -> int:
        return super().download_bytes(assets, bytes_of) - sum(map(saved_bytes, self.narrow.values()))


AnyVariant = TypeVar("AnyVariant", bound=VariantOf[Any])


def pick_variant(variants: Sequence[AnyVariant], precision: str | None) -> AnyVariant:
    """The variant of that precision, or the first."""
    for variant in variants:
        if precision in (None, variant.precision):
            return variant
    raise InputError(f"There is no {precision} variant. Choose from: {', '.join(v.precision for v in variants)}.")


def require_consistent(
    variants: Sequence[VariantOf[GraphType]], assets: Sequence[str], files: Container[str], limits: Container[str]
) -> None:
    """For a validator: whatever a model's description refers to, it must also list."""
    if not variants:
        raise ValueError("there is no variant")
    for variant in variants:
        if not variant.has_graph("fp32") or variant.precision not in limits:
            raise ValueError(f"the {variant.precision} variant lacks its fp32 graph or its limits")
        for name in (*assets, *variant.weights, *(name for graph in variant.graphs for name in graph.files)):
            if name not in files:
                raise ValueError(f"{name!r} is not among the `files`")
        if not all(graph.file.endswith(".onnx") for graph in variant.graphs):
            raise ValueError(f"a graph of the {variant.precision} variant is not an ONNX file")


class CalibrationRecord(BaseModel):
    """What the calibrated variants were fitted on."""

    cases: int
    own_cases: int
    """Those that came from the user's file. The rest are built in."""
    tokens: int
    states: list[str]
    """A short hash of each state that took part, by which a gate knows the cases that it cannot judge fairly.
    Those of the user's own states are made with a key that no export holds."""
    bits: dict[Precision, dict[str, int]] = {}
    """Each matrix's width in the int4 and int6 variants."""


class Manifest(Document):
    format: str = "tabship-export"
    version: int = 1
    tabship_version: str
    family: str
    target: Target
    source: Source
    parameters: Count
    multiply_adds_per_token: Count
    attention_heads: Count | None = None
    assets: list[RelativePath]
    """The files that every variant needs, such as `meta.json` and the tokenizer. A page fetches only these and a
    variant's own before it answers."""
    variants: list[Variant]
    limits: dict[Precision, Limits]
    """The family's defaults, or those that `--precision auto` searched under."""
    files: dict[RelativePath, FileRecord]
    calibration: CalibrationRecord | None = None
    trials: list[Trial] = Field(default_factory=list)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_consistent(self.variants, self.assets, self.files, self.limits)
        return self

    @property
    def model_sha256(self) -> str:
        """Changes exactly when PyTorch's answers may: with the checkpoint or its calibration, not the precision."""
        return sha256_of_json([self.source.sha256, *(self.files[name].sha256 for name in self.assets)])


@dataclass(frozen=True)
class Export:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read an export folder, and prove that its files are the ones that the manifest lists."""
        export = cls.unproved(folder)
        export.prove(export.manifest.files)
        return export

    @classmethod
    def unproved(cls, folder: Path) -> Self:
        return cls(folder, Manifest.read(folder / MANIFEST_NAME, "Point to a folder that `tabship export` wrote."))

    def prove(self, names: Iterable[str]) -> None:
        for name in names:
            path, record = self.folder / name, self.manifest.files[name]
            found = FileRecord.of(require_file(path, "Run `tabship export` again."))
            if found != record:
                cause = (
                    "has changed" if found.bytes == record.bytes else f"has {found.bytes} bytes, not {record.bytes},"
                )
                raise InputError(f"{path} {cause} since it was exported. Run `tabship export` again.")

    @property
    def gate_folder(self) -> Path:
        """Where the gates keep PyTorch's answers and their last report."""
        return self.folder / GATE_NAME

    @property
    def file_hashes(self) -> dict[str, str]:
        return {name: record.sha256 for name, record in self.manifest.files.items()}

    def download_bytes(self, variant: Variant) -> int:
        return variant.download_bytes(self.manifest.assets, lambda name: self.manifest.files[name].bytes)
