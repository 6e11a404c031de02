"""Every family's graphs, in every precision, through the kernels and through onnxruntime."""

from functools import partial
from itertools import islice

import numpy as np
import pytest

import tabship
from support.kernels import assert_close, on_kernels, on_onnxruntime, open_kernels_page
from tabship.exporter.families.cached_feeds import cached_feeds
from tabship.exporter.families.registry import family_named
from tabship.exporter.weights import formats
from tabship.parity.cpu_session import open_graph
from tiny_agent import write_agent
from tiny_chat import write_chat
from tiny_checkpoint import write_checkpoint
from tiny_text import write_classifier, write_embedder, write_extractor, write_tagger

SHALLOW = {"num_hidden_layers": 2}
ODD = {"hidden_size": 36, "num_attention_heads": 3, "intermediate_size": 50, **SHALLOW}
BIASED = {"norm_bias": True, "attention_bias": True, "mlp_bias": True, "hidden_activation": "gelu_new"}
ENCODERS = {
    "decision": (write_checkpoint, "int8,fp16"),
    "parallel options": (
        partial(write_checkpoint, encoder=ODD | BIASED, agent={"option_layout": "parallel", "head_layers": 1}),
        "int8",
    ),
    "no head layers": (partial(write_checkpoint, encoder=SHALLOW, agent={"head_layers": 0}), "fp32"),
    "classifier": (partial(write_classifier, config=SHALLOW), "int4"),
    "embedder": (partial(write_embedder, dense=24, config=ODD), "int8,fp16"),
    "tagger": (partial(write_tagger, architecture="roberta", config=ODD), "int8"),
    "extractor": (partial(write_extractor, config={"n_layers": 1}), "fp16"),
}
DECODERS = {
    "llama": (write_chat, "int8,fp16"),
    "qwen2": (partial(write_chat, model_type="qwen2", **SHALLOW), "int4"),
    "narrow llama": (partial(write_chat, hidden_size=40, **SHALLOW), "int8"),
    "agent": (partial(write_agent, n_layers=2), "fp16"),
    "narrow heads": (partial(write_agent, d_model=36, n_heads=6, n_kv_heads=3, qk_norm=True, n_layers=1), "int8"),
    "looped hybrid": (
        partial(write_agent, embed_dim=12, n_loops=2, tie_embeddings=False, layer_types=["conv", "attn", "conv"]),
        "fp32",
    ),
}


@pytest.fixture
def gpu(browser):
    return browser.kept_page("kernels", open_kernels_page)


@pytest.fixture(autouse=True)
def tables_in_shards(monkeypatch):
    """As a large vocabulary's are. No setting makes a table that large."""
    monkeypatch.setattr(formats, "MAX_SHARD_VALUES", 50_000)


def graphs_of(kind, tmp_path):
    write, precisions = (ENCODERS | DECODERS)[kind]
    export = tabship.export(write(tmp_path / "model.pt"), tmp_path / "export", precision=precisions)
    return export, [next(g for g in v.graphs if g.compute == "fp32") for v in export.manifest.variants]


def assert_same(gpu, graph, runs, parents=None):
    (found,) = on_kernels(gpu, graph, runs, parents=parents)
    for ours, theirs in zip(found, on_onnxruntime(graph, runs, parents), strict=True):
        for name, expected in theirs.items():
            # Unused options have a logit of -10,000, which would hide the others' errors.
            assert_close(ours[name].clip(-50), expected.clip(-50), 1e-4)


@pytest.mark.parametrize("kind", ENCODERS)
def test_encoders(gpu, tmp_path, kind):
    export, graphs = graphs_of(kind, tmp_path)
    model = family_named(export.manifest.family).open_model(export.folder)
    run, runs = open_graph(export.folder, graphs[0]), []
    answer = model.answerer(lambda feeds: runs.append(feeds) or run(feeds), "web")
    for case in (model.probe_case(), *islice(model.builtin_cases(), 2)):
        answer(case)
    for graph in graphs:
        assert_same(gpu, export.folder / graph.file, runs[:3])


@pytest.mark.parametrize("kind", DECODERS)
def test_decoders(gpu, tmp_path, kind):
    export, graphs = graphs_of(kind, tmp_path)
    ids = np.random.default_rng(0).integers(256, size=140)
    runs = [cached_feeds(ids[start:end], start) for start, end in ((0, 9), (9, 10), (10, 140), (9, 11))]
    for graph in graphs:
        assert_same(gpu, export.folder / graph.file, runs, [-1, 0, 1, 0])
