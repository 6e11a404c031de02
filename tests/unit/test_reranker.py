"""`rank`, beside sentence-transformers' CrossEncoder, and the gate on each query's order."""

import csv
import json

import pytest
from sentence_transformers import CrossEncoder

import tabship
from support.text_models import TEXTS, in_library, write_rows
from tabship.core.limits import Limits
from tabship.core.outcomes import Decision, Outcome
from tabship.parity.compare.comparison import Comparison
from tabship.parity.verdicts.breaches import exceeded
from tiny_text import KINDS, write_classifier

QUERY, PASSAGES = "where is my parcel", [*TEXTS, "", "Track an order", "No"]


def assert_ranks_as_cross_encoder(source, export, tolerance):
    ranked = CrossEncoder(str(source), device="cpu").rank(QUERY, PASSAGES)
    scores = {entry["corpus_id"]: pytest.approx(float(entry["score"]), abs=tolerance) for entry in ranked}
    (result,) = tabship.predict(
        export, write_rows(export.with_name("q.jsonl"), [{"query": QUERY, "passages": PASSAGES}])
    )
    whole, none = in_library(export, [("rank", QUERY, PASSAGES), ("rank", QUERY, [])])
    for ranking in (result["ranking"], whole.value["returned"]):
        assert {entry["index"]: entry["score"] for entry in ranking} == scores
        assert [PASSAGES[entry["index"]] for entry in ranking] == [PASSAGES[entry["corpus_id"]] for entry in ranked]
    assert (whole.value["usage"], none.value["returned"]) == (result["usage"], [])


@pytest.mark.parametrize("kind", ["cross-encoder", "regression"])
def test_the_order_and_the_scores_are_cross_encoders(kind, tmp_path):
    source = KINDS[kind](tmp_path / "model")
    assert_ranks_as_cross_encoder(source, tabship.export(source, tmp_path / "export", precision="fp32").folder, 1e-4)


@pytest.mark.hub
def test_a_trained_reranker(tmp_path):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    assert_ranks_as_cross_encoder(name, tabship.export(name, tmp_path / "export", precision="fp32").folder, 1e-4)


def test_a_querys_passages_are_gated_in_one_row_or_in_many(tmp_path):
    export = tabship.export(KINDS["cross-encoder"](tmp_path / "model"), tmp_path / "export").folder
    tables = {
        "lists.csv": [["query", "passages"], *([query, json.dumps(["a", "b", "c"])] for query in "xy")],
        **{
            f"{name}.csv": [["query", name], *([query, passage] for passage in "abc" for query in "xy")]
            for name in ("passage", "text")
        },
    }
    for name, rows in tables.items():
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        (verdict,) = tabship.parity(export, cases=tmp_path / name).verdicts
        assert (verdict.status, verdict.metrics.decisions, verdict.metrics.rankings.queries) == ("passed", 6, 2)
    (tmp_path / "bad.csv").write_text("query,passage\nx,\n")
    with pytest.raises(tabship.InputError, match="`passage` is empty"):
        tabship.parity(export, cases=tmp_path / "bad.csv")


@pytest.mark.parametrize(
    ("scores", "reordered", "fails"),
    [
        ([("a", 1.0, 1.3), ("a", 0.5, 0.6), ("b", 2.0, 1.0)], 0, False),
        ([("a", 1.0, 0.94), ("a", 0.9, 0.96)], 1, False),
        ([("a", 1.0, 0.7), ("b", 0.0, 0.0), ("a", 0.5, 0.8)], 1, True),
    ],
)
def test_a_swap_fails_unless_it_is_a_near_tie(scores, reordered, fails):
    comparison = Comparison()
    for query, *logits in scores:
        pair = (Decision(name="value", tokens=[], logits=[logit], rivals=query) for logit in logits)
        comparison.add("case", *(Outcome(result={}, decisions=[decision]) for decision in pair))
    assert comparison.metrics.rankings.reordered == reordered
    assert (
        "two passages swapped" in exceeded(comparison.metrics, Limits(tie_margin=0.1)).get("tie_margin", "")
    ) == fails


def test_only_a_model_with_one_score_ranks(tmp_path):
    export = tabship.export(write_classifier(tmp_path / "model"), tmp_path / "export", precision="fp32").folder
    (refused,) = in_library(export, [("rank", QUERY, PASSAGES)])
    assert refused.code == "input" and "this one has 3" in refused.message
