"""A retrain with a frozen encoder changes at most a tenth of a site's bytes."""

import shutil
from itertools import pairwise

import pytest

import tabship
from support.files import editing_json, editing_weights
from support.publishing import hub_for_the_client
from support.text_models import assert_passes, write_rows
from tabship.bundles.site import cuts
from tiny_text import write_classifier

SHAPE = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 6, "max_position_embeddings": 64}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The second has a head of its own, with one label more."""
    first = write_classifier(tmp_path_factory.mktemp("frozen") / "first", "bert", config=SHAPE)
    second = shutil.copytree(first, first.with_name("second"))
    with editing_weights(second) as tensors:
        tensors["bert.pooler.dense.weight"] = tensors["bert.pooler.dense.weight"].T.contiguous()
        for name in ("classifier.weight", "classifier.bias"):
            tensors[name] = tensors[name][[1, 2, 0, 1]].contiguous()
    with editing_json(second / "config.json") as config:
        config |= {"id2label": dict(enumerate("abcd")), "label2id": {name: n for n, name in enumerate("abcd")}}
    return first, second


def changed_share(old, new, tmp_path):
    (visit,) = tabship.compare(old, new, write_rows(tmp_path / "one.jsonl", [{"text": "Late"}])).release.return_visits
    return visit.model_bytes / visit.first_visit_bytes


def test_visitors_and_publishing_keep_the_frozen_layers(sources, tmp_path, monkeypatch):
    sites, hashes = [tmp_path / "first", tmp_path / "second"], []
    for source, site in zip(sources, sites, strict=True):
        model = tabship.bundle(tabship.export(source, tmp_path / "export").folder, site).models[0]
        hashes.append({part.sha256: part.bytes for file in model.files.values() for part in file.parts})
    fresh, whole = sum(size for part, size in hashes[1].items() if part not in hashes[0]), sum(hashes[1].values())
    weights = model.files["model.int8.0.data"]
    assert sum(part.bytes for part in weights.parts if part.sha256 not in hashes[0]) < weights.bytes / 10
    assert changed_share(sites[0], tmp_path / "export", tmp_path) < 0.1
    visits = tabship.compare(*sites, tmp_path / "one.jsonl").release.return_visits
    assert all(0 < visit.model_bytes <= min(fresh, whole / 10) for visit in visits)
    with hub_for_the_client(monkeypatch, tmp_path):
        for site in sites:
            sent = tabship.publish(site, "owner/page", force=True).space.sent
    assert {path for path in sent if ".0.data" in path} == {p.path for p in weights.parts if p.sha256 not in hashes[0]}


def test_a_tensor_that_grows_moves_no_other_layers_cuts():
    def lengths(vocabulary, names):
        sizes = [vocabulary, *[3 * 2**20] * 12, 2**16]
        edges = cuts.edges(sum(sizes), {sum(sizes[:n]): name for n, name in enumerate(names)})
        return [end - start for start, end in pairwise(edges)]

    layered = ["table", *(f"layers.{n // 3}.w{n}" for n in range(12)), "head"]
    traced = [f"onnx::MatMul_{n}" for n in range(14)]
    for names in (layered, traced):
        before, after = lengths(20 * 2**20, names), lengths(20 * 2**20 + 64, names)
        assert (before[3:], before[-1]) == (after[3:], 2**16) and max(before) <= cuts.SLICE_BYTES


@pytest.mark.slow
def test_calibration_keeps_the_frozen_layers_rounding_unless_told_not_to(sources, tmp_path, monkeypatch):
    monkeypatch.setattr("tabship.exporter.calibration.calibrate.MAX_TOKENS", 600)
    out, options = tmp_path / "export", {"precision": "int6"}
    old = shutil.copytree(tabship.export(sources[0], out, **options).folder, tmp_path / "old")
    kept = tabship.export(sources[1], out, **options)
    assert changed_share(old, out, tmp_path) < 0.1
    assert_passes(out, ["The parcel came late.", "Thanks!"])
    own = write_rows(tmp_path / "own.jsonl", [{"text": f"Parcel {n}"} for n in range(9)])
    for anew in ({"keep_rounding": False}, {"calibrate": own}):
        shutil.copytree(old, out, dirs_exist_ok=True)
        assert tabship.export(sources[1], out, **options, **anew).file_hashes != kept.file_hashes
        assert changed_share(old, out, tmp_path) > 0.5
