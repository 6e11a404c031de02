"""What can be said and done about the route through Optimum without Optimum."""

import sys

import numpy as np
import onnx_ir as ir
import pytest

from support.files import assert_refused
from support.hub_client import point_client_at
from support.mock_hub import hub_handler
from tabship.bundles.serving.server import serving
from tabship.exporter.graph.builder import FLOAT, Builder
from tabship.exporter.traced.route import cleaned
from tiny_text import KINDS


@pytest.mark.parametrize("kind", ["electra-classifier", "electra-embedder"])
def test_message_gives_the_install_command_before_any_weights_are_fetched(kind, cli, tmp_path, monkeypatch):
    for module in ("optimum", "optimum.exporters", "optimum.exporters.onnx"):
        monkeypatch.setitem(sys.modules, module, None)
    repository, requested = KINDS[kind](tmp_path / "model"), []
    with serving(tmp_path, handler=hub_handler({"owner/model": repository}, requested)) as url:
        point_client_at(monkeypatch, tmp_path / "home", url)
        for source in (repository, "owner/model"):
            assert_refused(cli("export", source, "--out", tmp_path / "out"), '-m pip install ".[optimum]"')
    assert "config.json" in requested and "model.safetensors" not in requested
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("mask", "stays"), [(-1e30, False), (-np.inf, True)])
def test_nan_guard_goes_unless_a_mask_is_infinite(mask, stays, tmp_path):
    b = Builder("fp32")
    shares = b.op("Softmax", b.op("Add", b.input("scores", FLOAT, ["tokens"]), mask))
    guarded = b.op("Where", b.op("IsNaN", shares, dtype=ir.DataType.BOOL), b.constant(0), shares, dtype=FLOAT)
    b.output(guarded, "shares", ["tokens"])
    b.save(tmp_path / "model.onnx")
    graph = cleaned(ir.load(tmp_path / "model.onnx")).graph
    assert [node.op_type for node in graph] == ["Add", "Softmax", *["IsNaN", "Where"] * stays]
    assert [value.name for value in graph.outputs] == ["shares"]
