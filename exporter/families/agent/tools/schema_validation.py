"""Holding a value to a JSON Schema, as the browser library does."""

import operator
import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]
MAX_DEPTH = 8
BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_DEPENDENCIES = ("dependencies", "dependentRequired", "dependentSchemas")
# No value is vouched for under these.
BEYOND_REACH = ("contains", "unevaluatedItems", "$dynamicRef", "$recursiveRef")
# With a verdict between the two, `min` is "and", `max` is "or", and doubt survives a `not`.
_NO, _UNSURE, _YES = 0, 0.5, 1
# A few lines of references can stand for millions of schemas.
_MAX_VISITS = 20_000
# Anchors, properties, flags and named groups that only one of the two languages reads.
_ONE_SIDED = re.compile(r"\\[AZzpPkNU]|\(\?(?![:=!]|<[=!])")


def resolve(reference: Any, root: Schema, into_lists: bool = True) -> Any:
    """What a `$ref` points at within `root`, or None."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    target: Any = root
    for step in reference.split("/")[1:]:
        if isinstance(target, list) and into_lists:
            target = {str(index): item for index, item in enumerate(target)}
        key = step.replace("~1", "/").replace("~0", "~")
        target = target.get(key, target.get(unquote(key))) if isinstance(target, dict) else None
    return target


def types_in(schema: Schema) -> list[Any]:
    return schema["type"] if isinstance(schema["type"], list) else [schema["type"]]


def item_schemas(schema: Schema) -> tuple[list[Any], Any]:
    """Those of a tuple's places, and that of every further item. Before 2020, a tuple was a list under `items`."""
    items = schema.get("items", True)
    if isinstance(items, list):
        return items, schema.get("additionalItems", True)
    return schema.get("prefixItems", []), items


def accepts(schema: Any, value: Any, root: Schema) -> bool:
    """Whether a value is certainly valid. `root` resolves references."""
    judge = _Judge(root)
    return judge.verdict(schema, value) == _YES and judge.visits <= _MAX_VISITS


class _Judge:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self.visits = 0

    def verdict(self, schema: Any, value: Any, depth: int = 0) -> float:
        self.visits += 1
        if isinstance(schema, bool):
            return schema
        if not isinstance(schema, dict) or depth > MAX_DEPTH or self.visits > _MAX_VISITS or fault_in(schema):
            return _UNSURE
        if not _keeps_constraints(schema, value):
            return _NO
        verdicts = [_UNSURE if any(key in schema for key in BEYOND_REACH) else _YES]
        verdicts += self._of_branches(schema, value, depth + 1)
        if isinstance(value, list):
            places, rest = item_schemas(schema)
            verdicts += (self.verdict(places[n] if n < len(places) else rest, item) for n, item in enumerate(value))
        elif isinstance(value, dict):
            verdicts += self._of_fields(schema, value, depth + 1)
        return min(verdicts)

    def _of_branches(self, schema: Schema, value: Any, depth: int) -> Iterator[float]:
        def of(branch: Any) -> float:
            return self.verdict(branch, value, depth)

        if "$ref" in schema:
            yield of(resolve(schema["$ref"], self._root))
        yield from map(of, schema.get("allOf", []))
        for key in ("anyOf", "oneOf"):
            if key in schema:
                best, second, *_ = [*sorted(map(of, schema[key]), reverse=True), _NO, _NO]
                yield best if key == "anyOf" else min(best, _YES - second)
        if "not" in schema:
            yield _YES - of(schema["not"])
        if "if" in schema:
            holds = of(schema["if"])
            yield max(_YES - holds, of(schema.get("then", True)))
            yield max(holds, of(schema.get("else", True)))

    def _of_fields(self, schema: Schema, fields: dict[str, Any], depth: int) -> Iterator[float]:
        declared, by_pattern = schema.get("properties", {}), schema.get("patternProperties", {})
        for name, value in fields.items():
            own = [declared[name]] if name in declared else []
            own += [rule for pattern, rule in by_pattern.items() if re.search(pattern, name, re.ASCII)]
            if not own and "additionalProperties" not in schema and "unevaluatedProperties" in schema:
                yield _UNSURE
            yield from (self.verdict(rule, value) for rule in own or [schema.get("additionalProperties", True)])
            yield self.verdict(schema.get("propertyNames", True), name)
            for rule in (schema[key][name] for key in _DEPENDENCIES if name in schema.get(key, {})):
                yield self.verdict({"required": rule} if isinstance(rule, list) else rule, fields, depth)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _types_of(value: Any) -> tuple[str, ...]:
    if is_number(value):
        return ("number", "integer") if value % 1 == 0 else ("number",)
    return ({str: "string", bool: "boolean", list: "array", dict: "object"}.get(type(value), "null"),)


