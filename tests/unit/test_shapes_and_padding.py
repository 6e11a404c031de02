"""Graphs fed directly, with the shapes and padding that break traced or fused ones."""

import laya
import numpy as np
import pytest
import torch

import tabship
from tabship.exporter.families.decision.config import DecisionMeta
from tabship.exporter.families.decision.feeds import FEEDS, Sequence, padded_feeds
from tabship.parity.cpu_session import open_graph
from tiny_agent import write_agent
from tiny_checkpoint import write_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:laya")

TARGETS = ["web", "portable"]
MAX_TOKENS = 512
# For logits, between two runs of one graph.
ROUNDING = {"fp32": 1e-4, "fp16": 0.03}


@pytest.fixture(scope="module")
def long_checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("long") / "model", agent={"max_len": MAX_TOKENS})


@pytest.fixture(scope="module")
def graphs(long_checkpoint):
    """By target, and then by precision and arithmetic."""
    opened = {}
    for target in TARGETS:
        export = tabship.export(
            long_checkpoint, long_checkpoint.with_name(target), precision="fp32,fp16,int8", target=target
        )
        opened[target] = {
            (variant.precision, graph.compute): open_graph(export.folder, graph)
            for variant in export.manifest.variants
            for graph in variant.graphs
        }
    return opened


@pytest.fixture(scope="module")
def meta(long_checkpoint, graphs):
    return DecisionMeta.read(long_checkpoint.with_name("web") / "meta.json")


def question(length, options=2, seed=0):
    ids = np.random.default_rng([length, seed]).integers(4, 1000, length).tolist()
    return Sequence(ids, list(range(1, 2 * options, 2)), seed % 3, list(range(length)), None)


def answers(run, batches):
    """A row for each question: its logits, then its act logits."""
    outputs = [run(feeds) for feeds in batches]
    return np.concatenate([np.hstack([output["logits"], output["act_logits"]]) for output in outputs])


@pytest.mark.parametrize("target", TARGETS)
def test_no_length_batch_size_or_option_count_is_frozen_into_the_graph(target, graphs, meta, long_checkpoint):
    model = laya.load(str(long_checkpoint), device="cpu").model
    for length, options in [(8, 2), *((n, options) for n in (65, 66, 129, 300, MAX_TOKENS) for options in (2, 20))]:
        for count in (1, 3):
            questions = [question(length, options, seed) for seed in range(count)]
            (batch,) = padded_feeds(questions, meta)
            with torch.no_grad():
                expected = torch.hstack(model(**{name: torch.from_numpy(value) for name, value in batch.items()}))
            found = answers(graphs[target]["fp32", "fp32"], FEEDS[target](questions, meta))
            np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=f"{count} of {length} tokens")


@pytest.mark.parametrize("target", TARGETS)
def test_five_tokens_beside_three_hundred_are_finite_and_as_if_alone(target, graphs, meta):
    """In a windowed layer, most of the short row's padding sees nothing but padding."""
    questions = [question(5), question(300)]
    (together,) = FEEDS[target](questions, meta)
    for (precision, compute), run in graphs[target].items():
        found = answers(run, [together])
        alone = answers(run, [feeds for one in questions for feeds in FEEDS[target]([one], meta)])
        assert np.isfinite(found).all(), precision
        np.testing.assert_allclose(found, alone, atol=ROUNDING[compute], err_msg=precision)


def test_portable_graph_takes_padding_on_the_left(graphs, meta):
    (right,) = padded_feeds([question(5), question(300)], meta)
    left = {name: value.copy() for name, value in right.items()}
    for name in ("input_ids", "attention_mask"):
        left[name][0] = np.roll(right[name][0], 295)
    left["marker_pos"][0] += 295
    for (precision, compute), run in graphs["portable"].items():
        np.testing.assert_allclose(
            answers(run, [left]), answers(run, [right]), atol=ROUNDING[compute], equal_nan=False, err_msg=precision
        )


def test_portable_agent_ignores_padding_on_the_right_and_takes_no_mask(tmp_path):
    agent = write_agent(tmp_path / "agent.pt", layer_types=["attn", "conv", "attn"])
    export = tabship.export(agent, tmp_path / "export", target="portable")
    run = open_graph(export.folder, export.manifest.variants[0].graphs[0])
    ids = np.random.default_rng(0).integers(1, 256, (2, 300))
    ids[0, 5:] = 0
    together, alone = run({"input_ids": ids}), run({"input_ids": ids[:1, :5]})
    for name in ("logits", "hidden"):
        assert np.isfinite(together[name]).all()
        np.testing.assert_allclose(together[name][:1, :5], alone[name], atol=1e-5)
    with pytest.raises(Exception, match="attention_mask"):
        run({"input_ids": ids[:, ::-1].copy(), "attention_mask": np.sign(ids[:, ::-1])})
