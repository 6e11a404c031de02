"""Seeded prompts and tool schemas that are awkward for at least one of Python and JavaScript."""

from random import Random
from typing import Any

from tabship.exporter.families.agent.framing import MARKERS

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
        "¦".join([*MARKERS.values(), "<|", "<<|tool|>", "<tool_call"]),
    )
]
_JOINS = [" "] * 12 + ["", "", ", ", ". ", "? ", "  ", "\n", "\t", "-", "(", ")"]
_NAMES = [
    *("city", "query", "message", "title", "url", "path", "expression", "File_Path", "user_name", "link", "k", "to"),
    *("__proto__", "constructor", "toJSON", "toString", "10", "2", "", "é", "😀", "\uff21", "a b", "A"),
]
_MEMBERS = [*_PIECES[2], "", "\ud801", 1, 2.0, 2.5, -4, 1e-5, 10**20, True, False, None, [2], {"a": 1}]
_FORMATS = ["quoted", "path", "url", "uri", "arithmetic", "email", "date", "time", "date-time", "uuid", "toString"]
_DEFINITIONS = {
    "unit": {"enum": ["c", "F", "km"]},
    "a/b": {"type": "integer", "minimum": 2},
    "tree": {"anyOf": [{"type": "number"}, {"type": "array", "items": {"$ref": "#/$defs/tree"}}]},
}


def prompt(rng: Random, most: int = 12) -> str:
    return "".join(rng.choice(rng.choice(_PIECES)) + rng.choice(_JOINS) for _ in range(rng.randint(0, most)))


def _some(rng: Random, chance: float, **choices: list[Any]) -> dict[str, Any]:
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < chance}


def schema(rng: Random, depth: int = 0) -> Any:
    kind = rng.choice(["string"] * 4 + ["number", "number", "enum", "enum", "other"] + ["nested"] * 4 * (depth < 2))
    if kind == "string":
        patterns = ["^[a-z]", "[0-9]", r"^\w+\b", r"\-", "^[^a]{2}", "(?<!a)b"]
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
        {"$ref": f"#/$defs/{rng.choice(['unit', 'a~1b', 'tree'])}"},
    ]
    return rng.choice(nested) | _some(rng, 0.1, minimum=[3], maxLength=[5], type=["string", "integer"])


def tool(rng: Random, name: str, most: int = 4) -> dict[str, Any]:
    """In MCP's form."""
    properties = {argument: schema(rng) for argument in rng.sample(_NAMES, rng.randint(0, most))}
    required = [argument for argument in properties if rng.random() < 0.5]
    arguments = {"type": "object", "properties": properties, "required": required, "$defs": _DEFINITIONS}
    return {"name": name, "description": prompt(rng), "inputSchema": arguments}
