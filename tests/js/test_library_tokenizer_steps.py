"""The browser library follows every step and option of the `tokenizers` library."""

import json
import os
from random import Random

import pytest
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from support import tokenizer_steps as steps
from support.differential import run_driver
from support.tokenizer_steps import N, P, described, spelling_out
from tabship.bundles.check.tokenizer_gate import ids_or_none
from tabship.bundles.site.tokenizer_support import PROPERTIES, STEPS, require_supported
from tabship.core.tokenizer_patterns import steps_of

SCALE = int(os.environ.get("TOKENIZER_TEST_SCALE", 1))
TEXTS = steps.texts(100 * SCALE)


def run_jobs(tokenizers, **job):
    cases = [{"definition": json.loads(tokenizer.to_str()), **job} for tokenizer in tokenizers]
    return [outcome.value for outcome in run_driver("tokenizer-jobs", cases)]


def assert_same_ids(tokenizers, texts, tmp_path):
    differences = []
    for tokenizer, found in zip(tokenizers, run_jobs(tokenizers, texts=texts), strict=True):
        tokenizer.save(str(tmp_path / "tokenizer.json"), pretty=False)
        require_supported(tmp_path / "tokenizer.json")
        rows = zip(texts, found["ids"], ids_or_none(tokenizer, texts), strict=True)
        if differing := [text for text, ours, theirs in rows if ours != theirs]:
            differences.append(
                f"{min(differing, key=len)[:80]!a} and {len(differing) - 1} more: {described(tokenizer)}"
            )
    assert not differences, "\n".join(differences)


def test_no_step_of_the_installed_library_is_left_out():
    bases = {
        "normalizer": (normalizers.Normalizer, steps.NORMALIZERS),
        "pre_tokenizer": (pre_tokenizers.PreTokenizer, steps.PRE_TOKENIZERS),
        "model": (models.Model, steps.all_models()),
        "decoder": (decoders.Decoder, filter(None, steps.DECODERS)),
    }
    for stage, (base, tried) in bases.items():
        known = {kind.__name__ for kind in base.__subclasses__()} - {"Sequence"}
        assert known == set(STEPS[stage])
        assert known == {step["type"] for each in tried for step in steps_of(json.loads(each.__getstate__()))}
    assert {kind.__name__ for kind in processors.PostProcessor.__subclasses__()} == {
        *STEPS["post_processor"],
        "Sequence",
    }


def test_normalizers(tmp_path):
    assert_same_ids([spelling_out(step) for step in steps.NORMALIZERS], TEXTS, tmp_path)


def test_pre_tokenizers(tmp_path):
    assert_same_ids([spelling_out(None, step) for step in steps.PRE_TOKENIZERS], TEXTS, tmp_path)


def test_metaspace_marks_only_what_stems_from_the_first_character(tmp_path):
    first = P.Metaspace(prepend_scheme="first")
    tokenizers = [spelling_out(step, P.Sequence([P.FixedLength(1), first])) for step in steps.NORMALIZERS[18:]]
    tokenizers += [spelling_out(N.BertNormalizer(), P.Sequence([step, first])) for step in steps.PRE_TOKENIZERS[:26]]
    assert_same_ids(tokenizers, TEXTS, tmp_path)


def test_models_on_short_words_and_very_long_ones(tmp_path):
    rng = Random(3)
    words = ["".join(rng.choices("aaabbc ▁-1中𠮷é!", k=size)) for size in [*range(1, 9)] * 20 + [3000, 5000]]
    texts = [*TEXTS, *words, "a" * 2501, "constructor", "__proto__"]
    assert_same_ids([Tokenizer(model) for model in steps.all_models()], texts, tmp_path)


def test_added_tokens_with_every_flag_among_other_steps(tmp_path):
    rng, tokenizers = Random(4), []
    for _ in range(60 * SCALE):
        normalizer = rng.choice([None, N.Lowercase(), N.NFKD(), N.Prepend("▁"), N.Replace("c", "b")])
        tokenizers.append(spelling_out(normalizer, P.Sequence(rng.sample(steps.PRE_TOKENIZERS[:26], 2))))
        tokenizers[-1].add_tokens(steps.added_tokens(rng))
    assert_same_ids(tokenizers, TEXTS[:300], tmp_path)


def test_decoders():
    rng, size = Random(5), len(steps.DECODED_TOKENS)
    # The last id is in no vocabulary, as the padding of a graph's logits is not.
    ids = [[0, *rng.choices(range(size + 3), k=rng.randint(0, 6))][rng.random() < 0.9 :] for _ in range(400 * SCALE)]
    ids = [each for each in ids if set(each) - {size + 2}]
    tokenizers = [steps.decoding(decoder) for decoder in steps.DECODERS]
    for tokenizer, found in zip(tokenizers, run_jobs(tokenizers, ids=ids), strict=True):
        assert found["texts"] == tokenizer.decode_batch(ids, skip_special_tokens=False), described(tokenizer)


def test_every_property_of_a_pattern_holds_the_same_characters(tmp_path):
    points = Random(6).sample([*range(0xD800), *range(0xF8F0, 0x20000)], 2500)
    # The newest additions to Unicode, a letter that changed its category, and the ends of the range.
    points += [0x295, 0x1171E, 0xA7CE, 0x11DE0, 0x16EA0, 0x1E6C0, 0x2EBF0, 0x323B0, 0x33479, 0, 0x10FFFF]
    tokenizers = [spelling_out(N.Replace(Regex(rf"\P{{{name}}}"), "")) for name in PROPERTIES]
    assert_same_ids(tokenizers, ["".join(map(chr, points))], tmp_path)


@pytest.mark.parametrize("from_end", [False, True])
def test_an_excerpt_is_an_end_of_the_whole(from_end):
    tokenizers = [Tokenizer(steps.bpe()), Tokenizer(steps.unigram()), spelling_out(N.NFC(), P.ByteLevel())]
    asked = [(text, limit, from_end) for text in [*TEXTS[:80], " ".join(TEXTS) * 2] for limit in (0, 1, 4, 1500)]
    for tokenizer, found in zip(tokenizers, run_jobs(tokenizers, excerpts=asked), strict=True):
        for (text, limit, _), (tokens, count) in zip(asked, found["excerpts"], strict=True):
            whole = tokenizer.encode(text).ids
            assert (tokens, count) == (whole[max(0, len(whole) - limit) :] if from_end else whole[:limit], len(whole))


def test_a_step_from_a_newer_library_is_refused():
    definition = json.loads(spelling_out().to_str()) | {"normalizer": {"type": "Rot13"}}
    (outcome,) = run_driver("tokenizer-jobs", [{"definition": definition}])
    assert (outcome.code, "Rot13 normalizer" in outcome.message) == ("site", True)
