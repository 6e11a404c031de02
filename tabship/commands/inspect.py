"""`tabship inspect`"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tabship.bundles.site.assemble import require_runtime
from tabship.bundles.site.index import SITE_NAME, open_site
from tabship.bundles.site.inspection import ModelFacts, Trimming, exported_facts, site_facts
from tabship.commands.settings import InspectSettings
from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.held_files import scratch_folder
from tabship.core.manifest import MANIFEST_NAME, Export, Manifest
from tabship.core.names import NARROW_PRECISIONS, Precision
from tabship.core.output import LEDGER_NAME
from tabship.core.progress import SILENT, Progress
from tabship.exporter.families.protocol import Checkpoint, ExportOptions
from tabship.exporter.source import Located, locate
from tabship.exporter.vocabulary.scripts import Scripts
from tabship.exporter.writer import options_for
from tabship.parity.cpu_gate import last_report
from tabship.settings.declaration import command, flag_for
from tabship.settings.export import AUTO

Kind = Literal["checkpoint", "export", "site"]
_SHARE_NOT_WORTH_TRIMMING = 0.9


class AppFacts(BaseModel):
    name: str
    page: str
    hosts: list[str]
    """The other origins that its page may reach."""


class Inspection(Document):
    format: str = "tabship-inspection"
    version: int = 1
    kind: Kind
    models: list[ModelFacts]
    apps: list[AppFacts]
    warnings: list[str]


@command(InspectSettings)
def inspect(settings: InspectSettings) -> Inspection:
    """Describe a checkpoint, an export or a site. A checkpoint is converted in a temporary folder, for true sizes."""
    folder, kind, progress = Path(settings.path), _kind_of(Path(settings.path)), settings.progress
    given = [name for name in settings.flags() if name != "path" and getattr(settings, name) is not None]
    if kind != "checkpoint" and given:
        raise InputError(f"{flag_for(given[0])} is for a checkpoint, and {folder} is a tabship {kind}. Leave it out.")
    require_runtime()

    warnings: list[str] = []
    apps: list[AppFacts] = []
    if kind == "site":
        models = list(site_facts(folder))
        apps = [AppFacts(name=app.name, page=app.page, hosts=app.hosts) for app in open_site(folder).apps]
    elif kind == "export":
        models = [_export_facts(Export.open(folder))]
    else:
        precisions = settings.precisions
        if precisions == AUTO or set(precisions) & set(NARROW_PRECISIONS):
            raise InputError(
                "The sizes of int6, int4 and auto depend on calibration. Export first, and inspect the export."
            )
        located = locate(str(settings.path), settings.revision, settings.subfolder, progress)
        facts, warnings = _checkpoint_facts(located, precisions, options_for(located.family, settings), progress)
        models = [facts]
    return Inspection(
        kind=kind, models=models, apps=apps, warnings=[*warnings, *(w for m in models for w in m.warnings())]
    )


def _kind_of(folder: Path) -> Kind:
    if (folder / SITE_NAME).is_file():
        return "site"
    if not (folder / MANIFEST_NAME).is_file():
        return "checkpoint"
    # Other tools leave a manifest.json beside a checkpoint. A copy of an export may have lost its hidden ledger.
    if (folder / LEDGER_NAME).is_file():
        return "export"
    found = read_json(folder / MANIFEST_NAME)
    is_ours = isinstance(found, dict) and found.get("format") == Manifest.model_fields["format"].default
    return "export" if is_ours else "checkpoint"


def _export_facts(export: Export) -> ModelFacts:
    m, report = export.manifest, last_report(export)
    verdicts = report.verdicts if report else []
    return exported_facts(export.folder, m.source, m.family, m.target, m.parameters, m.assets, m.variants, verdicts)


def _checkpoint_facts(
    located: Located, precisions: list[Precision], options: ExportOptions, progress: Progress
) -> tuple[ModelFacts, list[str]]:
    family, warnings = located.family, []
    checkpoint = family.open_checkpoint(located.path)
    with scratch_folder() as folder:
        try:
            assets = checkpoint.write_assets(folder, options, progress)
        except InputError as error:
            if any(options.own.values()):
                raise
            # The weights can be described all the same, as for an agent whose tools are kept elsewhere.
            assets, warnings = [], [f"The sizes are the graphs' and weights' alone, and `export` would stop: {error}"]
        variants = []
        for precision in precisions or [family.default_precision]:
            progress.note(f"Converting it to {precision} in a temporary folder")
            variants.append(checkpoint.write_variant(folder, precision, options))
        source = located.describe(sha256="")
        facts = exported_facts(folder, source, family.name, options.target, checkpoint.parameters, assets, variants)
    if "scripts" in options.own:
        facts.trimming = _trimming(checkpoint, variants[0].precision, options, facts)
    return facts, warnings


def _trimming(
    checkpoint: Checkpoint, precision: Precision, options: ExportOptions, facts: ModelFacts
) -> Trimming | None:
    """What the named scripts save, or else what Latin would, if that is much. It converts the model both ways."""
    named = options.own["scripts"]
    scripts = Scripts.named(named or "latin")
    assert scripts
    kept, total = checkpoint.count_tokens(scripts)
    if not named and kept >= _SHARE_NOT_WORTH_TRIMMING * total:
        return None
    other = replace(options, own={**options.own, "scripts": None if named else scripts.names})
    with scratch_folder() as folder:
        try:
            assets = checkpoint.write_assets(folder, other, SILENT)
        except InputError:
            # Its prompts are in another script, so Latin is no choice for it.
            return None
        weights = checkpoint.write_variant(folder, precision, other).weights
        other_bytes = sum((folder / name).stat().st_size for name in (*assets, *weights))
    difference = other_bytes - facts.asset_bytes - facts.variants[0].weight_bytes
    saved_bytes = difference if named else -difference
    return Trimming(scripts=scripts.names, applied=bool(named), tokens=total, kept_tokens=kept, saved_bytes=saved_bytes)
