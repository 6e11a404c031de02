"""The browser library gives Python's ids for WordPiece, Unigram and RoBERTa's BPE."""

import json
from functools import partial
from random import Random

import pytest
from tokenizers import normalizers, pre_tokenizers

from support import js_inputs
from support import js_text_tokenizers as tokenizers
from support.differential import run_driver

HARD_TEXTS = [
    *["", " ", "ΟΔΟΣ ΟΔΟΣ. Σ οδος", "a𠮷b\U0002b820c\U0002b920d", "İstanbul ǅ ẞ", "Crème brûle\u0301e", "SOLO solos"],
    *["a\x00b\x7fc\u200bd\ufeffe\x85f\ufffdg\ue000h", "a" * 100, "a" * 101, "𐐀" * 100, "e\u0301" * 100, "x" * 5000],
    *[
        "a <mask> b<s></s>",
        "[MASK][SEP]two  words",
        "ｆｕｌｌ～ ﬁ ½ ㍿ ｶﾞ",
        "a\r\nb",
        "\ue000\ue001 \ue002",
        "ª\u0301 ¨",
    ],
    *[
        "😀\U0001f3fd" * 200,
        "🇩🇪" * 150 + "ｅ\u0301",
        "a" + "\u0301" * 600 + "ª\u0301",
        "ª\u0301" * 300,
        "-ª\u0301" * 300,
    ],
]
TOKENIZERS = [
    pytest.param(tokenizers.word_piece, id="word-piece"),
    pytest.param(partial(tokenizers.word_piece, lowercase=False), id="word-piece-cased"),
    pytest.param(tokenizers.unigram, id="unigram"),
    pytest.param(partial(tokenizers.unigram, byte_fallback=True), id="unigram-bytes"),
    *(pytest.param(partial(tokenizers.real, name), id=name, marks=pytest.mark.hub) for name in tokenizers.REAL),
]
# Every plane that holds letters, but for the long runs of ideographs, syllables and private use, of which the ends do.
_UNIFORM = [(0x3410, 0x4DB0), (0x4E10, 0x9FF0), (0xAC40, 0xD790), (0xD800, 0xF8F0), (0x17010, 0x18AF0)]
POINTS = [point for point in range(0x20010) if not any(low <= point < high for low, high in _UNIFORM)]
POINTS += [*range(0x2A6D0, 0x2A710), *range(0x2B730, 0x2B930), *range(0x2CEA0, 0x2CEC0), *range(0x2F7F0, 0x2FA30)]
POINTS += [*range(0xE0000, 0xE0200), 0xF0000, 0x10FFFF]


def differences(tokenizer, texts):
    outcomes = run_driver("tokenizer", texts, tokenizer=json.loads(tokenizer.to_str()))
    encodings = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    return [text for text, ours, theirs in zip(texts, outcomes, encodings, strict=True) if ours.value != theirs.ids]


def every_character(pattern):
    return ["".join(pattern.format(chr(point)) for point in POINTS[at : at + 16]) for at in range(0, len(POINTS), 16)]


@pytest.mark.parametrize("make", TOKENIZERS)
def test_random_text_is_encoded_as_in_python(make):
    rng = Random(5)
    texts = [*HARD_TEXTS, *(js_inputs.unicode_text(rng) for _ in range(1200))]
    assert differences(make(), texts + [js_inputs.prose(rng, 30) for _ in range(300)])[:3] == []


@pytest.mark.parametrize(
    ("normalizer", "pre_tokenizer"),
    [
        pytest.param(normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer(), id="bert"),
        pytest.param(normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents()]), None, id="albert"),
    ],
)
def test_every_character_is_normalized_and_split_as_in_python(normalizer, pre_tokenizer):
    assert differences(tokenizers.transparent(normalizer, pre_tokenizer), every_character("{}a"))[:3] == []


@pytest.mark.hub
def test_every_character_goes_through_the_precompiled_table_as_in_python():
    tokenizer = tokenizers.transparent(tokenizers.real("xlm-roberta").normalizer)
    assert differences(tokenizer, every_character("{0}\u0301 ª{0} "))[:3] == []
