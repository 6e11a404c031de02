"""The manual's JavaScript, each block as a module in Chromium."""

import json
import re
from contextlib import ExitStack
from functools import partial

import pytest

import tabship
from support import manual
from support.text_exports import text_export

SCRIPTS = [block for block in manual.blocks(language="js") if not block.file and manual.NEEDS_HUB not in block.text]
# The site that a page, or a section of it, speaks of.
SITES = {
    "tool-agents": "agent",
    "app-chat": "chat",
    "chat-models": "chat",
    "chat-engines": "chat",
    ("text-models", "Classifiers"): "classifier",
    ("text-models", "Rerankers"): "cross-encoder",
    ("text-models", "Taggers"): "tagger",
    ("text-models", "Extractive questions"): "extractor",
    ("text-models", "Embedders"): "embedder",
}
ADDRESSES = re.compile(r"\./site/")
EMBEDDERS = re.compile(r"sentence-transformers/all-MiniLM-L6-v2")
# What a block takes from the text around it. Each is made only if the block uses the name without declaring it.
GIVEN = {
    "model": "(globalThis.givenModel ??= await library.load('/'))",
    "models": """(globalThis.givenModels ??= (await import('/apps/shared/live.js')).liveModels(
        await library.load('/'), await library.load('/', { model: 'embedder' })))""",
    "text": "'Dogs travel free. A bicycle costs three pounds.'",
    "signal": "new AbortController().signal",
    "myTools": "new Proxy({}, { get: () => () => 'Done' })",
    "countInStock": "() => '3 in stock'",
    "askThePerson": "() => null",
    "definition": next(manual.blocks("app-workflows", "json")).text,
}
_DECLARATION = re.compile(r"^(?:const|import) (\{[^}]*\}|\[[^]]*\]|\w+)", re.MULTILINE)


@pytest.fixture(scope="module")
def page_of(request, browser, tmp_path_factory):
    """The blocks about one site share a page, so that its runtime starts once."""
    fixture = request.getfixturevalue

    def bundled(export):
        folder = tmp_path_factory.mktemp("manual") / "site"
        tabship.bundle(export, folder)
        return folder

    makers = {
        "decision": lambda: fixture("app_site")("workflows,rag,decision-agent,memory"),
        "chat": lambda: fixture("app_site")("chat"),
        "agent": lambda: bundled(fixture("agent_export")),
    }

    def open_site(page, kind):
        site = makers[kind]() if kind in makers else bundled(text_export(kind, tmp_path_factory))
        url = servers.enter_context(tabship.serve(site, port=0))
        page.route(f"{url}mine.html", lambda route: route.fulfill(body="<body>", content_type="text/html"))
        # As on a machine without a GPU, where a page would spend its time on SwiftShader only if asked to.
        page.add_init_script("delete Navigator.prototype.gpu")
        page.goto(f"{url}mine.html")

    with ExitStack() as servers:
        yield lambda kind: browser.kept_page(kind, partial(open_site, kind=kind))


@pytest.mark.parametrize("block", SCRIPTS, ids=lambda block: f"{block.page}: {block.section}")
@pytest.mark.slow
def test_script_runs_and_all_that_it_names_has_a_value(block, page_of):
    page = page_of(SITES.get((block.page, block.section), SITES.get(block.page, "decision")))
    declared = [name for names in _DECLARATION.findall(block.text) for name in re.findall(r"\w+", names)]
    used = re.findall(r"\b\w+\b(?!:)", block.text)
    given = [f"const {name} = {value};" for name, value in GIVEN.items() if name in used and name not in declared]
    script = EMBEDDERS.sub("embedder", ADDRESSES.sub("/", block.text))
    ending = (
        f"export const unset = {json.dumps(declared)}.filter((name, at) => [{', '.join(declared)}][at] === undefined);"
    )
    module = "\n".join(["import * as library from '/lib/tabship.js';", *given, script, ending])
    path = f"/mine-{SCRIPTS.index(block)}.js"
    page.route(f"**{path}", lambda route: route.fulfill(body=module, content_type="text/javascript"))
    assert page.evaluate("async (path) => (await import(path)).unset", path) == []
