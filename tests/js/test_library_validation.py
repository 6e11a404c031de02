"""The browser library refuses the same requests as `laya`, and says what to change."""

import math
from typing import Any

from support import js_tokenizers
from support.js_laya import Call, assert_same, make_meta, run_library

NOUL = {"type": "noul", "instructions": "Is it fixed?"}
CHOICE = {"type": "choice", "instructions": "Which?", "criteria": ["a", "b"]}
SCORE = {"type": "score", "instructions": "How bad?", "criteria": ["low", "high"]}
ODD_VALUES: list[Any] = [
    *[
        None,
        True,
        False,
        0,
        1,
        1.0,
        -0.5,
        2,
        math.nan,
        10**30,
        "",
        " \n",
        "\x1c\x85",
        "\ufeff",
        "text",
        "noul",
        "Choice",
    ],
    *[[], [None], ["a", None], ["a"], ["a", "a"], ["a", ["b"]], ["a", {}], [""], [0.0, -0.0], [10**16, 1e16]],
    *[[0, 1], [1, 0], [1, 1], [0, 2], [-1, 0], [0, 1, 2], [1.0, 0], [True, False], [1, True], [1, 1.0], ["0", "x"]],
    *[{}, {"a": None}, {"true": "a"}, {"TRUE": 0, "False": []}, {"true": "a", "false": "b"}, {"true": "a", "false": 1}],
    *[{"true": "a", "false": " a "}, {"true": "a", "false": " "}, {"true": "a", "false": "b", "maybe": "c"}],
    *[{"default": 0.5}, {"default": None}, {"noul:2": 1.0}, {"noul:2": True}, {"noul:3": 0.5}, {"choice:11+": 2}],
]


def test_malformed_questions_are_refused_by_both_and_named() -> None:
    tokenizer = js_tokenizers.byte_level()
    definitions = list(ODD_VALUES)
    for base in [NOUL, CHOICE, SCORE]:
        for name in ["type", "instructions", "criteria", "labels", "option_order", "unknown"]:
            definitions.append({key: value for key, value in base.items() if key != name})
            definitions += [{**base, name: value} for value in ODD_VALUES]
    calls = [Call("text", {"fine": NOUL, "suspect": definition}) for definition in definitions]
    results = assert_same(calls, tokenizer, make_meta(tokenizer))

    refused = [call for call, result in zip(calls, results, strict=True) if result is None]
    assert 300 < len(refused) < len(calls) - 300
    for outcome in run_library(refused, tokenizer, make_meta(tokenizer)):
        assert outcome.message.startswith('Question "suspect" ')


def test_malformed_states_ids_and_thresholds_are_refused_by_both() -> None:
    tokenizer = js_tokenizers.byte_level()
    calls = []
    for method in ["decide", "decideLong"]:
        for value in ODD_VALUES:
            calls.append(Call(value, {"q": NOUL}, method=method))
            calls.append(Call("text", value, method=method))
            calls.append(Call("text", {"q": NOUL}, {"minConfidence": value}, method))
            if isinstance(value, str):
                calls.append(Call("text", {value: NOUL}, method=method))
    results = assert_same(calls, tokenizer, make_meta(tokenizer))
    assert 100 < results.count(None) < len(calls) - 100


def test_refusals_name_the_remedy() -> None:
    tokenizer = js_tokenizers.byte_level()
    expected = [
        (Call("text", {"q": NOUL}, {"min_confidence": 0.5}), "takes minConfidence"),
        (Call("text", {"q": NOUL}, {"window": 9}), 'no option "window"'),
        (Call("text", {"q": NOUL}, 0.5), "minConfidence"),
        (Call("text", {"q": NOUL}, {"size": 9}, "decideLong"), "window, stride, minConfidence"),
        (Call("text", {"q": NOUL}, {"window": 9.5}, "decideLong"), "whole number"),
        (Call("text", {"q": NOUL}, {"window": 9, "stride": 10}, "decideLong"), "use 9 or less"),
        (Call("text", {"q": {**CHOICE, "criteria": list(range(99))}}), 'Question "q" has 99 options'),
        # Python accepts these two labels, but an object cannot hold both as keys.
        (Call("text", {"q": {**CHOICE, "criteria": [1, "1"]}}), "rename one"),
    ]
    outcomes = run_library([call for call, _ in expected], tokenizer, make_meta(tokenizer))
    for (_, fragment), outcome in zip(expected, outcomes, strict=True):
        assert outcome.code == "input"
        assert fragment in outcome.message
