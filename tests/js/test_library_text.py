"""The browser library's classifiers and embedders feed the graph as Python does, and give the same results."""

import copy
import math
from functools import partial
from random import Random

import pytest

from support import js_inputs
from support import js_text_tokenizers as tokenizers
from support.differential import rounding_slips, run_driver
from support.js_text import Twins
from tabship.core.outcomes import Outcome

NLI = {"labels": ["contradiction", "neutral", "entailment"], "nli": {"entailment": 2, "contradiction": 0}}
NOUL = {"q": {"type": "noul", "instructions": "It is fixed."}}
PROMPTS = {"prompts": {"query": "Query: ", "passage": "Passage: "}, "default_prompt": "query"}
UNPOOLED = {**PROMPTS, "unpooled_tokens": {"query": 9, "passage": 3}}


def text(rng):
    return js_inputs.prose(rng, rng.choice([3, 12, 30])) if rng.random() < 0.8 else js_inputs.unicode_text(rng)


def text_or_pair(rng):
    return text(rng) if rng.random() < 0.4 else [text(rng), text(rng)]


def assert_close(actual, expected):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_close(actual[key], expected[key])
    else:
        is_number = isinstance(next(iter(expected), None) if isinstance(expected, list) else expected, float)
        assert actual == (pytest.approx(expected, abs=2e-6) if is_number else expected)


def assert_same_decisions(traced, expected):
    decisions = Outcome.model_validate(traced).model_dump()["decisions"]
    for ours, theirs in zip(decisions, expected["decisions"], strict=True):
        # The gate reads a passage's rivals from PyTorch's side alone.
        assert_close(ours, theirs | {"rivals": ""})


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("classifier", {"rotary": True, "pooling": "cls"}),
        ("classifier", {"problem": "multi_label", "token_types": True, "truncation_side": "left"}),
        ("classifier", {"problem": "regression", "labels": ["LABEL_0"], "feeds": "padded", "token_types": True}),
        ("embedder", {"token_types": True, "lower_case": True, **PROMPTS}),
        ("embedder", {"feeds": "padded"}),
        ("classifier", {"problem": "regression", "activation": "sigmoid", "strip": True, **PROMPTS}),
        ("classifier", {"problem": "regression", "activation": "tanh"}),
        ("embedder", {"feeds": "padded", "pooling_mask": True, **UNPOOLED}),
        *(("embedder", {"pooling": name, **UNPOOLED}) for name in ("mean", "weightedmean")),
        *(("embedder", {"pooling": name}) for name in ("mean_sqrt_len_tokens", "weightedmean", "lasttoken")),
    ],
)
def test_one_text_and_many_give_pythons_results(family, settings, tmp_path):
    twins, rng = Twins(tmp_path, family, tokenizers.word_piece(lowercase=False), **settings), Random(6)
    method, draw = ("classify", text_or_pair) if family == "classifier" else ("embed", text)
    inputs = ["", *(draw(rng) for _ in range(60))]
    calls = [(f"{method}Many", inputs), (f"{method}Many", []), (method, inputs[1]), ("probe", inputs[1])]
    many, none, one, probe, *traces = (each.value for each in twins.library(calls + [("trace", i) for i in inputs]))

    expected = [twins.python(each) for each in inputs]
    for result, traced, wanted in zip(many["returned"], traces, expected, strict=True):
        assert_close(result, wanted["result"])
        assert traced["returned"]["result"] == result
        assert_same_decisions(traced["returned"], wanted)
    assert (none, one["returned"]) == ({"returned": [], "runs": []}, many["returned"][1])
    assert len(probe["returned"]) == twins.width
    assert {result["usage"]["truncated"] for result in many["returned"]} == {True, False}
    assert 1 < len(many["runs"]) < len(inputs) / 2


