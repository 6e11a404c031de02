"""Writing an export folder."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tabship import __version__
from tabship.core.errors import InputError
from tabship.core.manifest import MANIFEST_NAME, MODEL_LICENSE_NAME, Export, FileRecord, Manifest, Precision
from tabship.core.output import staged_folder, write_text
from tabship.core.progress import Progress
from tabship.exporter.families import FAMILIES
from tabship.exporter.families.protocol import ExportOptions, Family
from tabship.exporter.source import Located


def _require_applicable(options: ExportOptions, family: Family) -> None:
    for other in FAMILIES.values():
        for name in set(other.own_options) - set(family.own_options):
            if getattr(options, name) is not None:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} is for {other.name} checkpoints, not {family.name} ones. Leave it out.")


def write_export(
    located: Located, out: Path, precisions: Sequence[Precision], options: ExportOptions, progress: Progress
) -> Export:
    _require_applicable(options, located.family)
    checkpoint = located.family.open_checkpoint(located.path)
    with staged_folder(out, "export") as folder, ThreadPoolExecutor() as hashing:
        source_sha256 = hashing.submit(checkpoint.sha256)
        assets = checkpoint.write_assets(folder, options, progress)
        variants = []
        for precision in precisions:
            progress.note(f"Writing {precision} weights and graphs for the {options.target} target")
            variants.append(checkpoint.write_variant(folder, precision, options))
        if located.license_file:
            shutil.copyfile(located.license_file, folder / MODEL_LICENSE_NAME)
        paths = sorted(folder.iterdir())
        manifest = Manifest(
            tabship_version=__version__,
            family=located.family.name,
            target=options.target,
            source=located.describe(source_sha256.result()),
            parameters=checkpoint.parameters,
            multiply_adds_per_token=checkpoint.multiply_adds_per_token,
            assets=assets,
            variants=variants,
            limits=located.family.default_limits,
            files=dict(zip((path.name for path in paths), hashing.map(FileRecord.of, paths), strict=True)),
        )
        write_text(folder / MANIFEST_NAME, manifest.to_json())
    return Export(out, manifest)
