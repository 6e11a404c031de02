import json
import subprocess
import sys

import laya
import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
import pytest
import torch
import transformers

import tabship
from support import js_tokenizers
from support.files import QUESTIONS, STATES, editing_json, editing_weights, hashes, write_cases
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.exporter.graph.builder import Builder
from tabship.exporter.tensors import Matrix, TensorFile
from tabship.exporter.weights import formats, registry, store
from tabship.exporter.weights.quantize import quantize_blocks
from tiny_checkpoint import write_checkpoint

ALL = "fp32,fp16,int8"
# One global layer and one with a window.
SHALLOW = {"num_hidden_layers": 2}
GEOMETRIES = {
    "no head layers": ({"num_hidden_layers": 3}, {"head_layers": 0}),
    "one head layer and one action": (SHALLOW, {"head_layers": 1, "act_costs": {}}),
    "three head layers and three actions": (
        {"num_hidden_layers": 1},
        {"head_layers": 3, "act_costs": {"a": 1, "b": 2}},
    ),
    "parallel options": (SHALLOW, {"option_layout": "parallel"}),
    "several heads": (SHALLOW | {"hidden_size": 128, "num_attention_heads": 4}, {}),
    "widths that no block divides": ({"hidden_size": 48, "intermediate_size": 50}, {"head_layers": 1}),
    "biases": (SHALLOW | {"norm_bias": True, "attention_bias": True, "mlp_bias": True}, {"head_layers": 1}),
    "window first": (
        SHALLOW | {"layer_types": ["sliding_attention", "full_attention"], "local_attention": 8},
        {"head_layers": 1},
    ),
}
NEED_TRANSFORMERS_5 = ("parallel options", "window first")


@pytest.fixture
def shallow(tmp_path):
    return write_checkpoint(tmp_path / "model", SHALLOW, {"head_layers": 1})


def assert_matches_pytorch(checkpoint, tmp_path, target="web", precision=ALL):
    """The targets take turns in one folder, which keeps PyTorch's answers."""
    exported = tabship.export(checkpoint, tmp_path / "export", precision=precision, target=target)
    report = tabship.parity(exported.folder, cases=write_cases(tmp_path / "cases.jsonl"))
    assert [verdict.reason for verdict in report.verdicts if verdict.status != "passed"] == []
    assert report.verdicts[0].metrics.max_logit_diff < 1e-4
    assert report.verdicts[0].metrics.worst_extra_dp < 1e-5
    return exported


@pytest.mark.parametrize(
    "geometry",
    [pytest.param(name, marks=[pytest.mark.transformers4] * (name in NEED_TRANSFORMERS_5)) for name in GEOMETRIES],
)
def test_every_geometry_matches_pytorch(geometry, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "model", *GEOMETRIES[geometry])
    for target in ("web", "portable"):
        if transformers.__version__.startswith("4.") and geometry in NEED_TRANSFORMERS_5:
            with pytest.raises(InputError, match=r"needs? transformers(>=| )5"):
                assert_matches_pytorch(checkpoint, tmp_path, target, "fp32")
        else:
            assert_matches_pytorch(checkpoint, tmp_path, target)


@pytest.mark.transformers4
def test_mmbert_tokenizer_with_sharded_embedding_and_weight_files(tmp_path, monkeypatch):
    tokenizer = js_tokenizers.gemma_style()
    monkeypatch.setattr(formats, "MAX_SHARD_VALUES", 32 * len(tokenizer))
    monkeypatch.setattr(store, "MAX_FILE_BYTES", 100_000)
    rope = {kind: {"rope_type": "default", "rope_theta": 160_000} for kind in ("full_attention", "sliding_attention")}
    agent = {"max_len": 1024, "head_max_len": 256, "head_layers": 1}
    checkpoint = write_checkpoint(tmp_path / "model", SHALLOW | {"rope_parameters": rope}, agent, tokenizer)
    for target in ("web", "portable"):
        exported = assert_matches_pytorch(checkpoint, tmp_path, target)
        assert all(len(variant.weights) > 1 for variant in exported.manifest.variants)
        names = ir.load(exported.folder / "model.fp32.onnx").graph.initializers
        assert sum("tok_embed" in name for name in names) == 2


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_other_weight_types(dtype, shallow, tmp_path):
    with editing_weights(shallow) as tensors:
        tensors.update({name: (tensor.float() * 1.0001).to(dtype) for name, tensor in tensors.items()})
    assert_matches_pytorch(shallow, tmp_path)


