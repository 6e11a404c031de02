"""`check`, `build` and `publish` on sites with apps."""

import json
import shutil

import pytest

import tabship
from support.apps import ALL_APPS
from support.checks import LEAST, skip_the_browser
from support.files import editing_json, hashes
from support.publishing import hub_for_the_client
from support.static_host import StaticHost, running
from tabship.bundles.check.app_walk import walk_apps
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS, open_chromium
from tabship.bundles.site.index import open_site
from tabship.bundles.site.security_policy import with_policy
from tabship.commands import app_answers
from tabship.core.progress import SILENT, Progress


class Notes(Progress):
    def __init__(self):
        self.lines = []

    def note(self, message):
        self.lines.append(message)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with hub_for_the_client(monkeypatch, tmp_path) as hub:
        yield hub


@pytest.mark.slow
def test_every_app_is_walked_on_a_space_whose_weights_are_elsewhere(app_exports, hub, tmp_path):
    tabship.bundle(app_exports(ALL_APPS), tmp_path / "site", app=ALL_APPS)
    notes = Notes()
    published = tabship.publish(
        tmp_path / "site", "owner/page", model_repo="owner/weights", force=True, verify=True, progress=notes, **LEAST
    )
    assert (published.passed, published.problems, published.check.problems) == (True, [], [])
    assert [line.split()[2] for line in notes.lines if line.startswith("Walking")] == ALL_APPS.split(",")
    assert not any(name.endswith(".data") for name in hub.space.files)


@pytest.mark.slow
def test_broken_app_fails_the_check_and_is_not_published_until_mended(app_exports, hub, cli, tmp_path):
    site = tmp_path / "site"
    tabship.bundle(app_exports("workflows"), site, app="workflows")
    script = site / "apps/shared/live.js"
    sound = script.read_text()
    script.write_text(sound.replace("decider.decide(", "decider.deside("))
    report = tabship.check(site, **LEAST)
    assert [verdict.status for verdict in report.verdicts] == ["passed"]
    assert (report.passed, report.problems) == (False, ["The workflows app failed: decider.deside is not a function."])
    refused = cli("publish", site, "--space", "owner/page")
    assert (refused.returncode, "The workflows app failed" in refused.stderr, hub.writes) == (1, True, [])

    script.write_text(sound)
    assert tabship.check(site, **LEAST).passed
    assert cli("publish", site, "--space", "owner/page").returncode == 0


@pytest.mark.slow
def test_walk_fails_without_recordings_or_a_library(app_site, tmp_path):
    site = shutil.copytree(app_site("workflows"), tmp_path / "site")
    (app,) = open_site(site).apps
    with tabship.serve(site, port=0) as url, open_chromium(SOFTWARE_FLAGS, False) as chromium:

        def problem(timeout_s=60):
            (found,) = walk_apps(chromium, url, [app], ["wasm"], timeout_s, SILENT)
            return found

        with editing_json(site / "apps/workflows/recordings.json") as recordings:
            recordings["answers"] = {}
        assert "4 s" in problem(4)
        with editing_json(site / "apps/workflows/recordings.json") as recordings:
            recordings["version"] = 2
        assert "recordings.json is newer" in problem()
        (site / "vendor/chart.js").unlink()
        assert "workflows/page/main.js" in problem()


def test_walk_sends_nothing_to_an_apps_hosts(app_site, tmp_path):
    site = shutil.copytree(app_site("workflows"), tmp_path / "site")
    (app,) = open_site(site).apps
    with running(StaticHost(tmp_path / "service")) as service, tabship.serve(site, port=0) as url:
        (site / app.page).write_text(with_policy((site / app.page).read_text(), [service.url]))
        app.hosts = [service.url.rstrip("/")]
        script, asking = site / "apps/shared/live.js", "const startedAt"
        script.write_text(script.read_text().replace(asking, f'await fetch("{service.url}a").catch(String); {asking}'))
        with open_chromium(SOFTWARE_FLAGS, False) as chromium:
            assert walk_apps(chromium, url, [app], ["wasm"], 60, SILENT) == []
    assert (service.url in script.read_text(), service.requests) == (True, [])


def test_second_build_records_nothing_again(app_exports, cli, tmp_path, monkeypatch):
    decider, embedder = app_exports("memory")
    (tmp_path / "facts.json").write_text(json.dumps([{"text": "The ferry leaves at six."}]))
    (tmp_path / "tabship.toml").write_text(
        f'source = "{decider.with_name("tiny")}"\napp = "memory"\nmemories = "facts.json"\n'
        f'embedder = "{embedder.with_name("embedder")}"'
    )
    skip_the_browser(monkeypatch)
    first = cli("build", "--config", tmp_path / "tabship.toml")
    assert first.returncode == 0, first.stdout + first.stderr
    assert "The ferry leaves at six." in (tmp_path / "site/apps/memory/content.json").read_text()
    before = hashes(tmp_path / "site")

    monkeypatch.setattr(app_answers, "open_graph", lambda *_: pytest.fail("A model ran again."))
    second = cli("build", "--config", tmp_path / "tabship.toml")
    assert (second.returncode, second.stderr.count("Keeping the parity gate's result")) == (0, 2)
    assert hashes(tmp_path / "site") == before


def test_wasm_does_not_clear_an_apps_failure_on_a_gpu(int8_export, tmp_path):
    site = shutil.copytree(int8_export.with_name("site"), tmp_path / "site")
    with editing_json(site / "verdicts.json") as earlier:
        earlier["problems"] = ["The rag app failed on a GPU: lost.", "The memory app failed: broken."]
    assert tabship.check(site, **LEAST).problems == earlier["problems"][:1]
