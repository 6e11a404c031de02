"""Seeded damage to a sound file, since random bytes seldom get past a parser's first line."""

import copy
import json

_LONG = 50_000
_DELETED = object()
_VALUES = [
    *(_DELETED, _DELETED, None, True, [], {}, [None], [[]], {"": {}}),
    *(0, -1, 0.5, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "../x", "/", "NaN", "é" * 300, "choice", "int8"),
]
_INSERTS = [*(bytes([byte]) for byte in b"\",;\n\r\0\xff=\\.[{#'"), b"\xef\xbb\xbf", b"[" * _LONG, b"9" * _LONG, b""]


def _places(holder):
    """Each value in `holder`, as its container and its key."""
    keys = holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ()
    for key in keys:
        yield holder, key
        yield from _places(holder[key])


def damaged_json(rng, document):
    """`document` with a value or two deleted, replaced, or copied from elsewhere in it."""
    holder = [copy.deepcopy(document)]
    for _ in range(rng.randint(1, 2)):
        (parent, key), (other, other_key) = rng.choices([*_places(holder)], k=2)
        value = other[other_key] if rng.random() < 0.2 else rng.choice(_VALUES)
        if value is not _DELETED:
            parent[key] = copy.deepcopy(value)
        elif parent is not holder:
            del parent[key]
    return json.dumps(holder[0]).encode()


def damaged_bytes(rng, content):
    """`content` with a few stretches replaced."""
    for _ in range(rng.randint(1, 3)):
        start, insert = rng.randint(0, len(content)), rng.choice([*_INSERTS, rng.randbytes(2)])
        content = content[:start] + insert + content[start + rng.randint(0, 8) :]
    return content
