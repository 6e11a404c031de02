"""What a browser that has one release must fetch for the next. It keeps parts by their hashes."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tabship.bundles.site import cuts, parts
from tabship.bundles.site.footprint import page_files
from tabship.bundles.site.index import Site, SiteModel, StoredFile
from tabship.bundles.site.paths import SitePath, default_path
from tabship.core.manifest import Export, Variant, pick_variant
from tabship.core.names import BROWSER_BACKENDS, Backend, Precision
from tabship.parity.release.changes import ReturnVisit

Parts = Mapping[str, int]
"""Sizes by hash."""


class Served(NamedTuple):
    folder: Path
    site: Site
    model: SiteModel
    precision: Precision

    def path(self, backend: Backend) -> SitePath | None:
        return default_path((path for path in self.model.paths if path.variant == self.precision), backend, [])

    def model_parts(self, path: SitePath | None) -> Parts:
        return _parts_of(self.model.files[name] for name in path.files) if path else {}

    def runtime_parts(self, path: SitePath | None) -> Parts:
        return _parts_of([self.site.runtimes[path.runtime].binary]) if path and path.runtime else {}


def _parts_of(files: Iterable[StoredFile]) -> Parts:
    return {part.sha256: part.bytes for file in files for part in file.parts}


def bytes_beyond(had: Parts, wanted: Parts) -> int:
    return sum(size for sha256, size in wanted.items() if sha256 not in had)


def parts_of_variant(model: SiteModel, precision: Precision) -> Parts:
    variant = pick_variant(model.variants, precision)
    return _parts_of(model.files[name] for name in (*model.assets, variant.graph().file, *variant.weights))


def parts_of_export(export: Export, variant: Variant) -> Parts:
    """As a site would cut them."""
    tensors, is_whole = cuts.tensors_by_file(export.folder, [variant]), not variant.weights
    return {
        part.sha256: part.bytes
        for name in (*export.manifest.assets, variant.graph().file, *variant.weights)
        for part in parts.cut(export.folder / name, name, is_whole, variant.narrow.get(name, ()), tensors.get(name))
    }


def between_sites(old: Served, new: Served) -> Iterator[ReturnVisit]:
    """The page is counted whole, since a host may send a file again whose bytes are the same."""
    for backend in BROWSER_BACKENDS:
        was, now = old.path(backend), new.path(backend)
        if now is None:
            continue
        model, runtime = new.model_parts(now), new.runtime_parts(now)
        page_bytes = sum((new.folder / name).stat().st_size for name in page_files(new.site, now))
        yield ReturnVisit(
            backend=backend,
            model_bytes=bytes_beyond(old.model_parts(was), model),
            other_bytes=bytes_beyond(old.runtime_parts(was), runtime) + page_bytes,
            first_visit_bytes=sum(model.values()) + sum(runtime.values()) + page_bytes,
        )
