"""ModernBERT classifiers: transformers' own pipelines are the measure, and the gate must catch what is planted."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import transformers

import tabship
from support.files import editing_graph, editing_json, hashes, reseal
from support.text_models import assert_batches_change_nothing, assert_passes, failure, predictions, write_rows
from tiny_text import KINDS, MAX_LEN, NLI_LABELS, write_classifier

LONG = "The night ferry left the harbour late. " * 30
TEXTS = ["Charged twice.", "", LONG, ["It rained.", "The road is wet."], [LONG, LONG + "And more."]]
QUESTIONS = {
    "topic": {"type": "choice", "instructions": "This is about {}.", "criteria": ["money", "travel", "food"]},
    "desk": {"type": "choice", "instructions": "Which desk?", "criteria": {"billing": "charges", "other": None}},
    "upset": {"type": "noul", "instructions": "The writer is upset."},
    "grade": {"type": "score", "instructions": "It is {}.", "criteria": ["mild", "bad", "awful"]},
}


@pytest.fixture(scope="module")
def nli(tmp_path_factory):
    return KINDS["nli"](tmp_path_factory.mktemp("nli") / "nli")


@pytest.fixture(scope="module")
def nli_export(nli):
    exported = tabship.export(nli, nli.with_name("export"), precision="fp32,fp16,int8")
    assert_passes(exported.folder)
    return exported.folder


@pytest.fixture
def fp32_export(nli_export, tmp_path):
    """A copy with one variant and PyTorch's answers, to be damaged."""
    copy = shutil.copytree(nli_export, tmp_path / "export")
    with editing_json(copy / "manifest.json") as manifest:
        del manifest["variants"][1:]
    return copy


def pipeline_scores(checkpoint, states, **options):
    classify = transformers.pipeline("text-classification", str(checkpoint), dtype=torch.float32, top_k=None)
    inputs = [state if isinstance(state, str) else {"text": state[0], "text_pair": state[1]} for state in states]
    return [{row["label"]: row["score"] for row in rows} for rows in classify(inputs, truncation=True, **options)]


@pytest.mark.parametrize(
    ("kind", "target", "options"),
    [
        ("classifier", "web", {}),
        ("mean-classifier", "portable", {}),
        ("multi-label", "web", {}),
        ("regression", "portable", {"function_to_apply": "none"}),
    ],
)
@pytest.mark.transformers4
def test_results_are_those_of_the_transformers_pipeline(kind, target, options, tmp_path):
    checkpoint = KINDS[kind](tmp_path / kind)
    before = hashes(checkpoint)
    export = tabship.export(checkpoint, tmp_path / "export", precision="fp32", target=target).folder
    results = predictions(export, TEXTS)
    for result, scores in zip(results, pipeline_scores(checkpoint, TEXTS, **options), strict=True):
        assert result["scores"] == pytest.approx(scores, abs=2e-5)
        on = [label for label in result["scores"] if scores[label] >= 0.5]
        assert result["label"] == {"multi-label": on, "regression": None}.get(kind, max(scores, key=scores.get))
    assert [result["usage"]["truncated"] for result in results] == [False, False, True, False, True]
    assert results[2]["usage"]["input_tokens"] == MAX_LEN
    assert_passes(export, TEXTS)
    assert_batches_change_nothing(export, "classifier")
    assert hashes(checkpoint) == before


def test_portable_graphs_are_standard_onnx(nli, tmp_path):
    exported = tabship.export(nli, tmp_path / "export", precision="int8,fp16", target="portable")
    assert_passes(exported.folder)
    for graph in (graph for variant in exported.manifest.variants for graph in variant.graphs):
        onnx.checker.check_model(exported.folder / graph.file, full_check=True)
        model = onnx.load(exported.folder / graph.file, load_external_data=False)
        assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
        assert [value.name for value in model.graph.input] == ["input_ids", "attention_mask"]


@pytest.mark.parametrize(
    ("config", "saving"),
    [
        ({"classifier_activation": "silu", "norm_bias": True}, {"max_shard_size": "100KB", "dtype": torch.bfloat16}),
        ({"classifier_activation": "gelu_new", "attention_bias": True, "mlp_bias": True}, {"dtype": torch.float16}),
    ],
)
@pytest.mark.transformers4
def test_shards_half_precision_files_and_other_heads(config, saving, tmp_path):
    checkpoint = write_classifier(tmp_path / "model", config=config, **saving)
    assert (len(list(checkpoint.glob("*.safetensors"))) > 1) == ("max_shard_size" in saving)
    assert_passes(tabship.export(checkpoint, tmp_path / "export", precision="fp32").folder, TEXTS)


