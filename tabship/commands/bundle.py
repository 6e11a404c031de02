"""`tabship bundle`"""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path

from tabship.bundles.site.assemble import Contents, assemble, require_room, require_runtime
from tabship.bundles.site.gateway import GATEWAY_HOST
from tabship.bundles.site.hosts import HOSTS
from tabship.bundles.site.index import Site
from tabship.bundles.site.tokenizer_support import require_supported_tokenizers
from tabship.commands.apps import EMBEDDER, embedders_for, prepare_apps, record_apps
from tabship.commands.opened_export import OpenedExport
from tabship.commands.settings import BundleSettings, Bundling
from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.output import require_replaceable, staged_folder
from tabship.core.progress import Progress
from tabship.parity.cpu_gate import last_report
from tabship.settings.declaration import choose, command
from tabship.settings.kinds import as_list


@command(BundleSettings)
def bundle(settings: BundleSettings) -> Site:
    """Write a static site for one export or several. The gates need not have run."""
    folders, out, progress = as_list(settings.folders), Path(settings.out), settings.progress
    if not folders or (settings.source and len(folders) > 1):
        raise InputError("Give at least one export folder, and exactly one with --source.")
    settings.require_rows_for_questions(settings.examples)
    require_replaceable(out, "site")
    draft = SiteDraft(settings, out)
    opened = [OpenedExport(Export.open(Path(folder)), settings.source, progress) for folder in folders]
    draft.add_models(opened)
    write = draft.gather(_examples_for_each(opened, settings.cases_file(settings.examples), progress))
    with staged_folder(out, "site") as folder:
        return write(folder, False)


class SiteDraft:
    """The steps to a site that `bundle` and `build` share. Each refuses what it can before the next takes time."""

    def __init__(self, settings: Bundling, out: Path) -> None:
        self._out = out
        self._settings, self._host = settings, choose("--host", settings.host, HOSTS)
        if settings.gateway and self._host != GATEWAY_HOST:
            raise InputError(f"--gateway runs on Cloudflare Pages. Add --host {GATEWAY_HOST}, or leave it out.")
        require_runtime()
        self.apps = prepare_apps(settings)
        self._models: list[OpenedExport] = []

    def add_models(self, models: Sequence[OpenedExport], embedder_folder: Path | None = None) -> None:
        """With an embedder, if the apps lack one."""
        settings, exports = self._settings, [opened.export for opened in models]
        self._models = [
            *models,
            *embedders_for(self.apps, exports, settings.embedder, embedder_folder, settings.progress),
        ]
        require_room([opened.export for opened in self._models], self._host)
        require_supported_tokenizers([opened.export for opened in self._models])

    def gather(self, examples: Sequence[CasesFile | None]) -> Callable[[Path, bool], Site]:
        """Get every answer that the site stores, and give what writes it to an empty folder, afresh or not.

        Models past the end of `examples` keep their built-in ones.
        """
        settings = self._settings
        contents = [self._contents(opened, file) for opened, file in zip_longest(self._models, examples)]
        apps = record_apps(self.apps, self._models, settings.progress)
        settings.progress.note("Writing the site")

        def write(folder: Path, afresh: bool) -> Site:
            site = assemble(folder, contents, settings.title, settings.license, self._host, apps, self._out, afresh)
            for model in site.models:
                if cause := next(filter(None, (variant.graph().not_lowered for variant in model.variants)), None):
                    settings.progress.note(f"{model.name} needs onnxruntime on WebGPU too: {cause}")
            return site

        return write

    def _contents(self, opened: OpenedExport, examples: CasesFile | None) -> Contents:
        example_answers, builtin_answers = opened.example_answers(examples), opened.builtin_answers()
        opened.release_pytorch()
        probe, report = opened.probe(), last_report(opened.export)
        return Contents(
            opened.export,
            builtin_answers,
            example_answers,
            probe.case,
            probe_logits=probe.logits,
            verdicts=report.verdicts if report else [],
            libraries=opened.family.libraries,
            in_title=not (self.apps and opened.family.name == EMBEDDER),
        )


def _examples_for_each(
    models: Sequence[OpenedExport], examples: CasesFile | None, progress: Progress
) -> list[CasesFile | None]:
    """One file may not suit every family. A family that cannot read it keeps its own examples, unless none can."""
    if examples is None or len(models) == 1:
        return [examples] * len(models)
    refusals = {opened: refusal for opened in models if (refusal := _refusal(opened, examples))}
    suited = {opened.export.manifest.family for opened in models if opened not in refusals}
    faults = [text for opened, text in refusals.items() if not suited or opened.export.manifest.family in suited]
    if faults:
        raise InputError(" ".join(faults))
    for refusal in refusals.values():
        progress.warn(f"{refusal} That model keeps its built-in examples.")
    return [None if opened in refusals else examples for opened in models]


def _refusal(opened: OpenedExport, examples: CasesFile) -> str | None:
    model = opened.model
    try:
        for _ in model.read_cases(examples):
            pass
    except InputError as error:
        return f"--examples does not suit the {opened.export.manifest.family} model in {opened.export.folder}: {error}"
    return None
