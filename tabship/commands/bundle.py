"""`tabship bundle`"""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from tabship.bundles.site.assemble import Contents, assemble, require_room, require_runtime
from tabship.bundles.site.hosts import DEFAULT_HOST, HOSTS
from tabship.bundles.site.index import Site
from tabship.bundles.site.tokenizer_support import require_supported_tokenizers
from tabship.commands.apps import Paths, embedders_for, prepare_apps, record_apps
from tabship.commands.arguments import Names, PathLike, cases_file, choose
from tabship.commands.opened_export import OpenedExport
from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.output import require_replaceable, staged_folder
from tabship.core.progress import SILENT, Progress
from tabship.parity.cpu_gate import last_report


def bundle(
    folders: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    app: Names = "playground",
    workflows: Paths = None,
    documents: Paths = None,
    agent_tools: Paths = None,
    memories: Paths = None,
    embedder: PathLike | None = None,
    examples: PathLike | None = None,
    questions: PathLike | None = None,
    text_column: str = "text",
    label_column: str = "label",
    pair_column: str | None = None,
    title: str | None = None,
    license: str | None = None,
    host: str = DEFAULT_HOST,
    source: PathLike | None = None,
    progress: Progress = SILENT,
) -> Site:
    """Write a static site for one export or several. The gates need not have run."""
    folders = [folders] if isinstance(folders, str | Path) else folders
    host = choose("--host", host, HOSTS)
    if not folders or (source and len(folders) > 1):
        raise InputError("Give at least one export folder, and exactly one with --source.")
    examples_file = cases_file(examples, questions, text_column, label_column, pair_column)
    require_runtime()
    require_replaceable(Path(out), "site")
    apps = prepare_apps(
        app, embedder, workflows=workflows, documents=documents, agent_tools=agent_tools, memories=memories
    )
    exports = [Export.open(Path(folder)) for folder in folders]
    added = embedders_for(apps, exports, embedder, None, progress)
    require_room([*exports, *(each.export for each in added)], host)
    require_supported_tokenizers([*exports, *(each.export for each in added)])
    opened = [OpenedExport(export, source, progress) for export in exports]
    models = [*opened, *added]
    contents = gather(models, _examples_for_each(opened, examples_file, progress))
    recorded = record_apps(apps, models, progress)
    progress.note("Writing the site")
    with staged_folder(Path(out), "site") as folder:
        return assemble(folder, contents, title, license, host, recorded, Path(out))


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


def gather(models: Sequence[OpenedExport], examples: Sequence[CasesFile | None]) -> list[Contents]:
    """Everything that a site stores about each model. Those past the end of `examples` keep their built-in ones."""
    return [_contents(opened, file) for opened, file in zip_longest(models, examples)]


def _contents(opened: OpenedExport, examples: CasesFile | None) -> Contents:
    export = opened.export
    example_answers, builtin_answers = opened.example_answers(examples), opened.builtin_answers()
    opened.release_pytorch()
    probe = opened.probe()
    probe_logits = {(precision, cut): logits for precision, cut, logits in probe.logits}
    report = last_report(export)
    verdicts = report.verdicts if report else []
    return Contents(export, builtin_answers, example_answers, probe.case, probe_logits, verdicts)
