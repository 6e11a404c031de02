"""Turning what the user names into a checkpoint on disk, and its family."""

from dataclasses import dataclass
from pathlib import Path

import yaml
from huggingface_hub import metadata_load

from tabship.core.errors import InputError
from tabship.core.manifest import Source
from tabship.exporter import hub
from tabship.exporter.families import FAMILIES
from tabship.exporter.families.protocol import Family

_LICENSE_FILES = ("LICENSE", "LICENSE.txt", "LICENSE.md")


@dataclass(frozen=True)
class Located:
    family: Family
    root: Path
    subfolder: str | None
    hub_id: str | None = None

    @property
    def folder(self) -> Path:
        return self.root / (self.subfolder or "")

    def _nearest(self, *names: str) -> Path | None:
        candidates = (folder / name for folder in (self.folder, self.root) for name in names)
        return next((path for path in candidates if path.is_file()), None)

    @property
    def license_file(self) -> Path | None:
        return self._nearest(*_LICENSE_FILES)

    def describe(self, sha256: str) -> Source:
        name = "/".join(filter(None, [self.hub_id or self.root.resolve().name, self.subfolder]))
        in_hub_cache = self.root.resolve().parent.name == "snapshots"
        return Source(
            name=name,
            revision=self.root.resolve().name if in_hub_cache else None,
            license=self._card_license(),
            sha256=sha256,
            location=self.hub_id or str(self.root.resolve()),
            subfolder=self.subfolder,
        )

    def _card_license(self) -> str | None:
        card = self._nearest("README.md")
        try:
            found = (metadata_load(card) or {}).get("license") if card else None
        except (ValueError, yaml.YAMLError):
            # A README that is no model card says nothing about the licence.
            return None
        return ", ".join(map(str, found)) if isinstance(found, list) else found and str(found)


def locate(source: str, revision: str | None = None, subfolder: str | None = None) -> Located:
    """Find a checkpoint by its folder, its Hub id (with or without `/subfolder`) or a family's alias."""
    subfolder = subfolder.strip("/") if subfolder else None
    path = Path(source).expanduser()
    if path.is_file():
        raise InputError(f"{path} is a file. Pass the checkpoint's folder, which is probably {path.parent}.")
    if path.is_dir():
        if revision:
            raise InputError(f"{path} is a local folder, which has no revisions. Leave out --revision.")
        return Located(_family_of(path / (subfolder or ""), str(path / (subfolder or ""))), path, subfolder)
    if path.is_absolute() or source.startswith(".") or not source:
        raise InputError(f"{path} does not exist. Pass a checkpoint's folder, or a Hub id (owner/name).")

    source = next((alias for family in FAMILIES.values() if (alias := family.resolve_alias(source))), source)
    parts = source.strip("/").split("/")
    hub_id, subfolder = "/".join(parts[:2]), subfolder or "/".join(parts[2:]) or None
    prefix = f"{subfolder}/" if subfolder else ""
    # The small files first, so that nothing large is fetched from a repository that tabship cannot export.
    notices = [folder + name for folder in {"", prefix} for name in ("README.md", *_LICENSE_FILES)]
    root = hub.download(hub_id, revision, [*notices, *(prefix + family.marker for family in FAMILIES.values())])
    family = _family_of(root / prefix, f"{hub_id}/{prefix}".rstrip("/"))
    root = hub.download(hub_id, root.name, [prefix + pattern for pattern in family.file_patterns])
    return Located(family, root, subfolder, hub_id)


def relocate(source: Source, override: str | None) -> Located:
    """Find an export's checkpoint again."""
    if override:
        holds_subfolder = source.subfolder and (Path(override) / source.subfolder).is_dir()
        return locate(override, subfolder=source.subfolder if holds_subfolder else None)
    is_local = Path(source.location).is_absolute()
    if is_local and not Path(source.location).is_dir():
        raise InputError(f"{source.location}, the export's checkpoint, is gone. Pass its new place with --source.")
    return locate(source.location, None if is_local else source.revision, source.subfolder)


def _family_of(folder: Path, label: str) -> Family:
    for family in FAMILIES.values():
        if (folder / family.marker).exists():
            return family
    markers = [family.marker for family in FAMILIES.values()]
    nested = sorted(found.parent.name for marker in markers for found in folder.glob(f"*/{marker}"))
    expected = "; ".join(f"{family.description}, which has {family.marker}" for family in FAMILIES.values())
    remedy = f"Try --subfolder {nested[0]}." if nested else "Check the name and --subfolder."
    raise InputError(f"{label} is not a checkpoint that tabship knows. It exports {expected}. {remedy}")