@pytest.mark.transformers4
def test_files_saved_by_either_major_version_of_transformers(nli, tmp_path):
    def exported(name, keys, tokenizer_keys):
        checkpoint = shutil.copytree(nli, tmp_path / name)
        with editing_json(checkpoint / "config.json") as config:
            for key in (*old, *new):
                config.pop(key, None)
            config |= keys | {"reference_compile": True, "_attn_implementation": "flash_attention_2"}
            config["auto_map"] = {"AutoModelForSequenceClassification": "absent.Model"}
        with editing_json(checkpoint / "tokenizer_config.json") as config:
            config |= tokenizer_keys
        export = tabship.export(checkpoint, tmp_path / f"{name}-export", precision="fp32").folder
        assert_passes(export, TEXTS)
        return predictions(export, TEXTS)

    old = {"global_rope_theta": 500.0, "local_rope_theta": 30.0, "global_attn_every_n_layers": 2}
    rope = {"full_attention": {"rope_theta": 500.0}, "sliding_attention": {"rope_theta": 30.0}}
    new = {"rope_parameters": rope, "layer_types": ["full_attention", "sliding_attention", "full_attention"]}
    by_5 = exported("5", new, {"tokenizer_class": "TokenizersBackend", "extra_special_tokens": ["[MASK]"]})
    assert by_5 == exported("4", old, {"tokenizer_class": "PreTrainedTokenizerFast"})


