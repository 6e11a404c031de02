"""Seeded random inputs for the differential tests."""

import math
import struct
import unicodedata
from random import Random
from typing import Any

PROSE = (
    "I was billed twice this month , and it's not been refunded . We've written 3 times ! Why isn't the plan fixed ? "
    "Die Größe ändert sich. Счёт оплачен дважды. 请求退款 — cancel the account, they're sure I'm right: yes no level"
)
WORDS = PROSE.split()
SPECIALS = [
    *["[MASK]", "[SEP]", "[CLS]", "[MA[MASK]SK]", "[unused1]", "|||IP_ADDRESS|||", "<|endoftext|>"],
    *["<mask>", "<eos>", "<bos>", "<b>", "<left>", "<right>", "solo", "two words", "<0x41>", "▁", "▁▁"],
]
SPACES = [
    " ",
    " ",
    "  ",
    "   ",
    " " * 30,
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    *"\x0b\x1c\x1f\x85\xa0\u180e\u2003\u2028\u3000\ufeff",
]
ODDITIES = [
    *[
        "é",
        "e\u0301",
        "a\u0323\u0307",
        "\u1100\u1161\u11a8",
        "\u212b",
        "ΟΔΟΣ",
        "👩‍👩‍👧",
        "🇩🇪",
        "שלום",
        "مرحبا",
        "𠮷",
        "½",
        "٣",
    ],
    *["'s", "'S", "n't", " 'm", '"', "\\", "$&", "\x00", "\x7f", "\ufffd", "__proto__", "constructor"],
]
KEYS = ["10", "2", "0", "-1", "1.5", "", "__proto__", "constructor", "toJSON", "size", "plan", "naïve", 'a"b', "[MASK]"]
FLOATS = [149.0, -0.0, 0.1, 1e-4, 1e-5, 1e-7, 1e15, 1e16, 1.5e16, 1e21, 1e22, 5e-324, math.inf, -math.inf, math.nan]

BLOCKS = [
    (0, 0x7F),
    (0x80, 0x52F),
    (0x300, 0x36F),
    (0x590, 0x1FFF),
    (0x2000, 0x33FF),
    (0xA000, 0xD7FF),
    (0xF900, 0x1FFFF),
]


def character(rng: Random) -> str:
    """An assigned character. Regex engines disagree about those that are newer than their Unicode tables."""
    while True:
        found = chr(rng.randint(*rng.choice(BLOCKS)))
        if unicodedata.category(found) != "Cn":
            return found


def unicode_text(rng: Random, most_pieces: int = 12) -> str:
    pools = rng.choices([WORDS, SPACES, SPECIALS, ODDITIES, None], [3, 3, 1, 2, 3], k=rng.randint(0, most_pieces))
    return "".join(rng.choice(pool) if pool else character(rng) for pool in pools)


def prose(rng: Random, most_words: int) -> str:
    count = rng.randint(1, most_words)
    return " ".join(rng.choice(WORDS) + (unicode_text(rng, 2) if rng.random() < 0.15 else "") for _ in range(count))


def number(rng: Random) -> int | float:
    any_double: float = struct.unpack("d", rng.randbytes(8))[0]
    scaled = round(rng.uniform(-10, 10), rng.randint(0, 6)) * 10.0 ** rng.randint(-8, 22)
    return rng.choice(
        [any_double, scaled, rng.choice(FLOATS), rng.randint(-99, 99), rng.getrandbits(rng.randint(50, 80))]
    )


def json_value(rng: Random, depth: int = 3) -> Any:
    kind = rng.randrange(7 if depth else 3)
    if kind < 3:
        return [rng.choice([None, True, False]), number(rng), unicode_text(rng, 4)][kind]
    members = [json_value(rng, depth - 1) for _ in range(rng.randint(0, 4))]
    return members if kind < 5 else dict(zip(rng.sample(KEYS, len(members)), members, strict=True))


def state(rng: Random, most_words: int) -> Any:
    history = [prose(rng, 6) for _ in range(rng.randint(0, most_words // 4))]
    record = {"9": json_value(rng), "body": prose(rng, most_words), "1": number(rng)}
    return rng.choice([prose(rng, most_words), prose(rng, most_words), history, record, unicode_text(rng), number(rng)])


def description(rng: Random) -> Any:
    return rng.choice([None, "", prose(rng, 3), prose(rng, 3), prose(rng, 40), json_value(rng, 1)])


def question(rng: Random, most_options: int) -> dict[str, Any]:
    kind = rng.choice(["choice", "choice", "score", "noul"])
    count = 2 if kind == "noul" else min(most_options, rng.choice([1, 2, 2, 3, 5, 6, 10, 11, 14, most_options]))
    instructions = rng.choice(
        [prose(rng, 8), prose(rng, 8), prose(rng, 60), {"2": 1.0, "1": [prose(rng, 3)]}, 7.0, False]
    )
    made: dict[str, Any] = {"type": kind, "instructions": instructions}
    if kind == "choice":
        stem = rng.choice(["", "", "the account was billed twice this month "])
        names = [*KEYS, *(f"{stem}{i + 100}" for i in range(count))]
        scalars = [True, False, 3, -7, 2.0, 0.5, 1e-7, 1e16, *names]
        described = {name: description(rng) for name in rng.sample(names, count)}
        made["criteria"] = rng.choice([described, rng.sample(scalars, count)])
    elif kind == "score":
        made["criteria"] = [description(rng) or rng.choice(["", 0, False, []]) for _ in range(count)]
    else:
        keys = rng.sample(["true", "false", "True", "FALSE"], rng.randint(0, 3))
        made["criteria"] = rng.choice([None, {key: description(rng) for key in keys}])
        made["labels"] = rng.choice(
            [None, {"true": "\x1f yes\x85", "false": "\ufeffno way "}, {"false": "B", "true": "A"}]
        )
    if rng.random() < 0.4:
        made["option_order"] = rng.sample(range(count), count)
    return made


def questions(rng: Random, most_options: int) -> dict[str, Any]:
    ids = rng.sample([key for key in KEYS if key], rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 9]))
    return {name: question(rng, most_options) for name in ids}


def min_confidence(rng: Random) -> float | dict[str, float] | None:
    buckets = rng.sample(["choice:2", "choice:3-5", "choice:11+", "score:6-10", "noul:2", "default"], 3)
    return rng.choice([None, None, 0, 0.5, 1.0, rng.random(), {bucket: rng.random() for bucket in buckets}])