def test_the_white_space_that_is_stripped_is_pythons(tmp_path):
    twins = Twins(tmp_path, "embedder", tokenizers.unigram(True), strip=True)
    texts = [f"{space}a{space} b {space}" for space in " \t\n\x1c\x1f\x85\xa0\u180e\u200b\u2028\u3000\ufeff"]
    found = [each.value["returned"] for each in twins.library([("tokenIds", text) for text in texts])]
    assert found == [[twins.python(text)["decisions"][0]["tokens"]] for text in texts]


@pytest.mark.parametrize("settings", [{"feeds": "packed"}, {"feeds": "padded", "whole_hypothesis": True, **PROMPTS}])
def test_entailment_answers_questions_as_in_python(settings, tmp_path):
    twins, rng = Twins(tmp_path, "classifier", tokenizers.unigram(True), **settings, **NLI), Random(7)
    slotted = {"q": {"type": "choice", "instructions": "Is {} a {}?", "criteria": ["$&", "{}", 2.0, True]}}
    requests = [("Late.", slotted), ("", NOUL)]
    requests += [(js_inputs.state(rng, 20), js_inputs.questions(rng, 6) or NOUL) for _ in range(40)]
    outcomes = twins.library([(method, *request) for request in requests for method in ("decide", "trace")])

    slips, kinds = [], set()
    for request, decided, traced in zip(requests, outcomes[::2], outcomes[1::2], strict=True):
        expected, result = twins.python(*request), decided.value["returned"]
        assert traced.value["returned"]["result"] == result
        assert_same_decisions(traced.value["returned"], expected)
        slips += rounding_slips(result, expected["result"])
        kinds |= {(answer["type"], result["usage"]["truncated"]) for answer in result["answers"].values()}
    assert sum(slips) < len(slips) / 100
    assert {kind for kind, _ in kinds} == {"choice", "score", "noul"} and {cut for _, cut in kinds} == {True, False}


def test_an_unsure_answer_by_entailment_abstains(tmp_path):
    calls = [("decide", "Late.", NOUL, {"minConfidence": threshold}) for threshold in (0, 1)]
    outcomes = Twins(tmp_path, "classifier", tokenizers.word_piece(), **NLI).library(calls)
    assert [each.value["returned"]["answers"]["q"]["abstention"] for each in outcomes] == ["passed", "abstained"]


def test_a_named_prompt_replaces_the_default(tmp_path):
    calls = [("embed", "late", {"promptName": "passage"}), ("embedMany", ["late"], {"promptName": "passage"})]
    one, many = (
        each.value["returned"]
        for each in Twins(tmp_path, "embedder", tokenizers.unigram(True), **PROMPTS).library(calls)
    )
    assert many == [one]
    assert_close(one, Twins(tmp_path, "embedder", tokenizers.unigram(True)).python("Passage: late")["result"])


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(tokenizers.word_piece, id="word-piece"),
        *(pytest.param(partial(tokenizers.real, name), id=name, marks=pytest.mark.hub) for name in tokenizers.REAL),
    ],
)
def test_pairs_are_laid_out_and_truncated_as_by_the_rust_library(make, tmp_path):
    tokenizer, rng = copy.deepcopy(make()), Random(8)
    inputs = [text_or_pair(rng) for _ in range(400)]
    outcomes = Twins(tmp_path, "classifier", tokenizer, token_types=True).library([("classify", i) for i in inputs])
    tokenizer.enable_truncation(40)
    encodings = [tokenizer.encode(each) if isinstance(each, str) else tokenizer.encode(*each) for each in inputs]
    assert [each.value["runs"] for each in outcomes] == [[[{"tokens": e.ids, "types": e.type_ids}]] for e in encodings]


