"""Tiny sites with apps, and what a visitor does on them."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tabship
from support.once import own_copy
from support.text_exports import text_export
from support.visitor import settle, watch_for_faults
from tabship.bundles.apps.catalogue import App
from tiny_chat import write_chat
from tiny_checkpoint import write_checkpoint

ALL_APPS = "workflows,rag,decision-agent,memory"
MARKUP = '<img src=x onerror="document.title=1"> "quoted" & </script>'
# The room that real checkpoints have, since the apps' questions would not fit in the usual tiny one.
ROOMY = {"max_len": 512, "head_max_len": 256}

_COUNT_CALLS = """() => {
  const { model } = tabship, decide = model.decide.bind(model);
  window.modelCalls = 0;
  model.decide = (...args) => (window.modelCalls++, decide(...args));
}"""
_HOLDINGS = """async () => {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const fields = Array.from(document.querySelectorAll("input, textarea"), ({ value }) => value);
  const held = [document.body.outerHTML, fields, { ...localStorage }, { ...sessionStorage }];
  for (const { name } of await indexedDB.databases()) {
    const database = await done(indexedDB.open(name));
    for (const table of database.objectStoreNames) {
      const store = database.transaction(table).objectStore(table);
      held.push(await Promise.all([store.getAllKeys(), store.getAll()].map(done)));
    }
    database.close();
  }
  return JSON.stringify(held);
}"""


def broken_imports(site):
    """What the scripts and styles of a site's apps import, and the site lacks."""
    sources = [path for path in (site / "apps").rglob("*") if path.suffix in (".js", ".css")]
    assert sources
    statement = re.compile(r'^(?:import|export|@import)\b[^;]*?(?:from |(?<=import) )"([^"]+)"', re.MULTILINE)
    wanted = ((path, name) for path in sources for name in statement.findall(path.read_text(encoding="utf-8")))
    return [f"{path}: {name}" for path, name in wanted if not (path.parent / name).is_file()]


@pytest.fixture(scope="session")
def app_exports(tmp_path_factory):
    """Gives the exports that some apps need."""

    def decider(folder):
        checkpoint = write_checkpoint(folder / "tiny", {"num_hidden_layers": 2}, ROOMY | {"head_layers": 1})
        export = tabship.export(checkpoint, folder / "export").folder
        # Bundling leaves every recording in the export.
        tabship.bundle([export, text_export("embedder", tmp_path_factory)], folder / "site", app=ALL_APPS)

    def chat(folder):
        # The tiny tokenizer spells most words out, so the planner's examples need more room than a real model's.
        checkpoint = write_chat(folder / "tiny-chat", max_position_embeddings=4096, num_hidden_layers=1)
        tabship.bundle(tabship.export(checkpoint, folder / "export").folder, folder / "site", app="chat")

    def exports(names):
        makers = {
            "decision": lambda: own_copy(tmp_path_factory, "app-decider", decider) / "export",
            "embedder": lambda: text_export("embedder", tmp_path_factory),
            "chat": lambda: own_copy(tmp_path_factory, "app-chat", chat) / "export",
        }
        families = {family for name in names.split(",") for family in App.named(name).families}
        return [make() for family, make in makers.items() if family in families]

    return exports


@pytest.fixture(scope="session")
def app_site(app_exports, tmp_path_factory):
    """Gives the folder of a site, which is bundled once for each set of arguments. Tests that change it take a copy."""
    folders = {}

    def site(names, **flags):
        key = repr((names, flags))
        if key not in folders:
            folder = tmp_path_factory.mktemp("app-site") / "site"
            tabship.bundle(app_exports(names), folder, app=names, **flags)
            folders[key] = folder
        return folders[key]

    return site


@pytest.fixture(scope="session")
def app_url(app_site):
    urls = {}
    with ExitStack() as servers:

        def url(name, **flags):
            folder = app_site(name, **flags)
            if folder not in urls:
                urls[folder] = servers.enter_context(tabship.serve(folder, port=0))
            return f"{urls[folder]}apps/{name}/index.html?backend=wasm"

        yield url


@pytest.fixture
def open_app(page, app_url):
    """Opens an app in `page`, which is watched for faults."""

    def visit(name, **flags):
        page.goto(app_url(name, **flags))
        return wait_for_app(page)

    with watch_for_faults(page):
        yield visit


def wait_for_app(page):
    assert settle(page) == "idle", page.text_content("#error") + page.text_content("#app-error")
    return page


def load_models(page):
    page.click("#load")
    page.wait_for_selector("body:is([data-state=ready], [data-state=error])")
    assert page.text_content("#error") == ""
    page.evaluate(_COUNT_CALLS)


def model_calls(page):
    """Calls of `decide` since `load_models`."""
    return page.evaluate("modelCalls")


def show_view(page, view):
    page.click(f"#tab-{view}")
    expect(page.locator(f"#view-{view}")).to_be_visible()


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return Path(download.value.path()).read_text(encoding="utf-8")


def give_labelled_set(page, evaluation, text):
    show_view(page, "evaluation")
    page.select_option("#evaluation-choice", evaluation, force=True)
    file = {"name": "mine.json", "mimeType": "application/json", "buffer": text.encode()}
    page.set_input_files("#labelled-file", file)
    page.wait_for_selector("#labelled-problem:not(:empty), #labelled-done:not(:empty)", state="attached")
    return page.text_content("#labelled-problem")


def run_evaluation(page, evaluation, rows):
    """Runs `rows` as the visitor's own labelled set, and gives the results as they are downloaded."""
    assert give_labelled_set(page, evaluation, json.dumps(rows)) == ""
    page.click("#evaluate")
    page.wait_for_selector("#evaluation[data-state=done], #app-error:not(:empty)")
    assert page.text_content("#app-error") == ""
    return json.loads(downloaded(page, "#evaluation-download"))


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    wait_for_app(tab)
    # A tab in the background paints once a second, and each click waits for that.
    page.bring_to_front()
    return tab


def undo(page, words):
    offer = page.locator("#undos li", has_text=words).first.element_handle()
    offer.query_selector(".undo").click()
    offer.wait_for_element_state("hidden")


def holdings(page):
    """All that the page shows or hides, and that its browser has stored."""
    return page.evaluate(_HOLDINGS)
