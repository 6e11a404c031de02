"""What earlier releases stored still opens. `fixtures/freeze.py` wrote the archives."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

import tabship
from support.apps import run_js_tests
from support.files import assert_refused, editing_json
from support.visitor import Visitor
from tabship.bundles.serving.server import serving
from tabship.exporter.families import FAMILIES

ARCHIVES = sorted((Path(__file__).parents[1] / "fixtures").glob("version-*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.split(".")[0])
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=sorted(FAMILIES))
def stored(request, unpacked, tmp_path, monkeypatch):
    """The current folder becomes a user's project, as that release left it."""
    monkeypatch.chdir(shutil.copytree(unpacked / request.param, tmp_path / "project"))
    return json.loads(Path("predictions.json").read_text())


def assert_same(found, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == (pytest.approx(expected, abs=1e-3) if isinstance(expected, float) else expected)


def lend_runtime(site, lender):
    shutil.copytree(lender / "runtime", site / "runtime")
    with editing_json(site / "site.json") as index:
        index["runtimes"] = json.loads((lender / "site.json").read_text())["runtimes"]


@pytest.mark.slow
def test_export_and_site_answer_as_they_did_and_go_through_every_later_stage(stored, least_sample, cli):
    export, site, fresh = Path("site.work/export"), Path("site"), Path("fresh")
    for folder in (export, site):
        assert_same(list(tabship.predict(folder, "cases.jsonl")), stored)
    assert tabship.read_config("tabship.toml")["backend"] == "wasm"
    shutil.copy("site.work/reports/build.json", "baseline.json")
    assert tabship.parity(export, cases="cases.jsonl", source="checkpoint", baseline="baseline.json").passed

    tabship.bundle(export, fresh, source="checkpoint")
    lend_runtime(site, fresh)
    assert [cli("inspect", folder).returncode for folder in (export, site)] == [0, 0]
    # Today's commands, on the page and the library of that release.
    assert tabship.check(site, backend="wasm", reference=export).passed


def test_todays_library_loads_the_stored_sites(unpacked, site, page, tmp_path):
    shutil.copytree(site / "lib", tmp_path / "lib")
    (tmp_path / "mine.html").write_text("<body>")
    for family in FAMILIES:
        lend_runtime(shutil.copytree(unpacked / family / "site", tmp_path / family), site)
    with serving(tmp_path) as url:
        visitor = Visitor(page, url)
        for family in FAMILIES:
            # Loading ends with the stored probe, which compares numbers.
            loading = f"const model = await load(url + '{family}/', {{ backend: 'wasm' }}); return model.info.family;"
            assert visitor.run(loading) == family


@pytest.mark.parametrize(("folder", "name"), [("site.work/export", "manifest.json"), ("site", "site.json")])
def test_a_later_version_is_refused(folder, name, unpacked, tmp_path, cli):
    copy = shutil.copytree(unpacked / "decision" / folder, tmp_path / "copy")
    with editing_json(copy / name) as document:
        document["version"] = 99
    assert_refused(cli("inspect", copy), "version 99", "Upgrade")


def test_links_and_exported_memories():
    run_js_tests("stored")
