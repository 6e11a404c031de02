"""Agent graphs against the format's known answers, and against PyTorch for every option of the architecture."""

import json

import numpy as np
import onnx
import pytest
import torch

import tabship
from support.files import assert_refused, hashes
from support.known_agent import MODEL_A, MODEL_B, TRANSCRIPT, known_checkpoint
from tabship.exporter import variants
from tabship.exporter.families.agent.checkpoint import AgentCheckpoint
from tabship.exporter.families.agent.config import BackboneConfig
from tabship.exporter.families.agent.heads import StoredHeads
from tabship.exporter.families.agent.meta import AgentMeta
from tabship.exporter.families.agent.network import Backbone
from tabship.exporter.families.agent.ngram_hashing import hash_text
from tabship.exporter.families.agent.readers import READERS
from tabship.parity.cpu_session import open_graph
from tiny_agent import CONFIG, PUBLISHED_SIZE, make_checkpoint, write_agent

TARGETS = ["web", "portable"]
KNOWN = {
    "A": (
        MODEL_A,
        23_712,
        [[-0.7611, 0.5302, 0.2434, -1.1542], [-0.3036, -0.1716, -0.8984, 1.9340], [0.0786, -0.8408, 0.9278, 0.4440]],
        243,
    ),
    "B": (
        MODEL_B,
        25_936,
        [[0.7223, -0.3758, 0.5027, -0.3818], [-0.6630, -1.0031, 0.1797, 1.8254], [-1.4312, 1.2893, -1.3715, 0.7528]],
        196,
    ),
}
ARCHITECTURES = {
    "grouped": {},
    "one kv head": {"n_kv_heads": 1, "rope_theta": 500.0, "norm_eps": 1e-3},
    "ungrouped": {"n_kv_heads": 4, "n_layers": 1},
    "narrow heads": {"d_model": 36, "n_heads": 6, "n_kv_heads": 3, "qk_norm": True},
    "factorized loops": {"embed_dim": 12, "n_loops": 3, "n_layers": 2},
    "untied hybrid": {"tie_embeddings": False, "qk_norm": True, "layer_types": ["conv", "conv", "attn"]},
    "wide kernel in loops": {"conv_kernel": 12, "n_loops": 2, "layer_types": ["attn", "conv", "attn"]},
    "pointwise kernel": {"conv_kernel": 1, "layer_types": ["conv", "attn", "conv"]},
}


def export(checkpoint, folder, **options):
    torch.save(checkpoint, folder / "agent.pt")
    return tabship.export(folder / "agent.pt", folder / "export", **options)


def pytorch_outputs(checkpoint, ids):
    backbone = Backbone(BackboneConfig(**checkpoint["cfg"]))
    backbone.load_state_dict(checkpoint["state_dict"])
    return [output.detach().numpy() for output in backbone(torch.tensor(ids))]


def reader(exported, graph):
    return READERS[exported.manifest.target](open_graph(exported.folder, graph))


@pytest.mark.parametrize("runs_on", ["pytorch", *TARGETS])
@pytest.mark.parametrize("name", KNOWN)
def test_known_backbone_answers(name, runs_on, tmp_path):
    config, parameters, rows, top = KNOWN[name]
    checkpoint = known_checkpoint(config)
    if runs_on == "pytorch":
        logits, hidden = (output[0] for output in pytorch_outputs(checkpoint, [list(TRANSCRIPT)]))
    else:
        exported = export(checkpoint, tmp_path, precision="fp32", target=runs_on)
        assert exported.manifest.parameters == parameters
        logits, hidden = reader(exported, exported.manifest.variants[0].graphs[0])(TRANSCRIPT)
    np.testing.assert_allclose([hidden[0, :4], hidden[36, :4], logits[36, :4]], rows, atol=2e-4)
    assert logits[36].argmax() == top


