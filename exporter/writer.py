"""Writing an export folder."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tabship import __version__
from tabship.core.manifest import MANIFEST_NAME, MODEL_LICENSE_NAME, Export, FileRecord, Manifest, Precision
from tabship.core.output import staged_folder, write_text
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import ExportOptions
from tabship.exporter.source import Located


def write_export(
    located: Located, out: Path, precisions: Sequence[Precision], options: ExportOptions, progress: Progress
) -> Export:
    checkpoint = located.family.open_checkpoint(located.folder)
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
            files=dict(zip((path.name for path in paths), hashing.map(FileRecord.of, paths), strict=True)),
        )
        write_text(folder / MANIFEST_NAME, manifest.to_json())
    return Export(out, manifest)
