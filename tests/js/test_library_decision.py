"""The browser library feeds the model the same sequences as `laya`, and returns the same results."""

import json
from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
import pytest

from support import js_inputs, js_tokenizers
from support.differential import REPOSITORY
from support.js_laya import Call, FakeAgent, assert_same, fake_model, make_meta, run_library

RECORDED = REPOSITORY.parent / "shared" / "data" / "laya-recorded"
BINNING = {
    "choice:3-5": {"bins": 10, "values": [i / 11 for i in range(10)]},
    # These values are ties in the fourth place, which Python rounds to the even digit.
    "noul:2": {"bins": 4, "values": [0, 0, 17 / 32, 27 / 32]},
    "score:2": {"bins": 2, "values": [0.1, 0.9]},
}
SETUPS = [
    pytest.param(js_tokenizers.byte_level, "web", {}, id="web"),
    pytest.param(js_tokenizers.gemma_style, "web", {"option_layout": "parallel"}, id="web-parallel"),
    pytest.param(js_tokenizers.gemma_style, "portable", {"binning_map": BINNING, "row_len": 128}, id="portable"),
    pytest.param(js_tokenizers.byte_level, "portable", {"option_layout": "parallel"}, id="portable-parallel"),
    pytest.param(js_tokenizers.modernbert, "web", {"binning_map": BINNING}, id="modernbert", marks=pytest.mark.hub),
]
NOUL = {"type": "noul", "instructions": "Is it fixed?"}
CHOICE = {"type": "choice", "instructions": "Which?", "criteria": ["plan", "account", "month"]}


@pytest.mark.parametrize(("make", "target", "settings"), SETUPS)
def test_decide_equals_predict(make: Callable[[], Any], target: str, settings: dict[str, Any]) -> None:
    tokenizer, rng = make(), Random(f"decide {target} {settings}")
    calls = [
        Call(
            js_inputs.state(rng, 80),
            js_inputs.questions(rng, rng.choice([14, 14, 14, 29, 30, 31, 45])),
            {"minConfidence": js_inputs.min_confidence(rng)},
        )
        for _ in range(100)
    ]
    results = assert_same(calls, tokenizer, make_meta(tokenizer, **settings), target)

    answered = [result for result in results if result]
    assert 75 < len(answered) < len(results), "some questions, but few, should have too many options"
    assert {result["usage"].get("truncated") for result in answered} == {True, False, None}
    assert any("options" in result["usage"] for result in answered)
    verdicts = {answer.get("abstention") for result in answered for answer in result["answers"].values()}
    assert verdicts == {"passed", "abstained", None}


@pytest.mark.parametrize(("make", "target", "settings"), SETUPS)
def test_decide_long_equals_predict_long(make: Callable[[], Any], target: str, settings: dict[str, Any]) -> None:
    tokenizer, rng = make(), Random(f"scan {target} {settings}")
    calls = []
    for _ in range(48):
        options = {
            "window": rng.choice([None, None, 0, 25, 60, 500]),
            "stride": rng.choice([None, None, None, -1, 25, 60, 100]),
            "minConfidence": js_inputs.min_confidence(rng),
        }
        calls.append(Call(js_inputs.state(rng, 120), js_inputs.questions(rng, 14), options, "decideLong"))
    crowded = {"q": {**CHOICE, "criteria": [f"{i} of the plan" for i in range(30)]}}
    calls.append(Call("No room is left for this.", crowded, method="decideLong"))
    results = assert_same(calls, tokenizer, make_meta(tokenizer, **settings), target)

    assert results[-1] is None
    windows = [result["usage"]["windows"] for result in results if result]
    assert windows.count(1) > 3
    assert sum(count > 2 for count in windows) > 9


def test_plain_objects_are_read_like_maps() -> None:
    tokenizer = js_tokenizers.byte_level()
    described = {**CHOICE, "criteria": {"__proto__": "a", "constructor": {"b": 0.5}, "toJSON": None}}
    questions = {"__proto__": described, "constructor": {**NOUL, "labels": {"true": "A", "false": "B"}}}
    call = Call({"__proto__": [1, 1e-7]}, questions, {"minConfidence": {"noul:2": 0.9}}, plain=True)
    [result] = assert_same([call], tokenizer, make_meta(tokenizer))
    assert list(result["answers"]) == ["__proto__", "constructor"]


