"""A site's `site.json`: what the browser library reads first."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from tabship.bundles.site.hosts import DEFAULT_HOST
from tabship.bundles.site.paths import MemoryAllowance, ModelFiles, SitePath
from tabship.bundles.site.security_policy import with_policy
from tabship.core.bit_packing import NarrowRun
from tabship.core.documents import Document, RelativePath
from tabship.core.errors import InputError
from tabship.core.files import read_json, require_file, sha256_of_file, sha256_of_json
from tabship.core.limits import Limits
from tabship.core.manifest import Count, FileRecord, Graph, Provenance, VariantOf, require_consistent
from tabship.core.names import BROWSER_BACKENDS, Backend, Precision, Target, Weights
from tabship.core.run import PathKey

SITE_NAME = "site.json"
VERDICTS_NAME = "verdicts.json"
# What a Space adds to the pages that it serves: its variables as plain strings, and tags for link previews.
_HOST_ADDITIONS = re.compile(
    r'<script>window\.huggingface=\{variables:\{(?:"[^"\\<]*":"[^"\\<]*",?)*\}\};</script>'
    r'|<meta (?:property|name)="(?:og|twitter):[\w:]+" content="[^"<]*" ?/?>'
)


class Part(FileRecord):
    path: RelativePath
    url: str | None = None
    """Where the page fetches it, if publishing put it on another host."""
    narrow: list[NarrowRun] | None = None
    """What is bit-packed in it. Its `bytes` and its hash are those of the packed form."""


class StoredFile(FileRecord):
    """A file as the byte slices that the page fetches, verifies and joins."""

    parts: list[Part]

    @property
    def download_bytes(self) -> int:
        return sum(part.bytes for part in self.parts)


class Expansion(BaseModel):
    plan: RelativePath
    """The file that says which stored tensors make each expanded matrix."""
    memory_bytes: dict[Backend, Count] = Field(min_length=1)
    """An estimate of the tab's peak, by which the page decides whether to expand."""


class Kernels(BaseModel):
    """What the kernels read in place of a graph's file."""

    plan: RelativePath
    constants: RelativePath
    largest_buffer_bytes: Count


class SiteGraph(Graph):
    widen: bool
    """The graph reads its fp16 weight files as fp32, so the page converts them while loading."""
    probe_logits: list[float]
    """What these weights give for the probe in fp32 on a CPU."""
    weights: Weights = "packed"
    expansion: Expansion | None = None
    kernels: Kernels | None = None
    not_lowered: str | None = None
    """Why a graph that computes in fp32 over packed weights has no `kernels`."""

    @property
    def files(self) -> list[str]:
        expansion = [self.expansion.plan] if self.expansion else []
        kernels = [self.kernels.plan, self.kernels.constants] if self.kernels else []
        return [self.file, *expansion, *kernels]


SiteVariant = VariantOf[SiteGraph]


class PageInput(BaseModel):
    """A case as JSON texts, since JavaScript's own parser loses key order and the spelling of floats."""

    state_json: str
    questions_json: str
    min_confidence: float | dict[str, float] | None


class SiteModel(BaseModel):
    name: str
    family: str
    target: Target
    source: Provenance
    model_sha256: str
    parameters: Count
    multiply_adds_per_token: Count
    attention_heads: Count | None = None
    assets: list[RelativePath]
    variants: list[SiteVariant]
    limits: dict[Precision, Limits]
    files: dict[str, StoredFile]
    probe: PageInput
    examples: RelativePath
    answers: RelativePath
    paths: list[SitePath] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_consistent(self.variants, self.assets, self.files, self.limits)
        if unknown := {name for path in self.paths for name in path.files} - self.files.keys():
            raise ValueError(f"{min(unknown)!r} is not among the `files`")
        return self

    def spare_paths(self) -> dict[PathKey, Literal["engine", "weights"]]:
        """Those whose work a better one does, each with the setting that must name it for `check` to run it."""
        return {
            path.path: "weights" if path.weights == "expanded" else "engine"
            for path in self.paths
            if path.needs_proof and path.compute == "fp32"
        }


