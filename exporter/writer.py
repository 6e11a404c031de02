"""Writing an export folder."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file
from tabship.core.manifest import (
    GATE_NAME,
    MANIFEST_NAME,
    MODEL_LICENSE_NAME,
    Export,
    FileRecord,
    Manifest,
    Source,
)
from tabship.core.output import staged_folder, write_text
from tabship.core.progress import Progress
from tabship.core.stage_cache import Stages
from tabship.core.version import __version__
from tabship.exporter.draft import Draft, Plan
from tabship.exporter.families.protocol import Checkpoint, ExportOptions, Family
from tabship.exporter.families.registry import FAMILIES
from tabship.exporter.source import Located
from tabship.settings.export import VariantSettings


def options_for(family: Family, settings: VariantSettings, fp16_compute: bool | None = None) -> ExportOptions:
    """`settings` holds every family's own too. Another family's is refused."""
    own = {name: getattr(settings, name) for name in family.settings.flags()}
    for name, flag in (pair for other in FAMILIES.values() for pair in other.settings.flags().items()):
        if name not in own and getattr(settings, name) is not None:
            takers = ", ".join(other.name for other in FAMILIES.values() if name in other.settings.flags())
            raise InputError(f"{flag.spelling} is for {takers} checkpoints, not {family.name} ones. Leave it out.")
    return ExportOptions(
        settings.chosen_target, family.default_fp16_compute if fp16_compute is None else fp16_compute, own
    )


@dataclass(frozen=True)
class Recipe:
    """Everything that an export is made from."""

    located: Located
    plan: Plan
    options: ExportOptions
    keep_rounding: bool = True
    vet_assets: Callable[[Path], None] | None = None
    """May refuse the export once its folder has the assets, and before the weights take their time."""

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return self.located.family.open_checkpoint(self.located.path)

    @cached_property
    def _source(self) -> Source:
        return self.located.describe(self.located.sha256(self._checkpoint))

    def write_unless_current(self, out: Path, progress: Progress) -> Export:
        """Keep the export in `out` if this recipe made it and it is still whole."""
        with ThreadPoolExecutor() as hashing:
            opening = hashing.submit(Export.open, out)
            inputs = self._inputs()
        stages = Stages(out / GATE_NAME)
        with suppress(InputError):
            if (export := opening.result()).manifest == stages.recall("export", inputs, Manifest):
                progress.note("Keeping the export, since nothing that it is made from has changed")
                return export
        export = self.write(out, progress)
        if not stages.has_run("export"):
            # Any answers there are from another tabship or PyTorch, which may answer otherwise.
            for answers in export.gate_folder.glob("*.jsonl"):
                answers.unlink()
        stages.record("export", inputs, export.manifest)
        return export

    def _inputs(self) -> object:
        files = [*self._checkpoint.side_files(self.options), self.located.license_file]
        contents = [sha256_of_file(path) if path and path.is_file() else None for path in files]
        return [self._source.model_dump(), self.plan.inputs(), repr(self.options), contents, self.keep_rounding]

    def _replaced(self, out: Path) -> Export | None:
        """The same checkpoint is rounded anew, since its owner has changed something else and wants to see that."""
        with suppress(InputError):
            # Its files are hashed only if they will be used.
            manifest = Export.unproved(out).manifest
            is_retrain = manifest.tabship_version == __version__ and manifest.source.sha256 != self._source.sha256
            return Export.open(out) if self.keep_rounding and is_retrain else None
        return None

    def write(self, out: Path, progress: Progress) -> Export:
        checkpoint, located, options = self._checkpoint, self.located, self.options
        with staged_folder(out, "export") as folder, ThreadPoolExecutor() as hashing:
            source = hashing.submit(lambda: self._source)
            assets = checkpoint.write_assets(folder, options, progress)
            if self.vet_assets:
                self.vet_assets(folder)
            draft = Draft(folder, assets, located.family, checkpoint, options, progress, partial(self._replaced, out))
            written = self.plan.write(draft)
            if any(variant.reference == "onnx" for variant in written.variants):
                progress.warn(
                    f"{located.path} has no PyTorch weights, so the gates will hold this export to that folder's own "
                    "fp32 graph. To be held to PyTorch, export the checkpoint, or move this folder into it."
                )
            if located.license_file:
                shutil.copyfile(located.license_file, folder / MODEL_LICENSE_NAME)
            paths = sorted(folder.iterdir())
            manifest = Manifest(
                tabship_version=__version__,
                family=located.family.name,
                target=options.target,
                source=source.result(),
                parameters=checkpoint.parameters,
                multiply_adds_per_token=checkpoint.multiply_adds_per_token,
                attention_heads=checkpoint.attention_heads,
                assets=assets,
                variants=written.variants,
                limits=located.family.default_limits | written.limits,
                calibration=written.calibration,
                trials=written.trials,
                files=dict(zip((path.name for path in paths), hashing.map(FileRecord.of, paths), strict=True)),
            )
            write_text(folder / MANIFEST_NAME, manifest.to_json())
        return Export(out, manifest)