@pytest.mark.parametrize(
    ("labels", "problem", "nli"),
    [
        (None, "single_label", None),
        (["LABEL_0"], "regression", None),
        (["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], "single_label", {"entailment": 2, "contradiction": 0}),
        (["entailment", "not_entailment"], "single_label", {"entailment": 0, "contradiction": 1}),
    ],
)
def test_labels_decide_the_problem_where_the_config_does_not_say(labels, problem, nli, tmp_path):
    checkpoint = write_classifier(tmp_path / "model", labels=labels or ["a", "b"])
    with editing_json(checkpoint / "config.json") as config:
        config.pop("problem_type", None)
        if not labels:
            del config["id2label"], config["label2id"]
    meta = json.loads((tabship.export(checkpoint, tmp_path / "export").folder / "meta.json").read_text())
    found = [meta[key] for key in ("labels", "problem", "nli", "pairs")]
    assert found == [labels or ["LABEL_0", "LABEL_1"], problem, nli, bool(nli)]


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.transformers4
def test_pairs_are_truncated_as_transformers_does(side, nli, tmp_path):
    checkpoint = shutil.copytree(nli, tmp_path / "model")
    with editing_json(checkpoint / "tokenizer_config.json") as config:
        config["truncation_side"] = side
    tabship.export(checkpoint, tmp_path / "export", precision="fp32", max_length=12)
    letters, lengths = "a1b2c3d4e5f6g7h8i9", (0, 4, 5, 9, 13, 14)
    assert_passes(tmp_path / "export", [[letters[:a], letters[::-1][:b]] for a in lengths for b in lengths])


def test_questions_are_answered_as_the_zero_shot_pipeline_would(nli, nli_export):
    state = "I was charged twice."
    (result,) = predictions(nli_export, [state], QUESTIONS)
    zero_shot = transformers.pipeline("zero-shot-classification", str(nli))

    def scores(labels, template):
        found = zero_shot(state, labels, hypothesis_template=template)
        return [found["scores"][found["labels"].index(label)] for label in labels]

    topic, desk, upset, grade = (result["answers"][name] for name in QUESTIONS)
    close = {"abs": 1e-4}
    expected = scores(["money", "travel", "food"], "This is about {}.")
    assert topic["probabilities"] == pytest.approx(
        dict(zip(["money", "travel", "food"], expected, strict=True)), **close
    )
    assert topic["choice"] == ["money", "travel", "food"][np.argmax(expected)]
    assert topic["answer_confidence"] == pytest.approx(max(expected), **close)
    assert topic["confidence"] == pytest.approx(1 + np.dot(expected, np.log(expected)) / np.log(3), **close)
    assert desk["probabilities"]["billing"] == pytest.approx(
        scores(["billing: charges", "other"], "Which desk? {}")[0], **close
    )
    assert upset["noul"] == pytest.approx(scores(["upset"], "The writer is {}.")[0], **close)
    assert grade["score"] == pytest.approx(np.dot(scores(["mild", "bad", "awful"], "It is {}."), [0, 1, 2]), **close)
    assert grade["legend"] == {"0": "mild", "1": "bad", "2": "awful"}
    assert result["usage"]["truncated_questions"] == []
    assert predictions(nli_export, [LONG], QUESTIONS)[0]["usage"]["truncated_questions"] == list(QUESTIONS)


def test_builtin_cases_cover_the_window_the_limit_pairs_and_questions(nli_export):
    rows = [json.loads(line) for line in (nli_export / "gate/builtin.jsonl").read_text().splitlines()[1:]]
    usages = [row["outcome"]["result"]["usage"] for row in rows]
    assert {17, 18, 33, 34, MAX_LEN} <= {usage["input_tokens"] for usage in usages if not usage["truncated"]}
    truncated = {row["case"]["name"] for row, usage in zip(rows, usages, strict=True) if usage["truncated"]}
    assert {"over-the-limit", "pair-over-the-limit", "ask-over-the-limit"} <= truncated
    asked = {question["type"] for row in rows for question in (row["case"]["questions"] or {}).values()}
    assert asked == {"choice", "noul", "score"}


def test_gate_fails_on_the_wrong_pooling(fp32_export):
    with editing_json(fp32_export / "meta.json") as meta:
        meta["pooling"] = "cls"
    reseal(fp32_export)
    assert failure(fp32_export, TEXTS).explanation.layer == "pooling"


def test_gate_fails_on_a_template_without_its_separator(fp32_export):
    with editing_json(fp32_export / "meta.json") as meta:
        del meta["template"]["pair"][2]
    reseal(fp32_export)
    assert failure(fp32_export, TEXTS).metrics.other_tokens == 2


def test_gate_fails_on_a_corrupted_weight(fp32_export):
    model = onnx.load(fp32_export / "model.fp32.onnx", load_external_data=False)
    (weight,) = (tensor for tensor in model.graph.initializer if tensor.name.startswith("model.layers.1.mlp.Wo"))
    place = {entry.key: entry.value for entry in weight.external_data}
    with (fp32_export / place["location"]).open("r+b") as file:
        file.seek(int(place["offset"]))
        file.write(bytes(256))
    reseal(fp32_export)
    assert failure(fp32_export).explanation.layer == "model.layers.1"


def test_int8_limits_catch_a_dropped_window(nli_export, tmp_path):
    export = shutil.copytree(nli_export, tmp_path / "export")
    with editing_json(export / "manifest.json") as manifest:
        del manifest["variants"][:2]
    with editing_graph(export, "model.int8.onnx") as graph:
        first, *others = (node for node in graph if node.op_type == "MultiHeadAttention")
        for node in others:
            node.replace_input_with(5, first.inputs[5])
    assert [verdict.status for verdict in tabship.parity(export).verdicts] == ["failed"]


def test_labels_give_an_accuracy(fp32_export, tmp_path):
    top = [result["label"] for result in predictions(fp32_export, TEXTS[:4])]
    labels = [top[0].upper(), NLI_LABELS.index(top[1]), {"label": top[2]}, NLI_LABELS[NLI_LABELS.index(top[3]) - 1]]
    rows = [{"state": state, "expected": label} for state, label in zip(TEXTS, labels, strict=False)]
    (verdict,) = tabship.parity(fp32_export, cases=write_rows(tmp_path / "cases.jsonl", rows)).verdicts
    assert verdict.accuracy.pytorch.accuracy == 0.75


@pytest.mark.parametrize(
    "expected", [["billing", "urgent"], "billing; urgent", [0, 2], [1, 0, 1, 0], {"billing": True, "urgent": 1}]
)
def test_ways_to_give_several_labels(expected):
    from tabship.exporter.families.classifier.meta import ClassifierMeta
    from tabship.exporter.families.classifier.scores import right_options

    meta = ClassifierMeta.model_construct(labels=["billing", "delivery", "urgent", "praise"], problem="multi_label")
    off = {} if isinstance(expected, dict) else {"delivery": 0, "praise": 0}
    assert right_options(expected, meta) == {"billing": 1, "urgent": 1, **off}
    with pytest.raises(tabship.InputError, match="'refund' is none of the model's labels"):
        right_options(["refund"], meta)


def test_inspect_bundle_and_predict_from_the_site(nli, nli_export, tmp_path):
    (facts,) = tabship.inspect(nli).models
    assert (facts.family, facts.parameters) == ("classifier", 186051)
    tabship.bundle(nli_export, tmp_path / "site")
    assert predictions(tmp_path / "site", TEXTS) == predictions(nli_export, TEXTS)


@pytest.mark.skipif(transformers.__version__.startswith("4"), reason="transformers 4 imports torch with a tokenizer")
def test_export_imports_no_torch(nli, tmp_path):
    code = "import sys, tabship; tabship.export(*sys.argv[1:]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, nli, tmp_path / "export"], check=True, timeout=120)
