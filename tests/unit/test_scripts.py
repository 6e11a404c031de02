"""`--scripts`: covered text gets the ids and answers that it got before, and other text is flagged."""

import json
from random import Random

import pytest
from tokenizers import AddedToken, Tokenizer
from transformers import PreTrainedTokenizerFast

import tabship
from support import js_inputs, js_tokenizers
from support import js_text_tokenizers as tokenizers
from support.differential import run_driver
from support.files import assert_refused
from support.text_models import TEXTS, assert_passes, in_library, predictions, write_rows
from tabship.exporter.vocabulary.scripts import Scripts
from tabship.exporter.vocabulary.trimming import kept_ids, trimmed_definition
from tiny_text import KINDS, write_classifier, write_embedder, write_tagger

LATIN = ["Zoe\u0308 paid €5 for 2 µg at the café 👩‍💻 ㊗️, ½ ℃ 𝛂!", TEXTS[1]]
OTHER = "駅から近くて Фильм"
TOKENIZERS = [
    tokenizers.word_piece,
    tokenizers.unigram,
    lambda: js_tokenizers.byte_level().backend_tokenizer,
    lambda: js_tokenizers.gemma_style().backend_tokenizer,
    *(
        pytest.param(lambda name=name: tokenizers.real(name), id=name, marks=pytest.mark.hub)
        for name in tokenizers.REAL
    ),
]


@pytest.mark.parametrize("make", TOKENIZERS)
def test_covered_text_keeps_its_ids_in_python_and_in_the_library(make):
    # A copy, since other tests share it, and transformers leaves its last call's truncation there.
    whole, rng = Tokenizer.from_str(make().to_str()), Random(0)
    whole.no_truncation()
    whole.add_tokens(["日本語です", "added", AddedToken("covid", single_word=True)])
    wrapped, scripts = PreTrainedTokenizerFast(tokenizer_object=whole), Scripts.named("Latin, greek")
    definition, kept = trimmed_definition(wrapped, scripts), set(kept_ids(wrapped, scripts))
    covered = list(scripts.characters())
    mixed = [
        *LATIN,
        OTHER,
        "covid covids",
        *(js_inputs.unicode_text(rng) for _ in range(300)),
        js_inputs.prose(rng, 300),
    ]
    texts = ["".join(filter(scripts.covers, text)) for text in mixed] + [" ".join(covered), "".join(covered)]
    trimmed = Tokenizer.from_str(definition)
    assert [trimmed.encode(text).ids for text in texts] == [whole.encode(text).ids for text in texts]
    ids = [trimmed.encode(text, add_special_tokens=False).ids for text in [*mixed, "added 日本語です"]]
    assert kept.issuperset(id_ for each in ids for id_ in each) and len(kept) < whole.get_vocab_size()
    assert ids[-1] == whole.encode("added 日本語です", add_special_tokens=False).ids
    assert [each.value for each in run_driver("tokenizer", mixed, tokenizer=json.loads(definition))] == ids[:-1]


@pytest.mark.parametrize(
    ("write", "architecture", "method"),
    [
        (write_embedder, "xlm-roberta", "embed"),
        (write_tagger, "bert", "tag"),
        (write_classifier, "roberta", "classify"),
    ],
)
def test_answers_stay_and_other_text_is_flagged_and_fails_the_gate(write, architecture, method, tmp_path):
    source = write(tmp_path / "model", architecture=architecture)
    whole, trimmed = (tabship.export(source, tmp_path / str(name), scripts=name) for name in (None, "latin"))
    for name in ("tokenizer.json", "model.int8.0.data"):
        # A model so small has hardly more rows to lose than it gains in the list of those that it keeps.
        assert trimmed.manifest.files[name].bytes < whole.manifest.files[name].bytes + 6000 * name.endswith("data")
    *covered, other = predictions(trimmed.folder, [*LATIN, OTHER])
    assert [result["usage"].pop("other_scripts") for result in (*covered, other)] == [False, False, True]
    assert covered == predictions(whole.folder, LATIN)
    outcomes = in_library(trimmed.folder, [(method, text) for text in (*LATIN, OTHER)])
    assert [outcome.value["usage"]["other_scripts"] for outcome in outcomes] == [False, False, True]

    assert_passes(trimmed.folder)
    (verdict,) = tabship.parity(trimmed.folder, cases=write_rows(tmp_path / "cases.jsonl", [*LATIN, OTHER])).verdicts
    assert verdict.reason == "1 cases have text in a script that --scripts leaves out"
    assert [mismatch.place for mismatch in verdict.mismatches] == ["line 3"]


