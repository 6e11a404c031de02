"""A tokenizer for every step and option of the `tokenizers` library, and texts that tell them apart."""

import json
import struct
from functools import cache
from itertools import product
from random import Random

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from support import js_inputs

N, P, D = normalizers, pre_tokenizers, decoders
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
BEHAVIOURS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PATTERNS = [
    LLAMA_3,
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s",
    r"[\p{Han}]+|[\p{Lu}\p{Lt}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lo}&&[^\p{Han}]]+(?i:'s|k|[j-l])?",
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"[!-/:-@\[-`{-~][A-Za-z]+|[一-龥぀-ゟ]+| ?[\p{P}\p{S}]+[\r\n]*",
    r"\d{1,3}(?=(?:\d{3})*\b)",
    *[r"\w+|[^\w\s]", r"\W\D|[\W\d]", r"\B.", r"[\P{L}\h]{2}", r"\p{C}|\P{Z}\p{Z}", r"\p{Latin}\p{Greek}?|\p{Thai}"],
    *[r"a*+a|b?+b|(?>a|ab)c|-", r"a+?|b{,2}c|-{2,}?", r"(?<=a)b|(?<!a)c", r"\x41|\x{e9}|\u0394|\t|\-|\e|[]a]|}"],
    *[r"^.|.$", r"\n^", r"\A +| +\z|b\Z", r"a*", r"\b", r"(?=[A-Z])", r"$"],
]
_FRAGMENTS = [
    *"aaabbc ABSK  -.,!1203\n▁ſ\u212aΔ中あーカ½ǅ",
    *["ab", "aa", "  ", "--", "'s", "'ſ", "'LL", "1234567", "e\u0301", "\u200b", "\x01", "<a>", "<A>", "ab ", "𠮷"],
]


