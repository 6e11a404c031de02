"""Fixtures for publishing."""

import shutil
from contextlib import contextmanager

import pytest

import tabship
from support.checks import write_short_cases
from support.files import editing_json
from support.hub_client import confine_xet, point_client_at, turn_xet_off
from support.hub_state import TOKEN
from support.once import made_once
from support.writable_hub import local_hub
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS
from tabship.bundles.publish.files import File
from tabship.bundles.publish.hub import Hub, Repository
from tabship.bundles.site.index import open_site
from tabship.core.progress import SILENT

SPACE = ("--space", "owner/page")
MODEL_REPO = ("--model-repo", "owner/weights")


def _gated_folder(checkpoint, tmp_path_factory):
    def fill(folder):
        source = shutil.copytree(checkpoint, folder / "tiny model")
        (source / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
        (source / "LICENSE").write_text("The model's own terms.")
        export = tabship.export(source, folder / "export").folder
        tabship.parity(export, cases=write_short_cases(folder / "few.jsonl"))
        tabship.bundle(export, folder / "site", license="Apache-2.0", title="Desk sorter")
        assert tabship.check(folder / "site", reference=export, backend="wasm", chromium_flags=SOFTWARE_FLAGS).passed

    return made_once(tmp_path_factory, "gated", fill)


@pytest.fixture
def gated_export(checkpoint, tmp_path_factory, tmp_path):
    return shutil.copytree(_gated_folder(checkpoint, tmp_path_factory) / "export", tmp_path / "export")


@pytest.fixture
def gated(checkpoint, tmp_path_factory, tmp_path):
    """A copy of an int8 site that passed parity, and the check on WASM."""
    return shutil.copytree(_gated_folder(checkpoint, tmp_path_factory) / "site", tmp_path / "site")


@contextmanager
def hub_for_the_client(monkeypatch, tmp_path, certificates=None):
    with local_hub(certificates) as hub:
        point_client_at(monkeypatch, tmp_path / "hf-home", hub.urls["api"], *hub.urls.values())
        confine_xet(monkeypatch, hub.urls)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield hub
    assert hub.strays == [], hub.strays


@pytest.fixture
def bare_hub(tmp_path, monkeypatch):
    """With Xet, the client's default, for large files."""
    with hub_for_the_client(monkeypatch, tmp_path) as hub:
        yield hub


@pytest.fixture
def hub(gated, tmp_path, monkeypatch):
    """The same, started once the site has been made."""
    with hub_for_the_client(monkeypatch, tmp_path) as hub:
        yield hub


@pytest.fixture
def without_xet(hub, monkeypatch):
    turn_xet_off(monkeypatch)


@pytest.fixture
def waits(monkeypatch):
    """The pauses before retries, the client's own included, which are recorded and not sat through."""
    recorded = []
    monkeypatch.setattr("time.sleep", recorded.append)
    return recorded


def upload(content):
    """One large file to the Space, which spares a test the making of a site."""
    client = Hub(TOKEN, SILENT)
    client.commit(client.head(Repository("space", "owner/page")), {"weights.bin": File.of_bytes(content)}, [], "Add")


def as_if_checked_again(site):
    """Spares a browser run after an edit that cannot change an answer."""
    with editing_json(site / "verdicts.json") as record:
        record["files"] = open_site(site).judged_files(site.joinpath)
