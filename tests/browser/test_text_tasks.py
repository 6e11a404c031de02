"""Taggers, extractors and rerankers through the browser gate, with bit-packed weights and at a checkpoint's length."""

import pytest

import tabship
from support.calibrating import short_calibration  # noqa: F401
from support.checks import PACKED, sabotage
from support.files import editing_json
from support.text_exports import text_export
from support.text_models import TEXTS, write_rows
from tabship.bundles.site import cuts, parts
from tiny_text import write_classifier, write_tagger

pytestmark = pytest.mark.slow
SHALLOW = {"num_hidden_layers": 1}


def test_bit_packed_parts_and_fewer_scripts_pass_on_every_path(tmp_path, monkeypatch):
    source = write_tagger(tmp_path / "model", architecture="xlm-roberta", config=SHALLOW)
    export = tabship.export(source, tmp_path / "export", precision="int6", scripts="latin").folder
    assert tabship.parity(
        export, cases=write_rows(tmp_path / "cases.jsonl", [{"text": "👋🏽 Zoë, of Leeds"}] * 2)
    ).passed
    # Parts then begin and end inside tensors. The runtime is too large to be cut so.
    store = parts.store

    def in_small_parts(content, site, path, *rest):
        with monkeypatch.context() as patch:
            patch.setattr(cuts, "MAX_PART_BYTES", 2**14 if path.endswith(".0.data") else cuts.MAX_PART_BYTES)
            return store(content, site, path, *rest)

    monkeypatch.setattr(parts, "store", in_small_parts)
    weights = tabship.bundle(export, tmp_path / "site").models[0].files["model.int6.0.data"]
    assert len(weights.parts) > 3 and weights.download_bytes < 0.9 * weights.bytes
    options = {"engine": "kernels,onnxruntime", "chromium_flags": PACKED["chromium_flags"], "reference": export}
    report = tabship.check(tmp_path / "site", **options)
    assert report.passed, [verdict.reason for verdict in report.verdicts]
    assert {(v.engine, v.backend, v.weights) for v in report.verdicts if v.status == "passed"} == {
        ("kernels", "webgpu", "packed"),
        ("onnxruntime", "webgpu", "packed"),
        ("onnxruntime", "wasm", "packed"),
        ("onnxruntime", "wasm", "expanded"),
    }


def test_wrong_offsets_a_wrong_span_and_a_wrong_order_each_fail(tmp_path_factory, tmp_path):
    site = tmp_path / "site"
    tabship.bundle([text_export(kind, tmp_path_factory) for kind in ("tagger", "extractor", "cross-encoder")], site)
    sabotage(site, "families/tagger/index.js", "offsets: [window, start, end]", "offsets: [window, start, end + 1]")
    sabotage(site, "families/extractor/index.js", 'option("maxAnswerTokens") ?? 15', "1")
    sabotage(site, "families/classifier/ranking.js", "rows[b][0] - rows[a][0]", "rows[a][0] - rows[b][0]")
    tagger, extractor, reranker = tabship.check(site, **PACKED, backend="wasm").verdicts
    assert [verdict.status for verdict in (tagger, extractor, reranker)] == ["failed"] * 3
    assert tagger.metrics.other_tokens
    assert extractor.mismatches[0].detail.startswith("result.answer")
    assert reranker.mismatches[0].detail.startswith("result.ranking")


def test_the_kernels_read_a_long_text_whole_and_wasm_refuses_it(tmp_path):
    source = write_classifier(tmp_path / "model", config=SHALLOW | {"num_attention_heads": 16})
    with editing_json(source / "tokenizer_config.json") as settings:
        settings["model_max_length"] = 8192
    export = tabship.export(source, tmp_path / "export").folder
    rows = [{"text": text} for text in (*(f"Parcel {number}" for number in range(8)), TEXTS[1] * 12)]
    cases = write_rows(tmp_path / "cases.jsonl", rows)
    assert tabship.parity(export, cases=cases).passed
    site = tmp_path / "site"
    limits = {path.max_tokens for path in tabship.bundle(export, site).models[0].paths if path.backend == "wasm"}
    report = tabship.check(site, **PACKED, reference=export, require="webgpu")
    found = {verdict.backend: verdict for verdict in report.verdicts}
    assert report.passed and found["webgpu"].longest_case_tokens > max(limits)
    assert [(found[name].cases_too_long, found[name].metrics.decisions) for name in ("webgpu", "wasm")] == [
        (0, 9),
        (1, 8),
    ]
    with pytest.raises(tabship.InputError, match=f"{max(limits):,}"):
        list(tabship.predict(site, cases, backend="wasm"))
