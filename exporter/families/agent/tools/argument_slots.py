"""The places in a tool's call, nested as its schema nests them, and what keeps any of them from being filled."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from tabship.exporter.families.agent.tools.schema_branches import (
    NO_VALUE,
    Budget,
    Option,
    Spent,
    obstacle_to,
    options_of,
)
from tabship.exporter.families.agent.tools.schema_validation import (
    MAX_DEPTH,
    Schema,
    accepts,
    is_number,
    item_schemas,
    resolve,
    same,
    types_in,
)

# Beyond this, a double would change the number.
MAX_DIGITS = 15
_MAX_ARGUMENT_PARTS, _MAX_TOOL_PARTS = 5000, 50_000
_TOO_LARGE = "its schema has too many alternatives to try"
_ENDLESS = "it holds itself without end"
_INDEX = re.compile("0|[1-9][0-9]{0,9}")


class Form(NamedTuple):
    """An object or a list that is filled place by place."""

    is_list: bool
    slots: list["Slot"]
    required: list[str]
    """An object's required keys, as its schema lists them."""


@dataclass
class Slot:
    """The call's arguments as a whole, one argument, or a field or an item within one."""

    path: tuple[str, ...]
    name: str
    """Of the nearest field. The pointer head and the extractors go by it."""
    schema: Any
    required: bool
    scalars: list[Schema] = field(default_factory=list)
    """What to look for: plain schemas, each with an `enum` or one `type`."""
    lists: list[list[Schema]] = field(default_factory=list)
    """The same for the items of each kind of list."""
    forms: list[Form] = field(default_factory=list)
    fallback: list[Any] = field(default_factory=list)
    """The value, if there is one, that a required slot takes when the text gives none."""
    obstacle: "Obstacle | None" = None
    """Why no text can fill it."""

    @property
    def label(self) -> str:
        return ".".join(self.path)

    @property
    def needed(self) -> bool:
        return self.required and not self.fallback


class Obstacle(NamedTuple):
    label: str
    cause: str

    def __str__(self) -> str:
        return f"in `{self.label}`, {self.cause}" if self.label else self.cause


def shape_of(schema: Schema, args: Sequence[str], flat: bool = False) -> Slot:
    """`args` orders the arguments. A `flat` shape has no forms within it, and no defaults."""
    whole = Slot((), "", schema, True)
    try:
        _Builder(schema, args, flat, Budget(_MAX_TOOL_PARTS)).describe(whole, [])
    except Spent:
        return Slot((), "", schema, True, obstacle=Obstacle("", _TOO_LARGE))
    return whole


def never_filled(slot: Slot) -> Iterator[Slot]:
    """The slots that a call does without, since no text can fill them. A recursion's end is not among them."""
    for inner in (inner for form in slot.forms for inner in form.slots):
        if inner.obstacle and inner.obstacle.cause != _ENDLESS:
            yield inner
        yield from never_filled(inner)


def exactly(value: Any) -> list[Any]:
    """The value as JavaScript writes it, or nothing if a double would change it."""
    if isinstance(value, list | dict):
        items = [item for each in (value.values() if isinstance(value, dict) else value) for item in exactly(each)]
        if len(items) < len(value):
            return []
        return [dict(zip(value, items, strict=True)) if isinstance(value, dict) else items]
    if is_number(value):
        return [int(value) if value % 1 == 0 else value] if abs(value) < 10**MAX_DIGITS else []
    return [value]


def _in_javascript_order(names: Iterable[str]) -> list[str]:
    """A page's objects put keys such as "2" first."""
    return sorted(names, key=lambda name: int(name) if _INDEX.fullmatch(name) and int(name) < 2**32 - 1 else math.inf)