def same(value: Any, other: Any) -> bool:
    """Equal as JSON, in which true is not 1."""
    if isinstance(value, list):
        return isinstance(other, list) and len(value) == len(other) and all(map(same, value, other))
    if isinstance(value, dict):
        return isinstance(other, dict) and value.keys() == other.keys() and all(same(value[k], other[k]) for k in value)
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)


def _keeps_constraints(schema: Schema, value: Any) -> bool:
    def fits(unit: str) -> bool:
        return bool(schema.get(f"min{unit}", 0) <= len(value) <= schema.get(f"max{unit}", len(value)))

    if "type" in schema and not any(name in types_in(schema) for name in _types_of(value)):
        return False
    if not same(value, schema.get("const", value)) or not any(same(value, m) for m in schema.get("enum", [value])):
        return False
    if isinstance(value, str):
        return fits("Length") and bool(re.search(schema.get("pattern", ""), value, re.ASCII))
    if isinstance(value, list):
        repeats = (same(item, earlier) for n, item in enumerate(value) for earlier in value[:n])
        return fits("Items") and not (schema.get("uniqueItems") is True and any(repeats))
    if isinstance(value, dict):
        return fits("Properties") and all(name in value for name in schema.get("required", []))
    if is_number(value):
        on_grid = "multipleOf" not in schema or _is_multiple(value, schema["multipleOf"])
        return on_grid and all(holds(value, schema[key]) for key, holds in BOUNDS.items() if key in schema)
    return True


def _is_multiple(value: float, step: float) -> bool:
    """As decimals are: 19.99 is a multiple of 0.01, although the quotient of their doubles is not whole."""
    quotient = abs(value / step)
    return min(quotient % 1, 1 - quotient % 1) <= quotient * 2**-51


def fault_in(schema: Schema) -> str | None:
    """What is wrong with a schema's own keywords, such that `accepts` could not apply it."""
    for key in filter(schema.__contains__, (*BOUNDS, "multipleOf", *_SIZES)):
        value = schema[key]
        if not (is_number(value) and abs(value) <= sys.float_info.max) or (key == "multipleOf" and value <= 0):
            return f"`{key}` must be a {'positive ' * (key == 'multipleOf')}number"
    for key in ("enum", "anyOf", "oneOf", "allOf", "prefixItems"):
        if not isinstance(schema.get(key, []), list):
            return f"`{key}` must be a list"
    for key in ("properties", "patternProperties", *_DEPENDENCIES):
        if not isinstance(schema.get(key, {}), dict):
            return f"`{key}` must be a JSON object"
    required = schema.get("required", [])
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        return "`required` must be a list of strings"
    if not isinstance(schema.get("format", ""), str):
        return "`format` must be a string"
    if not all(map(_is_portable, [schema.get("pattern", ""), *schema.get("patternProperties", {})])):
        return "`pattern` is not a regular expression that both Python and JavaScript read"
    return None


def _is_portable(pattern: Any) -> bool:
    try:
        re.compile(pattern, re.ASCII)
    except (re.error, TypeError, ValueError, OverflowError, RecursionError):
        return False
    return not _ONE_SIDED.search(re.sub(r"\\[\\(]", "", pattern))
