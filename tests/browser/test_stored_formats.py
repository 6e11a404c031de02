"""What earlier releases stored still opens. `fixtures/freeze.py` wrote the archives."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import tabship
from support.files import assert_refused, editing_json
from support.visitor import Visitor
from tabship.bundles.publish.file_placement import space_files
from tabship.bundles.publish.files import site_files
from tabship.bundles.serving.server import serving
from tabship.bundles.site.assemble import TEMPLATE
from tabship.bundles.site.index import open_site
from tabship.parity.verdicts.verdict import Report

ARCHIVES = sorted((Path(__file__).parents[1] / "fixtures").glob("version-*.tar.xz"))
# Those that the first release had.
FAMILIES = ["agent", "chat", "classifier", "decision", "embedder"]


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.split(".")[0])
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=FAMILIES)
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
def test_export_and_site_answer_as_they_did_and_go_through_every_later_stage(stored, cli):
    export, site, fresh = Path("site.work/export"), Path("site"), Path("fresh")
    for folder in (export, site):
        assert_same(list(tabship.predict(folder, "cases.jsonl")), stored)
        assert tabship.load(folder).info.family in FAMILIES
    assert tabship.read_config("tabship.toml")["backend"] == "wasm"
    shutil.copy("site.work/reports/build.json", "baseline.json")
    assert tabship.parity(export, cases="cases.jsonl", source="checkpoint", baseline="baseline.json").passed

    tabship.bundle(export, fresh, source="checkpoint")
    lend_runtime(site, fresh)
    assert [cli("inspect", folder).returncode for folder in (export, site)] == [0, 0]
    # Today's commands, on the page and the library of that release.
    assert tabship.check(site, backend="wasm", weights="packed", reference=export).passed
    # That library refuses any later record.
    assert json.loads((site / "verdicts.json").read_text())["version"] == 1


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


@pytest.mark.parametrize("family", FAMILIES)
def test_python_and_the_library_migrate_a_site_and_its_record_alike(family, unpacked):
    folder = unpacked / family / "site"
    site, record = open_site(folder), Report.read(folder / "verdicts.json")
    script = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ migrateRecord, migrateSite }} from {json.dumps((TEMPLATE / "lib/site/migrations.js").as_uri())};
        const read = (name) => JSON.parse(readFileSync(name, "utf8"));
        console.log(JSON.stringify([migrateSite(read("site.json")), migrateRecord(read("verdicts.json"))]));
    """
    index, verdicts = json.loads(subprocess.check_output(["node", "--input-type=module", "-e", script], cwd=folder))
    assert index["models"][0]["paths"] == site.model_dump()["models"][0]["paths"] != []
    assert index["memory"] == site.memory.model_dump()
    names = ("backend", "engine", "browser", "software_adapter")
    migrated = [tuple(getattr(verdict, name) for name in names) for verdict in record.verdicts]
    assert migrated == [tuple(verdict[name] for name in names) for verdict in verdicts["verdicts"]]
    assert {found[:3] for found in migrated} == {
        ("cpu", "onnxruntime", None),
        ("wasm", "onnxruntime", "chromium"),
        ("webgpu", "onnxruntime", "chromium"),
    }


def test_a_stored_verdict_says_software_by_its_adapters_name(unpacked):
    stored = json.loads((unpacked / "decision/site/verdicts.json").read_text())
    on_gpu = next(verdict for verdict in stored["verdicts"] if verdict["backend"] == "webgpu")
    stored["verdicts"] = [on_gpu | {"adapter": name} for name in ("google swiftshader", "nvidia hopper")]
    assert [verdict.software_adapter for verdict in Report.parse(stored, "record").verdicts] == [True, False]


def test_a_stored_site_is_published_as_it_was_judged(unpacked, tmp_path):
    folder = unpacked / "decision" / "site"
    site, files = open_site(folder), site_files(folder)
    moved = space_files(site, files, "https://hub.invalid", "https://hub.invalid/weights")["site.json"].text()
    assert "https://hub.invalid/weights/model.int8.0.data" in moved
    (tmp_path / "site.json").write_text(moved)
    site.code = []
    judged = site.judged_files(lambda name: (tmp_path if name == "site.json" else folder) / name)
    assert judged == site.judged_files(folder.joinpath)