@dataclass(frozen=True)
class _Builder:
    root: Schema
    args: Sequence[str]
    flat: bool
    budget: Budget

    def describe(self, slot: Slot, trail: list[Any]) -> None:
        """`trail` holds what each enclosing form is made of."""
        options = self._options(slot.schema)
        obstacles = [found for option in options if (found := self._take(slot, option, trail))]
        if not (slot.lists or slot.forms or any(option.get("type") != "null" for option in slot.scalars)):
            slot.obstacle = next(iter(obstacles), None)
        spare: list[Any] = []
        if not self.flat:
            described = [slot.schema if isinstance(slot.schema, dict) else {}, *(option.schema for option in options)]
            spare += [value for schema in described if "default" in schema for value in exactly(schema["default"])]
        # OpenAI's strict mode spells an optional argument as a required one that may be null.
        if any(None in option["enum"] if "enum" in option else option["type"] == "null" for option in slot.scalars):
            spare.append(None)
        if not self.flat and any(cause == _ENDLESS or cause.startswith("`maxItems`") for _, cause in obstacles):
            spare.append([])
        slot.fallback = [value for value in spare if slot.path and accepts(slot.schema, value, self.root)][:1]

    def _options(self, given: Any) -> list[Option]:
        """Each has an obstacle, an `enum` or one `type`."""
        options: list[Option] = []
        follow = partial(resolve, root=self.root, into_lists=not self.flat)
        for schema, obstacle in options_of(given, follow, self.budget):
            if obstacle or "enum" in schema or "const" in schema:
                options.append(Option(schema | ({"enum": [schema["const"]]} if "const" in schema else {}), obstacle))
                continue
            typed = [schema | {"type": name} for name in self._types(schema)]
            options += [Option(one, None if self.flat else obstacle_to(one)) for one in typed] or [Option({}, NO_VALUE)]
        return options

    def _types(self, schema: Schema) -> list[Any]:
        if "type" in schema:
            return types_in(schema)
        implied = {"properties": "object", "items": "array", "prefixItems": "array"}
        return [next((name for key, name in implied.items() if key in schema and not self.flat), "string")]

    def _take(self, slot: Slot, option: Option, trail: list[Any]) -> Obstacle | None:
        """Add to the slot what an option offers, or say why it offers nothing."""
        schema, kind = option.schema, None if "enum" in option.schema else option.schema.get("type")
        if option.obstacle:
            return Obstacle(slot.label, option.obstacle)
        if kind == "array":
            return self._take_list(slot, schema, trail)
        if kind == "object" and not (self.flat and slot.path):
            return self._take_object(slot, schema, trail)
        if kind is None and not self.flat and not any(self._can_be_named(slot, member) for member in schema["enum"]):
            return Obstacle(slot.label, "none of its values can be named in a prompt")
        if not slot.path:
            return Obstacle("", "the arguments must be an object")
        slot.scalars.append(schema)
        return None

    def _can_be_named(self, slot: Slot, member: Any) -> bool:
        self.budget.spend()
        is_scalar = not isinstance(member, list | dict) and bool(exactly(member))
        return is_scalar and accepts(slot.schema, member, self.root)

    def _take_list(self, slot: Slot, schema: Schema, trail: list[Any]) -> Obstacle | None:
        places, rest = item_schemas(schema)
        if self.flat:
            items = [item for item, obstacle in self._options(rest) if not obstacle and item.get("type") != "array"]
            slot.lists.append(items)
            return None
        least = max(math.ceil(schema.get("minItems", len(places))), 1)
        # A list's first item stands for the others, unless there must be more.
        parts = ((str(n), places[n] if n < len(places) else rest, True) for n in range(least))
        found = self._form(slot, parts, [places, rest], trail, None)
        if isinstance(found, Obstacle):
            return found
        first = found.slots[0]
        if first.scalars and not places:
            slot.lists.append(first.scalars)
        if places or least > 1 or first.forms or first.lists:
            slot.forms.append(found)
        return None

    def _take_object(self, slot: Slot, schema: Schema, trail: list[Any]) -> Obstacle | None:
        declared, required = schema.get("properties", {}), schema.get("required", [])
        others = schema.get("additionalProperties", True)
        names = _in_javascript_order(dict.fromkeys([*declared, *required]))
        if not slot.path:
            names = [*(name for name in self.args if name in names), *(n for n in names if n not in self.args)]
        undeclared = [name for name in names if name not in declared]
        if undeclared and not isinstance(others, dict):
            return Obstacle(slot.label, f"`{undeclared[0]}` is required, but is not among the properties")
        if not names and slot.path and others is not False:
            return Obstacle(slot.label, "the object names no fields, so there is nothing to look for")
        if not len(set(required)) <= schema.get("maxProperties", math.inf) or schema.get("minProperties", 0) > len(
            names
        ):
            return Obstacle(slot.label, "its fields cannot meet `minProperties` and `maxProperties`")
        parts = ((name, declared.get(name, others), name in required) for name in names)
        found = self._form(slot, parts, declared or schema, trail, required)
        if isinstance(found, Obstacle):
            return found
        slot.forms.append(found)
        return None

    def _form(
        self,
        slot: Slot,
        parts: Iterable[tuple[str, Any, bool]],
        make: Any,
        trail: list[Any],
        required: list[str] | None,
    ) -> Form | Obstacle:
        """A list has no `required`."""
        if any(same(make, outer) for outer in trail):
            return Obstacle(slot.label, _ENDLESS)
        if len(trail) > MAX_DEPTH:
            return Obstacle(slot.label, f"it lies more than {MAX_DEPTH} levels deep")
        form = Form(required is None, [], required or [])
        for key, schema, is_required in parts:
            inner = Slot((*slot.path, key), slot.name if form.is_list else key, schema, is_required)
            inner = self._described(inner, [*trail, make])
            # A flat shape keeps such a form, and its calls name what they lack.
            if inner.obstacle and (inner.needed or form.is_list) and not self.flat:
                return inner.obstacle
            form.slots.append(inner)
        return form

    def _described(self, slot: Slot, trail: list[Any]) -> Slot:
        """Each argument has a budget of its own, so that a vast optional one does not cost the tool."""
        if len(slot.path) > 1:
            self.describe(slot, trail)
            return slot
        try:
            _Builder(self.root, self.args, self.flat, Budget(_MAX_ARGUMENT_PARTS, self.budget)).describe(slot, trail)
        except Spent:
            self.budget.spend()
            fallback = [None] * accepts(slot.schema, None, self.root)
            too_large = Obstacle(slot.label, _TOO_LARGE)
            return Slot(slot.path, slot.name, slot.schema, slot.required, fallback=fallback, obstacle=too_large)
        return slot