@pytest.mark.parametrize(
    ("family", "settings", "refusals"),
    [
        (
            "classifier",
            {},
            [
                (("classify",), "The text is missing; give a string or a pair"),
                (("classify", ["a", "b", "c"]), "classifyMany()"),
                (("classify", {"text": "x" * 500}), 'cannot be {"text": "xxx'),
                (("classify", "a", "b"), "call classify([text, pair])"),
                (("classifyMany", "a"), "pass an array, or call classify()"),
                (("classifyMany", ["a", ["b", 3]]), 'index 1 cannot be ["b", 3]'),
                (("decide", "a", NOUL), "This one's are 10, 2, __proto__; call classify()"),
                (("trace", "a", None, {"window": 3}), 'no option "window"'),
            ],
        ),
        (
            "classifier",
            NLI,
            [
                (("decide", None, NOUL), "The state is missing"),
                (("decide", "a"), "The questions must be an object"),
                (("decide", "a", {"q": {"type": "choice", "instructions": "Which?"}}), "nothing to choose from"),
                (("decide", "a", NOUL, {"minConfidence": 2}), "a number from 0 to 1"),
            ],
        ),
        (
            "embedder",
            PROMPTS,
            [
                (("embed", ["a"]), "embedMany()"),
                (("embedMany", ["a", None]), "index 1 is missing"),
                (("embed", "a", {"promptName": "constructor"}), "choose from query, passage"),
                (("embed", "a", {"prompt": "query"}), "this call takes promptName"),
            ],
        ),
        (
            "embedder",
            {"template": {"single": [{"text": 0, "type": 0}], "pair": []}},
            [(("embed", ""), "is empty"), (("embed", "a", {"promptName": "query"}), "has no prompts")],
        ),
    ],
)
def test_bad_arguments_are_refused_with_a_remedy(family, settings, refusals, tmp_path):
    outcomes = Twins(tmp_path, family, tokenizers.word_piece(), **settings).library([call for call, _ in refusals])
    for outcome, (_, words) in zip(outcomes, refusals, strict=True):
        assert (outcome.code, words in outcome.message, len(outcome.message) < 200) == ("input", True, True), outcome


@pytest.mark.parametrize(
    ("family", "settings", "call", "subject"),
    [
        ("classifier", {}, ("classifyMany", ["a", "b"]), "the text at index 1"),
        ("classifier", NLI, ("decide", "a", NOUL), 'question "q"'),
        ("embedder", {}, ("embed", "a"), "this text"),
    ],
)
def test_nan_is_an_error_except_to_trace(family, settings, call, subject, tmp_path):
    twins = Twins(tmp_path, family, tokenizers.word_piece(), **settings)
    refused, traced = twins.library([call, ("trace", "a", *call[2:])], broken=True)
    assert (refused.code, subject in refused.message, traced.value["returned"]["result"]) == ("backend", True, None)


def probe_passes(family, meta, pairs):
    cases = [{"expected": expected, "found": found, "compute": compute} for expected, found, compute in pairs]
    return [outcome.value is None for outcome in run_driver("probe", cases, family=family, meta=meta)]


def test_the_probe_of_an_embedder_is_judged_by_the_whole_vector():
    rng = Random(9)

    def near(vector, distance):
        return [value + rng.choice([-1, 1]) * distance / math.sqrt(len(vector)) for value in vector]

    unit = near([0] * 384, 1)
    # No component of the third is off by 0.02, nor of the fifth by 0.2, as logits would have to be.
    found = [(0.002, "fp32"), (0.03, "fp16"), (0.03, "fp32"), (0.3, "fp16"), (1.4, "fp16")]
    pairs = [(unit, near(unit, distance), compute) for distance, compute in found]
    pairs += [(unit, [0] * 384, "fp16"), (unit, unit[:-1], "fp16")]
    assert probe_passes("embedder", {}, pairs) == [True, True, False, False, False, False, False]


def test_the_probe_of_a_regression_is_judged_by_the_size_of_its_value():
    passing = [([52_000], [52_010], "fp32"), ([-11.2], [-11.3], "fp16"), ([0.0001], [0.0003], "fp32")]
    failing = [([0.015], [0], "fp32"), ([0.18], [0], "fp16"), ([52_000], [55_000], "fp32")]
    meta = {"problem": "regression", "labels": ["LABEL_0"]}
    assert probe_passes("classifier", meta, passing + failing) == [True] * 3 + [False] * 3
