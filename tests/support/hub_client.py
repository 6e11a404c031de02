"""Points the Hub's client at local servers, and lets it reach nothing else."""

import os
import socket
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants, file_download
from huggingface_hub.utils import _http


def point_client_at(monkeypatch, home, endpoint, *other_urls):
    """The environment is for subprocesses. This process has read it already, so its constants are set as well."""
    endpoint = endpoint.rstrip("/")
    for name in [name for name in os.environ if name.upper().endswith("_PROXY") or name.startswith(("HF_", "HUG"))]:
        monkeypatch.delenv(name)
    environment = {"HF_ENDPOINT": endpoint, "HF_HOME": home, "HF_HUB_DISABLE_TELEMETRY": 1}
    environment |= {"HF_XET_CACHE": home / "xet", "HF_XET_TELEMETRY_ENABLED": 0}
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    settings = {
        "ENDPOINT": endpoint,
        "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_DISABLE_XET": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_OFFLINE": False,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    # Before version 1, which transformers 4 needs, downloads use a copy of this one.
    template = "HUGGINGFACE_CO_URL_TEMPLATE"
    monkeypatch.setattr(file_download, template, settings[template], raising=False)
    # The shared session holds the proxies and certificates of the moment at which it was made.
    monkeypatch.setattr(_http, "_GLOBAL_CLIENT", None, raising=False)
    _confine(monkeypatch, {(urlsplit(url).hostname, urlsplit(url).port) for url in (endpoint, *other_urls)})


def confine_xet(monkeypatch, urls):
    """hf_xet looks addresses up by itself. So every host but this one is behind a proxy that only takes note."""
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, urls["dead_end"])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("HF_XET_DATA_DEFAULT_CAS_ENDPOINT", urls["dead_end"])


def turn_xet_off(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_XET", "1")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)


def _confine(monkeypatch, allowed):
    """Python's HTTP libraries look an address up before they connect, so a stray request stops here."""
    look_up = socket.getaddrinfo

    def confined(host, port, *arguments, **options):
        if (host, port) not in allowed:
            pytest.fail(f"{host}:{port} is not one of this test's servers")
        return look_up(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", confined)
