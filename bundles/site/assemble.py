"""Writing a site from exports."""

import html
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from tabship.bundles.apps.pages import RecordedApp, add_apps, filled, libraries_of, navigation, site_entries
from tabship.bundles.engines.onnxruntime import RUNTIMES
from tabship.bundles.site import cuts, parts
from tabship.bundles.site.gateway import add_gateway
from tabship.bundles.site.hosts import DEFAULT_HOST, HOST_BY_NAME, Host
from tabship.bundles.site.index import SITE_NAME, PageInput, Runtime, Site, SiteModel, StoredFile
from tabship.bundles.site.libraries import add_libraries, library_notices
from tabship.bundles.site.notices import write_notices
from tabship.bundles.site.page_graphs import ProbeLogits, page_graphs
from tabship.bundles.site.record import device_passes, standing_failures, write_record
from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.files import sha256_of_json
from tabship.core.manifest import MODEL_LICENSE_NAME, Export, Provenance
from tabship.core.outcomes import Case
from tabship.core.output import write_text
from tabship.core.version import __version__
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Verdict

TEMPLATE = Path(str(files("tabship.web_template")))
_CODE_FOLDERS = ("lib", "playground", "ui")
# A service worker sees only the requests for what lies below its own address.
_MOVED_TO_ROOT = {"lib/service-worker.js": "service-worker.js"}
_TOKENIZERS = "runtime/tokenizers.min.mjs"


@dataclass(frozen=True)
class Contents:
    """An export, and what a site stores beside it. None of it may come from the user's private cases."""

    export: Export
    builtin: Answers
    examples: Answers
    probe: Case
    probe_logits: ProbeLogits
    verdicts: Sequence[Verdict]
    libraries: Sequence[str]
    """Those in `vendor/` that its family needs."""
    in_title: bool


class Example(PageInput):
    name: str
    result: dict[str, Any] | None


class Examples(Document):
    format: str = "tabship-examples"
    version: int = 1
    examples: list[Example]


def page_input(case: Case) -> PageInput:
    state_json, questions_json = (json.dumps(value, ensure_ascii=False) for value in (case.state, case.questions))
    return PageInput(state_json=state_json, questions_json=questions_json, min_confidence=case.min_confidence)


def require_runtime() -> None:
    if not all((TEMPLATE / name).is_file() for name in (_TOKENIZERS, "declarations/tabship.d.ts")):
        raise InputError(f"The browser runtime is missing from {TEMPLATE / 'runtime'}. Install tabship again with pip.")


def require_room(exports: Sequence[Export], host: str) -> None:
    """Refuse models that are too large for the host, before any expensive work."""
    model_bytes = sum(file.bytes for export in exports for file in export.manifest.files.values())
    runtime_bytes = sum(path.stat().st_size for path in TEMPLATE.glob("runtime/*"))
    HOST_BY_NAME[host].require_room_for_site(model_bytes + runtime_bytes)


def assemble(
    folder: Path,
    contents: Sequence[Contents],
    title: str | None,
    license: str | None,
    host: str = DEFAULT_HOST,
    apps: Sequence[RecordedApp] = (),
    replaced: Path | None = None,
    afresh: bool = False,
) -> Site:
    """Fill the empty `folder`. The first model's files stand beside index.html, and the others' under models/.

    The failures of the site at `replaced` stand for as long as its models are the same, and its passes on people's
    devices while nothing at all has changed. A site that starts `afresh` keeps only the devices' verdicts.
    """
    fitted = HOST_BY_NAME[host]
    models: list[SiteModel] = []
    verdicts: list[Verdict] = []
    for number, content in enumerate(contents, 1):
        name = content.export.manifest.source.name
        if any(model.name == name for model in models):
            name = f"{name} ({number})"
        models.append(_add_model(folder, f"models/{number}/" if models else "", name, content, license, fitted))
        verdicts += [verdict.model_copy(update={"model": name}) for verdict in content.verdicts]
    title = title or _title_for(
        [model.name for model, content in zip(models, contents, strict=True) if content.in_title]
    )
    libraries = add_libraries(folder, sorted(libraries_of(apps).union(*(content.libraries for content in contents))))
    gateway = any(app.prepared.gateway for app in apps)
    site = Site(
        tabship_version=__version__,
        title=title,
        license=license or models[0].source.license,
        host=host,
        gateway=gateway,
        models=models,
        runtimes={backend: _add_runtime(folder, *names) for backend, names in RUNTIMES.items()},
        tokenizers=_TOKENIZERS,
        code=[
            *_add_code(folder, title, navigation(apps)),
            *add_apps(folder, apps, models, title),
            *libraries.values(),
        ],
        apps=site_entries(apps),
    )
    for model in site.models:
        model.paths = site.files_of(model).paths()
    _write_index(folder, site)
    server_libraries = add_gateway(folder) if gateway else {}
    write_notices(folder, site, TEMPLATE, library_notices(libraries | server_libraries))
    judged = site.judged_files(folder.joinpath)
    if replaced:
        verdicts += [v for v in standing_failures(replaced, site, verdicts) if v.device or not afresh]
        verdicts += device_passes(replaced, judged)
    write_record(folder, site, verdicts, files=judged)
    _fit(folder, fitted, site)
    return site