@pytest.mark.transformers4
def test_both_spellings_of_rope_give_the_same_graph(shallow, tmp_path):
    usual = tabship.export(shallow, tmp_path / "usual", precision="fp32")
    config_path = shallow / "encoder" / "config.json"
    with editing_json(config_path) as config:
        bases = {"full_attention": 500, "sliding_attention": 40}
        config["rope_parameters"] = {kind: {"rope_type": "default", "rope_theta": base} for kind, base in bases.items()}
    new = assert_matches_pytorch(shallow, tmp_path, precision="fp32").file_hashes["model.fp32.onnx"]
    with editing_json(config_path) as config:
        del config["rope_parameters"]
        config.pop("layer_types", None)
        config.update(global_rope_theta=500, local_rope_theta=40, global_attn_every_n_layers=3)
    old = assert_matches_pytorch(shallow, tmp_path, precision="fp32").file_hashes["model.fp32.onnx"]
    assert old == new != usual.file_hashes["model.fp32.onnx"]


def test_encoder_and_tokenizer_fall_back_to_the_base_encoder(shallow, tmp_path):
    base = (shallow / "tokenizer").rename(tmp_path / "base")
    (shallow / "encoder" / "config.json").rename(base / "config.json")
    (shallow / "encoder").rmdir()
    with editing_json(shallow / "rl_agent_config.json") as config:
        config["encoder"] = str(base)
    assert_matches_pytorch(shallow, tmp_path, precision="fp32")


@pytest.mark.transformers4
def test_source_is_never_modified_and_its_code_never_runs(shallow, tmp_path):
    marker = tmp_path / "ran"
    for name, config_name in (("encoder", "config.json"), ("tokenizer", "tokenizer_config.json")):
        (shallow / name / "custom.py").write_text(f"open({str(marker)!r}, 'w')")
        with editing_json(shallow / name / config_name) as config:
            config["auto_map"] = {"AutoConfig": "custom.C", "AutoTokenizer": ["custom.T", "custom.T"]}
            config["reference_compile"] = True
    before = hashes(shallow)
    assert_matches_pytorch(shallow, tmp_path, precision="fp32")
    assert hashes(shallow) == before
    assert not marker.exists()


def test_same_input_gives_same_bytes_in_another_process(shallow, tmp_path):
    tabship.export(shallow, tmp_path / "a", precision=ALL)
    tabship.export(shallow, tmp_path / "a", precision=ALL)
    command = [sys.executable, "-m", "tabship", "export", shallow, "--out", tmp_path / "b", "--precision", ALL]
    subprocess.run(command, check=True, capture_output=True)
    assert hashes(tmp_path / "a") == hashes(tmp_path / "b")


def test_manifest_records_files_source_and_licence(checkpoint_copy, tmp_path):
    (checkpoint_copy / "README.md").write_text("---\nlicense: apache-2.0\n---\n# Card\n")
    (checkpoint_copy / "LICENSE").write_text("The terms")
    folder = tabship.export(checkpoint_copy, tmp_path / "out").folder
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format"], manifest["version"]) == ("tabship-export", 1)
    assert manifest["source"].items() >= {"name": "checkpoint", "license": "apache-2.0", "revision": None}.items()
    assert [variant["precision"] for variant in manifest["variants"]] == ["int8"]
    unlisted = ("manifest.json", ".tabship.json", ".gitignore")
    on_disk = {name: sha256 for name, sha256 in hashes(folder).items() if name not in unlisted}
    assert {name: record["sha256"] for name, record in manifest["files"].items()} == on_disk
    assert all(record["bytes"] == (folder / name).stat().st_size for name, record in manifest["files"].items())
    assert (folder / "MODEL_LICENSE.txt").read_text() == "The terms"


def test_web_graphs_share_one_set_of_weights_and_keep_fp16_inside(export):
    for variant in Export.open(export).manifest.variants:
        extents = []
        for graph in variant.graphs:
            model = ir.load(export / graph.file)
            assert model.opset_imports[""] == 17
            assert ir.DataType.FLOAT16 not in {value.dtype for value in (*model.graph.inputs, *model.graph.outputs)}
            assert {"MultiHeadAttention", "RotaryEmbedding", "Gelu"} <= {node.op_type for node in model.graph}
            tensors = [value.const_value for value in model.graph.initializers.values()]
            extents.append({(t.offset, t.nbytes) for t in tensors if isinstance(t, ir.ExternalTensor)})
        assert [graph.compute for graph in variant.graphs].count("fp16") == (variant.precision != "fp32")
        assert all(found == extents[0] for found in extents)
        unreferenced = (export / variant.weights[0]).stat().st_size - sum(size for _, size in extents[0])
        assert 0 <= unreferenced < 64 * len(extents[0])


