"""What `bundle` and `build` do for `--app`: check the user's files, find the models, and record the examples."""

from collections.abc import Sequence
from pathlib import Path

from tabship.bundles.apps.catalogue import PLAYGROUND, App, app_names
from tabship.bundles.apps.headless import run_headless
from tabship.bundles.apps.pages import RecordedApp
from tabship.bundles.apps.preparation import PreparedApp, prepare
from tabship.commands.app_answers import serving_models
from tabship.commands.export import export
from tabship.commands.opened_export import OpenedExport
from tabship.core.errors import InputError
from tabship.core.files import sha256_of_json
from tabship.core.manifest import Export
from tabship.core.output import LEDGER_NAME
from tabship.core.progress import Progress
from tabship.settings.declaration import choose_many
from tabship.settings.kinds import PathLike
from tabship.settings.limits import LimitSettings
from tabship.settings.site import AppSettings

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
EMBEDDER = "embedder"
_SAMPLE_BY_FAMILY = {"decision": "demo:decision", "chat": "HuggingFaceTB/SmolLM2-135M-Instruct"}


def prepare_apps(settings: AppSettings) -> list[PreparedApp]:
    """It is quick, so it comes before any other work."""
    apps = [App.named(name) for name in choose_many("--app", settings.app, app_names()) if name != PLAYGROUND]
    paths = settings.app_files()
    for option in paths.keys() - {app.option for app in apps}:
        owners = [name for name in app_names() if name != PLAYGROUND and App.named(name).option == option]
        raise InputError(f"--{option} is for the {' or '.join(owners)} app. Add that to --app.")
    if settings.embedder and not any(EMBEDDER in app.families for app in apps):
        raise InputError("--embedder is for an app that searches, and --app names none. Leave it out.")
    if settings.gateway and not any(app.gateway for app in apps):
        raise InputError("--gateway is for the chat app. Add that to --app.")
    return [prepare(app, paths.get(app.option or "", []), settings.gateway and app.gateway) for app in apps]


def require_models(apps: Sequence[PreparedApp], held: Sequence[str]) -> None:
    """`held` are the families at hand. An embedder can be added to them."""
    for app in (prepared.app for prepared in apps):
        for family in (family for family in app.families if family not in (*held, EMBEDDER)):
            sample = f", such as {_SAMPLE_BY_FAMILY[family]}" if family in _SAMPLE_BY_FAMILY else ""
            raise InputError(
                f"The {app.name} app needs a model of the {family} family, and was given: {', '.join(held)}. "
                f"Use one{sample}, or leave the app out. `tabship bundle` takes several exports."
            )


def embedders_for(
    apps: Sequence[PreparedApp],
    exports: Sequence[Export],
    source: PathLike | None,
    folder: Path | None,
    progress: Progress,
) -> list[OpenedExport]:
    """The embedder that the apps lack, if they lack one. Any other model that they lack is an error.

    It is exported to `folder`, or without one to the Hugging Face cache, for every later site.
    """
    held = [export.manifest.family for export in exports]
    require_models(apps, held)
    needs = EMBEDDER not in held and any(EMBEDDER in prepared.app.families for prepared in apps)
    if source and not needs:
        raise InputError("One of the exports is an embedder already. Leave out either it or --embedder.")
    return [_embedder(str(source or DEFAULT_EMBEDDER), folder, progress)] if needs else []


def _embedder(source: str, folder: Path | None, progress: Progress) -> OpenedExport:
    progress.note(f"Adding the embedder {source}")
    is_export = (Path(source) / LEDGER_NAME).is_file()
    exported = Export.open(Path(source)) if is_export else _exported(source, folder, progress)
    if exported.manifest.family != EMBEDDER:
        raise InputError(f"--embedder {source} is a {exported.manifest.family} model. Name a sentence embedder.")
    opened = OpenedExport(exported, None, progress)
    if not is_export and not opened.gate(opened.builtin_answers(), LimitSettings(), reuse=True).passed:
        raise InputError(
            f"The embedder {source} fails the parity gate in int8. Export it with --precision fp16, and pass that "
            "folder to --embedder."
        )
    return opened


def _exported(source: str, folder: Path | None, progress: Progress) -> Export:
    if folder is None:
        from huggingface_hub import cached_assets_path

        folder = cached_assets_path("tabship", "embedders", sha256_of_json(source)[:16]) / "export"
    try:
        return export(source, folder, precision="int8", reuse=True, progress=progress)
    except InputError as error:
        raise InputError(f"The embedder {source} could not be exported (--embedder names another). {error}") from error


def record_apps(apps: Sequence[PreparedApp], models: Sequence[OpenedExport], progress: Progress) -> list[RecordedApp]:
    """Put each app's examples to the bundled models. Only what the exports have not answered before takes time."""
    recorded = []
    with serving_models(models, progress) as calls:
        for prepared in apps:
            name = prepared.app.name
            for warning in prepared.warnings:
                progress.warn(warning)
            if not prepared.app.decides:
                recorded.append(RecordedApp(prepared, None))
                continue
            progress.note(f"Recording the examples of the {name} app")
            result = run_headless(name, "record", {"content": prepared.content}, calls)
            if refusal := result["refusal"]:
                progress.warn(f"Some examples of the {name} app have no recording. The first cause: {refusal}")
            recorded.append(RecordedApp(prepared, result["recordings"]))
    return recorded
