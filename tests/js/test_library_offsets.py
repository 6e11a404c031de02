"""The browser library gives each token the offsets and the word that `tokenizers` gives it."""

import json
from itertools import zip_longest
from random import Random

import pytest
from tokenizers import Tokenizer, models, processors

from support import js_inputs, js_tokenizers
from support import js_text_tokenizers as tokenizers
from support import tokenizer_steps as steps
from support.differential import run_driver
from support.tokenizer_steps import N, P, described

TEXTS = steps.texts(100)
PEOPLES_TEXTS = [
    "👋🏽 Zoe\u0308 Müller and José flew to São Paulo 🇵🇱",
    "\ufeffThe ﬁrm Ｓｏｎｙ in İstanbul, ½ ㍿ ｶﾞ",
    "  two\t spaces\r\nand <mask> [MASK] <s>",
    "Vie\u0302\u0323t Nam, Vie\u0323\u0302t, \u1112\u1161\u11ab 한국 क़ि 𠮷野家",
]


def spelling_out(normalizer, pre_tokenizer=None):
    """Without the mark at a word's end, whose byte would stand for no character."""
    tokenizer = steps.spelling_out(normalizer, pre_tokenizer)
    tokenizer.model.end_of_word_suffix = None
    return tokenizer


def expected(tokenizer, text):
    try:
        found = tokenizer.encode(text, add_special_tokens=False)
    except Exception:
        return None
    rows = zip(found.ids, found.offsets, found.word_ids, strict=True)
    return [{"id": id_, "start": start, "end": end, "word": word} for id_, (start, end), word in rows]


def assert_same_places(all_tokenizers, texts):
    cases = [{"definition": json.loads(tokenizer.to_str()), "located": texts} for tokenizer in all_tokenizers]
    differences = []
    for tokenizer, outcome in zip(all_tokenizers, run_driver("tokenizer-jobs", cases), strict=True):
        rows = [
            (text, ours, expected(tokenizer, text)) for text, ours in zip(texts, outcome.value["located"], strict=True)
        ]
        if differing := [row for row in rows if row[1] != row[2]]:
            text, ours, theirs = min(differing, key=lambda row: len(row[0]))
            pairs = [(a, b) for a, b in zip_longest(ours or (), theirs or ()) if a != b]
            differences.append(f"{text!a:.60} and {len(differing) - 1} more: {pairs[0]} {described(tokenizer)}")
    assert not differences, "\n".join(differences)


def test_through_each_normalizer():
    assert_same_places([spelling_out(step) for step in steps.NORMALIZERS], TEXTS + PEOPLES_TEXTS)


def test_through_each_pre_tokenizer():
    assert_same_places([spelling_out(N.NFKC(), step) for step in steps.PRE_TOKENIZERS], TEXTS + PEOPLES_TEXTS)


def test_within_each_models_words():
    rng = Random(3)
    words = ["".join(rng.choices("aaabbc ▁-1中𠮷é!", k=size)) for size in [*range(1, 9)] * 20 + [3000]]
    # `tokenizers` loses its place where BPE drops a character, or spells a prefix or an unknown one in bytes.
    is_lost = [
        isinstance(model, models.BPE) and (model.byte_fallback or not model.unk_token) for model in steps.all_models()
    ]
    assert_same_places(
        [Tokenizer(model) for model, skip in zip(steps.all_models(), is_lost, strict=True) if not skip], words
    )


def test_added_tokens_and_trimmed_spaces():
    rng, made = Random(4), []
    for _ in range(24):
        flags = {"trim_offsets": rng.random() < 0.8, "add_prefix_space": rng.random() < 0.5}
        trimmers = [processors.ByteLevel(**flags), processors.RobertaProcessing(("a", 1), ("b", 2), **flags)]
        made.append(spelling_out(rng.choice([None, N.Lowercase()]), P.ByteLevel(add_prefix_space=rng.random() < 0.5)))
        made[-1].post_processor = rng.choice([*trimmers, processors.Sequence(trimmers[:1])])
        made[-1].add_tokens(steps.added_tokens(rng))
    assert_same_places(made, TEXTS[:200] + PEOPLES_TEXTS)


@pytest.mark.hub
def test_real_tokenizers():
    rng = Random(5)
    texts = [*PEOPLES_TEXTS, *(js_inputs.unicode_text(rng) for _ in range(600)), *TEXTS]
    real = [*map(tokenizers.real, tokenizers.REAL), js_tokenizers.modernbert().backend_tokenizer]
    copies = [Tokenizer.from_str(each.to_str()) for each in (*real, js_tokenizers.gemma_style().backend_tokenizer)]
    # They are shared with other tests, and transformers leaves its last call's truncation on.
    for tokenizer in copies:
        tokenizer.no_truncation()
    assert_same_places(copies, texts)
