"""One variant of a model, from an export or from a site, to run without its checkpoint."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.bundles.site import parts
from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, Site, SiteModel, open_site
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.held_files import scratch_folder
from tabship.core.manifest import MANIFEST_NAME, META_NAME, AnyVariant, Export, Graph, Variant, pick_variant
from tabship.core.names import Precision, Target, Weights
from tabship.exporter.families.protocol import Answer, Family, Model, RunGraph
from tabship.exporter.families.registry import family_named
from tabship.exporter.weights.expansion import Plan, write_expanded
from tabship.parity.cpu_gate import last_report
from tabship.parity.cpu_session import open_graph
from tabship.parity.verdicts.verdict import Report, Verdict

_EXPANDED = Graph(file="expanded.onnx", compute="fp32")


@dataclass(frozen=True)
class StoredModel(ABC):
    folder: Path
    scratch: Path
    name: str
    family: Family
    target: Target
    precision: Precision
    download_bytes: int
    """Without the runtime."""
    has_failed: bool

    @cached_property
    def model(self) -> Model:
        return self.family.open_model(self._assets())

    @cached_property
    def meta(self) -> dict[str, Any]:
        return dict(read_json(self._fetch(META_NAME)))

    def read_file(self, name: str) -> bytes:
        return self._fetch(name).read_bytes()

    def open_graph(self, weights: Weights, threads: int | None = None) -> tuple[RunGraph, Weights]:
        """On the CPU, in fp32. It also says whether there were any weights to expand."""
        path = self._graph()
        if weights == "packed" or self.precision in ("fp16", "fp32") or not (plan := self._expansion(path)):
            return open_graph(path.parent, Graph(file=path.name, compute="fp32"), threads), "packed"
        # From a file, onnxruntime takes in a matrix at a time, so the weights are never in memory twice.
        write_expanded(self.scratch, plan)
        run = open_graph(self.scratch, _EXPANDED, threads)
        with suppress(PermissionError):
            (self.scratch / plan.file).unlink()
        return run, "expanded"

    def answerer(self, weights: Weights) -> Answer:
        return self.model.answerer(self.open_graph(weights)[0], self.target)

    def _expansion(self, path: Path) -> Plan | None:
        """It leaves the expanded graph and the weight files in `scratch`."""
        # Here, because onnx_ir takes over a second to import.
        from tabship.exporter.passes.weight_expansion import expanded_graph

        if expanded := expanded_graph(path):
            (self.scratch / _EXPANDED.file).write_bytes(expanded.graph)
        return expanded.plan if expanded else None

    @abstractmethod
    def _fetch(self, name: str) -> Path:
        """A file of the model's, held to its hash."""

    @abstractmethod
    def _assets(self) -> Path: ...

    @abstractmethod
    def _graph(self) -> Path:
        """The one that computes in fp32, with its weights beside it."""


@dataclass(frozen=True)
class InExport(StoredModel):
    export: Export
    variant: Variant

    def _fetch(self, name: str) -> Path:
        self.export.prove([name])
        return self.folder / name

    def _assets(self) -> Path:
        self.export.prove(self.export.manifest.assets)
        return self.folder

    def _graph(self) -> Path:
        self.export.prove(self.variant.weights)
        return self._fetch(self.variant.graph().file)

    def _expansion(self, path: Path) -> Plan | None:
        plan = super()._expansion(path) if self.variant.weights else None
        # onnxruntime reads a graph's weights from its own folder alone.
        for name in self.variant.weights if plan else ():
            shutil.copyfile(self.folder / name, self.scratch / name)
        return plan


@dataclass(frozen=True)
class InSite(StoredModel):
    site: Site
    entry: SiteModel

    def _fetch(self, name: str, widen: bool = False) -> Path:
        parts.rejoin(self.folder, self.entry.files[name], self.scratch / name, widen)
        return self.scratch / name

    def _assets(self) -> Path:
        for asset in self.entry.assets:
            self._fetch(asset)
        return self.scratch

    def _graph(self) -> Path:
        variant = pick_variant(self.entry.variants, self.precision)
        for name in variant.weights:
            self._fetch(name, variant.graph().widen)
        return self._fetch(variant.graph().file)

    def _expansion(self, path: Path) -> Plan | None:
        variant = pick_variant(self.entry.variants, self.precision)
        for graph in variant.graphs:
            if graph.expansion:
                self._fetch(graph.file).replace(self.scratch / _EXPANDED.file)
                return Plan.read(self._fetch(graph.expansion.plan))
        return super()._expansion(path) if variant.weights else None


def open_stored(
    stack: ExitStack, folder: Path, precision: str | None, model: str | None, flag: str | None = "--precision"
) -> InExport | InSite:
    """By default it is the first variant that has failed no gate. Its temporary files last as long as `stack`.

    If all have failed, it asks for one to be named by `flag`. Without a `flag`, it takes the first.
    """
    if (folder / SITE_NAME).exists():
        site = open_site(folder)
        entry = site.model(model)
        served, has_failed = _chosen(folder, entry.variants, _site_verdicts(folder, entry, precision), precision, flag)
        size = served.download_bytes(entry.assets, lambda name: entry.files[name].download_bytes)
        about = entry.name, family_named(entry.family), entry.target, served.precision, size, has_failed
        return InSite(folder, stack.enter_context(scratch_folder()), *about, site, entry)
    if not (folder / MANIFEST_NAME).exists():
        raise InputError(f"{folder} has no {MANIFEST_NAME} or {SITE_NAME}. Point to an export or a site.")
    export = Export.unproved(folder)
    manifest, report = export.manifest, last_report(export)
    variant, has_failed = _chosen(folder, manifest.variants, report.verdicts if report else [], precision, flag)
    size = export.download_bytes(variant)
    about = manifest.source.name, family_named(manifest.family), manifest.target, variant.precision, size, has_failed
    return InExport(folder, stack.enter_context(scratch_folder()), *about, export, variant)


def _site_verdicts(folder: Path, entry: SiteModel, precision: str | None) -> list[Verdict]:
    """A variant that is named runs without a record too."""
    remedy = "Bundle it again, or name a precision."
    try:
        own = [v for v in Report.read(folder / VERDICTS_NAME, remedy).verdicts if v.model == entry.name]
        if not own:
            raise InputError(f"{folder} records no gate for {entry.name}. {remedy}")
    except InputError:
        if precision is None:
            raise
        return []
    return own


def _chosen(
    folder: Path, variants: Sequence[AnyVariant], verdicts: Sequence[Verdict], precision: str | None, flag: str | None
) -> tuple[AnyVariant, bool]:
    failed = {verdict.variant for verdict in verdicts if verdict.status == "failed"}
    sound = next((variant.precision for variant in variants if variant.precision not in failed), None)
    if flag and not (precision or sound):
        raise InputError(
            f"Every variant has failed a gate in {folder}. To run one all the same, add {flag} {variants[0].precision}."
        )
    variant = pick_variant(variants, precision or sound)
    return variant, variant.precision in failed
