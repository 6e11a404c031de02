"""A retrain in the browser: the gate on a sample, and what a returning visitor fetches."""

import shutil

import pytest

import tabship
from support.checks import LEAST
from support.files import editing_json, editing_weights, hashes
from support.static_host import StaticHost, running
from support.text_models import write_rows
from support.visitor import answer_as_pytorch, arrive
from tabship.exporter.calibration.sample import written_texts
from tiny_text import SENTIMENTS, write_classifier

pytestmark = pytest.mark.slow


def test_rotated_labels_fail_a_sampled_check_and_leave_the_good_site(tmp_path):
    source = write_classifier(tmp_path / "source", config={"classifier_pooling": "mean", "num_hidden_layers": 1})
    texts, site = [text[:60] for text in written_texts()[:60]], tmp_path / "site"
    export = tabship.export(source, tmp_path / "export").folder
    rows = [{"text": t, "label": r["label"]} for t, r in zip(texts, tabship.predict(export, texts), strict=True)]
    cases, baseline = write_rows(tmp_path / "cases.jsonl", rows), tmp_path / "released.json"
    assert tabship.build(source, site, cases=cases, json=baseline, min_accuracy=0.9, **LEAST).passed
    released = hashes(site)

    with editing_json(source / "config.json") as config:
        labels = [*SENTIMENTS[1:], SENTIMENTS[0]]
        config |= {"id2label": dict(enumerate(labels)), "label2id": {name: n for n, name in enumerate(labels)}}
    assert not tabship.build(source, site, cases=cases, baseline=baseline, **LEAST).passed
    assert hashes(site) == released

    tabship.parity(tabship.export(source, export).folder, cases=cases)
    tabship.bundle(export, tmp_path / "next")
    report = tabship.check(tmp_path / "next", reference=export, baseline=baseline, **LEAST)
    assert report.verdicts[0].cases < report.verdicts[0].cases_total
    assert "has regressed: accuracy" in report.problems[0]


def test_a_returning_visitor_fetches_under_a_tenth_of_a_frozen_encoder(page, tmp_path):
    shape = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 6, "max_position_embeddings": 64}
    source, fetched = write_classifier(tmp_path / "source", "bert", config=shape), []
    with running(StaticHost(tmp_path / "site")) as host:
        for _ in range(2):
            shutil.rmtree(tmp_path / "site", ignore_errors=True)
            site = tabship.bundle(tabship.export(source, tmp_path / "export").folder, tmp_path / "site")
            fetched.append(answer_as_pytorch(arrive(page, host.url + "?backend=wasm"))["downloadedBytes"])
            with editing_weights(source) as tensors:
                tensors["bert.pooler.dense.weight"] *= -1
    assert 0 < fetched[1] < site.models[0].files["model.int8.0.data"].bytes / 10