def test_a_model_without_latin_is_gated_and_calibrated_all_the_same(tmp_path):
    source = write_classifier(tmp_path / "model", "xlm-roberta")
    export = tabship.export(source, tmp_path / "export", scripts=["han", "hiragana"], precision="int6").folder
    assert_passes(export)
    assert [each["usage"]["other_scripts"] for each in predictions(export, ["駅から近くて 42", "near"])] == [
        False,
        True,
    ]


def test_only_what_an_entailment_model_reads_of_a_question_is_flagged(tmp_path):
    export = tabship.export(KINDS["nli"](tmp_path / "model"), tmp_path / "export", scripts="latin").folder
    asked = [{name: {"type": "noul", "instructions": claim}} for name, claim in [(OTHER, "Late"), ("late", OTHER)]]
    in_python = [predictions(export, LATIN[:1], questions)[0] for questions in asked]
    in_page = [outcome.value for outcome in in_library(export, [("decide", LATIN[0], each) for each in asked])]
    assert [result["usage"]["other_scripts"] for result in (*in_python, *in_page)] == [False, True] * 2


def test_a_decision_model_takes_it_too(checkpoint, int8_export, tmp_path):
    export = tabship.export(checkpoint, tmp_path / "export", scripts="latin").folder
    questions = {"late": {"type": "noul", "instructions": "Is it late?"}}
    covered, other = predictions(export, [{"note": LATIN[0]}, {"note": OTHER}], questions)
    assert (covered["usage"].pop("other_scripts"), other["usage"]["other_scripts"]) == (False, True)
    assert [covered] == predictions(int8_export, [{"note": LATIN[0]}], questions)
    assert_passes(export)
    assert "--scripts leaves out" in tabship.parity(export, cases=export.with_name("cases.jsonl")).verdicts[0].reason


def test_inspect_offers_no_latin_to_a_model_whose_prompts_need_more(tmp_path, monkeypatch):
    monkeypatch.setattr("tabship.commands.inspect._SHARE_NOT_WORTH_TRIMMING", 1)
    sources = (write_embedder(tmp_path / text, "xlm-roberta", prompts={"query": text}) for text in ("query", "запрос"))
    assert [bool(tabship.inspect(source).models[0].trimming) for source in sources] == [True, False]


def test_what_cannot_be_trimmed_is_refused(cli, checkpoint, tmp_path):
    prompted = write_embedder(tmp_path / "model", prompts={"query": "query: "})
    for source, scripts, message in [
        (prompted, "japanese", "han,hiragana,katakana"),
        (prompted, "latin}", "no Unicode script"),
        (prompted, "greek", "prompts"),
        (checkpoint, "greek", "Add latin"),
        ("demo:agent", "latin", "not agent"),
    ]:
        assert_refused(cli("export", source, "--out", tmp_path / "export", "--scripts", scripts), message)


@pytest.mark.hub
@pytest.mark.slow
def test_multilingual_minilm_comes_to_under_80_mb_and_inspect_says_so_beforehand():
    (model,) = tabship.inspect("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2").models
    download = model.variants[0].loads[0].download_bytes
    assert (model.trimming.scripts, model.trimming.applied, model.trimming.tokens) == (["latin"], False, 250_002)
    assert download > 130e6 and download - model.trimming.saved_bytes < 80e6
