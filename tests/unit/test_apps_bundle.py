"""`bundle --app`: what a site holds, what is recorded, and what is refused."""

import codecs
import json
import shutil
from functools import partial

import pytest

import tabship
from support.apps import ALL_APPS, MARKUP, broken_imports
from support.files import assert_refused, hashes
from support.text_exports import text_export
from tabship.bundles.apps import user_files
from tabship.bundles.apps.user_files import read_user_files
from tabship.bundles.site.index import open_site
from tabship.bundles.site.security_policy import policy_of
from tabship.commands import app_answers, apps
from tabship.core.errors import InputError
from tabship.settings.site import AppSettings

QUESTION = {"type": "noul", "instructions": "The writer is upset"}
WORKFLOW = {
    "id": "mine",
    "name": "Désk",
    "start": "upset",
    "nodes": {
        "upset": {"type": "decision", "label": "Upset?", "question": QUESTION, "routes": {"true": "a", "false": "b"}},
        "a": {"type": "outcome", "label": "Call", "disposition": "human"},
        "b": {"type": "outcome", "label": "File", "disposition": "auto"},
    },
    "examples": [{"text": "My kettle came in pieces."}],
}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("app", "folders", "absent", "families"),
    [
        ("workflows", {"workflows"}, {"idb", "compromise"}, ["decision"]),
        ("rag", {"rag", "retrieval"}, {"compromise"}, ["decision", "embedder"]),
        ("decision-agent", {"decision-agent", "tools"}, set(), ["decision"]),
        ("memory", {"memory", "retrieval"}, {"compromise", "dagre"}, ["decision", "embedder"]),
        ("chat", {"chat", "tools"}, {"chart", "compromise", "dagre", "idb"}, ["chat"]),
    ],
)
def test_site_holds_only_the_app_asked_for(app, folders, absent, families, app_site):
    site = app_site(app)
    others = set(ALL_APPS.split(",")) - {app}
    assert folders <= names_in(site / "apps") and not others & names_in(site / "apps")
    assert not {"data", "headless.js", "app.json"} & names_in(site / "apps" / app)
    libraries = {name.removesuffix(".js") for name in names_in(site / "vendor") - {"package.json"}}
    notices = (site / "THIRD_PARTY_NOTICES.txt").read_text()
    assert not libraries & absent
    assert {name for name in libraries | absent if f"(vendor/{name}.js)" in notices} == libraries
    assert broken_imports(site) == []
    assert [model.family for model in open_site(site).models] == families


def test_site_without_apps_has_nothing_of_them(site):
    assert not {"apps", "vendor"} & names_in(site)
    assert "site-pages" not in (site / "index.html").read_text()
    assert "vendor/" not in (site / "THIRD_PARTY_NOTICES.txt").read_text()


def test_only_the_agents_page_may_reach_other_hosts(app_site, cli):
    site = app_site(ALL_APPS)
    pages = ["index.html", *(app.page for app in open_site(site).apps)]
    reaching = [page for page in pages if "https://" in policy_of((site / page).read_text())]
    assert reaching == ["apps/decision-agent/index.html"]
    listed = cli("inspect", site).stdout
    assert "App: rag, at apps/rag/index.html. It may reach no other host." in listed
    assert "https://en.wikipedia.org" in listed


def test_recordings_are_the_models_answers_and_are_made_once(app_exports, cli, tmp_path, monkeypatch):
    (export,) = app_exports("workflows")
    (tmp_path / "mine.json").write_text(json.dumps(WORKFLOW))
    command = ["bundle", export, "--app", "workflows", "--workflows", tmp_path / "mine.json", "--title", MARKUP]
    run = cli(*command, "--out", tmp_path / "site")
    assert (run.returncode, "warning" in run.stderr) == (0, False), run.stderr
    assert "<img src=x" not in (tmp_path / "site/apps/workflows/index.html").read_text()

    case = {"state": WORKFLOW["examples"][0]["text"], "questions": {"upset": QUESTION}}
    (tmp_path / "case.jsonl").write_text(json.dumps(case))
    (expected,) = tabship.predict(export, tmp_path / "case.jsonl")
    recorded = json.loads((tmp_path / "site/apps/workflows/recordings.json").read_text())["answers"].values()
    assert expected["answers"]["upset"] in [reply["answer"] for reply in recorded]

    monkeypatch.setattr(app_answers, "open_graph", lambda *_: pytest.fail("The model ran again."))
    assert cli(*command, "--out", tmp_path / "again").returncode == 0
    assert hashes(tmp_path / "again") == hashes(tmp_path / "site")


