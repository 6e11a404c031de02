"""A schema's references and branches, multiplied out into the plain schemas that a value may follow."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from tabship.exporter.families.agent.tools.schema_validation import BEYOND_REACH, MAX_DEPTH, Schema, fault_in, types_in

NO_VALUE = "its schema allows no value"
_BRANCHING = ("$ref", "anyOf", "oneOf", "allOf")
# Validators hold a string to these, and no rule finds one in text.
_UNFOUND_FORMATS = (
    *("base64", "base64url", "byte", "json-string", "json-pointer", "relative-json-pointer", "multi-host-uri"),
    *(f"ipv{version}{kind}" for version in ("4", "6", "any") for kind in ("network", "interface")),
)


class Option(NamedTuple):
    """One thing to look for. It may allow more than its schema does, so `accepts` judges what is found."""

    schema: Schema
    obstacle: str | None = None
    """Why no value can follow it."""


class Spent(Exception):
    pass


class Budget:
    """A few lines of references can stand for millions of schemas."""

    def __init__(self, limit: int, whole: "Budget | None" = None) -> None:
        self.left = limit
        self._whole = whole

    def spend(self) -> None:
        self.left -= 1
        if self._whole:
            self._whole.spend()
        if self.left < 0:
            raise Spent


def options_of(schema: Any, resolve: Callable[[str], Any], budget: Budget, depth: int = 0) -> list[Option]:
    budget.spend()
    if isinstance(schema, bool):
        return [Option({}, None if schema else NO_VALUE)]
    if not isinstance(schema, dict):
        return [Option({}, 'it needs a schema, such as {"type": "string"}')]
    if depth > MAX_DEPTH:
        return [Option({}, f"its references and branches go more than {MAX_DEPTH} deep")]
    if fault := fault_in(schema) or _unchecked_in(schema):
        return [Option({}, fault)]
    choices = [[branch] for branch in schema.get("allOf", [])]
    choices += [schema[key] or [False] for key in ("anyOf", "oneOf") if key in schema]
    if "$ref" in schema:
        if (target := resolve(schema["$ref"])) is None:
            return [Option({}, f"`$ref` points at {schema['$ref']}, which is not in the tool's schema")]
        choices.append([target])
    options = [Option({key: value for key, value in schema.items() if key not in _BRANCHING})]
    for branches in choices:
        others = [option for branch in branches for option in options_of(branch, resolve, budget, depth + 1)]
        options = [_both(option, other, budget) for option in options for other in others]
    return options


def _unchecked_in(schema: Schema) -> str | None:
    unchecked = [*BEYOND_REACH, *["unevaluatedProperties"] * any(key in schema for key in _BRANCHING)]
    if keyword := next((key for key in unchecked if key in schema), None):
        return f"tabship cannot check a value against `{keyword}`"
    if schema.get("not") is True or schema.get("not") == {}:
        return NO_VALUE
    return None if isinstance(schema.get("$ref", ""), str) else "`$ref` must be a string"


def _both(first: Option, second: Option, budget: Budget) -> Option:
    budget.spend()
    one, other = first.schema, second.schema
    schema = one | other
    if "properties" in one and "properties" in other:
        ours, theirs = one["properties"], other["properties"]
        shared = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
        schema["properties"] = ours | theirs | shared
    if "required" in one and "required" in other:
        schema["required"] = [*one["required"], *other["required"]]
    if "type" in one and "type" in other:
        schema["type"] = [name for name in types_in(other) if _allows(one, name)]
        schema["type"] += ["integer"] * ("integer" in types_in(one) and "number" in types_in(other))
    return Option(schema, first.obstacle or second.obstacle)


def _allows(schema: Schema, name: Any) -> bool:
    return name in types_in(schema) or (name == "integer" and "number" in types_in(schema))


def obstacle_to(schema: Schema) -> str | None:
    """Why no text can give a value for a plain schema of one type."""
    kind = schema["type"]
    if kind in ("integer", "number"):
        return None if _has_room(schema) else "no number lies within its bounds"
    if kind in ("string", "array"):
        unit = "Length" if kind == "string" else "Items"
        if max(schema.get(f"min{unit}", 1), 1) > schema.get(f"max{unit}", math.inf):
            return f"`max{unit}` leaves no room for a value"
    if kind == "string" and schema.get("format") in _UNFOUND_FORMATS and "pattern" not in schema:
        return f"tabship cannot find a value of the format {schema['format']} in text"
    return None if kind in ("string", "array", "object", "boolean", "null") else "its `type` is none of JSON Schema's"


def _has_room(schema: Schema) -> bool:
    least, most = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
    low = max(least, above)
    if schema["type"] == "integer" and math.isfinite(low):
        low = math.floor(above) + 1 if above >= least else math.ceil(least)
    return bool(low <= most and low < below and above < most)