class Runtime(BaseModel):
    script: RelativePath
    loader: RelativePath
    binary: StoredFile


class WalkStep(BaseModel):
    """One of the three, each a CSS selector."""

    click: str | None = None
    fill: str | None = None
    wait: str | None = None
    text: str = ""

    @property
    def selector(self) -> str:
        return self.click or self.fill or self.wait or "body"


class Walk(BaseModel):
    """An app's main path, for `check`."""

    recorded: str
    """Selects what the page shows, or plays back, before any download."""
    live: list[WalkStep]


class SiteApp(BaseModel):
    name: str
    title: str
    page: RelativePath
    hosts: list[str]
    walk: Walk


class Site(Document):
    format: str = "tabship-site"
    version: int = 2
    tabship_version: str
    title: str
    license: str | None
    host: str = DEFAULT_HOST
    gateway: bool = False
    models: list[SiteModel] = Field(min_length=1)
    runtimes: dict[str, Runtime]
    memory: MemoryAllowance = MemoryAllowance()
    tokenizers: RelativePath
    code: list[RelativePath]
    """The pages, and the scripts and data that they run."""
    apps: list[SiteApp] = Field(default_factory=list)
    edition: str | None = None
    """A digest of the site, which its library holds too. By it an open tab knows that the site was replaced."""

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        """Version 1 lists no paths. It keeps its number, which says what its own library can read."""
        if not self.runtimes.keys() >= set(BROWSER_BACKENDS):
            raise ValueError("a runtime is missing")
        for model in self.models if self.version == 1 else ():
            model.paths = self.files_of(model).paths(["onnxruntime"])
        return self

    def files_of(self, model: SiteModel) -> ModelFiles:
        file_bytes = {name: file.bytes for name, file in model.files.items()}
        saved_bytes = {name: file.bytes - file.download_bytes for name, file in model.files.items()}
        runtime_bytes = {backend: runtime.binary.bytes for backend, runtime in self.runtimes.items()}
        return ModelFiles(model.variants, model.assets, file_bytes, saved_bytes, runtime_bytes, model.attention_heads)

    @property
    def references(self) -> list[str]:
        """The files that hold PyTorch's answers."""
        return [name for model in self.models for name in (model.examples, model.answers)]

    def model(self, name: str | None) -> SiteModel:
        """The model of that name, or the first."""
        for model in self.models:
            if name in (None, model.name):
                return model
        raise InputError(f"The site has no model {name!r}. Choose from: {', '.join(m.name for m in self.models)}.")

    def judged_files(self, path_of: Callable[[str], Path]) -> dict[str, str]:
        """The hashes that a verdict is about. The page proves the stored files' hashes as it loads them."""
        paths = {
            name: require_file(path_of(name), "Run `tabship bundle` again.") for name in (*self.code, *self.references)
        }
        return {
            SITE_NAME: sha256_of_json(_as_bundled(read_json(path_of(SITE_NAME)))),
            **{name: _sha256_of_code(path) for name, path in paths.items()},
            **{f"runtime:{backend}": runtime.binary.sha256 for backend, runtime in self.runtimes.items()},
            **{f"{model.name}:{name}": file.sha256 for model in self.models for name, file in model.files.items()},
        }


def _as_bundled(index: Any) -> Any:
    """`site.json` without the addresses that publishing gives its parts. The page holds each part to its hash."""
    if isinstance(index, dict):
        return {key: _as_bundled(value) for key, value in index.items() if value is not None and key != "url"}
    return [_as_bundled(value) for value in index] if isinstance(index, list) else index


def _sha256_of_code(path: Path) -> str:
    """A page counts with its default policy, which publishing may widen, and without what a host adds to it."""
    if path.suffix != ".html":
        return sha256_of_file(path)
    page = _HOST_ADDITIONS.sub("", path.read_text(encoding="utf-8", errors="replace"))
    return hashlib.sha256(with_policy(page).encode()).hexdigest()


def open_site(folder: Path) -> Site:
    return Site.read(folder / SITE_NAME, "Point to a folder that `tabship bundle` wrote.")
