"""Seeded prompts and tool schemas that are awkward for at least one of Python and JavaScript."""

from contextlib import suppress
from random import Random
from typing import Any

from tabship.core.errors import InputError
from tabship.exporter.families.agent.tools.definitions import parse_catalogue
from tabship.exporter.families.agent.transcript import MARKERS

_PIECES = [
    text.split("¦")
    for text in (
        "for¦about¦to¦IN¦on¦of¦with¦from¦the¦please¦online¦right now¦Please!¦and¦I'm¦it’s",
        "turn on¦Turn Off¦enable¦disable¦yes¦no¦TRUE¦false¦off¦activate",
        "c¦F¦m¦km¦KM¦New¦new york¦a.b¦c++¦été¦ÉTÉ¦İ¦ı¦i¦ΟΔΟΣ¦οδος¦ß¦ẞ¦\u212a¦k¦ſ¦𐐀¦𐐨¦東京",
        "Oslo¦New York¦Zürich¦São Paulo¦McDonald¦Éric¦Łódź¦Москва",
        "0¦-0¦1¦2¦3¦7¦-4¦10¦2.5¦2.0¦.5¦0.00001¦1,000¦1,0000¦12,34¦007¦1e5¦٣¦²¦999999999999999¦1234567890123456",
        "2+3¦2 * (3 - 1)¦(1+2¦1+2)¦(1)+(2¦1)+(2¦-(2+3)/4¦2**8¦2^3¦1,000 / .5¦((4)) - -1.5¦5 -",
        "\"fix it\"¦'a b'¦“x y”¦‘z’¦\"\"¦'¦\"¦'don't'¦'a\rb'¦'a\nb'¦'\u2028'¦\"😀\"¦\"<|user|>\"",
        "src/main.py¦./a¦/etc¦~/x/é.txt¦notes.md.¦a/¦.env¦x.toolong¦C:\\dir",
        "example.com¦https://a.io:8080/p?q=1&r=é#f.¦http://localhost:3¦10.0.0.1¦ftp://x.y¦a.b.c@d.org¦me+1@x.co.¦x@y",
        "2024-02-29¦2023-02-29¦2024-13-01¦2024-04-00¦2024-01-31T23:59:59Z¦12:30:00+01:00¦24:00:00Z",
        "123e4567-e89b-12d3-a456-426614174000¦😀¦👩‍👧¦e\u0301¦\0¦\x7f¦\ufeff¦\uffff¦\u00a0¦\x85¦\\¦$&¦{query}",
        "4, 5 and 6¦'a', 'b', or 'c'¦Oslo and Rome¦km,c¦credit card¦::1¦2001:db8::7¦1:2:3:4:5:6:7:8¦1::2::3¦256.1.1.1",
        "P3D¦PT1H30M¦P¦P1YT¦AB-12¦123e4567-e89b-42d3-a456-426614174000¦fe80::1.¦192.0.2.7",
        "¦".join([*MARKERS.values(), "<|", "<<|tool|>", "<tool_call"]),
    )
]
_JOINS = [" "] * 12 + ["", "", ", ", ". ", "? ", "  ", "\n", "\t", "-", "(", ")"]
NAMES = [
    *("city", "query", "message", "title", "url", "path", "expression", "File_Path", "user_name", "link", "k", "to"),
    *("__proto__", "constructor", "toJSON", "toString", "10", "2", "", "é", "😀", "\uff21", "a b", "A", "filePath"),
]
_MEMBERS = [*_PIECES[2], "", "\ud801", 1, 2.0, 2.5, -4, 1e-5, 10**20, True, False, None, [2], {"a": 1}, "credit_card"]
_FORMATS = ["quoted", "path", "url", "uri", "arithmetic", "email", "date", "time", "date-time", "uuid", "toString"]
_FORMATS += ["ipv4", "ipv6", "ipvanyaddress", "hostname", "duration", "uuid4", "file-path", "base64"]
_DEFAULTS = ["c", 2.0, 1e-7, 10**20, None, True, [], [2.0], {}, {"😀": 1, "\uff21": [None]}]
_DEFINITIONS = {
    "unit": {"enum": ["c", "F", "km"]},
    "a/b": {"type": "integer", "minimum": 2},
    "tree": {"anyOf": [{"type": "number"}, {"type": "array", "items": {"$ref": "#/$defs/tree"}}]},
    "a node": {
        "type": "object",
        "properties": {"title": {}, "parts": {"type": "array", "items": {"$ref": "#/$defs/a%20node"}}},
        "required": ["title", "parts"],
    },
}


def prompt(rng: Random, most: int = 12) -> str:
    return "".join(rng.choice(rng.choice(_PIECES)) + rng.choice(_JOINS) for _ in range(rng.randint(0, most)))


