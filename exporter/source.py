"""Turning what the user names into a checkpoint on disk, and its family."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file, sha256_of_json
from tabship.core.manifest import Source
from tabship.core.progress import SILENT, Progress
from tabship.exporter import hub, partial_checkpoints
from tabship.exporter.families.protocol import Checkpoint, Family, Fetch, fetch_nothing
from tabship.exporter.families.registry import FAMILIES
from tabship.exporter.trainer_runs import pick_checkpoint

if TYPE_CHECKING:
    from tabship.exporter.adapters.merging import Merged

_DEMO = "demo:"


@dataclass(frozen=True)
class Located:
    family: Family
    root: Path
    subfolder: str | None
    public_id: str | None = None
    """A Hub id or a demo's name."""
    merged: "Merged | None" = None
    """For an adapter, the checkpoint that it makes with its base."""

    @property
    def path(self) -> Path:
        return self.merged.folder if self.merged else self.root / (self.subfolder or "")

    def sha256(self, checkpoint: Checkpoint) -> str:
        return self.merged.sha256 if self.merged else checkpoint.sha256()

    def _notices(self, *names: str) -> Iterator[Path]:
        """The nearest first. A merged adapter holds its base's weights, so the base's licence counts too."""
        folders = (self.root / (self.subfolder or ""), self.root, *([self.merged.base] if self.merged else []))
        return filter(Path.is_file, (folder / name for folder in folders for name in names))

    @property
    def license_file(self) -> Path | None:
        return next(self._notices(*hub.LICENSE_FILES), None)

    def describe(self, sha256: str) -> Source:
        # A file in the Hub's cache is a link to a blob, whose name no longer says what it is.
        root = self.root.parent.resolve() / self.root.name if self.root.is_file() else self.root.resolve()
        name = "/".join(filter(None, [self.public_id or root.name, self.subfolder]))
        return Source(
            name=name,
            revision=root.name if root.parent.name == "snapshots" and root.is_dir() else None,
            license=next(filter(None, map(_license_in, self._notices("README.md"))), None),
            sha256=sha256,
            location=self.public_id or str(root),
            subfolder=self.subfolder,
        )


def _license_in(card: Path) -> str | None:
    import yaml
    from huggingface_hub import metadata_load

    try:
        found = (metadata_load(card) or {}).get("license")
    except (ValueError, yaml.YAMLError):
        # A README that is no model card says nothing about the licence.
        return None
    return ", ".join(map(str, found)) if isinstance(found, list) else found and str(found)


def locate(
    source: str, revision: str | None = None, subfolder: str | None = None, progress: Progress = SILENT
) -> Located:
    """Find a checkpoint by its path, its Hub id (with or without `/subfolder`), a family's alias or `demo:<family>`."""
    subfolder = subfolder.strip("/") if subfolder else None
    is_demo = source.startswith(_DEMO)
    if is_demo and revision:
        raise InputError(f"{source} comes with tabship, so it has no revisions. Leave out --revision.")
    path = _demo_path(source, progress) if is_demo else Path(source).expanduser()
    if path.exists():
        if revision:
            raise InputError(f"{source} is local, so it has no revisions. Leave out --revision.")
        subfolder = "/".join(filter(None, [subfolder, pick_checkpoint(path / (subfolder or ""), progress)])) or None
        label = str(path / (subfolder or ""))
        return _opened(path, subfolder, source if is_demo else None, label, fetch_nothing, progress)
    if path.is_absolute() or source.startswith(".") or not source or (path.suffix == ".pt" and len(path.parts) < 3):
        raise InputError(f"{path} does not exist. Pass a checkpoint's folder or .pt file, or a Hub id (owner/name).")

    source = next((alias for family in FAMILIES.values() if (alias := family.resolve_alias(source))), source)
    parts = source.strip("/").split("/")
    hub_id, subfolder = "/".join(parts[:2]), subfolder or "/".join(parts[2:]) or None
    inside = PurePosixPath(subfolder or "")
    notices = [str(folder / name) for folder in {PurePosixPath(), inside} for name in hub.NOTICE_FILES]
    above = [str(inside.parent / name) for name in partial_checkpoints.PARENT_FILES] if subfolder else []
    root = hub.download(hub_id, revision, [*notices, *above])
    return _opened(root, subfolder, hub_id, str(hub_id / inside), hub.fetcher(hub_id, root, subfolder), progress)


def _opened(
    root: Path, subfolder: str | None, public_id: str | None, label: str, fetch: Fetch, progress: Progress
) -> Located:
    path, merged = root / (subfolder or ""), None
    fetch([partial_checkpoints.ADAPTER_NAME])
    partial_checkpoints.require_outermost(path)
    if (path / partial_checkpoints.ADAPTER_NAME).exists():
        from tabship.exporter.adapters.merging import merge_adapter

        merged = merge_adapter(path, fetch, progress)
        path, fetch = merged.folder, fetch_nothing
    return Located(_family_of(path, label, fetch), root, subfolder, public_id, merged)


def relocate(source: Source, override: str | None, progress: Progress = SILENT) -> Located:
    """Find an export's checkpoint again."""
    if override:
        holds_subfolder = source.subfolder and (Path(override) / source.subfolder).exists()
        return locate(override, None, source.subfolder if holds_subfolder else None, progress)
    is_local = Path(source.location).is_absolute()
    if is_local and not Path(source.location).exists():
        raise InputError(f"{source.location}, the export's checkpoint, is gone. Pass its new place with --source.")
    return locate(source.location, None if is_local else source.revision, source.subfolder, progress)


def is_unchanged(located: Located, checkpoint: Checkpoint, source: Source) -> bool:
    """Whether an export was made from it, by this release or by the first, which hashed it otherwise."""
    if source.sha256 == located.sha256(checkpoint):
        return True
    return source.sha256 == sha256_of_json([sha256_of_file(path) for path in checkpoint.first_release_files()])


def _demo_path(source: str, progress: Progress) -> Path:
    demos = {_DEMO + family.name: family.demo for family in FAMILIES.values() if family.demo}
    if source not in demos:
        raise InputError(f"tabship comes with no {source}. Choose from: {', '.join(demos)}.")
    demo = demos[source]
    return demo if isinstance(demo, Path) else demo(progress)


def _family_at(path: Path, fetch: Fetch) -> Family | None:
    return next((family for family in FAMILIES.values() if family.find(path, fetch)), None)


def _family_of(path: Path, label: str, fetch: Fetch) -> Family:
    if family := _family_at(path, fetch):
        return family
    nested = next((inner for inner in sorted(path.glob("*")) if _family_at(inner, fetch_nothing)), None)
    if path.is_file():
        remedy = f"Pass the checkpoint's folder, which is probably {path.parent}."
    elif nested:
        remedy = f"Try --subfolder {nested.name}." if nested.is_dir() else f"Try {label}/{nested.name}."
    elif any(path.glob("*.safetensors")) and not (path / "config.json").exists():
        raise InputError(
            f"{label} has weights, but no config.json. Save the model there with `save_pretrained`, "
            "or for a Laya checkpoint, restore its rl_agent_config.json."
        )
    else:
        remedy = "Check the name and --subfolder."
    expected = "; ".join(family.description for family in FAMILIES.values())
    raise InputError(f"{label} is not a checkpoint that tabship knows. {remedy} It exports: {expected}.")