def texts(count, seed=0):
    rng = Random(seed)
    dense = ["".join(rng.choices(_FRAGMENTS, k=rng.randint(1, 9))) for _ in range(count)]
    return ["", *dict.fromkeys(_FRAGMENTS), *dense, *(js_inputs.unicode_text(rng) for _ in range(count // 2))]


def charsmap(replacements):
    """SentencePiece's precompiled table, with a block of 256 units for each node of the trie."""
    units, strings, blocks = [256 << 10, *[0] * 511], b"", {b"": 256}
    for key, value in replacements.items():
        path = key.encode()
        for size in range(1, len(path) + 1):
            at = blocks[path[: size - 1]] ^ path[size - 1]
            if path[:size] not in blocks:
                blocks[path[:size]] = len(units)
                units[at] = (at ^ len(units)) << 10 | path[size - 1]
                units += [0] * 256
        units[at] |= 0x100
        units[blocks[path]] = 1 << 31 | len(strings)
        strings += value.encode() + b"\0"
    return N.Precompiled(struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + strings)


PRECOMPILED = charsmap(
    {"\x01": "", "\n": " ", "\r": " ", "½": "1⁄2", "e\u0301": "é", "ª": "a", "\u200b": " ", "S": "s"}
)
NORMALIZERS = [
    *(N.BertNormalizer(*flags) for flags in product([True, False], [True, False], [True, False, None], [True, False])),
    *(N.Strip(left, right) for left, right in product([True, False], repeat=2)),
    *[N.ByteLevel(), N.Lowercase(), N.NFC(), N.NFD(), N.NFKC(), N.NFKD(), N.Nmt(), N.StripAccents(), PRECOMPILED],
    *[N.Prepend("▁"), N.Prepend("a b"), N.Replace(" ", "▁"), N.Replace("ab", "$& "), N.Replace(".", "")],
    *(N.Replace(Regex(pattern), " ") for pattern in [" {2,}", r"\s+", r"\A +| +\z", r"(?<=a)", r"^▁+$"]),
    N.Sequence([N.Prepend("▁"), N.Sequence([N.Strip(), N.Replace(" ", "▁")]), N.Sequence([])]),
]
PRE_TOKENIZERS = [
    *[P.BertPreTokenizer(), P.Whitespace(), P.WhitespaceSplit(), P.UnicodeScripts(), P.Digits(True), P.Digits(False)],
    *[P.CharDelimiterSplit("-"), P.CharDelimiterSplit("𠮷"), P.FixedLength(1), P.FixedLength(3), P.Sequence([])],
    *(P.ByteLevel(prefix, use_regex=regex) for prefix, regex in product([True, False], repeat=2)),
    *(P.Metaspace("▁", scheme, split) for scheme, split in product(["always", "first", "never"], [True, False])),
    *(P.Punctuation(behaviour) for behaviour in BEHAVIOURS),
    *(
        P.Split(*options)
        for options in product([".", "ab", "", Regex(r"\s|a+"), Regex("b*")], BEHAVIOURS, [True, False])
    ),
    *(P.Split(Regex(pattern), "isolated") for pattern in PATTERNS),
]
DECODERS = [
    *[
        None,
        D.BPEDecoder(),
        D.BPEDecoder("a"),
        D.ByteFallback(),
        D.ByteLevel(),
        D.Fuse(),
        D.Strip(" ", 1),
        D.Strip("a", 2),
    ],
    *[D.Replace("▁", "$& "), D.Replace(Regex(r"\s+|a*"), "-"), D.CTC(), D.CTC("a", "b", False), D.CTC("a", "b")],
    *[D.WordPiece(), D.WordPiece("a", False), *(D.Metaspace("▁", scheme) for scheme in ["always", "first", "never"])],
    D.Sequence([D.Replace("▁", " "), D.ByteFallback(), D.Fuse(), D.Strip(" ", 1)]),
    D.Sequence([D.ByteFallback(), D.CTC(), D.WordPiece()]),
]
DECODED_TOKENS = [
    *[
        "a",
        "aa",
        "aaab",
        "b",
        "##b",
        "##",
        "▁",
        "▁a▁b",
        " ",
        "  a",
        ".",
        "'",
        "' ",
        "n't",
        "'s",
        "do not",
        "a</w>",
        "|",
    ],
    *[
        "<pad>",
        "<0x41>",
        "<0xC3>",
        "<0xa9>",
        "<0xEF>",
        "<0xBB>",
        "<0xBF>",
        "<0x+A>",
        "<0xZZ>",
        "Ġa",
        "Ã",
        "©",
        "Ã中",
        "ï»¿",
    ],
]


def spelling_out(normalizer=None, pre_tokenizer=None):
    """Its ids spell the bytes of each word, and mark its end, so that no difference hides in an unknown."""
    vocabulary = {token: i for i, token in enumerate(BYTES)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], end_of_word_suffix="\0", byte_fallback=True))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    return tokenizer


def decoding(decoder):
    tokenizer = Tokenizer(models.WordLevel({token: i for i, token in enumerate(DECODED_TOKENS)}, "a"))
    tokenizer.decoder = decoder
    tokenizer.add_tokens(["Ġé added", "<s>"])
    return tokenizer


def added_tokens(rng):
    contents = rng.sample(["<a>", "ab", "b", "aa", "a b", " ", "  ", "\n", "-", "中", "𠮷", "▁a", "1"], 4)
    flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    # Rust crashes if a token that strips spaces begins within those that another has taken.
    return [
        AddedToken(text, **{flag: rng.random() < 0.4 and (flag != "lstrip" or not text.isspace()) for flag in flags})
        for text in contents
    ]


@cache
def _learned(prefix="", suffix=""):
    tokenizer = Tokenizer(models.BPE())
    marks = {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    trainer = trainers.BpeTrainer(vocab_size=150, show_progress=False, **marks)
    rng = Random(1)
    tokenizer.train_from_iterator(("".join(rng.choices("aaabbc ▁-1中𠮷", k=4)) for _ in range(300)), trainer)
    return json.loads(tokenizer.to_str())["model"]


def bpe(prefix="", suffix="", unknown="<unk>", **options):
    learned = _learned(prefix, suffix)
    # Only ASCII has bytes, so that bytes and unknowns meet. No merge leads to the last token.
    tokens = [*learned["vocab"], "<unk>", *BYTES[:128], "1234567"]
    named = {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix, "unk_token": unknown}
    options |= {name: value for name, value in named.items() if value}
    return models.BPE({token: i for i, token in enumerate(tokens)}, list(map(tuple, learned["merges"])), **options)


def unigram(unknown=0, byte_fallback=False):
    """Its scores are few, so that paths tie, and inexact, so that rounding decides."""
    rng = Random(2)
    pieces = [(piece, -rng.randint(1, 4) / 10) for piece in _learned()["vocab"] if piece != "c"]
    return models.Unigram([("<a>", 0.0), *pieces, *((byte, -9.0) for byte in BYTES[:128])], unknown, byte_fallback)


def word_piece(prefix="##", unknown="<unk>", longest=100):
    tokens = {token: i for i, token in enumerate([*_learned(prefix)["vocab"], "<unk>"])}
    return models.WordPiece(
        tokens, unk_token=unknown, continuing_subword_prefix=prefix, max_input_chars_per_word=longest
    )


def all_models():
    switches = [{}, {"fuse_unk": True}, {"byte_fallback": True}, {"byte_fallback": True, "fuse_unk": True}]
    words = {token: i for i, token in enumerate(["<unk>", "a", "ab", "中", "constructor"])}
    return [
        *(bpe(*marks, **on) for marks, on in product([("", ""), ("##", ""), ("", "</w>"), ("##", "</w>")], switches)),
        *[bpe(unknown=None), bpe(unknown="absent"), bpe(ignore_merges=True), bpe(dropout=0.0)],
        *[unigram(), unigram(byte_fallback=True), unigram(unknown=None)],
        *[word_piece(), word_piece(""), word_piece("@@", longest=3), word_piece(unknown="absent")],
        *[models.WordLevel(words, "<unk>"), models.WordLevel(words, "absent")],
    ]


def described(tokenizer):
    definition = json.loads(tokenizer.to_str())
    definition["model"] |= {"vocab": None, "merges": None}
    return json.dumps({key: value for key, value in definition.items() if value}, ensure_ascii=False)[:900]
