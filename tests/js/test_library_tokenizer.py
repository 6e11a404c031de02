"""The browser library's tokenizer gives the same ids and text as Transformers."""

import sys
import unicodedata
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

import pytest

from support import js_inputs, js_tokenizers
from support.differential import run_driver

HARD_TEXTS = [
    *["", " ", " " * 30, "a  [MASK] b", "a  <mask> b", "a\x85[MASK]", "a\ufeff<mask>", "[SEP]", "a<eos>b", "a   b"],
    *[
        "café cafe\u0301",
        "👩‍👩‍👧",
        "שלום עולם",
        "a \x85b",
        "a \ufeffb",
        "<right> \n b",
        "solo solos _solo 𠮷solo",
        "x" * 5000,
        "IT'S 12345² ½ ٣٤ we'Ll\r\n\r\n  1",
    ],
]
TOKENIZERS = [
    pytest.param(js_tokenizers.byte_level, id="byte-level"),
    pytest.param(js_tokenizers.cut_by_pattern, id="cut-by-pattern"),
    pytest.param(js_tokenizers.cut_at_digits, id="cut-at-digits"),
    pytest.param(js_tokenizers.gemma_style, id="gemma-style"),
    pytest.param(partial(js_tokenizers.gemma_style, "first"), id="gemma-style-prepend-first"),
    pytest.param(partial(js_tokenizers.gemma_style, "never", split=False), id="gemma-style-unsplit"),
    pytest.param(js_tokenizers.modernbert, id="modernbert", marks=pytest.mark.hub),
]


def run_library(tokenizer: Any, cases: list[Any]) -> list[Any]:
    job = {"tokenizer": js_tokenizers.definition(tokenizer), "cleanUpSpaces": tokenizer.clean_up_tokenization_spaces}
    return [outcome.value for outcome in run_driver("tokenizer", cases, **job)]


def encode(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return list(tokenizer(texts, add_special_tokens=False)["input_ids"])


@pytest.mark.parametrize("make", TOKENIZERS)
def test_random_text_is_encoded_and_decoded_as_in_python(make: Callable[[], Any]) -> None:
    tokenizer, rng = make(), Random(3)
    texts = HARD_TEXTS + [js_inputs.unicode_text(rng) for _ in range(1200)]
    encoded = encode(tokenizer, texts)
    # As with the windows of a scan, a cut can fall inside a character.
    cuts = [ids[rng.randint(0, 3) : len(ids) - rng.randint(0, 2)] for ids in encoded]
    cases = [*texts, *cuts]
    expected = encoded + [tokenizer.decode(ids) for ids in cuts]
    outcomes = zip(cases, run_library(tokenizer, cases), expected, strict=True)
    assert [(case, actual, wanted) for case, actual, wanted in outcomes if actual != wanted][:3] == []


def test_every_combining_mark_and_composition_is_normalized_as_in_python() -> None:
    tokenizer = js_tokenizers.byte_level()
    characters = [chr(point) for point in range(sys.maxunicode) if not 0xAC00 <= point <= 0xDFFF]
    texts = [f"a\u0345{mark}\u0334" for mark in characters if unicodedata.combining(mark)]
    texts += [unicodedata.normalize("NFD", c) for c in characters if not unicodedata.is_normalized("NFD", c)]
    assert run_library(tokenizer, texts) == encode(tokenizer, texts)


def test_spaces_are_cleaned_up_when_the_model_is_not_bpe() -> None:
    tokenizer, rng = js_tokenizers.word_level(), Random(4)
    cases = [rng.choices(range(len(tokenizer)), k=12) for _ in range(300)]
    expected = [tokenizer.decode(ids) for ids in cases]
    assert expected != [tokenizer.decode(ids, clean_up_tokenization_spaces=False) for ids in cases]
    assert run_library(tokenizer, cases) == expected


def test_half_an_emoji_is_read_as_the_replacement_character() -> None:
    tokenizer = js_tokenizers.gemma_style()
    assert run_library(tokenizer, ["a\ud83d b\ude00"]) == encode(tokenizer, ["a\ufffd b\ufffd"])
