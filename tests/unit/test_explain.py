"""`parity --explain`: a fault planted in a known layer must be found in that layer."""

import json

import onnx_ir as ir
import pytest

import tabship
from support.files import QUESTIONS, editing_graph, editing_json, editing_weights, hashes, reseal, write_cases
from tabship.parity.compare.findings import Explanation, LayerError
from tabship.parity.explain import first_departure
from tabship.parity.reports.wording import layer_lines
from tiny_agent import write_agent
from tiny_checkpoint import write_checkpoint


@pytest.fixture
def prompts(tmp_path):
    (tmp_path / "prompts.txt").write_text("Rain in Quito, then show notes.txt\nLock it\n")
    return tmp_path / "prompts.txt"


def negate_last_product(graph, layer):
    *_, product = (node for node in graph if node.name.startswith(f"{layer}/MatMul"))
    negated = ir.node("Neg", [product.inputs[0]])
    negated.outputs[0].dtype = product.inputs[0].dtype
    graph.insert_before(product, negated)
    product.replace_input_with(0, negated.outputs[0])


def assert_each_fault_is_found(exported, layers, cases):
    """Every graph gets its fault in another of `layers`."""
    graphs = [(variant.precision, graph) for variant in exported.manifest.variants for graph in variant.graphs]
    planted = {}
    for (precision, graph), layer in zip(graphs, layers, strict=False):
        planted[precision, graph.compute] = layer
        with editing_graph(exported.folder, graph.file) as nodes:
            negate_last_product(nodes, layer)
    report = tabship.parity(exported.folder, cases=cases, explain=True, max_worst_dp=0.01)
    assert {(v.variant, v.compute): v.explanation.layer for v in report.verdicts if v.explanation} == planted
    exact = report.verdicts[0].explanation
    before = exact.layers[: [layer.name for layer in exact.layers].index(exact.layer)]
    assert before and all(layer.relative_error < 1e-5 for layer in before)


@pytest.mark.parametrize("target", ["web", "portable"])
def test_fault_in_a_decision_model(target, checkpoint, few_cases, tmp_path):
    exported = tabship.export(checkpoint, tmp_path / "export", precision="fp32,fp16,int8", target=target)
    layers = ["head.layers.1", "encoder.layers.3", "head.layers.0", "encoder.layers.0", "encoder.layers.2"]
    assert_each_fault_is_found(exported, layers, few_cases)


@pytest.mark.parametrize("target", ["web", "portable"])
def test_fault_in_an_agent_whose_blocks_run_twice(target, prompts, tmp_path):
    agent = write_agent(tmp_path / "agent.pt", n_loops=2, layer_types=["attn", "conv", "attn"])
    exported = tabship.export(agent, tmp_path / "export", precision="fp32,fp16,int8", target=target)
    layers = ["loops.1.blocks.2", "loops.0.blocks.2", "loops.1.blocks.0", "loops.0.blocks.0", "loops.0.blocks.1"]
    assert_each_fault_is_found(exported, layers, prompts)


@pytest.mark.parametrize("target", ["web", "portable"])
def test_sound_graph_has_no_such_layer(target, tmp_path):
    """With no head layers, parallel options, and more questions than are compared."""
    checkpoint = write_checkpoint(tmp_path / "model", agent={"head_layers": 0, "option_layout": "parallel"})
    questions = {f"{name}-{n}": question for n in range(3) for name, question in QUESTIONS.items()}
    cases = write_cases(tmp_path / "cases.jsonl", questions=questions)
    folder = tabship.export(checkpoint, tmp_path / "export", precision="fp32,int8", target=target).folder
    exact, rounded, *_ = tabship.parity(folder, cases=cases, explain=True, max_worst_dp=0).verdicts
    assert (exact.explanation.layer, rounded.explanation.layer) == (None, None)
    assert [layer.name for layer in exact.explanation.layers[-3:]] == ["type_emb", "scorer", "act_head"]
    assert all(layer.relative_error < 1e-5 for layer in exact.explanation.layers)
    assert "builds up" in rounded.explanation.summary


def test_overflow_is_named_everywhere_and_the_export_is_left_alone(cli, few_cases, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "model")
    with editing_weights(checkpoint) as tensors:
        tensors["encoder.layers.2.mlp.Wi.weight"] *= 3000
    folder = tabship.export(checkpoint, tmp_path / "export", precision="fp16", fp16_compute=True).folder
    before = hashes(folder)
    files = {flag: tmp_path / f"report.{flag}" for flag in ("json", "junit", "markdown", "html")}
    run = cli(
        "parity", folder, "--cases", few_cases, "--explain", *(f"--{flag}={path}" for flag, path in files.items())
    )
    assert run.returncode == 1
    for text in (run.stdout, *(path.read_text() for path in files.values())):
        assert "encoder.layers.2 is the first layer to depart from PyTorch: it gives NaN or infinity" in text
        assert "encoder.embeddings" in text
    assert [bool(v["explanation"]) for v in json.loads(files["json"].read_text())["verdicts"]] == [True, False]
    assert before.items() <= hashes(folder).items()
    assert [output.name for output in ir.load(folder / "model.fp16.onnx").graph.outputs] == ["logits", "act_logits"]


def test_fault_outside_the_graph_blames_no_layer_and_a_lost_checkpoint_hides_no_failure(cli, prompts, tmp_path):
    agent = write_agent(tmp_path / "agent.pt")
    folder = tabship.export(agent, tmp_path / "export", precision="fp32").folder
    with editing_json(folder / "dispatch_heads.json") as heads:
        heads["route_head"]["weight"].reverse()
    reseal(folder)
    (verdict,) = tabship.parity(folder, cases=prompts, explain=True).verdicts
    assert (verdict.status, verdict.explanation.layer) == ("failed", None)
    assert "outside the graph" in verdict.explanation.summary

    agent.unlink()
    run = cli("parity", folder, "--cases", prompts, "--explain")
    assert (run.returncode, "No layers were compared" in run.stderr) == (1, True)


def test_deep_models_table_is_cut_down_around_the_layer():
    layers = [LayerError(name=f"layer{n}", relative_error=0.2 if n >= 17 else 0.01, max_diff=1) for n in range(35)]
    layer, summary = first_departure(layers, "int8")
    _, _, *rows, rest = layer_lines(Explanation(case="case", layer=layer, summary=summary, layers=layers))
    assert [row.split()[0] for row in rows if "departs" in row] == ["layer17"]
    assert {"layer0", "layer16", "layer34"} <= {row.split()[0] for row in rows}
    assert len(rows) < 18 and f"{len(rows)} of 35 layers" in rest


def test_size_alone_needs_no_explanation(export_copy, few_cases):
    report = tabship.parity(export_copy, cases=few_cases, explain=True, max_size="1kB")
    assert [(verdict.status, verdict.explanation) for verdict in report.verdicts] == [("failed", None)] * 5
