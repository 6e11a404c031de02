"""Folders that `optimum-cli export onnx` wrote."""

import json
import shutil

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnxconverter_common.float16 import convert_float_to_float16

import tabship
from support.files import LFS_POINTER, assert_refused, editing_weights
from support.optimum_route import NEEDS_OPTIMUM, SINGLE_TEXTS, TEXTS, assert_valid_at_opset_17, optimum_cli
from support.text_models import assert_passes, predictions, write_rows
from tiny_text import KINDS, write_classifier, write_embedder

pytestmark = NEEDS_OPTIMUM


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    return optimum_cli(KINDS["bert-classifier"](folder / "model"), folder / "onnx", "text-classification")


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedder")
    checkpoint = write_embedder(folder / "model", pooling="cls")
    return optimum_cli(
        checkpoint, folder / "onnx", "feature-extraction", "--library-name", "transformers", "--opset", 14
    )


def test_classifier_is_held_to_its_own_graph_and_says_so(classifier, cli, tmp_path):
    assert not list(classifier.glob("*.safetensors")) and ir.load(classifier / "model.onnx").opset_imports[""] == 18
    run = cli("export", classifier, "--out", tmp_path / "export", "--precision", "fp32,fp16,int8")
    assert run.returncode == 0 and "no PyTorch weights" in run.stderr
    run = cli("parity", tmp_path / "export")
    assert run.returncode == 0 and "matches its source's ONNX graph" in run.stdout
    tabship.bundle(tmp_path / "export", tmp_path / "site")
    verdicts = json.loads((tmp_path / "site" / "verdicts.json").read_text())["verdicts"]
    assert {verdict["reference"] for verdict in verdicts} == {"onnx"}


def test_gate_fails_and_explains_against_the_graph(classifier, tmp_path):
    export = tabship.export(classifier, tmp_path / "export", precision="int8")
    cases = write_rows(tmp_path / "cases.jsonl", [{"state": text} for text in TEXTS])
    (verdict,) = tabship.parity(export.folder, cases=cases, explain=True, max_worst_dp=1e-6).verdicts
    assert verdict.status == "failed"
    assert [layer.name for layer in verdict.explanation.layers][1:] == [f"bert.encoder.layer.{n}" for n in (1, 2)] + [
        "logits"
    ]


def test_folder_inside_its_checkpoint_is_held_to_pytorch(classifier, tmp_path):
    checkpoint = shutil.copytree(classifier.with_name("model"), tmp_path / "model")
    folder = shutil.copytree(classifier, checkpoint / "onnx")
    export = tabship.export(folder, tmp_path / "export", precision="fp32")
    assert export.manifest.variants[0].reference == "pytorch"
    assert_passes(export.folder, TEXTS)
    with editing_weights(checkpoint) as tensors:
        tensors["classifier.bias"][0] += 1
    assert not tabship.parity(tabship.export(folder, tmp_path / "stale", precision="fp32").folder).passed


def test_opset_18_signatures_and_weights_in_a_file_of_their_own(tmp_path, monkeypatch):
    """ModernBERT has Split, and at 18 its mean pooling's reductions change too."""
    monkeypatch.setenv("FORCE_ONNX_EXTERNAL_DATA", "1")
    checkpoint = write_classifier(tmp_path / "model", config={"classifier_pooling": "mean", "num_hidden_layers": 2})
    folder = optimum_cli(checkpoint, checkpoint / "onnx", "text-classification")
    # As in the Hub's cache.
    (folder / "model.onnx_data").rename(tmp_path / "blob")
    (folder / "model.onnx_data").symlink_to(tmp_path / "blob")
    export = tabship.export(folder, tmp_path / "export", precision="fp16")
    assert ("", "Split") in assert_valid_at_opset_17(export)
    assert_passes(export.folder, TEXTS)


def vectors(source, out):
    export = tabship.export(source, out, precision="fp32").folder
    assert_passes(export, SINGLE_TEXTS)
    return [row["embedding"] for row in predictions(export, SINGLE_TEXTS)]


