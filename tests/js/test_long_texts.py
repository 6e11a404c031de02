"""A long text is tokenized a stretch at a time, and gives the ids that it would as a whole."""

import os
from itertools import product
from random import Random

import laya
import pytest
from tokenizers import Tokenizer

import tabship
from support import js_inputs, js_text_tokenizers, js_tokenizers
from support import tokenizer_steps as steps
from support.js_text import Twins
from tabship.core.errors import InputError
from tabship.exporter.text import long_texts, token_boundaries
from tabship.exporter.text.long_texts import STRETCH_CHARACTERS, StretchTokenizer

SCALE = int(os.environ.get("TOKENIZER_TEST_SCALE", 1))
USUAL = {
    "byte-level": lambda: js_tokenizers.byte_level().backend_tokenizer,
    "llama-3": lambda: steps.spelling_out(None, steps.P.Split(steps.Regex(steps.LLAMA_3), "isolated")),
    "one-word": lambda: js_tokenizers.gemma_style("first", split=False).backend_tokenizer,
    "word-piece": js_text_tokenizers.word_piece,
    "unigram": js_text_tokenizers.unigram,
}


def opened(tokenizer, tmp_path):
    tokenizer.save(str(tmp_path / "tokenizer.json"), pretty=False)
    stretches = StretchTokenizer(tmp_path / "tokenizer.json")
    stretches.whole.no_truncation()
    return stretches


@pytest.fixture
def given(monkeypatch):
    """The length of each text that a `StretchTokenizer` hands to Rust."""
    lengths, encode = [], StretchTokenizer._encode
    monkeypatch.setattr(StretchTokenizer, "_encode", lambda self, text: lengths.append(len(text)) or encode(self, text))
    return lengths


def test_no_seam_changes_a_token_whatever_the_steps(tmp_path, monkeypatch, given):
    monkeypatch.setattr(long_texts, "STRETCH_CHARACTERS", 6)
    monkeypatch.setattr(token_boundaries, "_SEARCHED_CHARACTERS", 6)
    rng, fragments = Random(7), steps.texts(300)
    models = [steps.bpe(), steps.bpe(fuse_unk=True, byte_fallback=True), steps.bpe(ignore_merges=True), steps.unigram()]
    for pre_tokenizer in [*steps.PRE_TOKENIZERS, *[None] * 10] * SCALE:
        chain = [*rng.sample(steps.PRE_TOKENIZERS, rng.choice([0, 0, 1])), *filter(None, [pre_tokenizer])]
        tokenizer = Tokenizer(rng.choice(models)) if rng.random() < 0.4 or not chain else steps.spelling_out()
        tokenizer.normalizer = steps.N.Sequence(rng.sample(steps.NORMALIZERS[20:], rng.randint(0, 2)))
        tokenizer.pre_tokenizer = steps.P.Sequence(chain)
        added = steps.added_tokens(rng)[: rng.randint(0, 3)]
        # Rust picks at random between tokens that are normalized alike, and fails on some that become spaces.
        tokenizer.add_tokens([t for t in added if not t.normalized or t.content in ("<a>", "aa", "1", "-")])
        stretches, text = opened(tokenizer, tmp_path), "".join(rng.sample(fragments, 50))
        assert stretches.ids(text) == stretches.whole.encode(text).ids, (text, tokenizer.to_str()[:1500])
    assert len(given) > 1000 * SCALE


@pytest.mark.parametrize("from_end", [False, True])
@pytest.mark.parametrize("name", USUAL)
def test_only_one_end_of_a_huge_text_is_read(name, from_end, tmp_path, given):
    stretches, text = opened(USUAL[name](), tmp_path), js_inputs.prose(Random(8), 6000)
    (kept,) = stretches.shortened([text * 150], 512, from_end)
    assert sum(given) < 3 * STRETCH_CHARACTERS
    end = slice(-513, None) if from_end else slice(513)
    found, whole = (stretches.whole.encode(each, add_special_tokens=False).ids for each in (kept, text))
    assert found[end] == whole[end]


@pytest.mark.parametrize("unit", ["荷物が届きません。", "3fa85f64", "QmFz+ZTY0/"])
def test_a_huge_text_without_spaces_is_parted_too(unit, tmp_path, given):
    opened(USUAL["byte-level"](), tmp_path).shortened([unit * 500_000], 512)
    assert sum(given) < 3 * STRETCH_CHARACTERS


def test_a_huge_text_that_cannot_be_parted_is_refused(tmp_path):
    with pytest.raises(InputError, match="2,000,000 characters with no place"):
        opened(USUAL["word-piece"](), tmp_path).shortened(["a" * 2_000_000], 512)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_pair_is_truncated_as_if_whole_down_to_its_odd_token(side, tmp_path, monkeypatch):
    monkeypatch.setattr(long_texts, "STRETCH_CHARACTERS", 40)
    monkeypatch.setattr(token_boundaries, "_SEARCHED_CHARACTERS", 20)
    stretches = opened(js_text_tokenizers.word_piece(), tmp_path)
    truncating = Tokenizer.from_str(stretches.whole.to_str())
    truncating.enable_truncation(14, direction=side)
    for sizes in product([0, 3, 14, 15, 21, 22, 60, 61], repeat=2):
        pair = ["I " * sizes[0], "level   " * sizes[1]]
        kept = stretches.shortened(pair, 14, side == "left")
        assert truncating.encode(*kept).ids == truncating.encode(*pair).ids, sizes
        assert max(map(len, kept)) < 300


def test_text_that_the_tokenizer_has_no_token_for_is_refused(tmp_path):
    with pytest.raises(InputError, match="tokenizer refuses the text"):
        opened(Tokenizer(steps.unigram(unknown=None)), tmp_path).ids("é")


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_page_and_python_keep_the_same_tokens_of_long_texts_as_rust(side, tmp_path, given):
    tokenizer = Tokenizer.from_str(js_text_tokenizers.word_piece().to_str())
    # Rust pairs every overflowing piece of one text with every piece of the other, so short pieces take long.
    twins = Twins(tmp_path, "classifier", tokenizer, truncation_side=side, max_len=1000, row_len=1000)
    long, longer = (js_inputs.prose(Random(9), words) for words in (8000, 8010))
    inputs = [[long], [long, "no"], [long, longer], [longer, long]]
    states = [texts if texts[1:] else texts[0] for texts in inputs]
    tokenizer.enable_truncation(twins.meta.max_len, direction=side)
    for texts, state, page in zip(inputs, states, twins.library([("trace", s) for s in states]), strict=True):
        expected = tokenizer.encode(*texts).ids
        for outcome in (page.value["returned"], twins.python(state)):
            assert outcome["decisions"][0]["tokens"] == expected
            assert outcome["result"]["usage"]["truncated"]
    assert max(given) < 2 * STRETCH_CHARACTERS < len(long)


def test_a_decision_model_counts_all_of_a_long_state_without_holding_it_in_rust(checkpoint, int8_export, given):
    state = js_inputs.prose(Random(10), 6000)
    questions = {"q": {"type": "choice", "instructions": state, "criteria": {"a": state, "b": "no"}}}
    found = tabship.load(int8_export).trace(state, questions)
    assert 0 < max(given) < 2 * STRETCH_CHARACTERS < len(state)
    assert found.result["usage"] == laya.load(str(checkpoint), device="cpu").predict(state, questions)["usage"]
