"""Tokenizers for the differential tests: small ones built offline, in the shape of the real ones, and ModernBERT's."""

import json
from functools import cache
from random import Random
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from support import js_inputs


def definition(tokenizer: Any) -> Any:
    """The `tokenizer.json` of a Transformers tokenizer."""
    return json.loads(tokenizer.backend_tokenizer.to_str())


def _corpus() -> list[str]:
    rng = Random(0)
    return [js_inputs.prose(rng, 20) + " " * (i % 6) + "question: the statement does hold" for i in range(300)]


def _wrap(backend: Any, cls: str, sep: str, pad: str, mask: str) -> Any:
    mask_token = AddedToken(mask, lstrip=True, special=True, normalized=False)
    backend.add_special_tokens([cls, sep, pad, mask_token])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        cls_token=cls,
        sep_token=sep,
        pad_token=pad,
        mask_token=mask_token,
        clean_up_tokenization_spaces=True,
    )


@cache
def byte_level() -> Any:
    """Like ModernBERT's: NFC, byte-level BPE, and runs of spaces as added tokens."""
    backend = Tokenizer(models.BPE())
    backend.normalizer = normalizers.NFC()
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=900, initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator(_corpus(), trainer)
    backend.add_tokens(["|||IP_ADDRESS|||", *(" " * width for width in range(2, 25))])
    return _wrap(backend, "[CLS]", "[SEP]", "[PAD]", "[MASK]")


@cache
def cut_by_pattern() -> Any:
    """Like Llama 3's and Qwen2's."""
    words = [r"(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"[^\r\n\p{L}\p{N}]?\p{L}+", r"\p{N}{1,3}"]
    gaps = [r" ?[^\s\p{L}\p{N}]+[\r\n]*", r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"]
    return _bytes_after(pre_tokenizers.Split(Regex("|".join(words + gaps)), "isolated"), use_regex=False)


@cache
def cut_at_digits() -> Any:
    """Like SmolLM2's."""
    return _bytes_after(pre_tokenizers.Digits(individual_digits=True), use_regex=True)


def _bytes_after(step: Any, use_regex: bool) -> Any:
    """Every pair of bytes has a merge, so that any cut in another place shows."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [(first, second) for first in alphabet for second in alphabet]
    backend = Tokenizer(models.BPE({text: n for n, text in enumerate([*alphabet, *map("".join, merges)])}, merges))
    backend.pre_tokenizer = pre_tokenizers.Sequence([step, pre_tokenizers.ByteLevel(False, use_regex=use_regex)])
    backend.decoder = decoders.ByteLevel()
    return _wrap(backend, "[CLS]", "[SEP]", "[PAD]", "[MASK]")


@cache
def gemma_style(prepend_scheme: str = "always", split: bool = True) -> Any:
    """Like mmBERT's: Metaspace, byte fallback, and added tokens with every flag."""
    # Trained on whole lines, it has merges that cross words, and those are what `split` must prevent.
    learner = Tokenizer(models.BPE())
    learner.normalizer = normalizers.Replace(" ", "▁")
    reserved = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(vocab_size=900, special_tokens=reserved, show_progress=False)
    # Every other character is left to the byte fallback.
    corpus = ["".join(c for c in line if c in js_inputs.PROSE) for line in _corpus()]
    learner.train_from_iterator(corpus, trainer)
    learned = json.loads(learner.to_str())["model"]
    merges = [tuple(pair) for pair in learned["merges"]]

    backend = Tokenizer(models.BPE(learned["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    backend.normalizer = normalizers.Replace(" ", "▁")
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=prepend_scheme, split=split)
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    backend.add_tokens([AddedToken(text, normalized=False) for text in ["\n", "\n\n", "▁▁", "▁▁▁", "<b>"]])
    backend.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=True),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("solo", single_word=True, normalized=False),
            AddedToken("two words", normalized=True),
        ]
    )
    return _wrap(backend, "<bos>", "<eos>", "<pad>", "<mask>")


@cache
def word_level() -> Any:
    """Not BPE, so that Transformers really cleans up spaces when it decodes."""
    words = ["[UNK]", *dict.fromkeys([*js_inputs.WORDS, "'", "n't", "'m", "'s", "'ve", "'re"])]
    backend = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return _wrap(backend, "[CLS]", "[SEP]", "[PAD]", "[MASK]")


@cache
def modernbert() -> Any:
    return AutoTokenizer.from_pretrained("answerdotai/ModernBERT-base")
