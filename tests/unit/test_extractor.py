"""Extractive question answering. Only transformers 4 has a pipeline to compare it with."""

import csv
import json

import onnx_ir as ir
import pytest
import transformers
from safetensors.numpy import load_file, save_file

import tabship
from support.files import editing_graph
from support.text_models import TEXTS, approximately, failure, in_code_points, in_library, predictions, write_rows
from tiny_text import write_extractor

PAIRS = [["Who is it?", text] for text in TEXTS]
IN_TRANSFORMERS_4 = pytest.mark.skipif(not transformers.__version__.startswith("4."), reason="5 has no such pipeline")


def without_usage(result):
    return {key: value for key, value in result.items() if key != "usage"}


def assert_as_the_pipeline(source, export, pairs):
    pipeline = transformers.pipeline("question-answering", str(source))

    def expected(**options):
        return [approximately(pipeline(question=question, context=context, **options)) for question, context in pairs]

    def answered(options):
        outcomes = in_library(export, [("answer", *pair, options) for pair in pairs])
        return [without_usage(in_code_points(p[1], o.value["returned"])) for p, o in zip(pairs, outcomes, strict=True)]

    usual = expected(handle_impossible_answer=True)
    assert list(map(without_usage, predictions(export, pairs))) == usual
    assert answered({}) == usual
    assert answered({"allowNoAnswer": False, "maxAnswerTokens": 3}) == expected(max_answer_len=3)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_extractor(tmp_path_factory.mktemp("extractor") / "model")


@pytest.fixture
def export(source, tmp_path):
    return tabship.export(source, tmp_path / "export", precision="fp32").folder


@IN_TRANSFORMERS_4
@pytest.mark.optimum
@pytest.mark.parametrize("architecture", ["bert", "modernbert", "xlm-roberta"])
def test_answers_are_the_pipelines_over_windows(architecture, tmp_path):
    source = write_extractor(tmp_path / "model", architecture=architecture)
    assert_as_the_pipeline(source, tabship.export(source, tmp_path / "export", precision="fp32").folder, PAIRS)


@pytest.mark.hub
def test_a_trained_model_finds_an_answer_past_its_first_window(tmp_path):
    export = tabship.export("distilbert/distilbert-base-cased-distilled-squad", tmp_path / "export").folder
    context = "🎉 The mug inside the parcel was in pieces. " * 50 + "The spare key is under the blue pot."
    (result,) = predictions(export, [["Where is the spare key?", context]])
    assert result["answer"] == context[result["start"] : result["end"]] == "under the blue pot"
    assert result["usage"]["windows"] == 2


def test_a_model_that_points_to_its_first_token_gives_no_answer(tmp_path):
    source = write_extractor(tmp_path / "model")
    model, tokenizer = (kind.from_pretrained(source) for kind in (transformers.AutoModel, transformers.AutoTokenizer))
    states = model(**tokenizer(*PAIRS[0], return_tensors="pt")).last_hidden_state[0].detach()
    tensors = load_file(source / "model.safetensors")
    tensors["qa_outputs.weight"][:] = (states[0] - states.mean(0)).numpy()
    save_file(tensors, source / "model.safetensors", {"format": "pt"})
    export = tabship.export(source, tmp_path / "export", precision="fp32").folder
    (result,) = predictions(export, PAIRS[:1])
    assert (result["answer"], result["start"], result["end"]) == ("", 0, 0) and result["score"] > 0.5
    none, some = in_library(export, [("answer", *PAIRS[0]), ("answer", *PAIRS[0], {"allowNoAnswer": False})])
    assert none.value["returned"] == approximately(result) and some.value["returned"]["answer"]


def test_a_fault_in_the_graph_fails_the_gate(export):
    with editing_graph(export, "model.fp32.onnx") as graph:
        attention = next(node for node in graph if node.op_type == "MultiHeadAttention")
        attention.attributes["scale"] = ir.AttrFloat32("scale", 1.0)
    assert failure(export, PAIRS).explanation.layer == "distilbert.transformer.layer.0"


def test_rows_of_question_and_context_are_read_with_their_answers(source, export):
    def ends(start, end):
        """The first option is that of no answer."""
        tokens = transformers.AutoTokenizer.from_pretrained(source)(row["context"])
        return {"start": tokens.char_to_token(start), "end": tokens.char_to_token(end - 1)}

    row = {"question": "When?", "context": "it came late, a week late"}
    squad = [row | {"answers": {"text": ["late"], "answer_start": [21]}}, row | {"answers": {"text": []}}]
    with export.with_name("cases.csv").open("w", newline="") as file:
        answered = ([row["context"], "When?", answer] for answer in ("", "came late"))
        csv.writer(file).writerows([["Context", "Question", "Answer"], *answered])
    for cases, options in [
        (write_rows(export.with_name("squad.jsonl"), squad), [ends(21, 25), {"start": 0, "end": 0}]),
        (export.with_name("cases.csv"), [{}, ends(3, 12)]),
    ]:
        assert tabship.parity(export, cases=cases).passed
        rows = [json.loads(line) for line in (export / "gate/private.jsonl").read_text().splitlines()[1:]]
        assert [row["outcome"]["right_options"] for row in rows] == options
        assert rows[0]["case"]["state"] == list(row.values())


def test_a_question_is_never_cut_and_neither_text_may_be_missing(export):
    bad = [["why " * 90, TEXTS[1]], ["", "a"], ["a", " "]]
    for state, message in zip([*bad, "a"], ["Shorten it", *["each with some text"] * 3], strict=True):
        with pytest.raises(tabship.InputError, match=message):
            predictions(export, [state])
    calls = [*(("answer", *pair) for pair in bad), ("answer", "a"), ("answer", "a", "a", {"maxAnswerTokens": 0})]
    assert [outcome.code for outcome in in_library(export, calls)] == ["input"] * 5
    long = ["a " * 55, TEXTS[1]]
    assert tabship.parity(export, cases=write_rows(export.with_name("long.jsonl"), [{"state": long}])).passed
    assert in_library(export, [("answer", *long)])[0].value["usage"] == predictions(export, [long])[0]["usage"]