@pytest.fixture(scope="module")
def true_vectors(embedder):
    return vectors(embedder.with_name("model"), embedder.with_name("direct"))


def test_embedder_that_does_not_say_how_it_pools(embedder, true_vectors, cli, tmp_path):
    folder = shutil.copytree(embedder, tmp_path / "onnx")
    assert_refused(cli("export", folder, "--out", tmp_path / "guessed"), "how it pools", "Copy modules.json")

    shutil.copy(embedder.with_name("model") / "modules.json", folder)
    shutil.copytree(embedder.with_name("model") / "1_Pooling", folder / "1_Pooling")
    np.testing.assert_allclose(vectors(folder, tmp_path / "export"), true_vectors, atol=1e-5)


def test_embedder_inside_its_checkpoint_pools_as_that_says(embedder, true_vectors, tmp_path):
    folder = shutil.copytree(embedder, shutil.copytree(embedder.with_name("model"), tmp_path / "model") / "onnx")
    np.testing.assert_allclose(vectors(folder, tmp_path / "export"), true_vectors, atol=1e-5)


def test_graph_beside_a_modules_json_that_has_no_weights(embedder, cli, tmp_path):
    folder = shutil.copytree(embedder, shutil.copytree(embedder.with_name("model"), tmp_path / "model") / "onnx")
    (tmp_path / "model/model.safetensors").unlink()
    assert_refused(cli("export", folder, "--out", tmp_path / "out"), "modules.json may add prompts or modules")


def test_embedder_whose_graph_pools(embedder, true_vectors, tmp_path):
    """With sentence-transformers installed, the command writes these two outputs."""
    folder = shutil.copytree(embedder, shutil.copytree(embedder.with_name("model"), tmp_path / "model") / "onnx")
    model = ir.load(folder / "model.onnx")
    (states,), tape = model.graph.outputs, ir.tape.Tape(model.graph)
    states.name = "token_embeddings"
    vector = tape.op("Gather", [states, tape.initializer(ir.tensor(np.array(0)), "first")], {"axis": 1})
    vector.name, vector.dtype, vector.shape = "sentence_embedding", states.dtype, ir.Shape(["batch_size", 64])
    model.graph.outputs.append(vector)
    ir.save(model, folder / "model.onnx")
    np.testing.assert_allclose(vectors(folder, tmp_path / "export"), true_vectors, atol=1e-5)


def quantize(path, name="model.onnx"):
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(path, path.with_name(name))
    if name != path.name:
        path.unlink()


def changed(change):
    def damage(path):
        model = onnx.load(path)
        onnx.save(change(model) or model, path)

    return damage


def fix_length(model):
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 16


def need_opset_20(model):
    model.opset_import[0].version = 20
    next(node for node in model.graph.node if node.op_type == "Tanh").op_type = "Gelu"


def other_task(model):
    model.graph.output[0].name = model.graph.node[-1].output[0] = "start_logits"


def weights_elsewhere(path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="other.bin")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (quantize, "already quantized"),
        (lambda path: quantize(path, "model_quantized.onnx"), "model_quantized.onnx will not do"),
        (changed(convert_float_to_float16), "starts from fp32"),
        (changed(fix_length), "not int64 of any size"),
        (changed(need_opset_20), "at opset 20"),
        (changed(other_task), "start_logits"),
        (weights_elsewhere, "other.bin"),
        (lambda path: path.write_text(LFS_POINTER), "LFS"),
        (lambda path: path.write_bytes(path.read_bytes()[:100_000]), "truncated"),
    ],
)
def test_folder_that_cannot_be_used(damage, cause, classifier, cli, tmp_path):
    folder = shutil.copytree(classifier, tmp_path / "onnx")
    damage(folder / "model.onnx")
    assert_refused(cli("export", folder, "--out", tmp_path / "out"), "model.onnx", cause)
    assert not (tmp_path / "out").exists()
