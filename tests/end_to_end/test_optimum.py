"""Text encoders that Optimum traces."""

import shutil
import subprocess
import sys

import onnx_ir as ir
import pytest
import torch
from safetensors.torch import load_file

import tabship
import tiny_text
from support.files import assert_refused, editing_graph, editing_json, editing_weights, hashes
from support.optimum_route import NEEDS_OPTIMUM, SINGLE_TEXTS, TEXTS, assert_valid_at_opset_17
from support.text_models import assert_batches_change_nothing, assert_passes, failure
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS
from tabship.exporter.text.model import TextModel
from tabship.exporter.traced import route
from tiny_text import KINDS, write_classifier, write_embedder, write_extractor, write_tagger

pytestmark = NEEDS_OPTIMUM
ALL = "fp32,fp16,int8"
SMALL = {**tiny_text.ENCODERS["bert"], "num_hidden_layers": 2}


@pytest.fixture(scope="module")
def electra(tmp_path_factory):
    return KINDS["electra-classifier"](tmp_path_factory.mktemp("electra") / "model")


@pytest.fixture(scope="module")
def exported(electra):
    return tabship.export(electra, electra.with_name("export"), precision=ALL)


def test_a_traced_model_cannot_be_calibrated_but_auto_serves_it(cli, electra, tmp_path):
    export = ("export", electra, "--out", tmp_path / "export")
    for flags in (["--calibrate"], ["--precision", "int4"]):
        assert_refused(cli(*export, *flags), "traced by Optimum", "--precision int8")
    found = tabship.export(electra, tmp_path / "export", precision="auto")
    assert [trial.recipe for trial in found.manifest.trials if trial.chosen] == ["int8"]
    assert_passes(found.folder)


def test_every_precision_passes_at_lengths_other_than_the_traced_one(exported):
    assert_passes(exported.folder)
    assert_batches_change_nothing(exported.folder, "classifier")
    assert {(variant.route, variant.reference) for variant in exported.manifest.variants} == {("optimum", "pytorch")}


def test_graphs_are_valid_and_quantize_only_weights(exported):
    operators = assert_valid_at_opset_17(exported)
    assert {name for domain, name in operators if domain} == {"MatMulNBits", "GatherBlockQuantized"}
    assert not {name for _, name in operators} & {"DynamicQuantizeLinear", "MatMulInteger", "IsNaN"}
    fp32, fp16, int8 = (exported.manifest.files[variant.weights[0]].bytes for variant in exported.manifest.variants)
    assert fp16 < 0.51 * fp32 and int8 < 0.3 * fp32
    products = [node for node in ir.load(exported.folder / "model.fp16.onnx").graph if node.op_type == "MatMul"]
    assert {node.outputs[0].dtype for node in products} == {ir.DataType.FLOAT16}


def test_portable_embedder_is_standard_onnx_that_pools_and_normalises(tmp_path):
    checkpoint = KINDS["electra-embedder"](tmp_path / "model")
    export = tabship.export(checkpoint, tmp_path / "export", precision=ALL, target="portable")
    assert {domain for domain, _ in assert_valid_at_opset_17(export)} == {""}
    assert_passes(export.folder, SINGLE_TEXTS)
    assert_batches_change_nothing(export.folder, "embedder")


@pytest.mark.parametrize(
    ("architecture", "config", "write"),
    [
        ("mpnet", SMALL, write_embedder),
        ("llama", SMALL, write_embedder),
        ("gpt2", {"n_embd": 64, "n_layer": 2, "n_head": 2, "n_positions": 128}, write_classifier),
    ],
)
def test_other_architectures(architecture, config, write, tmp_path, monkeypatch):
    """Between them: relative positions, a position input, norms that are spelled out, and layers made of Gemm."""
    monkeypatch.setitem(tiny_text.ENCODERS, architecture, config)
    export = tabship.export(write(tmp_path / "model", architecture), tmp_path / "export", precision="fp16,int8")
    assert ("com.microsoft", "MatMulNBits") in assert_valid_at_opset_17(export)
    assert_passes(export.folder, SINGLE_TEXTS)


def test_same_bytes_from_another_process_that_prints_no_library_noise(electra, exported, tmp_path):
    before = hashes(electra)
    command = [sys.executable, "-m", "tabship", "export", electra, "--out", tmp_path / "again", "--precision", ALL]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    again = hashes(tmp_path / "again")
    assert {name: again[name] for name in exported.file_hashes} == exported.file_hashes
    assert hashes(electra) == before
    assert "Warning" not in run.stderr and "INFO" not in run.stderr
    assert b"site-packages" not in (tmp_path / "again" / "model.fp16.onnx").read_bytes()


@pytest.fixture
def outlying(electra, tmp_path):
    """One feed-forward channel is past fp16's 65,504, and the next matrix brings it down again."""
    checkpoint = shutil.copytree(electra, tmp_path / "model")
    with editing_weights(checkpoint) as tensors:
        tensors["electra.encoder.layer.1.intermediate.dense.bias"][5] = 70_000
        tensors["electra.encoder.layer.1.output.dense.weight"][:, 5] = 0
        tensors["electra.encoder.layer.1.output.dense.weight"][7, 5] = 2**-14
    return checkpoint


