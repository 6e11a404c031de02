"""The decision benchmark's work folder: the models that it compares, and what has been measured on them."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from harness import Cost
from tabship.core.bit_packing import saved_bytes
from tabship.core.documents import Document
from tabship.core.manifest import MANIFEST_NAME, Export
from tabship.core.names import Target
from tabship.core.output import write_text
from tabship.exporter.families.decision.config import TOKENIZER_NAME
from traced_decision import GRAPH_NAME, WEIGHTS_NAME

TRACED, CLEANED, TRACED_INT4 = "traced int8", "cleaned int8", "traced int4"
UNCALIBRATED, INT8, INT6, INT4 = "tabship int8, uncalibrated", "tabship int8", "tabship int6", "tabship int4"
SEARCHED = "tabship auto"


class Fidelity(BaseModel):
    questions: int
    same_top: int
    mean_dp: float
    worst_dp: float
    inputs_sha256: str = ""
    """Of the model's files and the cases."""

    def cells(self) -> list[str]:
        return [f"{self.same_top} of {self.questions}", f"{self.mean_dp:.3g}", f"{self.worst_dp:.3g}"]


class Timing(BaseModel):
    """One way to run one model in a browser."""

    model: str
    backend: str
    path: str = ""
    default: bool = True
    """Whether a page takes this path unless it is told otherwise."""
    device: str
    software: bool
    """On a software GPU, whose times say nothing about a target."""
    threads: int
    stages_ms: dict[str, float]
    """From weights in the browser's cache to a first answer: `read`, `start` and `answer`."""
    median_ms: dict[str, float]

    @property
    def first_answer_ms(self) -> float:
        return sum(self.stages_ms.values())


class Results(Document):
    format: str = "tabship-decision-benchmark"
    version: int = 1
    checkpoint_sha256: str
    costs: dict[str, Cost] = Field(default_factory=dict)
    """By stage."""
    cases: str = ""
    fidelity: dict[str, Fidelity] = Field(default_factory=dict)
    timings: list[Timing] = Field(default_factory=list)


@dataclass(frozen=True)
class Entrant:
    folder: Path
    graph: str
    weights: list[str]
    target: Target
    saved_bytes: int = 0
    """By bit-packing, in a site."""

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in (self.graph, *self.weights)]


class Work:
    def __init__(self, folder: Path, checkpoint_sha256: str) -> None:
        self.folder = folder
        self.trace, self.traced, self.traced_int4 = folder / "trace", folder / "traced", folder / "traced-int4"
        self.uncalibrated, self.calibrated, self.site = folder / "export", folder / "calibrated", folder / "site"
        self.searched = folder / "auto"
        self._path = folder / "results.json"
        self.results = Results.read(self._path) if self._path.exists() else Results(checkpoint_sha256=checkpoint_sha256)
        if self.results.checkpoint_sha256 != checkpoint_sha256:
            raise SystemExit(f"{folder} holds the work for another checkpoint. Pass another --work.")
        self.save()

    def save(self) -> None:
        write_text(self._path, self.results.to_json())

    def exports(self) -> list[Export]:
        folders = (self.searched, self.uncalibrated, self.calibrated)
        return [Export.open(folder) for folder in folders if (folder / MANIFEST_NAME).exists()]

    def shipped(self) -> Export:
        """The export that is timed. Calibration changes the values of int8's weights, and nothing else."""
        if not (exports := [export for export in self.exports() if export.folder != self.searched]):
            raise SystemExit("This needs one of tabship's exports. Run the stage `export` or `calibrate` first.")
        return exports[-1]

    def entrants(self) -> dict[str, Entrant]:
        """The models that have been made so far."""
        found = {
            label: Entrant(folder, GRAPH_NAME, [WEIGHTS_NAME], "portable")
            for label, folder in ((TRACED, self.traced), (TRACED_INT4, self.traced_int4))
            if (folder / GRAPH_NAME).exists()
        }
        for export in self.exports():
            for variant in export.manifest.variants:
                file, saved = variant.graph().file, sum(map(saved_bytes, variant.narrow.values()))
                label = self.label(export, variant.precision)
                found[label] = Entrant(export.folder, file, variant.weights, export.manifest.target, saved)
        return found

    def label(self, export: Export, precision: str) -> str:
        return {self.uncalibrated: UNCALIBRATED, self.searched: SEARCHED}.get(export.folder, f"tabship {precision}")

    def megabytes(self) -> dict[str, float]:
        """Each model's weights and graph, with the tokenizer."""
        if not (exports := self.exports()):
            return {}
        tokenizer = exports[0].folder / TOKENIZER_NAME
        return {
            label: (sum(path.stat().st_size for path in (*entrant.files, tokenizer)) - entrant.saved_bytes) / 1e6
            for label, entrant in self.entrants().items()
        }
