import json
import os
import subprocess
import sys
from importlib import metadata

import pytest

import tabship
from support.files import assert_refused
from support.hub_state import TOKEN
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS
from tabship.bundles.site import assemble


@pytest.fixture(autouse=True)
def made_up_token(monkeypatch):
    monkeypatch.delenv("HF_OIDC_RESOURCE", raising=False)
    monkeypatch.setenv("HF_TOKEN", TOKEN)


def test_ready_machine(cli):
    run = cli("doctor", *(f"--chromium-flag={flag}" for flag in SOFTWARE_FLAGS))
    assert run.returncode == 0, run.stdout
    for words in (f"torch {metadata.version('torch')}", "onnxruntime-web 1.", "Browser: Chromium 1", "token: found"):
        assert words in run.stdout
    assert "limited  WebGPU adapter: google swiftshader (software, without shader-f16)" in run.stdout
    assert TOKEN not in run.stdout + run.stderr


def test_browser_without_an_adapter():
    diagnosis = tabship.doctor(chromium_flags=["--disable-gpu", "--disable-features=WebGPUService"])
    (missing,) = (finding for finding in diagnosis.findings if finding.status == "missing")
    assert (diagnosis.ready, missing.subject) == (False, "WebGPU adapter")
    assert "--backend wasm" in missing.remedy


def test_everything_that_is_missing_is_named_with_its_remedy(cli, monkeypatch, tmp_path):
    installed = metadata.version

    def version(name):
        if name == "safetensors":
            raise metadata.PackageNotFoundError(name)
        return "0.1" if name == "laya" else installed(name)

    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setattr(assemble, "TEMPLATE", tmp_path)
    monkeypatch.setenv("TABSHIP_CHROMIUM", "no-such-browser")
    run = cli("doctor", "--json")
    assert_refused(run, "laya, safetensors, Browser runtime, Browser")
    remedies = {finding["subject"]: finding["remedy"] for finding in json.loads(run.stdout)["findings"]}
    assert 'pip install "safetensors>=' in remedies["safetensors"]
    assert "Install tabship again" in remedies["Browser runtime"]
    assert "Point it to Chromium" in remedies["Browser"]


def test_it_runs_where_a_package_does_not_import():
    script = "import sys; sys.modules['playwright'] = None; from tabship.cli import main; main()"
    run = subprocess.run([sys.executable, "-c", script, "doctor"], env=os.environ, capture_output=True, text=True)
    assert_refused(run, "Browser")
    assert "playwright" in run.stdout.splitlines()[-2]