def _some(rng: Random, chance: float, **choices: list[Any]) -> dict[str, Any]:
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < chance}


def schema(rng: Random, depth: int = 0) -> Any:
    made = _plain_or_nested(rng, depth)
    return made | _some(rng, 0.08, default=_DEFAULTS, nullable=[True]) if isinstance(made, dict) else made


def _object(rng: Random, depth: int, most: int = 3, **fixed: Any) -> dict[str, Any]:
    properties = fixed | {name: schema(rng, depth) for name in rng.sample(NAMES, rng.randint(0, most))}
    names = [*properties, "city"]
    ties = _some(
        rng,
        0.03,
        minProperties=[1, 2],
        maxProperties=[1],
        dependentRequired=[{names[0]: names[1:2]}],
        oneOf=[[{"required": [name]} for name in properties] or [{}]],
        propertyNames=[{"maxLength": 4}],
        patternProperties=[{"^[a-m]": {"type": "string"}}],
        unevaluatedProperties=[False],
        additionalProperties=[False, {"type": "number"}],
    )
    required = [name for name in properties if name in fixed or rng.random() < 0.5]
    return {"type": "object", "properties": properties, "required": required, **ties}


def _plain_or_nested(rng: Random, depth: int) -> Any:
    kinds = ["string"] * 4 + ["number", "number", "enum", "enum", "other"]
    kind = rng.choice(kinds + (["nested"] * 4 + ["object"] * 2) * (depth < 2))
    if kind == "object":
        tagged = [_object(rng, depth + 1, 1, kind={"const": tag}) for tag in ("km", "c")]
        parts = [_object(rng, depth + 1) for _ in range(2)]
        return rng.choice([parts[0], parts[0], {"oneOf": tagged}, {"allOf": parts}, {"anyOf": parts}])
    if kind == "string":
        patterns = ["^[a-z]", "[0-9]", r"^\w+\b", r"\-", "^[^a]{2}", "(?<!a)b", r"\A(?P<team>[A-Z]+)-\d+\Z"]
        limits = _some(rng, 0.1, minLength=[1, 4], maxLength=[1, 2, 9], pattern=patterns)
        return _some(rng, 0.9, type=["string"]) | _some(rng, 0.5, format=_FORMATS) | limits
    if kind == "number":
        bounds = {key: [-4, 0, 2, 2.5, 7] for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")}
        return {"type": rng.choice(["integer", "number"])} | _some(rng, 0.15, multipleOf=[2, 0.5, 0.1], **bounds)
    if kind == "enum":
        members = rng.sample(_MEMBERS, rng.choice([1, 1, 3, 8, 16]))
        listed = {"const": members[0]} if rng.random() < 0.2 else {"enum": members}
        return listed | _some(rng, 0.2, type=["string", "integer", "boolean", ["number", "null"]])
    if kind == "other":
        types = ["boolean", "boolean", "boolean", "object", "null", ["string", "null"], ["boolean", "integer"]]
        doubtful = {"if": {"type": "string"}, "then": False}
        return rng.choice([True, False, {}, doubtful, *({"type": name} for name in types)])
    branches = [schema(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    nested = [
        {"anyOf": branches},
        {"anyOf": [branches[0], {"type": "null"}]},
        {"oneOf": branches},
        {"allOf": branches[:2]},
        {"not": branches[0], "type": rng.choice(["string", "number"])},
        {"type": "array", "items": branches[0]} | _some(rng, 0.2, minItems=[1, 2], maxItems=[0, 1]),
        {"type": "array", "items": branches[0]} | _some(rng, 0.5, uniqueItems=[True], maxItems=[2]),
        {"type": "array", "prefixItems": branches} | _some(rng, 0.5, items=[False], minItems=[2]),
        {"$ref": rng.choice(["#/$defs/unit", "#/$defs/a~1b", "#/$defs/tree/anyOf/1", "#/$defs/a node", "#"])},
    ]
    return rng.choice(nested) | _some(rng, 0.1, minimum=[3], maxLength=[5], type=["string", "integer"])


def definition(rng: Random, name: str, most: int = 4) -> dict[str, Any]:
    """In MCP's form. Some can never be called."""
    arguments = _object(rng, 0, most)
    if rng.random() < 0.1:
        arguments = {rng.choice(["allOf", "anyOf"]): [arguments, _object(rng, 1)]}
    return {"name": name, "description": prompt(rng), "inputSchema": arguments | {"$defs": _DEFINITIONS}}


def tool(rng: Random, name: str, most: int = 4) -> dict[str, Any]:
    """A definition that can be called."""
    while True:
        with suppress(InputError):
            parse_catalogue([made := definition(rng, name, most)], "catalogue")
            return made
