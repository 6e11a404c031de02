"""Bundling and checking a site that holds a decision model and an embedder."""

import json

import pytest

import tabship
from support.checks import LEAST, PACKED
from support.files import QUESTIONS, assert_refused, editing_json, write_cases
from support.text_exports import text_export


@pytest.fixture
def exports(int8_export, tmp_path_factory):
    return [int8_export, text_export("embedder", tmp_path_factory)]


def example_states(site):
    files = [site / "examples.json", site / "models/2/examples.json"]
    return [[json.loads(row["state_json"]) for row in json.loads(file.read_text())["examples"]] for file in files]


@pytest.mark.slow
def test_check_gates_each_model_and_fails_only_the_one_at_fault(exports, tmp_path):
    site = tmp_path / "site"
    assert tabship.bundle(exports, site).title == "tiny and embedder"
    with editing_json(site / "site.json") as index:
        index["models"].append(index["models"][1] | {"name": "strict"})
        index["models"][2]["limits"] = {"int8": index["models"][1]["limits"]["int8"] | {"min_cosine": 1}}
    report = tabship.check(site, **LEAST)
    found = {verdict.model: verdict for verdict in report.verdicts if verdict.backend == "wasm" and verdict.cases}
    statuses = {name: verdict.status for name, verdict in found.items()}
    assert statuses == {"tiny": "passed", "embedder": "passed", "strict": "failed"}
    assert "cosine" in found["strict"].reason and not report.passed


def test_examples_go_to_the_families_that_can_read_them(exports, tmp_path, cli):
    site, asked, plain = tmp_path / "site", write_cases(tmp_path / "asked.jsonl", ["Late."]), tmp_path / "plain.txt"
    run = cli("bundle", *exports, "--out", site, "--examples", asked)
    warning = " ".join(run.stderr.split())
    assert (run.returncode, "not suit the embedder model" in warning, "built-in" in warning) == (0, True, True)
    decision, embedder = example_states(site)
    assert decision == ["Late."] and len(embedder) > 2

    plain.write_text("One text\nAnother\n")
    tabship.bundle(exports, site, examples=plain)
    assert example_states(site)[1] == ["One text", "Another"]


def test_examples_that_suit_no_model_are_refused_with_each_reason(exports, tmp_path, cli):
    cases = write_cases(tmp_path / "bad.jsonl", ["Late."], {"q": QUESTIONS["upset"] | {"type": "maybe"}})
    run = cli("bundle", *exports, "--out", tmp_path / "site", "--examples", cases)
    assert_refused(run, "the decision model", "maybe", "the embedder model", "bad.jsonl, line 1")
    assert not (tmp_path / "site").exists()


@pytest.mark.slow
def test_each_model_is_checked_by_its_own_measure(tmp_path_factory, tmp_path):
    tabship.bundle([text_export(kind, tmp_path_factory) for kind in ("classifier", "embedder")], tmp_path / "site")
    report = tabship.check(tmp_path / "site", min_cosine=0.99999999, backend="wasm", **PACKED)
    assert {v.model: v.status for v in report.verdicts} == {"classifier": "passed", "embedder": "failed"}
    assert "worst cosine" in report.verdicts[1].reason