def test_outlying_channel_passes_only_thanks_to_the_measured_ranges(outlying, tmp_path, monkeypatch):
    assert_passes(tabship.export(outlying, tmp_path / "measured", precision="fp16").folder, TEXTS)

    measure = route.nodes_beyond_fp16
    monkeypatch.setattr(route, "nodes_beyond_fp16", lambda *a: {name for name in measure(*a) if "attention" in name})
    export = tabship.export(outlying, tmp_path / "unmeasured", precision="fp16").folder
    in_fp16, in_fp32 = tabship.parity(export, explain=True).verdicts
    assert (in_fp16.status, in_fp32.status) == ("failed", "passed")
    assert in_fp16.metrics.not_finite and in_fp16.explanation.layer == "electra.encoder.layer.1"


def test_masks_and_a_norm_whose_squares_overflow_stay_in_fp32(electra, tmp_path):
    checkpoint = shutil.copytree(electra, tmp_path / "model")
    with editing_weights(checkpoint) as tensors:
        tensors["electra.encoder.layer.1.output.dense.bias"][3] = 800
    export = tabship.export(checkpoint, tmp_path / "export", precision="fp16").folder
    graph = ir.load(export / "model.fp16.onnx").graph
    wide = [node for node in graph if node.outputs[0].dtype == ir.DataType.FLOAT]
    assert [node.name for node in wide if node.op_type == "LayerNormalization"] == [
        "/electra/encoder/layer.1/output/LayerNorm/LayerNormalization"
    ]
    assert sum(node.op_type == "Softmax" for node in wide) == 3
    assert_passes(export, TEXTS)


def test_gate_fails_on_a_fault_and_explains_it(electra, tmp_path):
    export = tabship.export(electra, tmp_path / "export", precision="int8").folder
    with editing_graph(export, "model.int8.onnx") as graph:
        (softmax,) = (node for node in graph if node.op_type == "Softmax" and "layer.1" in node.name)
        softmax.attributes["axis"] = ir.AttrInt64("axis", 1)
    assert failure(export, TEXTS).explanation.layer == "electra.encoder.layer.1"


@pytest.mark.parametrize("model_type", ["canine", "made_up"])
def test_architecture_that_optimum_does_not_know(model_type, electra, cli, tmp_path):
    checkpoint = shutil.copytree(electra, tmp_path / "model")
    with editing_json(checkpoint / "config.json") as config:
        config |= {"model_type": model_type, "auto_map": {"AutoModelForSequenceClassification": "own.Model"}}
    (checkpoint / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert_refused(cli("export", checkpoint, "--out", tmp_path / "out"), "config.json", "does not know", model_type)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("write", "states"), [(write_tagger, SINGLE_TEXTS), (write_extractor, [TEXTS[2], ["Who?", TEXTS[3]]])]
)
def test_tasks_on_tokens_from_a_pickle_with_fewer_scripts(write, states, tmp_path):
    checkpoint = write(tmp_path / "model", architecture="electra", config={"num_hidden_layers": 1})
    torch.save(load_file(weights := checkpoint / "model.safetensors"), checkpoint / "pytorch_model.bin")
    weights.unlink()
    export = tabship.export(checkpoint, tmp_path / "export", precision="fp16,int8", scripts="latin")
    assert {variant.route for variant in export.manifest.variants} == {"optimum"}
    assert_passes(export.folder, states)


def test_in_the_browser(electra, tmp_path, monkeypatch):
    """Nodes on the CPU are only reported."""
    monkeypatch.setattr(TextModel, "builtin_cases", lambda self, every=TextModel.builtin_cases: every(self)[:8])
    embedder = write_embedder(tmp_path / "embedder", "electra", config={"num_hidden_layers": 1})
    exports = [
        tabship.export(source, tmp_path / precision, precision=precision).folder
        for source, precision in ((electra, "int8"), (embedder, "fp16"))
    ]
    tabship.bundle(exports, tmp_path / "site")
    report = tabship.check(tmp_path / "site", chromium_flags=SOFTWARE_FLAGS)
    found = {(v.family, v.backend): v for v in report.verdicts if (v.compute, v.weights) == ("fp32", "packed")}
    assert (report.passed, [verdict.status for verdict in found.values()]) == (True, ["passed"] * 4)
    assert found["classifier", "webgpu"].cpu_nodes


def test_decoder_is_padded_with_its_configs_token_or_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(tiny_text.ENCODERS, "gpt2", {"n_embd": 64, "n_layer": 2, "n_head": 2, "n_positions": 128})
    checkpoint = write_classifier(tmp_path / "model", "gpt2")
    with editing_json(checkpoint / "config.json") as config:
        config["pad_token_id"] = 4
    assert_batches_change_nothing(tabship.export(checkpoint, tmp_path / "a", precision="fp32").folder, "classifier")
    with editing_json(checkpoint / "config.json") as config:
        config["pad_token_id"] = -1
    with pytest.raises(tabship.InputError, match="padding changes"):
        tabship.export(checkpoint, tmp_path / "b", precision="fp32")


def test_a_head_of_the_checkpoints_own_is_refused(electra, cli, tmp_path):
    checkpoint = shutil.copytree(electra, tmp_path / "model")
    with editing_weights(checkpoint) as tensors:
        tensors["extra.bias"] = tensors["classifier.out_proj.bias"] * 2
    assert_refused(cli("export", checkpoint, "--out", tmp_path / "export"), "extra.bias")