def test_embedder_is_exported_and_gated_when_the_exports_lack_one(app_exports, tmp_path_factory, tmp_path, monkeypatch):
    decider, embedder = app_exports("memory")
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "assets")
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path / "assets")
    monkeypatch.setattr(apps, "DEFAULT_EMBEDDER", str(embedder.with_name("embedder")))
    site = tabship.bundle(decider, tmp_path / "site", app="memory")
    assert ([model.family for model in site.models], site.title) == (["decision", "embedder"], "tiny")
    verdicts = json.loads((tmp_path / "site/verdicts.json").read_text())["verdicts"]
    assert {v["status"] for v in verdicts if (v["family"], v["backend"]) == ("embedder", "cpu")} == {"passed"}

    monkeypatch.setattr(apps, "LimitSettings", partial(apps.LimitSettings, max_size=1))
    with pytest.raises(InputError, match="fails the parity gate"):
        tabship.bundle(decider, tmp_path / "site", app="memory")
    assert tabship.bundle(decider, tmp_path / "site", app="memory", embedder=embedder).models[1].family == "embedder"
    with pytest.raises(InputError, match="is a classifier model"):
        tabship.bundle(decider, tmp_path / "site", app="memory", embedder=text_export("classifier", tmp_path_factory))


def test_bad_flags_are_refused_and_the_old_site_stays(app_exports, app_site, cli, tmp_path):
    decider, embedder = app_exports("rag")
    site = shutil.copytree(app_site("workflows"), tmp_path / "site")
    before = hashes(site)
    (tmp_path / "broken.json").write_text('{"id": "a",\n}')
    (tmp_path / "empty").mkdir()
    workflows = [decider, "--app", "workflows"]
    for arguments, *words in [
        ([decider, "--app", "workflows,forum"], "'forum'", "decision-agent"),
        ([decider, "--documents", tmp_path], "--documents is for the rag app"),
        ([*workflows, "--embedder", embedder], "--embedder"),
        ([decider, embedder, "--app", "rag", "--embedder", embedder], "an embedder already"),
        ([embedder, "--app", "workflows"], "needs a model of the decision family"),
        ([decider, "--app", "chat"], "needs a model of the chat family", "SmolLM2"),
        ([*workflows, "--workflows", tmp_path / "lost.json"], "lost.json", "--workflows"),
        ([*workflows, "--workflows", tmp_path / "empty"], "holds no file"),
        ([*workflows, "--workflows", tmp_path / "broken.json"], "broken.json", "line 2"),
    ]:
        assert_refused(cli("bundle", *arguments, "--out", site), *words)
    assert hashes(site) == before
    tabship.bundle(decider, site)
    assert not {"apps", "vendor"} & names_in(site)


@pytest.mark.parametrize("saved", [codecs.BOM_UTF8 + "Café\r\nau lait".encode(), "Café\rau lait".encode()])
def test_files_as_people_save_them(saved, tmp_path):
    for name in ("menu/drinks/a.md", ".git/b.txt", "c.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(saved)
    assert read_user_files("--documents", [tmp_path]) == [{"name": "a.md", "text": "Café\nau lait", "folder": "menu"}]


def test_the_files_that_a_folder_does_not_give_are_counted(tmp_path):
    for name in ("README.md", "a.pdf", "b.PDF", "c.docx", "named.rst", ".hidden"):
        (tmp_path / name).write_text("Some text.")
    (prepared,) = apps.prepare_apps(AppSettings(app="rag", documents=[tmp_path, tmp_path / "named.rst"]))
    (warning,) = prepared.warnings
    assert "left out: 2 .pdf, 1 .docx. " in warning


def test_files_that_are_not_text_or_too_large_are_refused(tmp_path, monkeypatch):
    for saved in ("Café".encode("cp1252"), "Cafe".encode("utf-16"), "Cafe".encode("utf-16-le")):
        (tmp_path / "a.txt").write_bytes(saved)
        with pytest.raises(InputError, match=r"a\.txt is not UTF-8"):
            read_user_files("--documents", [tmp_path / "a.txt"])
    monkeypatch.setattr(user_files, "MAX_BYTES", 4)
    with pytest.raises(InputError, match="larger than"):
        read_user_files("--documents", [tmp_path])


def test_settings_name_files_from_their_own_folder(tmp_path):
    settings = 'app = ["rag", "decision-agent"]\ndocuments = ["a", "b.md"]\nagent-tools = "t.json"\nembedder = "o/m"'
    (tmp_path / "tabship.toml").write_text(settings)
    read = tabship.read_config(tmp_path / "tabship.toml")
    assert (read["documents"], read["agent_tools"]) == ([tmp_path / "a", tmp_path / "b.md"], [tmp_path / "t.json"])
    assert read["embedder"] == "o/m"


def test_build_refuses_an_app_for_another_family_before_it_exports(cli, checkpoint, tmp_path):
    assert_refused(
        cli("build", checkpoint, "--out", tmp_path / "site", "--work", tmp_path / "work", "--app", "chat"),
        "chat family",
    )
    assert not (tmp_path / "work").exists()
