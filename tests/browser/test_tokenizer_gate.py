"""`check` compares a model's own tokenizer on seeded strings."""

import shutil
import tarfile
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from support import js_text_tokenizers, js_tokenizers
from support import tokenizer_steps as steps
from tabship.bundles.check.browsers.chromium import BrowserProcess, ChromiumTab
from tabship.bundles.check.browsers.interface import PageFailure
from tabship.bundles.check.tokenizer_gate import compare_tokenizer
from tabship.bundles.check.tokenizer_strings import STRING_COUNT, seeded_strings
from tabship.bundles.serving.location import open_location
from tabship.bundles.site import cuts, parts
from tabship.bundles.site.tokenizer_support import require_supported

REAL = [
    *["answerdotai/ModernBERT-base", "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"],
    *["google-bert/bert-base-uncased", "google-bert/bert-base-cased", "google-bert/bert-base-multilingual-cased"],
    *["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "google-t5/t5-small"],
    *["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2"],
]


@pytest.fixture(scope="module")
def compare(browser):
    """`tokenizer` takes the place of the site's own."""

    def run(location, tokenizer=None):
        with open_location(location) as opened:
            model = opened.site.models[0]
            if tokenizer:
                model.files["tokenizer.json"] = parts.store(tokenizer.to_str().encode(), location, "tokenizer.json")
            with closing(ChromiumTab(BrowserProcess(browser.running), 120)) as tab:
                return compare_tokenizer(tab, opened, model, decodes=True)

    return run


@pytest.fixture
def small_site(site, tmp_path):
    return shutil.copytree(
        site, tmp_path / "site", ignore=shutil.ignore_patterns("*.onnx", "*.data", "*.bin", "*.wasm")
    )


def test_a_site_at_an_address_passes(compare, site_url):
    found = compare(site_url)
    assert (found.compared, found.differing) == (STRING_COUNT, [])


def test_a_tokenizer_in_parts_passes_and_so_does_its_refusal_of_unknown_text(compare, small_site, monkeypatch):
    monkeypatch.setattr(cuts, "MAX_PART_BYTES", 1001)
    assert compare(small_site, Tokenizer(steps.unigram(unknown=None))).differing == []


@pytest.mark.parametrize(
    ("name", "right", "wrong", "sign"),
    [
        ("added-tokens.js", "token.lstrip && start", "false && start", lambda text: "[MASK]" in text),
        ("bytes.js", "ignoreBOM: true", "ignoreBOM: false", lambda text: text.startswith("\ufeff")),
    ],
    ids=["encoding", "decoding"],
)
def test_a_library_that_gets_one_rare_rule_wrong_fails(compare, small_site, name, right, wrong, sign):
    module = small_site / "lib" / "tokenizer" / name
    module.write_text(module.read_text(encoding="utf-8").replace(right, wrong), encoding="utf-8")
    tokenizer = Tokenizer.from_str(js_tokenizers.byte_level().backend_tokenizer.to_str())
    # The shared one keeps the truncation of its last call, which an export never has.
    tokenizer.no_truncation()
    differing = compare(small_site, tokenizer).differing
    assert differing
    assert all(map(sign, differing))


def test_a_changed_file_fails(compare, small_site):
    with (small_site / "tokenizer.json").open("a") as file:
        file.write(" ")
    with pytest.raises(PageFailure, match="does not match its SHA-256"):
        compare(small_site)


def test_a_site_of_the_first_release_is_judged_by_its_own_library(compare, site, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / "version-1.tar.xz") as archive:
        archive.extractall(tmp_path, [each for each in archive if "chat/site/" in each.name], filter="data")
    shutil.copytree(site / "runtime", tmp_path / "chat" / "site" / "runtime", ignore=shutil.ignore_patterns("*.wasm*"))
    found = compare(tmp_path / "chat" / "site")
    assert (found.compared, found.differing) == (STRING_COUNT, [])


def test_the_strings_are_seeded_and_hold_the_vocabulary_the_added_tokens_and_many_scripts():
    tokenizer = js_text_tokenizers.word_piece()
    strings = seeded_strings(tokenizer)
    assert strings == seeded_strings(tokenizer)
    assert len(set(strings)) == STRING_COUNT
    met = {id_ for text in strings for id_ in tokenizer.encode(text).ids}
    assert met >= set(tokenizer.get_added_tokens_decoder())
    assert len(met) > tokenizer.get_vocab_size() / 2
    scripts = {unicodedata.name(character, "?").split()[0] for character in set("".join(strings))}
    assert scripts >= {"ARABIC", "BENGALI", "CJK", "DEVANAGARI", "ETHIOPIC", "HANGUL", "HEBREW", "KATAKANA", "THAI"}


@pytest.mark.hub
@pytest.mark.parametrize("name", REAL)
def test_a_real_tokenizer_passes(compare, small_site, name):
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    assert compare(small_site, tokenizer).differing == []
    require_supported(small_site / "tokenizer.json")
