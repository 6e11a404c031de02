"""The part of JSON Schema that a value taken from text can be held to."""

import operator
import re
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]
_MAX_DEPTH = 8
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
# No value is vouched for under these, so such an argument is left out or named as missing.
_BEYOND_REACH = ("allOf", "not", "if", "prefixItems", "contains", "$dynamicRef")


def alternatives(schema: Any, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """The plain schemas, each with an `enum` or one `type`, that a value may satisfy. `root` resolves references."""
    if schema is True:
        schema = {}
    if not isinstance(schema, dict) or depth > _MAX_DEPTH or any(key in schema for key in _BEYOND_REACH):
        return
    for key in ("$ref", "anyOf", "oneOf"):
        if key in schema:
            rest = {name: value for name, value in schema.items() if name != key}
            branches = [_resolve(schema[key], root)] if key == "$ref" else schema[key]
            for branch in branches if isinstance(branches, list) else []:
                if isinstance(branch, dict):
                    yield from alternatives(rest | branch, root, depth + 1)
            return
    if "const" in schema:
        schema = schema | {"enum": [schema["const"]]}
    types = schema.get("type", "string")
    if "enum" in schema:
        yield schema
    else:
        yield from (schema | {"type": name} for name in (types if isinstance(types, list) else [types]))


def _resolve(reference: Any, root: Schema) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    target: Any = root
    for key in reference.split("/")[1:]:
        target = target.get(key) if isinstance(target, dict) else None
    return target


def accepts(schema: Schema, value: Any) -> bool:
    """Whether a value of the schema's own type keeps its constraints."""
    if isinstance(value, str):
        fits = schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", len(value))
        return bool(fits and re.search(schema.get("pattern", ""), value, re.ASCII))
    if isinstance(value, list):
        return bool(schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", len(value)))
    if isinstance(value, int | float) and not isinstance(value, bool):
        whole = schema.get("type") != "integer" or isinstance(value, int)
        on_grid = "multipleOf" not in schema or (value / schema["multipleOf"]).is_integer()
        return whole and on_grid and all(holds(value, schema[key]) for key, holds in _BOUNDS.items() if key in schema)
    return True


def fault_in(schema: Schema) -> str | None:
    """What is wrong with one of `alternatives`, such that `accepts` could not apply it."""
    for key in (*_BOUNDS, "multipleOf", "minLength", "maxLength", "minItems", "maxItems"):
        value = schema.get(key, 1)
        if isinstance(value, bool) or not isinstance(value, int | float) or (key == "multipleOf" and value <= 0):
            return f"`{key}` must be a {'positive ' * (key == 'multipleOf')}number"
    if not isinstance(schema.get("enum", []), list):
        return "`enum` must be a list"
    if not isinstance(schema.get("format", ""), str):
        return "`format` must be a string"
    try:
        re.compile(schema.get("pattern", ""), re.ASCII)
    except (re.error, TypeError, ValueError):
        return "`pattern` is not a regular expression that both Python and JavaScript read"
    return None
