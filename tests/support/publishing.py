"""Fixtures for publishing. They point the Hub's client at local servers, and let it reach nothing else."""

import os
import shutil
import socket
from functools import cache
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

import tabship
from support.files import editing_json, write_cases
from support.hub_state import TOKEN
from support.writable_hub import local_hub
from tabship.bundles.browser.chromium import SOFTWARE_FLAGS
from tabship.bundles.site import open_site

SPACE = ("--space", "owner/page")
MODEL_REPO = ("--model-repo", "owner/weights")


@cache
def _gated_site(checkpoint):
    """Made once, whichever test files import these fixtures."""
    folder = checkpoint.with_name("gated")
    source = shutil.copytree(checkpoint, folder / "tiny model")
    (source / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    (source / "LICENSE").write_text("The model's own terms.")
    export = tabship.export(source, folder / "export").folder
    tabship.parity(export, cases=write_cases(folder / "few.jsonl"))
    tabship.bundle(export, folder / "site", license="Apache-2.0", title="Desk sorter")
    assert tabship.check(folder / "site", reference=export, backend="wasm", chromium_flags=SOFTWARE_FLAGS).passed
    return folder


@pytest.fixture
def gated_export(checkpoint, tmp_path):
    return shutil.copytree(_gated_site(checkpoint) / "export", tmp_path / "export")


@pytest.fixture
def gated(checkpoint, tmp_path):
    """A copy of an int8 site that passed parity, and the check on WASM."""
    return shutil.copytree(_gated_site(checkpoint) / "site", tmp_path / "site")


@pytest.fixture
def hub(gated, tmp_path, monkeypatch):
    """The environment is for subprocesses. This process has read it already, so its constants are set as well."""
    home = tmp_path / "hf-home"
    with local_hub() as hub:
        for name in [name for name in os.environ if name.upper().endswith("_PROXY") or name.startswith(("HF_", "HUG"))]:
            monkeypatch.delenv(name)
        environment = {"HF_ENDPOINT": hub.urls["api"], "HF_HOME": home, "HF_HUB_DISABLE_XET": 1, "HF_TOKEN": TOKEN}
        for name, value in {**environment, "HF_HUB_DISABLE_TELEMETRY": 1}.items():
            monkeypatch.setenv(name, str(value))
        settings = {"ENDPOINT": hub.urls["api"], "HF_HOME": str(home), "HF_TOKEN_PATH": str(home / "token")}
        settings["HUGGINGFACE_CO_URL_TEMPLATE"] = hub.urls["api"] + "/{repo_id}/resolve/{revision}/{filename}"
        switches = {"HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_OFFLINE": False}
        for name, value in (settings | switches).items():
            monkeypatch.setattr(constants, name, value)
        _confine(monkeypatch, {(urlsplit(url).hostname, urlsplit(url).port) for url in hub.urls.values()})
        yield hub


def _confine(monkeypatch, allowed):
    """Every HTTP library looks an address up before it connects, so a stray request stops here."""
    look_up = socket.getaddrinfo

    def confined(host, port, *arguments, **options):
        if (host, port) not in allowed:
            pytest.fail(f"{host}:{port} is not one of this test's servers")
        return look_up(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", confined)


@pytest.fixture
def waits(monkeypatch):
    """The pauses before retries, the client's own included, which are recorded and not sat through."""
    recorded = []
    monkeypatch.setattr("time.sleep", recorded.append)
    return recorded


def as_if_checked_again(site):
    """Spares a browser run after an edit that cannot change an answer."""
    with editing_json(site / "verdicts.json") as record:
        record["files"] = open_site(site).judged_files(site.joinpath)
