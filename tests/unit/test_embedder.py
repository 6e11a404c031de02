"""Sentence embedders: each setting of sentence-transformers' files, and faults that the gate must catch."""

import json
import shutil

import numpy as np
import onnx
import onnx_ir as ir
import pytest
import torch
import transformers
from safetensors.torch import load_file

import tabship
from support.files import editing_graph, editing_json, editing_weights, reseal
from support.text_models import assert_batches_change_nothing, assert_passes, failure, predictions
from tabship.core.manifest import Graph
from tabship.parity.cpu_session import open_graph
from tiny_text import MAX_LEN, write_embedder

TEXTS = ["Charged twice.", "", "The night ferry left the harbour late. " * 30, "Rain in the west", "The Ferry"]
POOLINGS = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "mean": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.mean(0) * len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, 0, weights=range(1, len(states) + 1)),
}


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return write_embedder(tmp_path_factory.mktemp("embedder") / "embedder")


@pytest.fixture(scope="module")
def int8_vectors(embedder):
    exported = tabship.export(embedder, embedder.with_name("export"), fp16_compute=False)
    assert_passes(exported.folder)
    return exported.folder


def token_states(checkpoint, texts, max_length=MAX_LEN):
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    model = transformers.AutoModel.from_pretrained(checkpoint)
    inputs = (tokenizer(text, truncation=True, max_length=max_length, return_tensors="pt") for text in texts)
    with torch.no_grad():
        return [model(**each).last_hidden_state[0].numpy() for each in inputs]


def vectors(checkpoint, target="web"):
    export = tabship.export(checkpoint, checkpoint.with_name(target), precision="fp32", target=target).folder
    return np.array([result["embedding"] for result in predictions(export, TEXTS)])


@pytest.mark.parametrize(("architecture", "target"), [("bert", "web"), ("bert", "portable"), ("modernbert", "web")])
def test_every_precision_passes_the_default_gates(architecture, target, tmp_path):
    checkpoint = write_embedder(tmp_path / "model", architecture)
    exported = tabship.export(checkpoint, tmp_path / "export", precision="fp32,fp16,int8", target=target)
    assert_passes(exported.folder)
    assert_batches_change_nothing(exported.folder, "embedder")
    for variant in exported.manifest.variants if target == "portable" else []:
        onnx.checker.check_model(exported.folder / variant.graphs[0].file, full_check=True)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_pooling_on_both_targets(pooling, tmp_path):
    checkpoint = write_embedder(tmp_path / "model", "modernbert", pooling, normalize=False)
    expected = [POOLINGS[pooling](states) for states in token_states(checkpoint, TEXTS)]
    for target in ("web", "portable"):
        np.testing.assert_allclose(vectors(checkpoint, target), expected, atol=1e-4)
    assert_passes(tmp_path / "web", TEXTS)

    run = open_graph(tmp_path / "portable", Graph(file="model.fp32.onnx", compute="fp32"))
    padded = {"input_ids": [[2, 50, 3, 0, 0], [0, 0, 2, 50, 3]], "attention_mask": [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]]}
    on_the_right, on_the_left = run({name: np.array(rows) for name, rows in padded.items()})["sentence_embedding"]
    np.testing.assert_allclose(on_the_left, on_the_right, atol=1e-4)


@pytest.mark.transformers4
def test_dense_layer_prompt_lower_case_and_length(tmp_path):
    prompts = {"query": "Find: ", "document": ""}
    checkpoint = write_embedder(tmp_path / "model", "modernbert", dense=24, prompts=prompts, default_prompt="query")
    (checkpoint / "sentence_bert_config.json").write_text('{"max_seq_length": 40, "do_lower_case": true}')
    dense = {name: tensor.numpy() for name, tensor in load_file(checkpoint / "2_Dense/model.safetensors").items()}
    pooled = np.array(
        [states.mean(0) for states in token_states(checkpoint, [f"find: {t.lower()}".strip() for t in TEXTS], 40)]
    )
    expected = np.tanh(pooled @ dense["linear.weight"].T + dense["linear.bias"])
    np.testing.assert_allclose(vectors(checkpoint), expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-5)
    assert_passes(tmp_path / "web", TEXTS)
    meta = json.loads((tmp_path / "web/meta.json").read_text())
    assert [meta[key] for key in ("dimensions", "prompts", "default_prompt", "max_len")] == [24, prompts, "query", 40]


