"""Token classifiers, beside transformers' own pipeline."""

import json

import onnx_ir as ir
import pytest
import transformers
from huggingface_hub import snapshot_download

import tabship
from support.files import editing_graph, editing_json, reseal
from support.text_models import (
    TEXTS,
    approximately,
    failure,
    in_code_points,
    in_library,
    predictions,
    write_rows,
)
from tiny_text import write_tagger

pytestmark = pytest.mark.filterwarnings("ignore:Tokenizer does not support real words")
GROUPED = ["simple", "first", "average", "max"]


def assert_as_the_pipeline(source, export, texts):
    pipeline = transformers.pipeline("token-classification", str(source))
    stride = json.loads((export / "meta.json").read_text())["overlap"]

    def expected(text, strategy):
        windowed = {} if strategy == "none" else {"stride": stride}
        return [approximately(entity) for entity in pipeline(text, aggregation_strategy=strategy, **windowed)]

    predicted = predictions(export, texts)
    assert [result["entities"] for result in predicted] == [expected(text, "simple") for text in texts]
    assert max(result["usage"]["windows"] for result in predicted) > 1
    asked = [(text, strategy) for text in texts for strategy in GROUPED] + [(texts[0], "none")]
    calls = [("tag", text, {"aggregationStrategy": strategy}) for text, strategy in asked]
    for (text, strategy), outcome in zip(asked, in_library(export, calls), strict=True):
        assert [in_code_points(text, entity) for entity in outcome.value["returned"]] == expected(text, strategy)
    return predicted


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_tagger(tmp_path_factory.mktemp("tagger") / "model")


@pytest.fixture
def export(source, tmp_path):
    return tabship.export(source, tmp_path / "export", precision="fp32").folder


@pytest.mark.parametrize("architecture", ["bert", "modernbert", "xlm-roberta"])
def test_every_strategy_gives_the_pipelines_entities_over_windows(architecture, tmp_path):
    source = write_tagger(tmp_path / "model", architecture=architecture)
    assert_as_the_pipeline(source, tabship.export(source, tmp_path / "export", precision="fp32").folder, TEXTS)


@pytest.mark.hub
def test_a_trained_tagger_finds_a_name_past_its_first_window(tmp_path):
    source = snapshot_download("dslim/bert-base-NER", allow_patterns=["*.json", "*.txt", "model.safetensors"])
    export = tabship.export(source, tmp_path / "export", precision="fp32").folder
    text = "🎉 The parcel came a week late, and the mug was in pieces. " * 40 + "Ask for Marta Müller in São Paulo."
    (result,) = predictions(export, [text])
    found = [(entity["entity_group"], text[entity["start"] : entity["end"]]) for entity in result["entities"]]
    assert found == [("PER", "Marta Müller"), ("LOC", "São Paulo")] and result["usage"]["windows"] == 2
    pipeline = transformers.pipeline("token-classification", source, aggregation_strategy="simple", stride=128)
    assert [result["entities"] for result in predictions(export, [text, TEXTS[0]])] == [
        list(map(approximately, entities)) for entities in pipeline([text, TEXTS[0]])
    ]


def test_without_grouping_each_token_of_a_long_text_comes_once(source, export):
    with editing_json(export / "meta.json") as meta:
        meta["labels"][0] = "B-ANY"
    reseal(export)
    tagged, empty = in_library(export, [("tag", TEXTS[1], {"aggregationStrategy": "none"}), ("tag", "")])
    count = len(transformers.AutoTokenizer.from_pretrained(source).tokenize(TEXTS[1]))
    assert [token["index"] for token in tagged.value["returned"]] == list(range(1, count + 1))
    assert empty.value == {"returned": [], "usage": {"input_tokens": 2, "truncated": False, "windows": 1}}


def test_the_report_counts_every_token_and_the_final_spans(export, cli):
    run = cli("parity", export, "--cases", write_rows(export.with_name("cases.jsonl"), [{"text": t} for t in TEXTS]))
    assert run.returncode == 0 and "same entities in 3/3 cases" in run.stdout
    (verdict,) = json.loads((export / "gate/parity.json").read_text())["verdicts"]
    used = [result["usage"] for result in predictions(export, TEXTS)]
    assert verdict["metrics"]["decisions"] == sum(usage["input_tokens"] - 2 * usage["windows"] for usage in used)


def test_a_fault_in_the_graph_fails_the_gate_and_is_explained(export):
    with editing_graph(export, "model.fp32.onnx") as graph:
        attention = next(node for node in graph if node.op_type == "MultiHeadAttention")
        attention.attributes["scale"] = ir.AttrFloat32("scale", 1.0)
    verdict = failure(export, TEXTS)
    assert verdict.metrics.same_texts["entities"] < 3 and verdict.explanation.layer == "bert.encoder.layer.0"


def test_labelled_entities_give_an_accuracy_by_word(export):
    rows = [
        {"text": "the parcel came late", "entities": [{"start": 4, "end": 15, "label": "PER"}]},
        {"text": "late", "entities": [{"start": 0, "end": 4, "entity_group": "CITY"}]},
        {"text": "late", "entities": "PER"},
    ]
    (verdict,) = tabship.parity(export, cases=write_rows(export.with_name("labelled.jsonl"), rows)).verdicts
    assert (verdict.accuracy.labels, verdict.labels_left_out) == (4, 2)
    first = json.loads((export / "gate/private.jsonl").read_text().splitlines()[1])
    assert list(first["outcome"]["right_options"].values()) == [0, 1, 2, 0]


def test_what_is_no_text_or_is_past_the_limit_is_refused(export):
    for state, message in [(["a", "b"], "one text"), ("a " * 500_001, "over the limit of 1,000,000")]:
        with pytest.raises(tabship.InputError, match=message):
            predictions(export, [state])
    calls = [("tag", ["a"]), ("tag", "a " * 500_001), ("tag", "a", {"aggregationStrategy": "all"}), ("classify", "a")]
    assert [outcome.code for outcome in in_library(export, calls)] == ["input"] * 4