@pytest.fixture(scope="module")
def portable(checkpoint, tmp_path_factory):
    return tabship.export(checkpoint, tmp_path_factory.mktemp("portable"), precision=ALL, target="portable").folder


def test_portable_is_standard_opset_17(portable):
    graphs = list(portable.glob("*.onnx"))
    assert len(graphs) == 4
    for path in graphs:
        onnx.checker.check_model(path, full_check=True)
        model = onnx.load(path, load_external_data=False)
        assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 17)]
        assert {node.domain for node in model.graph.node} == {""}


@pytest.mark.filterwarnings("ignore:laya")
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 2e-4), ("fp16", 0.02), ("int8", 0.05)])
def test_portable_runs_under_laya(precision, tolerance, portable, checkpoint_copy):
    eager = laya.load(str(checkpoint_copy), device="cpu")
    exported = laya.load(str(checkpoint_copy), backend="onnx", onnx_path=str(portable / f"model.{precision}.onnx"))
    for state in STATES:
        expected, found = eager.predict(state, QUESTIONS), exported.predict(state, QUESTIONS)
        assert found["usage"] == expected["usage"]
        for name, answer in expected["answers"].items():
            for key in {"probabilities", "noul", "action"} & answer.keys():
                assert found["answers"][name][key] == pytest.approx(answer[key], abs=tolerance)


@pytest.mark.parametrize("target", ["web", "portable"])
def test_an_answer_does_not_depend_on_its_neighbours(target, export, portable, tmp_path):
    long = {"type": "noul", "instructions": "The ferry left the harbour late. " * 30}
    alone = write_cases(tmp_path / "alone.jsonl", ["Hi"], {"desk": QUESTIONS["desk"]})
    crowded = write_cases(tmp_path / "crowded.jsonl", ["Hi"], {f"q{n}": long for n in range(7)} | QUESTIONS)
    folder = export if target == "web" else portable
    (first,), (second,) = (list(tabship.predict(folder, path, precision="int8")) for path in (alone, crowded))
    assert second["usage"]["input_tokens"] > 512
    expected = first["answers"]["desk"]["probabilities"]
    assert second["answers"]["desk"]["probabilities"] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("target", ["web", "portable"])
def test_int8_embedding_is_exact_for_special_tokens_alone(target, checkpoint, tmp_path):
    table = Matrix(TensorFile(checkpoint / "model.safetensors"), "encoder.embeddings.tok_embeddings.weight")
    builder = Builder("fp32")
    weights = registry.WEIGHT_FORMATS["int8", target](store.WeightStore(tmp_path, "table"))
    rows = weights.embed(builder, builder.input("ids", ir.DataType.INT32, [1, 5]), table, exact_ids=[1, 3])
    builder.output(rows, "rows", [1, 5, 64])
    builder.save(tmp_path / "table.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "table.onnx").run(None, {"ids": np.int32([range(5)])})
    errors = np.abs(found[0] - table.read()[:5]).max(axis=1)
    assert (errors == 0).tolist() == [False, True, False, True, False]
    assert errors.max() < 0.003


def test_block_quantization_clips_nothing_and_survives_zeros_and_outliers():
    weights = np.random.default_rng(0).normal(size=(300, 70)).astype(np.float32)
    weights[0], weights[1, :32], weights[2, 5] = 0, 0, 5000
    values, codes, row_scales = quantize_blocks(weights)
    steps = (codes * row_scales)[:, :, None]
    restored = ((values.astype(np.float32) - 128) * steps).reshape(300, -1)[:, :70]
    assert (np.abs(restored - weights) <= np.repeat(steps, 32, axis=2).reshape(300, -1)[:, :70] * 0.5001).all()
    assert np.abs(restored - weights)[3:].max() < 0.02


@pytest.mark.filterwarnings("ignore:laya")
@pytest.mark.parametrize("temperature", [[0.1, 2, 9.5], [True, "2.5", None], [-1, 0, 1e300]])
def test_temperatures_are_those_that_laya_applies(temperature, checkpoint_copy, tmp_path):
    with editing_json(checkpoint_copy / "rl_agent_config.json") as config:
        config["temperature"] = temperature
    meta = json.loads((tabship.export(checkpoint_copy, tmp_path / "out").folder / "meta.json").read_text())
    agent = laya.load(str(checkpoint_copy), device="cpu")
    assert (meta["temperature"], meta["temperature_by_options"]) == (agent.temperature, agent.temperature_by_options)
