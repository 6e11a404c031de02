"""Writing the apps into a site: their pages, their code and libraries, and what was recorded for them."""

import html
import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabship.bundles.apps.catalogue import APPS_FOLDER, App
from tabship.bundles.apps.preparation import PreparedApp
from tabship.bundles.site.index import SiteApp, SiteModel
from tabship.bundles.site.security_policy import with_policy
from tabship.core.files import sha256_of_json
from tabship.core.output import write_text

_PAGE_TEMPLATE = APPS_FOLDER / "shared" / "page.html"
_FOR_BUNDLING_ONLY = {"app.json", "headless.js", "headless", "data", _PAGE_TEMPLATE.name}
_NEED_BY_SHARED_FILE = {
    "shared/page/call-fields.js": "tools",
    "shared/page/network.js": "tools",
    "shared/page/graph.js": "dagre",
    "shared/rdf.js": "n3",
    **{f"shared/page/{name}.js": "chart" for name in ("chart", "evaluation/report", "evaluation/view")},
}
# Where only elements may stand, it is inside a comment, which keeps the template valid HTML.
_PLACEHOLDER = re.compile(r"(?:<!--)?\{\{(\w+)\}\}(?:-->)?")
_PARTS_OF_THE_PLAYGROUND = {
    "head": r'<meta charset.*?/output\.css">',
    "masthead": r'<img src="ui/favicon.*?</div>',
    "loader": r'<section class="panel loader".*?</section>',
}
_PRIVATE = "Runs in this browser tab. What you type never leaves your device."


@dataclass(frozen=True)
class RecordedApp:
    prepared: PreparedApp
    recordings: dict[str, Any] | None
    """As `apps/shared/recordings.js` writes and reads them."""


def site_entries(apps: Sequence[RecordedApp]) -> list[SiteApp]:
    return [
        SiteApp(name=p.app.name, title=p.app.title, page=_page_of(p.app), hosts=p.hosts, walk=p.app.walk)
        for p in (recorded.prepared for recorded in apps)
    ]


def filled(template: str, values: Mapping[str, str]) -> str:
    """The values are HTML. One pass, so that a value which looks like a placeholder stays as it is."""
    known = {"privacy": _PRIVATE, **values}
    return with_policy(_PLACEHOLDER.sub(lambda found: known[found[1]], template))


def navigation(apps: Sequence[RecordedApp], current: App | None = None) -> str:
    """Links between the pages. A site without apps has none."""
    root = "../../" if current else ""
    pages = {entry.page: entry.title for entry in site_entries(apps)} | {"index.html": "Playground and proof"}
    here = _page_of(current) if current else "index.html"
    links = (
        f'<a class="site-page" href="{root}{page}"{" aria-current=page" * (page == here)}>{html.escape(title)}</a>'
        for page, title in pages.items()
    )
    return f'<nav class="site-pages" aria-label="Apps">{"".join(links)}</nav>' if apps else ""


def add_apps(folder: Path, apps: Sequence[RecordedApp], models: Sequence[SiteModel], title: str) -> list[str]:
    """Give the names of the files written."""
    if not apps:
        return []
    declared = [recorded.prepared.app for recorded in apps]
    code_folders = {"shared", *(name for app in declared for name in (app.name, *app.folders))}
    sources = [path for name in sorted(code_folders) for path in _page_code(APPS_FOLDER / name)]
    libraries = libraries_of(apps)
    unusable = {
        APPS_FOLDER / name for name, need in _NEED_BY_SHARED_FILE.items() if need not in libraries | code_folders
    }
    sources = [path for path in sources if path not in unusable]
    names = [source.relative_to(APPS_FOLDER.parent).as_posix() for source in sources]
    for name, source in zip(names, sources, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    for recorded in apps:
        app = recorded.prepared.app
        texts = {
            _page_of(app): _page(recorded.prepared, title, navigation(apps, app)),
            f"apps/{app.name}/content.json": json.dumps(_content(recorded.prepared, models)),
        }
        if recorded.recordings:
            texts[f"apps/{app.name}/recordings.json"] = json.dumps(recorded.recordings, separators=(",", ":"))
        for name, text in texts.items():
            write_text(folder / name, text)
        names += texts
    return names


def _page_of(app: App) -> str:
    return f"apps/{app.name}/index.html"


def libraries_of(apps: Sequence[RecordedApp]) -> set[str]:
    return {library for recorded in apps for library in recorded.prepared.app.libraries}


def _page_code(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.relative_to(folder).parts[0] not in _FOR_BUNDLING_ONLY:
            yield path


def _page(prepared: PreparedApp, title: str, links: str) -> str:
    hosts = ", ".join([*(host.partition("://")[2] for host in prepared.hosts), *["this site"] * prepared.gateway])
    texts = {
        "title": title,
        "app": prepared.app.title,
        "summary": prepared.app.summary,
        "hosts": " ".join(prepared.hosts),
        "privacy": f"The model runs in this browser tab. The page can send text to {hosts}." if hosts else _PRIVATE,
    }
    values = {name: html.escape(text) for name, text in texts.items()}
    return filled(_page_template(), values | {"navigation": links})


def _page_template() -> str:
    """With the parts that every page has in common, which are written once, in the playground's page."""
    template = _PAGE_TEMPLATE.read_text(encoding="utf-8")
    playground = (APPS_FOLDER.parent / "index.html").read_text(encoding="utf-8")
    for name, pattern in _PARTS_OF_THE_PLAYGROUND.items():
        (part,) = re.findall(pattern, playground, re.DOTALL)
        part = part.replace('"ui/', '"../../ui/').replace("<title>", "<title>{{app}} · ")
        template = template.replace("<!--{{" + name + "}}-->", part)
    return template


def _content(prepared: PreparedApp, models: Sequence[SiteModel]) -> dict[str, Any]:
    used = [next(model for model in models if model.family == family) for family in prepared.app.families]
    return {
        "format": "tabship-app",
        "version": 1,
        "name": prepared.app.name,
        "hosts": prepared.hosts,
        "models": [
            {
                "name": model.name,
                "family": model.family,
                "id": sha256_of_json([model.model_sha256, [variant.precision for variant in model.variants]])[:16],
                "bytes": min(_download_bytes(model)),
            }
            for model in used
        ],
        "content": prepared.content,
    }


def _download_bytes(model: SiteModel) -> Iterator[int]:
    return (
        variant.download_bytes(model.assets, lambda name: model.files[name].download_bytes)
        for variant in model.variants
    )
