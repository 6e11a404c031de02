"""What `bundle` makes of a graph for the kernels, short of running it."""

import json
import shutil
from collections import Counter

import numpy as np
import onnx_ir as ir
import pytest

import tabship
from support.files import editing_graph
from tabship.bundles.engines.kernels.buffers import StoredLayout
from tabship.bundles.engines.kernels.expressions import NotLowerable, Stored
from tabship.bundles.engines.kernels.plan import plan_of
from tabship.exporter.graph.builder import FLOAT, INT32, Builder
from tiny_checkpoint import write_checkpoint


def plan_in(graph):
    return json.loads(plan_of(graph, "constants.data").document)


def test_a_layer_is_seven_dispatches_in_an_encoder_and_five_in_a_decoder(int8_export, agent_export, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "tiny", {"num_hidden_layers": 2}, {"head_layers": 1})
    exports = int8_export, tabship.export(checkpoint, tmp_path / "export").folder
    usual, shallow = (plan_in(export / "model.int8.onnx")["steps"] for export in exports)
    # It lacks two of the encoder's layers, and one of the head's.
    assert len(usual) - len(shallow) == 3 * 7
    kinds = Counter(step["kind"] for step in plan_in(agent_export / "model.fp16.onnx")["steps"])
    assert kinds == {"product": 3 * 4 + 1, "attention": 3, "norm": 2}


def test_the_same_graph_gives_the_same_bytes_and_needs_no_weights(int8_export, int8_site, tmp_path):
    plan = plan_of(shutil.copy(int8_export / "model.int8.onnx", tmp_path), "model.int8.kernels.data")
    assert plan.document == (int8_site / "model.int8.kernels.json").read_bytes()
    assert plan.constants == (int8_site / "model.int8.kernels.data").read_bytes()


def test_a_graph_with_an_unknown_operator_is_left_to_onnxruntime_which_is_then_gated(cli, int8_export, tmp_path):
    export = shutil.copytree(int8_export, tmp_path / "export")
    with editing_graph(export, "model.int8.onnx") as graph:
        next(node for node in graph if node.op_type == "Relu" and "head" in node.name).op_type = "Softplus"
    said = cli("bundle", export, "--out", tmp_path / "site").stderr + cli("inspect", tmp_path / "site").stdout
    assert " ".join(said.split()).count("the operator Softplus cannot be lowered") == 2
    paths = json.loads((tmp_path / "site/site.json").read_text())["models"][0]["paths"]
    on_gpu = [(path["engine"], path["needs_proof"]) for path in paths if path["backend"] == "webgpu"]
    assert on_gpu == [("onnxruntime", False)]


def test_a_portable_graph_names_an_operator_too(checkpoint, tmp_path):
    export = tabship.export(checkpoint, tmp_path / "export", target="portable", precision="fp32")
    with pytest.raises(NotLowerable, match=r"the operator \w+ cannot be lowered, since"):
        plan_in(export.folder / "model.fp32.onnx")


@pytest.mark.parametrize(
    ("op_type", "change", "cause"),
    [
        ("MultiHeadAttention", {"unidirectional": 1}, "not an encoder's"),
        ("MatMulNBits", {"block_size": 64}, "blocks of 32"),
        ("Softmax", {"axis": 0}, "another axis"),
        ("ReduceMax", {"keepdims": 0}, "other inputs or attributes"),
    ],
)
def test_an_attribute_that_a_kernel_would_ignore_is_refused(int8_export, tmp_path, op_type, change, cause):
    model = ir.load(int8_export / "model.int8.onnx")
    node = next(node for node in model.graph if node.op_type == op_type)
    node.attributes.update({name: ir.AttrInt64(name, value) for name, value in change.items()})
    (tmp_path / "graph.onnx").write_bytes(ir.to_proto(model).SerializeToString())
    with pytest.raises(NotLowerable, match=f"{op_type}.*{cause}"):
        plan_in(tmp_path / "graph.onnx")


def test_a_sum_of_many_tables_stays_within_a_kernels_buffers(tmp_path):
    b = Builder("fp32")
    ids, total = b.input("ids", INT32, [1, "tokens"]), b.input("x", FLOAT, [1, "tokens", 4])
    for number in range(20):
        total = b.op("Add", total, b.op("Gather", b.constant(np.full((3, 4), number)), ids))
    b.output(total, "y", [1, "tokens", 4])
    b.save(tmp_path / "graph.onnx")
    plan = plan_in(tmp_path / "graph.onnx")
    assert max(json.dumps(step).count('"load"') for step in plan["steps"]) <= 2 * 6
    assert next(memory for memory in plan["memories"] if memory.get("name") == "ids")["below"] == [3]


def test_buffers_keep_a_matrix_together_and_within_webgpus_baseline():
    mib, tensors, offset = 2**20, [], 0
    for name, size in (("a#0", 40), ("a#1", 2), ("b#0", 20), ("b#1", 4), ("c#0", 128), ("c#1", 4), ("d#0", 1)):
        shape = ir.Shape([size * mib])
        tensor = ir.ExternalTensor("w.data", offset, size * mib, ir.DataType.UINT8, shape=shape, name=name)
        tensors.append(Stored(name, tensor, "u8"))
        offset += size * mib
    layout = StoredLayout("constants.data")
    layout.add(reversed(tensors))
    assert [buffer.bytes // mib for buffer in layout.buffers] == [42, 24, 128, 5]
    assert layout.places["b#1"] == (1, 20 * mib)
