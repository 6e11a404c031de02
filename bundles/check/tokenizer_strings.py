"""Seeded strings that try a tokenizer: its own vocabulary and added tokens, among the characters of many scripts."""

import unicodedata
from random import Random

from tokenizers import Tokenizer

STRING_COUNT = 3000
_MAX_FRAGMENTS = 5
_MAX_ADDED_TOKENS = 500
_BLOCKS = {
    "controls": (0x00, 0x1F),
    "digits": (0x30, 0x39),
    "ASCII": (0x20, 0x7F),
    "Latin-1": (0x80, 0xFF),
    "extended Latin and phonetics": (0x100, 0x2FF),
    "combining marks": (0x300, 0x36F),
    "Greek": (0x370, 0x3FF),
    "Cyrillic": (0x400, 0x52F),
    "Armenian": (0x530, 0x58F),
    "Hebrew": (0x590, 0x5FF),
    "Arabic": (0x600, 0x6FF),
    "Syriac, Thaana and N'Ko": (0x700, 0x8FF),
    "Devanagari": (0x900, 0x97F),
    "Bengali to Sinhala": (0x980, 0xDFF),
    "Thai and Lao": (0xE00, 0xEFF),
    "Tibetan and Myanmar": (0xF00, 0x109F),
    "Georgian": (0x10A0, 0x10FF),
    "Hangul letters": (0x1100, 0x11FF),
    "Ethiopic to Khmer": (0x1200, 0x17FF),
    "Mongolian to Vedic": (0x1800, 0x1DFF),
    "Vietnamese and polytonic Greek": (0x1E00, 0x1FFF),
    "punctuation and spaces": (0x2000, 0x206F),
    "currencies, fractions and symbols": (0x2070, 0x2BFF),
    "kana and CJK punctuation": (0x3000, 0x30FF),
    "enclosed CJK": (0x3100, 0x33FF),
    "Han": (0x4E00, 0x9FFF),
    "Yi to Meetei": (0xA000, 0xABFF),
    "Hangul": (0xAC00, 0xD7A3),
    "private use, ligatures and selectors": (0xF8F0, 0xFEFF),
    "full and half widths": (0xFF00, 0xFFFD),
    "historic scripts": (0x10000, 0x11FFF),
    "mathematical letters": (0x1D400, 0x1D7FF),
    "flags": (0x1F1E6, 0x1F1FF),
    "emoji": (0x1F300, 0x1FAFF),
    "rare Han": (0x20000, 0x2FA1D),
}
_GAPS = ["", "", "", " ", " ", " ", " ", "  ", "   ", "\n", "\n\n", "\r\n", "\t", " \n ", "\xa0", "\u3000", ", ", ". "]
_SNARES = [
    *["'s", "'T", "'ll", "n't", " ' ", "’s", "...", "?!", "--", "_", "##", "▁", "Ġ", "</w>", "<0x41>", "$&", "\\"],
    *["1234567", "3.14", "1,000", "ΟΔΟΣ", "İ", "ß", "ſ", "ǅ", "ﬁ", "e\u0301", "a\u0323\u0307", "ｶﾞ", "x" * 101],
    *["\x85", "\xad", "\u200b", "\u200d", "\u2028", "\ufeff", "\ufffd", "👩\u200d👩\u200d👧", "👍🏽", "❤\ufe0f"],
]


def seeded_strings(tokenizer: Tokenizer) -> list[str]:
    """`STRING_COUNT` different strings, which are the same whenever the tokenizer is."""
    rng = Random(0)
    size = tokenizer.get_vocab_size()
    added = [token.content for _, token in sorted(tokenizer.get_added_tokens_decoder().items())]
    blocks = list(_BLOCKS.values())

    def vocabulary() -> str:
        # A decoder cannot always be run on one token, so the commonest marks are taken off here.
        token = tokenizer.id_to_token(id_ := rng.randrange(size)) or ""
        plain = token.removeprefix("##").removesuffix("</w>").replace("▁", " ")
        return str(plain if plain.isascii() or plain != token else tokenizer.decode([id_], skip_special_tokens=False))

    def script() -> str:
        low, high = rng.choice(blocks)
        drawn = (chr(rng.randint(low, high)) for _ in range(rng.randint(1, 5)))
        return "".join(character for character in drawn if unicodedata.category(character) != "Cn")

    def added_token() -> str:
        return str(rng.choice(added or _SNARES))

    def snare() -> str:
        return rng.choice(_SNARES)

    def fragment() -> str:
        text = rng.choices([vocabulary, script, added_token, snare], [5, 4, 1, 1])[0]()
        changed = [text, text.upper(), text.title(), unicodedata.normalize("NFD", text), text[:-1]]
        return rng.choices(changed, [12, 1, 1, 1, 1])[0]

    chosen = rng.sample(added, min(len(added), _MAX_ADDED_TOKENS))
    strings = dict.fromkeys([*_GAPS, *_SNARES, *(f"a {token} b{token}c" for token in chosen)])
    while len(strings) < STRING_COUNT:
        fragments = (rng.choice(_GAPS) + fragment() for _ in range(rng.randint(1, _MAX_FRAGMENTS)))
        strings["".join(fragments) + rng.choice(_GAPS)] = None
    return list(strings)