@pytest.mark.parametrize("stored", [True, False], ids=["json", "pytorch"])
@pytest.mark.transformers4
def test_known_head_answers(stored, tmp_path):
    checkpoint = known_checkpoint(MODEL_A)
    folder = export(checkpoint, tmp_path).folder
    meta = AgentMeta.read(folder / "meta.json")
    heads = StoredHeads(folder) if stored else AgentCheckpoint(tmp_path / "agent.pt").torch_heads(meta)
    hidden = pytorch_outputs(checkpoint, [list(TRANSCRIPT)])[1][0]
    np.testing.assert_allclose(heads.route_logits(hidden[-1]), [0.1485, -0.9227, -1.3397, -1.9736, 0.5171], atol=2e-4)
    np.testing.assert_allclose(heads.tool_scores(hidden[-1]), [0.1431, 0.1655, -0.0490], atol=2e-4)
    # Over all positions, as upstream points. The planner confines these same scores to the prompt.
    for argument, span in {"city": (33, 34), "query": (35, 36), "path": (11, 21)}.items():
        starts, ends = heads.pointer_scores(hidden, argument)
        assert (starts.argmax(), starts.argmax() + ends[starts.argmax() :].argmax()) == span


def test_known_hashes():
    short, longer = hash_text("Go!", 8192), hash_text("web search Search the web.", 8192)
    assert {int(i): round(short[i], 5) for i in short.nonzero()[0]} == dict.fromkeys((4887, 6695, 7771), 0.57735)
    assert (np.count_nonzero(longer), longer.nonzero()[0][:5].tolist()) == (50, [16, 26, 178, 311, 349])
    np.testing.assert_allclose(longer[[16, 311, 349]], [0.1857, 0.1857, 0.0928], atol=1e-4)
    assert not hash_text("京都 ?!", 64).any()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_position_matches_pytorch_up_to_the_limit(name, target, tmp_path):
    checkpoint = make_checkpoint(**ARCHITECTURES[name])
    exported = export(checkpoint, tmp_path, precision="fp32,fp16,int8", target=target)
    ids = b"<|user|>" + np.random.default_rng(0).bytes(CONFIG["max_seq_len"] - 8)
    expected = [output[0] for output in pytorch_outputs(checkpoint, [list(ids)])]
    for variant in exported.manifest.variants:
        for graph in variant.graphs:
            read = reader(exported, graph)
            *_, found = (read(ids[:end]) for end in (9, 40, 41, len(ids)))
            # Rounded weights are judged by the mean, since an untrained convolution has single values that swing.
            measure, limit = {"fp32": (np.max, 2e-5), "fp16": (np.mean, 0.003), "int8": (np.mean, 0.02)}[
                variant.precision
            ]
            for ours, theirs in zip(found, expected, strict=True):
                assert measure(np.abs(ours - theirs)) < limit, graph.file


def test_web_graph_is_given_each_byte_once(tmp_path):
    exported = export(make_checkpoint(), tmp_path, precision="fp32")
    run, lengths = open_graph(exported.folder, exported.manifest.variants[0].graphs[0]), []
    read = READERS["web"](lambda feeds: lengths.append(feeds["input_ids"].shape[1]) or run(feeds))
    assert [len(read(TRANSCRIPT * copies).hidden) for copies in (1, 2)] == [37, 74]
    assert lengths == [8, 29, 37]


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_portable_graph_is_standard_self_contained_and_batched(precision, tmp_path):
    checkpoint = make_checkpoint(**ARCHITECTURES["untied hybrid"])
    exported = export(checkpoint, tmp_path, precision=precision, target="portable")
    assert [path.name for path in exported.folder.glob("model.*")] == [f"model.{precision}.onnx"]
    model = onnx.load(exported.folder / f"model.{precision}.onnx", load_external_data=False)
    onnx.checker.check_model(model, full_check=True)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    signature = [(v.name, v.type.tensor_type.elem_type) for v in (*model.graph.input, *model.graph.output)]
    int64, fp32 = onnx.TensorProto.INT64, onnx.TensorProto.FLOAT
    assert signature == [("input_ids", int64), ("logits", fp32), ("hidden", fp32)]
    # Without its widths, a Split fails under the onnxruntime-web that LocalAgent's first page loads.
    assert {len(node.input) for node in model.graph.node if node.op_type == "Split"} == {2}

    ids = np.random.default_rng(0).integers(256, size=(3, 20))
    found = open_graph(exported.folder, exported.manifest.variants[0].graphs[0])({"input_ids": ids})
    np.testing.assert_allclose(found["hidden"], pytorch_outputs(checkpoint, ids.tolist())[1], atol=0.2)


