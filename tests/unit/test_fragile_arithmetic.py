"""Outlying activations and long sums, which break quantized and fp16 arithmetic without an error."""

import onnx
import onnx_ir as ir
import pytest

import tabship
from support.files import editing_graph, editing_weights
from tiny_agent import write_agent
from tiny_checkpoint import write_checkpoint

# Past the first layers, which int8 and fp16 treat gently.
LAYER = "encoder.layers.2"
ROUNDS_ACTIVATIONS = {"DynamicQuantizeLinear", "QuantizeLinear", "MatMulInteger", "DynamicQuantizeMatMul"}


def statuses(report):
    return {(verdict.variant, verdict.compute): verdict.status for verdict in report.verdicts}


@pytest.mark.parametrize("target", ["web", "portable"])
def test_int8_bears_an_activation_channel_200_times_the_others(target, checkpoint_copy, few_cases, tmp_path):
    with editing_weights(checkpoint_copy) as tensors:
        tensors[f"{LAYER}.mlp_norm.weight"][7] *= 200
    export = tabship.export(checkpoint_copy, tmp_path / "export", target=target).folder
    report = tabship.parity(export, cases=few_cases)
    assert report.passed, [verdict.reason for verdict in report.verdicts]


def test_rounding_such_activations_to_int8_fails_the_gate(cli, checkpoint_copy, few_cases, tmp_path):
    """No weight reads the large channel, so all that it does is coarsen a scale that it shares with the others."""
    with editing_weights(checkpoint_copy) as tensors:
        tensors[f"{LAYER}.mlp_norm.weight"][7] *= 200
        tensors[f"{LAYER}.mlp.Wi.weight"][:, 7] = 0
    export = tabship.export(checkpoint_copy, tmp_path / "export", fp16_compute=False).folder
    assert cli("parity", export, "--cases", few_cases).returncode == 0
    with editing_graph(export, "model.int8.onnx") as graph:
        *_, product, _ = (node for node in graph if node.name.startswith(f"{LAYER}/MatMulNBits"))
        rounded = ir.node("DynamicQuantizeLinear", product.inputs[:1], num_outputs=3)
        restored = ir.node("DequantizeLinear", rounded.outputs)
        graph.insert_before(product, [rounded, restored])
        product.replace_input_with(0, restored.outputs[0])
    run = cli("parity", export, "--cases", few_cases)
    assert (run.returncode, "int8 on cpu (fp32 compute): failed" in run.stdout) == (1, True), run.stdout


def gate_with_long_sum(weight, tmp_path, few_cases):
    """One output of a quantized product sums 3,072 inputs of 6, each times `weight`."""
    checkpoint = write_checkpoint(tmp_path / "model", {"mlp_bias": True, "intermediate_size": 3072})
    with editing_weights(checkpoint) as tensors:
        mlp = f"{LAYER}.mlp"
        tensors[f"{mlp}.Wi.weight"][:] = 0
        tensors[f"{mlp}.Wi.bias"][:3072], tensors[f"{mlp}.Wi.bias"][3072:] = 6, 1
        tensors[f"{mlp}.Wo.weight"][0] = weight
    export = tabship.export(checkpoint, tmp_path / "export", fp16_compute=True).folder
    graph = ir.load(export / "model.int8.compute-fp16.onnx").graph
    (product,) = (node for node in graph if node.name.startswith(f"{LAYER}/") and _sums(node) == 3072)
    assert product.outputs[0].dtype == ir.DataType.FLOAT16
    return tabship.parity(export, cases=few_cases)


def _sums(node):
    return node.op_type == "MatMulNBits" and node.attributes["K"].value


def test_quantized_sum_of_73728_keeps_parity_in_fp16(tmp_path, few_cases):
    assert statuses(gate_with_long_sum(4, tmp_path, few_cases)) == {
        ("int8", "fp32"): "passed",
        ("int8", "fp16"): "passed",
    }


def test_quantized_sum_that_fp16_cannot_hold_even_scaled_fails_the_gate(tmp_path, few_cases):
    report = gate_with_long_sum(32, tmp_path, few_cases)
    assert (report.passed, statuses(report)) == (False, {("int8", "fp32"): "passed", ("int8", "fp16"): "failed"})
    assert "NaN or infinity" in report.verdicts[1].reason
    assert "--no-fp16-compute" in report.verdicts[1].advice


@pytest.mark.parametrize("target", ["web", "portable"])
@pytest.mark.parametrize("family", ["decision", "agent"])
def test_every_graph_is_valid_opset_17_without_fragile_arithmetic(family, target, checkpoint, tmp_path):
    source = checkpoint if family == "decision" else write_agent(tmp_path / "agent.pt", qk_norm=True)
    export = tabship.export(source, tmp_path / "export", precision="fp32,fp16,int8", target=target)
    for graph in (graph for variant in export.manifest.variants for graph in variant.graphs):
        onnx.checker.check_model(export.folder / graph.file, full_check=True)
        model = ir.load(export.folder / graph.file)
        assert model.opset_imports[""] == 17
        # A norm that squares by Pow overflows fp16, and level 4 has MatMulNBits round its activations.
        assert not {node.op_type for node in model.graph} & {"Pow", *ROUNDS_ACTIVATIONS}
        assert not any("accuracy_level" in node.attributes for node in model.graph)
        # JavaScript's type for fp16 data differs by browser. A cache is handed back without being read.
        halves = [v.name for v in (*model.graph.inputs, *model.graph.outputs) if v.dtype == ir.DataType.FLOAT16]
        assert all(name.startswith(("past.", "present.")) for name in halves)


def test_fp16_graph_sums_its_attention_projections_in_fp32(export):
    """WebGPU sums an fp16 product in fp16. Emulation cannot see that, and the softmax magnifies it."""
    weights = ir.load(export / "model.fp16.onnx").graph.initializers
    projections = [value for name, value in weights.items() if "attn.Wqkv" in name]
    assert projections
    for projection in projections:
        assert [(n.op_type, n.attributes["to"].value) for n in projection.consumers()] == [("Cast", ir.DataType.FLOAT)]
