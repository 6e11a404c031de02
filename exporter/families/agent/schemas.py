"""The part of JSON Schema that a value taken from text can be held to."""

import operator
import re
import sys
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
_BRANCHING = ("$ref", "anyOf", "oneOf", "allOf")
# No value is vouched for under these, so such an argument is left out or named as missing.
_BEYOND_REACH = ("if", "prefixItems", "contains", "unevaluatedItems", "$dynamicRef")
# With a verdict between the two, `min` is "and", `max` is "or", and doubt survives a `not`.
_NO, _UNSURE, _YES = 0, 0.5, 1
# Anchors, properties, flags and named groups that only one of the two languages reads.
_ONE_SIDED = re.compile(r"\\[AZzpPkNU]|\(\?(?![:=!]|<[=!])")


def _branches(schema: Schema, key: str, root: Schema) -> list[Any]:
    if key == "$ref":
        return [_resolve(schema[key], root)]
    return schema[key] if isinstance(schema[key], list) and key != "not" else [schema[key]]


def _resolve(reference: Any, root: Schema) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    target: Any = root
    for key in reference.split("/")[1:]:
        target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target


def _types(schema: Schema) -> list[Any]:
    types = schema.get("type", "string")
    return types if isinstance(types, list) else [types]


def alternatives(schema: Any, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """What to look for: plain schemas, each with an `enum` or one `type`. `accepts` judges what is found."""
    if schema is True:
        schema = {}
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return
    if key := next((key for key in _BRANCHING if key in schema), None):
        rest = {name: value for name, value in schema.items() if name not in _BRANCHING}
        for branch in _branches(schema, key, root):
            if branch is True or isinstance(branch, dict):
                yield from alternatives(rest if branch is True else rest | branch, root, depth + 1)
    elif "const" in schema:
        yield schema | {"enum": [schema["const"]]}
    elif "enum" in schema:
        yield schema
    else:
        yield from (schema | {"type": name} for name in _types(schema))


def reachable(schema: Any, root: Schema, depth: int = 0, in_array: bool = False) -> Iterator[Any]:
    """Every schema that `alternatives` and `accepts` may visit, as often as they may visit it."""
    yield schema
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return
    for key in (*_BRANCHING, "not"):
        for branch in _branches(schema, key, root) if key in schema else []:
            yield from reachable(branch, root, depth + 1, in_array)
    if "items" in schema and not in_array:
        yield from reachable(schema["items"], root, 0, True)


def accepts(schema: Any, value: Any, root: Schema | None = None) -> bool:
    """Whether a scalar, or a list of one, is certainly valid. `root` resolves references."""
    return _verdict(schema, value, root or {}, 0) == _YES


def _verdict(schema: Any, value: Any, root: Schema, depth: int) -> float:
    if isinstance(schema, bool):
        return schema
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return _UNSURE
    if not _keeps_constraints(schema, value):
        return _NO
    verdicts = [_UNSURE if any(key in schema for key in _BEYOND_REACH) else _YES]
    for key in (*_BRANCHING, "not"):
        if key in schema:
            found = [_verdict(branch, value, root, depth + 1) for branch in _branches(schema, key, root)]
            verdicts.append(_combined(key, found))
    if isinstance(value, list):
        verdicts += (_verdict(schema.get("items", True), item, root, 0) for item in value)
    return min(verdicts)


def _combined(key: str, verdicts: list[float]) -> float:
    best, second, *_ = [*sorted(verdicts, reverse=True), _NO, _NO]
    if key == "allOf":
        return min(verdicts, default=_YES)
    if key == "oneOf":
        return min(best, _YES - second)
    return _YES - best if key == "not" else best


def _types_of(value: Any) -> tuple[str, ...]:
    if is_number(value):
        return ("number", "integer") if value % 1 == 0 else ("number",)
    return ({str: "string", bool: "boolean", list: "array"}.get(type(value), "null"),)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _same(value: Any, other: Any) -> bool:
    if isinstance(value, list):
        return isinstance(other, list) and len(value) == len(other) and all(map(_same, value, other))
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)


def _keeps_constraints(schema: Schema, value: Any) -> bool:
    if "type" in schema and not any(name in _types(schema) for name in _types_of(value)):
        return False
    if not _same(value, schema.get("const", value)) or not any(_same(value, m) for m in schema.get("enum", [value])):
        return False
    if isinstance(value, str):
        fits = schema.get("minLength", 0) <= len(value) <= schema.get("maxLength", len(value))
        return bool(fits and re.search(schema.get("pattern", ""), value, re.ASCII))
    if isinstance(value, list):
        return bool(schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", len(value)))
    if is_number(value):
        on_grid = "multipleOf" not in schema or _is_multiple(value, schema["multipleOf"])
        return on_grid and all(holds(value, schema[key]) for key, holds in _BOUNDS.items() if key in schema)
    return True


def _is_multiple(value: float, step: float) -> bool:
    """As decimals are: 19.99 is a multiple of 0.01, although the quotient of their doubles is not whole."""
    quotient = abs(value / step)
    return min(quotient % 1, 1 - quotient % 1) <= quotient * 2**-51


def fault_in(schema: Schema) -> str | None:
    """What is wrong with one of the `reachable` schemas, such that `accepts` could not apply it."""
    for key in (*_BOUNDS, "multipleOf", "minLength", "maxLength", "minItems", "maxItems"):
        value = schema.get(key, 1)
        if not (is_number(value) and abs(value) <= sys.float_info.max) or (key == "multipleOf" and value <= 0):
            return f"`{key}` must be a {'positive ' * (key == 'multipleOf')}number"
    for key in ("enum", "anyOf", "oneOf", "allOf"):
        if not isinstance(schema.get(key, []), list):
            return f"`{key}` must be a list"
    if not isinstance(schema.get("format", ""), str):
        return "`format` must be a string"
    if not _is_portable(schema.get("pattern", "")):
        return "`pattern` is not a regular expression that both Python and JavaScript read"
    return None


def _is_portable(pattern: Any) -> bool:
    try:
        re.compile(pattern, re.ASCII)
    except (re.error, TypeError, ValueError, OverflowError, RecursionError):
        return False
    return not _ONE_SIDED.search(re.sub(r"\\[\\(]", "", pattern))