def test_portable_fp16_at_the_published_size_is_within_its_budget(tmp_path):
    path = write_agent(tmp_path / "agent.pt", **PUBLISHED_SIZE)
    exported = tabship.export(path, tmp_path / "export", target="portable")
    assert exported.manifest.parameters == 28_322_304
    assert (exported.folder / "model.fp16.onnx").stat().st_size <= 57_500_000


def test_weights_beyond_what_one_onnx_file_holds_are_refused_and_the_advice_cures_it(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(variants, "MAX_SINGLE_FILE_BYTES", 100_000)
    command = ["export", write_agent(tmp_path / "agent.pt"), "--out", tmp_path / "out"]
    assert_refused(cli(*command, "--target", "portable", "--precision", "fp32"), "model.fp32.onnx", "100,000")
    assert [path.name for path in tmp_path.iterdir()] == ["agent.pt"]
    assert cli(*command, "--target", "portable", "--precision", "fp16").returncode == 0
    assert cli(*command, "--target", "web", "--precision", "fp32").returncode == 0


def test_json_files_have_upstreams_keys(tmp_path):
    checkpoint = make_checkpoint() | {"tool_head": {"fc.weight": torch.ones(6, 32), "fc.bias": torch.zeros(6)}}
    folder = export(checkpoint, tmp_path).folder
    meta, heads, dispatch = (
        json.loads((folder / f"{n}.json").read_text()) for n in ("meta", "heads", "dispatch_heads")
    )
    names = [tool["name"] for tool in checkpoint["tools"]]

    assert meta.items() >= {"vocab_size": 256, "d_model": 32, "eos_id": 0, "encoding": "utf-8-bytes"}.items()
    assert (len(meta["markers"]), meta["markers"]["user"]) == (7, {"text": "<|user|>", "ids": list(b"<|user|>")})
    assert all(ours.items() >= given.items() for ours, given in zip(meta["tools"], checkpoint["tools"], strict=True))

    pointer = heads["pointer_head"]
    np.testing.assert_allclose(pointer["start_W"], checkpoint["ptr_head"]["start.weight"], atol=5.1e-7)
    assert (pointer["arg_idx"]["summary"], pointer["args"][6], np.shape(pointer["arg_emb"])) == (16, "path", (17, 32))
    assert (heads["tool_head"]["classes"], heads["tool_head"]["stop_index"]) == ([*names, "text"], 5)

    route, selector = dispatch["route_head"], dispatch["dense_selector"]
    assert (route["routes"][route["stop_index"]], np.shape(route["weight"])) == ("text", (5, 32))
    assert (selector["proj"], selector["tool_names"], selector["normalize_query"]) == (16, names, True)
    np.testing.assert_allclose(np.linalg.norm(selector["tool_matrix"], axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("target", TARGETS)
def test_same_input_gives_the_same_bytes_and_is_left_alone(target, tmp_path):
    path = write_agent(tmp_path / "source" / "agent.pt")
    before = hashes(path.parent)
    first, second = (tabship.export(path, tmp_path / name, precision="fp16,int8", target=target) for name in "ab")
    assert hashes(first.folder) == hashes(second.folder)
    assert hashes(path.parent) == before
