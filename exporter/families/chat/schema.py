"""A JSON Schema as a grammar of compact JSON, which can say of any beginning whether it may still become valid.

A keyword that it could not enforce is refused. lib/families/chat/schema.js does the same in the page.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tabship.core.errors import InputError

_MAX_DEPTH, _MAX_LENGTH = 16, 10_000
_FILLER = "."
_NOTES = ("$schema", "title", "description", "default", "examples")
_KEYWORDS = {
    "const": ("const", "type"),
    "enum": ("enum", "type"),
    "anyOf": ("anyOf",),
    "object": ("type", "properties", "required", "additionalProperties"),
    "string": ("type", "minLength", "maxLength"),
    **dict.fromkeys(("integer", "number", "boolean", "null"), ("type",)),
}
# Of the escapes, \u is left out: any character can be written as itself.
_STRING = re.compile(r'"((?:[^"\\\x00-\x1f\x7f-\x9f]|\\["\\/nt])*)("|\\?\Z)')
# Fifteen digits are what a double keeps.
_NUMERALS = {
    "integer": re.compile(r"-?(0|[1-9][0-9]{0,14})?"),
    "number": re.compile(r"-?((0|[1-9][0-9]{0,14})(\.[0-9]{0,15})?)?"),
}

Way = int | str
"""Where a match ends, or if the text ran out inside it, what would finish it."""


class Outlook(NamedTuple):
    missing: str
    """The least that would make the text valid."""
    is_closed: bool
    """Nothing more may follow it."""


class Grammar(NamedTuple):
    shortest: str
    read: Callable[[str, int], list[Way]]

    def outlook(self, text: str) -> Outlook | None:
        """None if the text cannot become valid."""
        ways = [way for way in self.read(text, 0) if isinstance(way, str) or way == len(text)]
        endings = [way if isinstance(way, str) else "" for way in ways]
        return Outlook(min(endings, key=len), all(isinstance(way, int) for way in ways)) if ways else None


def _literal(fixed: str) -> Grammar:
    def read(text: str, start: int) -> list[Way]:
        if text.startswith(fixed, start):
            return [start + len(fixed)]
        return [fixed[len(text) - start :]] if fixed.startswith(text[start:]) else []

    return Grammar(fixed, read)


def _either(options: Sequence[Grammar]) -> Grammar:
    def read(text: str, start: int) -> list[Way]:
        return [*dict.fromkeys(way for option in options for way in option.read(text, start))]

    return Grammar(min((option.shortest for option in options), key=len), read)


def _sequence(parts: Sequence[Grammar]) -> Grammar:
    def read(text: str, start: int) -> list[Way]:
        ways: list[Way] = [start]
        for part in parts:
            ways = [
                on for way in ways for on in ([way + part.shortest] if isinstance(way, str) else part.read(text, way))
            ]
        return ways

    return Grammar("".join(part.shortest for part in parts), read)


def _string(least: int, most: int) -> Grammar:
    """With a `least` of 1 or more, it cannot begin with white space, and so cannot be blank."""
    shortest = f'"{_FILLER * least}"'

    def read(text: str, start: int) -> list[Way]:
        if start == len(text):
            return [shortest]
        if not (found := _STRING.match(text, start)):
            return []
        escaping = "\\" * (found[2] == "\\")
        value = json.loads(f'"{found[1]}{escaping * 2}"')
        if len(value) > most or (least and (value[:1].isspace() or value[:1] == "\ufeff")):
            return []
        if found[2] == '"':
            return [] if len(value) < least else [found.end()]
        return [f'{escaping}{_FILLER * (least - len(value))}"']

    return Grammar(shortest, read)


def _numeral(beginning: re.Pattern[str]) -> Grammar:
    def read(text: str, start: int) -> list[Way]:
        found = beginning.match(text, start)
        assert found
        is_whole = found[0][-1:].isdigit()
        if found.end() < len(text):
            return [found.end()] if is_whole else []
        return [found.end(), ""] if is_whole else ["0"]

    return Grammar("0", read)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _one_of(values: Sequence[object]) -> Grammar:
    return _either([_literal(_compact(value)) for value in values])


def compile_schema(schema: Any, path: str = "`schema`", depth: int = 0) -> Grammar:
    if depth > _MAX_DEPTH:
        raise InputError(f"{path} is nested more than {_MAX_DEPTH} deep.")
    schema = schema if isinstance(schema, dict) else {}
    kind = next((key for key in ("const", "enum", "anyOf") if key in schema), schema.get("type"))
    if not isinstance(kind, str) or kind not in _KEYWORDS:
        raise InputError(f"{path} must be one of: {', '.join(_KEYWORDS)}.")
    if foreign := [key for key in schema if key not in (*_KEYWORDS[kind], *_NOTES)]:
        raise InputError(f"{path} has {foreign[0]!r:.60}, which decoding cannot enforce.")
    if kind in ("enum", "anyOf") and not (schema[kind] and isinstance(schema[kind], list)):
        raise InputError(f"{path} needs a list of at least one item as its `{kind}`.")
    match kind:
        case "anyOf":
            return _either(
                [compile_schema(each, f"{path}.anyOf[{n}]", depth + 1) for n, each in enumerate(schema[kind])]
            )
        case "object":
            return _object(schema, path, depth)
        case "string":
            least, most = schema.get("minLength", 0), schema.get("maxLength", _MAX_LENGTH)
            if type(least) is type(most) is int and 0 <= least <= min(most, _MAX_LENGTH):
                return _string(least, most)
            raise InputError(f"{path} needs whole numbers with 0 <= minLength <= maxLength, up to {_MAX_LENGTH:,}.")
        case "integer" | "number":
            return _numeral(_NUMERALS[kind])
    fixed = {"const": [schema.get("const")], "null": [None], "boolean": [True, False]}
    return _one_of(fixed.get(kind) or schema["enum"])


def _object(schema: dict[str, Any], path: str, depth: int) -> Grammar:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not (isinstance(properties, dict) and isinstance(required, list)):
        raise InputError(f"{path} needs an object as its `properties`, and a list as its `required`.")
    if lacking := [name for name in required if name not in list(properties)]:
        raise InputError(f"{path} requires {lacking[0]!r:.60}, which is not among its properties.")
    parts = [_literal("{")]
    for name, inner in properties.items():
        parts.append(_literal("," * (len(parts) > 1) + f"{_compact(str(name))}:"))
        parts.append(compile_schema(inner, f"{path}.properties.{name}", depth + 1))
    return _sequence([*parts, _literal("}")])