@pytest.mark.parametrize("target", ["web", "portable"])
def test_a_run_ends_only_when_the_next_question_does_not_fit(target: str) -> None:
    tokenizer, rng = js_tokenizers.byte_level(), Random(5)
    questions = {f"q{i}": js_inputs.question(rng, 5) for i in range(60)}
    [outcome] = run_library([Call("I was billed twice", questions)], tokenizer, make_meta(tokenizer), target)
    runs = [[len(sequence["tokens"]) for sequence in run] for run in outcome.value["runs"]]
    assert len(runs) > 2
    for run, following in pairwise(runs):
        lengths = [*run, following[0]]
        assert sum(lengths) > 256 if target == "web" else len(lengths) * max(lengths) > 4 * 256


def test_trace_gives_unrounded_numbers_in_slot_order() -> None:
    tokenizer = js_tokenizers.byte_level()
    meta = make_meta(tokenizer)
    call = Call(
        "I was billed twice", {"2": {**CHOICE, "option_order": [2, 0, 1]}, "1": NOUL}, {"minConfidence": 0.7}, "trace"
    )
    agent = FakeAgent(tokenizer, meta)
    expected = agent.answer(call)
    [outcome] = run_library([call], tokenizer, meta)
    traced = outcome.value["returned"]

    assert traced["result"] == expected
    assert [decision["name"] for decision in traced["decisions"]] == ["2", "1"]
    for decision, sequence in zip(traced["decisions"], agent.sequences, strict=True):
        logits, act_logits = fake_model(sequence)
        weights = np.exp(np.array(logits) / meta["temperature"][sequence["qtype"]])
        assert (decision["tokens"], decision["logits"]) == (sequence["tokens"], logits)
        assert decision["probabilities"] == pytest.approx(weights / weights.sum(), abs=1e-6)
        act_probability = 1 / (1 + np.exp(act_logits[1] - act_logits[0]))
        assert decision["extras"] == {"act_probability": pytest.approx(act_probability, abs=1e-6)}


def test_logits_that_are_not_finite_fail_a_decision_but_can_be_traced() -> None:
    tokenizer = js_tokenizers.byte_level()
    broken = [{"logits": ["NaN", 1], "act_logits": [0, 0]}, {"logits": [0, 1], "act_logits": ["Infinity", 0]}]
    methods = ["decide", "decideLong", "trace"]
    calls = [Call("text", {"fixed": NOUL}, method=method, outputs=[output]) for method in methods for output in broken]
    outcomes = run_library(calls, tokenizer, make_meta(tokenizer))

    assert [outcome.code for outcome in outcomes] == ["backend"] * 4 + [None] * 2
    assert all('"fixed"' in outcome.message for outcome in outcomes[:4])
    traces = [outcome.value["returned"] for outcome in outcomes[4:]]
    assert [trace["result"] for trace in traces] == [None, None]
    # JSON carries NaN as null.
    assert [trace["decisions"][0]["logits"] for trace in traces] == [[None, 1], [0, 1]]


@pytest.mark.hub
@pytest.mark.skipif(not RECORDED.is_dir(), reason="needs recordings of the published English checkpoint")
def test_recordings_of_the_published_checkpoint_are_reproduced() -> None:
    tokenizer = js_tokenizers.modernbert()
    settings = json.loads((RECORDED / "meta.json").read_text())
    copied = {key: settings[key] for key in ["max_len", "head_max_len", "temperature", "temperature_by_options"]}
    cases = [json.loads(path.read_text()) for path in sorted(RECORDED.glob("case_*.json"))]
    calls = []
    for case in cases:
        outputs = [{"logits": a, "act_logits": b} for a, b in zip(case["logits"], case["act_logits"], strict=True)]
        calls.append(Call(case["state"], case["questions"], outputs=outputs))
    outcomes = run_library(calls, tokenizer, make_meta(tokenizer, row_len=512, **copied))

    assert cases
    for case, outcome in zip(cases, outcomes, strict=True):
        fed = [(sequence["tokens"], sequence["markers"]) for run in outcome.value["runs"] for sequence in run]
        assert fed == [(question["input_ids"], question["markers"]) for question in case["per_question"]]
        assert outcome.value["returned"] == case["result"]
