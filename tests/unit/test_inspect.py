import json
import re
import tempfile

import tabship
from support.agents import write_split_layout
from support.files import assert_refused, editing_json, hashes
from support.hub_client import point_client_at
from support.mock_hub import COMMIT, hub_handler
from tabship.bundles.serving.server import serving
from tiny_agent import make_checkpoint, write_agent


def loads(inspection):
    (model,) = inspection.models
    return {(variant.precision, load.backend): load for variant in model.variants for load in variant.loads}


def test_checkpoint_export_and_site_agree(checkpoint, tmp_path_factory, tmp_path, monkeypatch):
    export = tabship.export(checkpoint, tmp_path_factory.mktemp("usual") / "export", precision="int8,fp16,fp32").folder
    tabship.bundle(export, site := export.with_name("site"))
    before = [hashes(folder) for folder in (checkpoint, export, site)]
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    found = [tabship.inspect(checkpoint, precision="int8,fp16,fp32"), tabship.inspect(export), tabship.inspect(site)]
    assert [(inspection.kind, inspection.warnings) for inspection in found] == [
        ("checkpoint", []),
        ("export", []),
        ("site", []),
    ]
    assert found[0].models == found[1].models == found[2].models
    assert ([hashes(folder) for folder in (checkpoint, export, site)], list(tmp_path.iterdir())) == (before, [])

    (model,), manifest = found[1].models, json.loads((export / "manifest.json").read_text())
    assert (model.family, model.parameters) == ("decision", manifest["parameters"])
    for variant in model.variants:
        assert variant.weight_bytes == (export / f"model.{variant.precision}.0.data").stat().st_size
        assert ("com.microsoft.MatMulNBits" in variant.operators) == (variant.precision == "int8")


def test_warning_above_a_phones_memory(cli, site_copy):
    """The sizes are those of a 421M model."""
    with editing_json(site_copy / "site.json") as index:
        for precision, size in {"int8": 438_000_000, "fp16": 843_000_000, "fp32": 1_685_000_000}.items():
            file = index["models"][0]["files"][f"model.{precision}.0.data"]
            file["bytes"] = file["parts"][0]["bytes"] = size
        # A version 1 site lists no paths, so they are worked out from these sizes.
        index["version"] = 1
        del index["memory"], index["models"][0]["paths"]
        for graph in (graph for variant in index["models"][0]["variants"] for graph in variant["graphs"]):
            del graph["kernels"]
    run = cli("inspect", site_copy)
    assert run.returncode == 0
    assert re.findall(r"warning: (\w+) of tiny needs about .* 1\.5 GB", run.stderr) == ["fp16", "fp32"]
    assert re.search(
        r"int8 +438 MB +webgpu +onnxruntime +fp32 +packed +4\d\d(\.\d)? MB +[\d,]+ MB +the page's pick", run.stdout
    )
    for word in ("Family: decision", "Memory (estimate)", "com.microsoft.MatMulNBits×"):
        assert word in run.stdout
    assert len(json.loads(cli("inspect", site_copy, "--json").stdout)["warnings"]) == 2


def test_agent_with_and_without_its_tools(tmp_path):
    write_agent(tmp_path / "agent.pt")
    whole = tabship.inspect(tmp_path / "agent.pt", target="portable")
    (variant,) = whole.models[0].variants
    assert (whole.models[0].family, variant.precision, whole.warnings) == ("agent", "fp16", [])
    assert variant.weight_bytes > 2 * whole.models[0].parameters
    assert not any("." in operator for operator in variant.operators)

    bare = write_split_layout(tmp_path / "bare", make_checkpoint(seed=1))
    (bare / "manifest.json").write_text('{"written_by": "a trainer"}')
    found = tabship.inspect(bare)
    assert (found.kind, found.models[0].asset_bytes) == ("checkpoint", 0)
    assert "--tools" in found.warnings[0]


def test_checkpoint_by_its_hub_id(cli, checkpoint, tmp_path, monkeypatch):
    with serving(tmp_path, handler=hub_handler({"owner/tiny": checkpoint}, [])) as url:
        point_client_at(monkeypatch, tmp_path / "home", url)
        run = cli("inspect", "owner/tiny", "--json")
    assert run.returncode == 0, run.stderr
    (model,) = json.loads(run.stdout)["models"]
    assert (model["name"], model["revision"]) == ("owner/tiny", COMMIT)


def test_what_cannot_be_inspected(cli, export_copy, site_copy, tmp_path):
    assert_refused(cli("inspect", tmp_path / "absent"), "does not exist")
    assert_refused(cli("inspect", "demo:agent", "--precision", "int4"), "Export first")
    assert_refused(cli("inspect", site_copy / "lib"), "not a checkpoint")
    assert_refused(cli("inspect", export_copy, "--precision", "int8"), "--precision is for a checkpoint")
    for folder in (export_copy, site_copy):
        (folder / "model.int8.onnx").write_bytes(b"<html>")
        assert_refused(cli("inspect", folder), "model.int8.onnx")