def _write_index(folder: Path, site: Site) -> None:
    write_text(folder / SITE_NAME, site.to_json())
    site.edition = sha256_of_json(site.judged_files(folder.joinpath))
    write_text(folder / SITE_NAME, site.to_json())
    write_text(folder / "lib" / "edition.js", f'export const EDITION = "{site.edition}";\n')


def _title_for(names: Sequence[str]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more models"


def _fit(folder: Path, host: Host, site: Site) -> None:
    for name, text in host.files_for({f"apps/{app.name}": app.hosts for app in site.apps}).items():
        write_text(folder / name, text)
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    for name, size_bytes in sizes.items():
        host.require_room_for_file(name, size_bytes)
    host.require_room_for_site(sum(sizes.values()))


def _add_runtime(folder: Path, script: str, stem: str) -> Runtime:
    binary = parts.store(TEMPLATE / f"{stem}.wasm", folder, f"{stem}.wasm")
    return Runtime(script=script, loader=f"{stem}.mjs", binary=binary)


def _add_code(folder: Path, title: str, links: str) -> list[str]:
    paths = [path for name in _CODE_FOLDERS for path in (TEMPLATE / name).rglob("*") if path.is_file()]
    sources = sorted(path.relative_to(TEMPLATE).as_posix() for path in (*paths, *TEMPLATE.glob("runtime/*.mjs")))
    names = {_MOVED_TO_ROOT.get(source, source): source for source in sources}
    for name, source in names.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TEMPLATE / source, folder / name)
    _add_package(folder / "lib")
    page = (TEMPLATE / "index.html").read_text(encoding="utf-8")
    write_text(folder / "index.html", filled(page, {"title": html.escape(title), "navigation": links}))
    return ["index.html", *names]


def _add_package(library: Path) -> None:
    """What lets npm and TypeScript take the library. No page runs it, so it is neither judged nor kept offline."""
    shutil.copytree(TEMPLATE / "declarations", library, copy_function=shutil.copyfile, dirs_exist_ok=True)
    package = {"name": "tabship", "version": __version__, "private": True, "type": "module"}
    write_text(library / "package.json", json.dumps(package | {"exports": {".": "./tabship.js", "./*": "./*"}}))


def _add_model(folder: Path, prefix: str, name: str, content: Contents, license: str | None, host: Host) -> SiteModel:
    export, manifest = content.export, content.export.manifest
    graphs = page_graphs(export.folder, manifest.variants, content.probe_logits)
    # A graph that holds its own weights is meant for other pages too, which cannot join parts.
    whole = {graph.file for variant in manifest.variants if not variant.weights for graph in variant.graphs}
    whole = {file for file in whole if manifest.files[file].bytes <= host.max_file_bytes}
    narrow = {file: runs for variant in manifest.variants for file, runs in variant.narrow.items()}
    tensors = cuts.tensors_by_file(export.folder, manifest.variants)
    stored: dict[str, StoredFile] = {}
    for file, record in manifest.files.items():
        # An export of the first release lists a cut graph, which no variant has now.
        if file not in graphs.files and not file.endswith(".cut.onnx"):
            stored[file] = parts.store(
                export.folder / file,
                folder,
                prefix + file,
                record.sha256,
                file in whole,
                narrow.get(file, ()),
                tensors.get(file),
            )
    stored |= {file: parts.store(rewritten, folder, prefix + file) for file, rewritten in graphs.files.items()}
    stored.pop(MODEL_LICENSE_NAME, None)

    examples = [
        Example(name=row.case.name, result=row.outcome.result, **page_input(row.case).model_dump())
        for row in content.examples
    ]
    write_text(folder / f"{prefix}examples.json", Examples(examples=examples).to_json())
    shutil.copyfile(content.builtin.path, folder / f"{prefix}answers.jsonl")
    source = manifest.source
    return SiteModel(
        name=name,
        family=manifest.family,
        target=manifest.target,
        source=Provenance(
            name=source.name, revision=source.revision, license=source.license or license, sha256=source.sha256
        ),
        model_sha256=manifest.model_sha256,
        parameters=manifest.parameters,
        multiply_adds_per_token=manifest.multiply_adds_per_token,
        attention_heads=manifest.attention_heads,
        assets=manifest.assets,
        variants=graphs.variants,
        limits=manifest.limits,
        files=stored,
        probe=page_input(content.probe),
        examples=f"{prefix}examples.json",
        answers=f"{prefix}answers.jsonl",
    )
