"""Spellings of OpenAPI 3.0, of old drafts and of one language's patterns, rewritten as both languages read them."""

import re
import sys
from typing import Any

from tabship.exporter.families.agent.tools.schema_validation import Schema, is_number, types_in

_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "additionalProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
)
_NAME_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
# An escape is matched too, so that its second character starts nothing.
_ESCAPE_OR_GROUP = re.compile(r"\\.|\(\?P?<[A-Za-z_][A-Za-z0-9_]*>")
_ANCHORS = {r"\A": "^", r"\Z": "$", r"\z": "$"}


def is_finite(value: Any) -> bool:
    """Whether it holds no infinity or NaN, which Python writes into JSON and a browser cannot read."""
    if isinstance(value, list | dict):
        return all(map(is_finite, value.values() if isinstance(value, dict) else value))
    return not is_number(value) or abs(value) <= sys.float_info.max


def modernised(given: Any) -> Any:
    """A schema that allows the same values."""
    if isinstance(given, list):
        return [modernised(branch) for branch in given]
    if not isinstance(given, dict):
        return given
    schema = {key: value for key, value in given.items() if key not in ("default", "examples") or is_finite(value)}
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            schema[key] = modernised(value)
        elif key in _NAME_SCHEMAS and isinstance(value, dict):
            schema[key] = {name: modernised(branch) for name, branch in value.items()}
    for exclusive, inclusive in _EXCLUSIVE.items():
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
    if isinstance(schema.get("pattern"), str):
        schema["pattern"] = _ESCAPE_OR_GROUP.sub(_plain_syntax, schema["pattern"])
    if isinstance(schema.get("required"), bool):
        # Draft 3 marked a field so. Later drafts read only its object's list, as validators do.
        del schema["required"]
    return _with_null(schema) if schema.get("nullable") is True else schema


def _plain_syntax(match: re.Match[str]) -> str:
    return "(" if match[0].startswith("(") else _ANCHORS.get(match[0], match[0])


def _with_null(nullable: Schema) -> Schema:
    schema = {key: value for key, value in nullable.items() if key != "nullable"}
    if "type" not in schema or any(key in schema for key in ("enum", "const", "$ref", "anyOf", "oneOf", "allOf")):
        return {"anyOf": [schema, {"type": "null"}]}
    return schema | {"type": [*(name for name in types_in(schema) if name != "null"), "null"]}
