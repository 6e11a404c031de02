"""The gates' flags, reports and `predict`, on exported classifiers and embedders."""

import json

import pytest

import tabship
from support.files import assert_refused
from tabship.parity.verdicts.verdict import Report
from tiny_text import KINDS

TEXTS = ["The parcel is late.", "I love it!", "Charged twice", "Größe, bitte", "Where is my refund?"]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text-gates")
    return {
        kind: tabship.export(KINDS[kind](folder / kind), folder / f"{kind}-export", fp16_compute=False).folder
        for kind in ("classifier", "regression", "embedder")
    }


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    return tmp_path / "texts.txt"


def test_min_cosine_fails_an_embedder_and_explains_it(cli, exports, texts, tmp_path):
    gate = ("parity", exports["embedder"], "--cases", texts)
    run = cli(*gate, "--min-cosine", "int8=0.99999999", "--explain", "--threshold", "0.5", "--verbose")
    assert run.returncode == 1
    assert "under the limit of 0.99999999" in run.stdout
    assert "Layers on" in run.stdout
    assert "Δp" not in run.stdout
    assert "--threshold has no effect" in run.stderr
    assert_refused(cli(*gate, "--min-cosine", "99.9"), "--min-cosine")
    assert cli(*gate).returncode == 0
    (tmp_path / "tabship.toml").write_text("min-cosine = { int8 = 0.9995 }\npair-column = 'b'")
    settings = tabship.read_config(tmp_path / "tabship.toml")
    assert (settings["min_cosine"], settings["pair_column"]) == ({"int8": 0.9995}, "b")


def test_regression_model_is_held_to_its_values(cli, exports, texts):
    gate = ("parity", exports["regression"], "--cases", texts)
    run = cli(*gate, "--max-relative-error", "1e-7", "--max-worst-dp", "0", "--verbose")
    assert run.returncode == 1
    assert "the relative error of `values`" in run.stdout
    assert "Δp" not in run.stdout
    assert "--max-worst-dp has no effect" in run.stderr
    assert cli(*gate).returncode == 0


def test_labelled_pairs_in_a_csv(cli, exports, tmp_path):
    folder, lines, table = exports["classifier"], tmp_path / "pairs.jsonl", tmp_path / "pairs.csv"
    lines.write_text("".join(json.dumps({"text": text, "text_pair": "Is it bad?"}) + "\n" for text in TEXTS))
    results = list(tabship.predict(folder, lines))
    labels = [result["label"] for result in results]
    labels[0] = next(label for label in results[0]["scores"] if label != labels[0])
    rows = (f"{text};Is it bad?;{label}\n" for text, label in zip(TEXTS, labels, strict=True))
    table.write_text("text;hypothesis;label\n" + "".join(rows))
    flags = (folder, "--cases", table, "--pair-column", "hypothesis")
    assert [*map(json.loads, cli("predict", *flags).stdout.splitlines())] == results
    assert list(tabship.predict(folder, table)) != results
    assert cli("parity", *flags, "--json", tmp_path / "report.json").returncode == 0
    assert Report.read(tmp_path / "report.json").verdicts[0].accuracy.variant.accuracy == 0.8
    assert "no labels for this model under `lable`" in cli("parity", *flags, "--label-column", "lable").stderr


def test_site_of_two_models_predicts_with_the_one_that_is_named(cli, exports, texts, tmp_path):
    site = tmp_path / "site"
    tabship.bundle([exports["classifier"], exports["embedder"]], site)
    named = cli("predict", site, "--cases", texts, "--model", "embedder").stdout.splitlines()
    assert [*map(json.loads, named)] == list(tabship.predict(exports["embedder"], texts))
    assert_refused(cli("predict", site, "--cases", texts, "--model", "other"), "classifier", "embedder")
