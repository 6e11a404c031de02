"""A tokenizer that the page would not follow is refused by name."""

import re
import shutil

import pytest
from tokenizers import Regex, processors

import tabship
from support import tokenizer_steps as steps
from support.files import assert_refused, editing_json, reseal
from support.js_text import Twins
from support.tokenizer_steps import D, N, P, spelling_out
from tabship.bundles.site import tokenizer_support
from tabship.bundles.site.tokenizer_support import require_supported
from tabship.core.errors import InputError

SPECIALS = [("<s>", 1), ("</s>", 2)]
TEMPLATE = processors.TemplateProcessing("<s> $A:1 </s>", "$B:2 </s> </s>:1 $A <s>", SPECIALS)


def refusal(tokenizer, tmp_path):
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "tokenizer.json"))) as refused:
        require_supported(tmp_path / "tokenizer.json")
    return str(refused.value)


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        *[(r"\Ga", r"\G"), (r"(a)\1", r"\1"), (r"\X", r"\X"), (r"[\p{Tamil}a]", r"\p{Tamil}"), (r"\p{^L}", r"\p{^L}")],
        *[("(?i)a", "(?i)"), ("(?m:.)", "(?m:"), ("[[:punct:]]", "[:punct:]"), ("a{2}?", "{2}?"), ("a**", "**")],
        *[("(?i:é)", "(?i:é)"), ("(?i:'st)", "(?i:st)"), (r"(?i:\p{Lu})", r"(?i:\p{Lu})"), ("[a[b[c]]]", "[[[...]]]")],
    ],
)
def test_a_pattern_that_javascript_would_match_otherwise(pattern, named, tmp_path):
    split = P.Sequence([P.Digits(), P.Split(Regex(pattern), "isolated")])
    assert f"its Split pre-tokenizer uses `{named}`" in refusal(spelling_out(None, split), tmp_path)


@pytest.mark.parametrize(
    ("stage", "step", "named"),
    [
        ("model", lambda: steps.bpe(dropout=0.1), "BPE model has a `dropout` of 0.1"),
        ("normalizer", lambda: N.Replace(Regex("^"), "▁"), "matches an empty start"),
        ("normalizer", lambda: N.Replace("", "▁"), "matches an empty start"),
        ("normalizer", lambda: N.Prepend(""), "nothing to prepend"),
        ("pre_tokenizer", lambda: P.FixedLength(0), "`length` of 0"),
        ("decoder", lambda: D.Strip(" ", 0, 1), "Strip decoder has a `stop` of 1"),
        ("post_processor", lambda: processors.TemplateProcessing("$A <s> $A", None, SPECIALS), "`single` template"),
    ],
)
def test_an_option_with_no_exact_answer(stage, step, named, tmp_path):
    tokenizer = spelling_out()
    setattr(tokenizer, stage, step())
    assert named in refusal(tokenizer, tmp_path)


def test_added_tokens_that_the_normalizer_confuses_are_all_named(tmp_path):
    tokenizer = spelling_out(N.BertNormalizer())
    tokenizer.add_tokens(["Foo", "foo", "\u200b"])
    message = refusal(tokenizer, tmp_path)
    assert "'Foo' and 'foo' the same" in message
    assert r"nothing of the added token '\u200b'" in message


def test_a_step_from_a_newer_library(tmp_path, monkeypatch):
    monkeypatch.setitem(tokenizer_support.STEPS, "normalizer", ())
    assert "its Nmt normalizer is unknown" in refusal(spelling_out(N.Nmt()), tmp_path)


def test_build_stops_before_any_gate_and_bundle_refuses_too(checkpoint_copy, int8_export, tmp_path, cli):
    export = shutil.copytree(int8_export, tmp_path / "export")
    for folder in (checkpoint_copy / "tokenizer", export):
        with editing_json(folder / "tokenizer.json") as definition:
            definition["normalizer"] = {"type": "Replace", "pattern": {"Regex": r"\R"}, "content": " "}
    reseal(export)
    work, site = tmp_path / "work", tmp_path / "site"
    assert_refused(cli("build", checkpoint_copy, "--out", site, "--work", work), "Replace normalizer", r"`\R`")
    assert not list(work.rglob("*.jsonl"))
    with pytest.raises(InputError, match="Replace normalizer"):
        tabship.bundle([int8_export, export], site)
    assert not site.exists()


@pytest.mark.parametrize(
    "processor",
    [
        None,
        processors.BertProcessing(*SPECIALS),
        processors.RobertaProcessing(*SPECIALS),
        processors.Sequence([processors.ByteLevel(), TEMPLATE]),
    ],
    ids=lambda processor: type(processor).__name__,
)
def test_every_post_processor_lays_out_the_page_s_tokens_as_rust_does(processor, tmp_path):
    tokenizer = spelling_out(None, P.Whitespace())
    tokenizer.post_processor = processor
    inputs = [["one text"], ["a first", "and a second"], ["long " * 30, "longer " * 30], ["longer " * 30, "long " * 30]]
    twins = Twins(tmp_path, "classifier", tokenizer, max_len=41)
    found = twins.library([("tokenIds", texts if texts[1:] else texts[0]) for texts in inputs])
    tokenizer.enable_truncation(41)
    assert [outcome.value["returned"][0] for outcome in found] == [tokenizer.encode(*texts).ids for texts in inputs]
