"""A tokenizer without the tokens that covered text cannot use. The others keep their ids.

Every token of a text, and every step on the way to one, is a piece of the normalized text. So if all that could be
such a piece stay, the text gets the ids that it got before.
"""

import json
import re
import string
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

from tabship.core.tokenizer_patterns import steps_of
from tabship.exporter.text.tokenizer import definition_of
from tabship.exporter.vocabulary.scripts import Scripts

# No token of a text has a space inside, beside a character that Unicode leaves unassigned for good.
_NO_TEXT = "\uffff "
_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")
_PRINTED = [byte for byte in range(256) if 0x20 < byte < 0x7F or (byte > 0xA0 and byte != 0xAD)]
# GPT-2's alphabet, in which a byte that does not print takes a character from U+0100 on.
_BYTE_OF = {chr(byte): byte for byte in _PRINTED} | {
    chr(256 + place): byte for place, byte in enumerate(sorted(set(range(256)) - set(_PRINTED)))
}
_ONE_CHARACTER = re.compile(rb"[\x00-\x7f]|[\xc0-\xff][\x80-\xbf]*|[\x80-\xbf]+")


def _alphabet(definition: dict[str, Any], scripts: Scripts) -> set[str]:
    """What covered text may hold once it is normalized. NFKC, for one, makes a Greek letter of the sign µ."""
    covered = set(scripts.characters())
    others = (chr(point) for point in range(0x20000) if unicodedata.decomposition(chr(point)))
    covered |= {other for other in others if covered.issuperset(unicodedata.normalize("NFD", other))}
    steps = [step for step in steps_of(definition["normalizer"]) if step["type"] != "ByteLevel"]
    bare = {
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "model": {"type": "BPE", "vocab": {}, "merges": []},
    }
    normalized = Tokenizer.from_str(json.dumps(bare)).normalizer.normalize_str(" ".join(covered))
    added = (
        step.get(key) for step in (*steps, *steps_of(definition["pre_tokenizer"])) for key in ("content", "replacement")
    )
    return covered.union(normalized, *filter(None, added))


def _usable(definition: dict[str, Any], scripts: Scripts) -> Callable[[str], bool]:
    """Whether covered text can use a token. Single letters of ASCII stay too, so that English can still be spelled."""
    alphabet, model = _alphabet(definition, scripts), definition["model"]
    if any(
        step["type"] == "ByteLevel" for key in ("normalizer", "pre_tokenizer") for step in steps_of(definition[key])
    ):
        encoded = [character.encode() for character in alphabet]
        pieces = {whole[start:end] for whole in encoded for end in range(1, 5) for start in range(end)}
        return lambda token: (
            len(token) == 1
            or (
                _BYTE_OF.keys() >= set(token)
                and pieces.issuperset(_ONE_CHARACTER.findall(bytes(map(_BYTE_OF.__getitem__, token))))
            )
        )

    def is_usable(token: str) -> bool:
        text = token.removeprefix(model.get("continuing_subword_prefix") or "")
        text = text.removesuffix(model.get("end_of_word_suffix") or "")
        return (
            alphabet.issuperset(text)
            or (len(text) == 1 and text in string.ascii_letters)
            or bool(_BYTE_TOKEN.fullmatch(token))
        )

    return is_usable


@lru_cache(maxsize=1)
def _trimmed(whole: str, scripts_json: str) -> tuple[str, list[int]]:
    definition = json.loads(whole)
    model, usable = definition["model"], _usable(definition, Scripts.model_validate_json(scripts_json))
    added = {token["content"]: token["id"] for token in definition["added_tokens"]}
    if isinstance(vocabulary := model["vocab"], list):
        fixed = {*added.values(), model["unk_id"]}
        kept = {id_ for id_, (piece, _) in enumerate(vocabulary) if id_ in fixed or usable(piece)}
        # A piece's id is its place, and no text has an empty one. An unknown's score follows from the lowest.
        lowest = min(range(len(vocabulary)), key=lambda id_: vocabulary[id_][1])
        model["vocab"] = [
            [piece, score] if id_ in kept else ["", score if id_ == lowest else 0]
            for id_, (piece, score) in enumerate(vocabulary)
        ]
    else:
        fixed_tokens = {*added, model["unk_token"]}
        ids = {token: id_ for token, id_ in vocabulary.items() if token in fixed_tokens or usable(token)}
        model["vocab"], kept = ids, set(ids.values())
        # `tokenizers` numbers an added token that the vocabulary lacks by the vocabulary's size, which must then stay.
        if added.keys() - vocabulary.keys():
            model["vocab"] = ids | {f"{_NO_TEXT}{id_}": id_ for token, id_ in vocabulary.items() if token not in ids}
        if "merges" in model:
            skipped = len(model["continuing_subword_prefix"] or "")
            model["merges"] = [(a, b) for a, b in model["merges"] if a in ids and b in ids and a + b[skipped:] in ids]
    return json.dumps(definition, ensure_ascii=False, separators=(",", ":")), sorted(kept.union(added.values()))


def trimmed_definition(tokenizer: Any, scripts: Scripts | None) -> str:
    """For `tokenizer.json`."""
    return _trimmed(definition_of(tokenizer), scripts.model_dump_json())[0] if scripts else definition_of(tokenizer)


def kept_ids(tokenizer: Any, scripts: Scripts | None) -> list[int] | None:
    """In order. None stands for all."""
    return _trimmed(definition_of(tokenizer), scripts.model_dump_json())[1] if scripts else None


def count_kept(tokenizer: Any, scripts: Scripts) -> tuple[int, int]:
    return len(kept_ids(tokenizer, scripts) or ()), len(tokenizer)
