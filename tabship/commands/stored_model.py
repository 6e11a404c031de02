"""One variant of a model, from an export or from a site, to run without its checkpoint."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.bundles.site import parts
from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, Site, SiteModel, open_site
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.held_files import scratch_folder
from tabship.core.manifest import MANIFEST_NAME, META_NAME, Export, Variant, pick_variant
from tabship.core.names import Precision, Target
from tabship.exporter.families.protocol import Answer, Family, Model, RunGraph
from tabship.exporter.families.registry import family_named
from tabship.parity.cpu_gate import last_report
from tabship.parity.cpu_session import open_graph
from tabship.parity.verdicts.verdict import Report, Verdict


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    assets: Path
    family: Family
    target: Target
    precision: Precision
    download_bytes: int
    """Without the runtime."""

    @cached_property
    def model(self) -> Model:
        return self.family.open_model(self.assets)

    @cached_property
    def meta(self) -> dict[str, Any]:
        return dict(read_json(self.assets / META_NAME))

    def open_graph(self) -> RunGraph:
        """The one that computes in fp32, on the CPU."""
        raise NotImplementedError

    def answerer(self) -> Answer:
        return self.model.answerer(self.open_graph(), self.target)


@dataclass(frozen=True)
class InExport(StoredModel):
    export: Export
    variant: Variant

    def open_graph(self) -> RunGraph:
        return open_graph(self.folder, self.variant.graph())


@dataclass(frozen=True)
class InSite(StoredModel):
    site: Site
    entry: SiteModel

    def open_graph(self) -> RunGraph:
        variant = pick_variant(self.entry.variants, self.precision)
        graph, files = variant.graph(), self.entry.files
        parts.rejoin(self.folder, files[graph.file], self.assets / graph.file)
        for weights in variant.weights:
            parts.rejoin(self.folder, files[weights], self.assets / weights, widen=graph.widen)
        return open_graph(self.assets, graph)


def open_stored(stack: ExitStack, folder: Path, precision: str | None, model: str | None) -> InExport | InSite:
    """By default it is the first variant that has failed no gate. A site's files last as long as `stack`."""
    if (folder / SITE_NAME).exists():
        return _in_site(stack, folder, precision, model)
    if not (folder / MANIFEST_NAME).exists():
        raise InputError(f"{folder} is neither an export nor a site. Point to a folder that tabship wrote.")
    export = Export.open(folder)
    manifest, report = export.manifest, last_report(export)
    precisions = [variant.precision for variant in manifest.variants]
    variant = pick_variant(
        manifest.variants, precision or _first_sound(folder, precisions, report.verdicts if report else [])
    )
    family, size = family_named(manifest.family), export.download_bytes(variant)
    return InExport(folder, folder, family, manifest.target, variant.precision, size, export, variant)


def _in_site(stack: ExitStack, folder: Path, precision: str | None, model: str | None) -> InSite:
    site = open_site(folder)
    entry = site.model(model)
    if precision is None:
        record = Report.read(folder / VERDICTS_NAME, "Run `tabship bundle` again, or name a --precision.")
        own = [verdict for verdict in record.verdicts if verdict.model == entry.name]
        if not own:
            raise InputError(f"{folder} records no gate for {entry.name}. Bundle it again, or name a --precision.")
        precision = _first_sound(folder, [variant.precision for variant in entry.variants], own)
    variant, scratch = pick_variant(entry.variants, precision), stack.enter_context(scratch_folder())
    for asset in entry.assets:
        parts.rejoin(folder, entry.files[asset], scratch / asset)
    size = variant.download_bytes(entry.assets, lambda name: entry.files[name].download_bytes)
    return InSite(folder, scratch, family_named(entry.family), entry.target, variant.precision, size, site, entry)


def _first_sound(folder: Path, precisions: Sequence[str], verdicts: Sequence[Verdict]) -> str:
    failed = {verdict.variant for verdict in verdicts if verdict.status == "failed"}
    for precision in precisions:
        if precision not in failed:
            return precision
    raise InputError(
        f"Every variant has failed a gate in {folder}. To run one all the same, add --precision {precisions[0]}."
    )