def test_newer_spellings_of_the_settings(tmp_path):
    checkpoint = write_embedder(tmp_path / "model", pooling="cls")
    expected = vectors(checkpoint)
    with editing_json(checkpoint / "modules.json") as modules:
        for module, home in zip(modules, ("base", "sentence_transformer", "base"), strict=True):
            kind = module["type"].rpartition(".")[2]
            module["type"] = f"sentence_transformers.{home}.modules.{kind.lower()}.{kind}"
    (checkpoint / "1_Pooling/config.json").write_text('{"embedding_dimension": 64, "pooling_mode": "cls"}')
    (checkpoint / "sentence_bert_config.json").write_text('{"transformer_task": "feature-extraction"}')
    np.testing.assert_array_equal(vectors(checkpoint), expected)


@pytest.mark.transformers4
def test_older_layout_and_tensor_names(embedder, tmp_path):
    checkpoint = shutil.copytree(embedder, tmp_path / "model")
    expected = vectors(checkpoint)
    with editing_weights(checkpoint) as tensors:
        for name in list(tensors):
            renamed = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
            tensors[f"bert.{renamed}"] = tensors.pop(name)
        tensors |= {"bert.embeddings.position_ids": torch.arange(128)[None], "cls.predictions.bias": torch.zeros(9)}
    (checkpoint / "0_Transformer").mkdir()
    for path in [*checkpoint.glob("[tms]*.*"), checkpoint / "config.json"]:
        if path.name != "modules.json":
            path.rename(checkpoint / "0_Transformer" / path.name)
    with editing_json(checkpoint / "modules.json") as modules:
        modules[0]["path"] = "0_Transformer"
    np.testing.assert_array_equal(vectors(checkpoint), expected)
    assert_passes(tmp_path / "web", TEXTS)


def test_gate_fails_on_the_wrong_pooling(int8_vectors, tmp_path):
    export = shutil.copytree(int8_vectors, tmp_path / "export")
    with editing_json(export / "meta.json") as meta:
        meta["pooling"] = "cls"
    reseal(export)
    verdict = failure(export)
    assert "cosine" in verdict.reason
    assert verdict.explanation.layer == "pooling"


def test_gate_fails_on_dropped_token_types(int8_vectors, tmp_path):
    export = shutil.copytree(int8_vectors, tmp_path / "export")
    with editing_graph(export, "model.int8.onnx") as graph:
        (lookup,) = (node for node in graph if node.op_type == "Gather" and node.inputs[1].name == "token_type_ids")
        table = lookup.inputs[0]
        table.const_value = ir.Tensor(np.zeros_like(table.const_value.numpy()), name=table.name)
    assert failure(export).explanation.layer == "embeddings"


def test_gate_fails_on_a_vector_of_the_wrong_length(int8_vectors, tmp_path):
    export = shutil.copytree(int8_vectors, tmp_path / "export")
    with editing_graph(export, "model.int8.onnx") as graph:
        (root,) = (node for node in graph if node.op_type == "Sqrt")
        root.op_type = "Identity"
    verdict = failure(export)
    assert verdict.metrics.embeddings.worst_cosine > 0.999
    assert verdict.explanation.layer == "sentence_embedding"


def test_bundle_and_predict_from_the_site(int8_vectors, tmp_path):
    tabship.bundle(int8_vectors, tmp_path / "site")
    assert predictions(tmp_path / "site", TEXTS) == predictions(int8_vectors, TEXTS)


@pytest.mark.hub
@pytest.mark.parametrize("target", ["web", "portable"])
def test_minilm_in_int8_is_small_and_true(target, tmp_path):
    source = "sentence-transformers/all-MiniLM-L6-v2"
    exported = tabship.export(source, tmp_path / "export", target=target, fp16_compute=False)
    assert exported.download_bytes(exported.manifest.variants[0]) <= 25_000_000
    assert exported.manifest.limits["int8"].min_cosine == 0.999
    assert_passes(exported.folder)
    texts = ["I forgot my password.", "How do I reset my login?", "Heavy rain is due."]
    lost, reset, rain = (np.array(result["embedding"]) for result in predictions(exported.folder, texts))
    assert lost @ reset > 0.5 > 0.2 > lost @ rain
