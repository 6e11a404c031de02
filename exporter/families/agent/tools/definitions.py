"""A catalogue of tools, in LocalAgent's form, OpenAI's or MCP's."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from tabship.core.errors import InputError
from tabship.core.files import require_shallow
from tabship.core.progress import SILENT, Progress
from tabship.exporter.families.agent.tools.argument_slots import Slot, never_filled, shape_of
from tabship.exporter.families.agent.tools.schema_dialects import is_finite, modernised
from tabship.exporter.families.agent.tools.schema_validation import Schema, fault_in
from tabship.exporter.families.agent.transcript import well_formed

MAX_TOOLS = 1000
_SCHEMA_KEYS = (
    *("schema", "parameters", "inputSchema", "input_schema", "args_schema"),
    *("parameters_json_schema", "parametersJsonSchema", "params_json_schema"),
)
_OF_RESULTS = re.compile("output|return|response|result", re.IGNORECASE)
_CAUSES_SHOWN = 5


class Tool(BaseModel):
    """An entry of `tools` in meta.json."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: str = Field(min_length=1)
    description: str
    args: list[str]
    parameters: dict[str, Any] = Field(alias="schema")
    examples: list[str] = []
    """Sample requests. They join the name and the description in the tool's vector."""
    flat: bool = True
    """An export without this key stored answers in which each argument is one scalar, and it keeps those rules."""

    @cached_property
    def shape(self) -> Slot:
        return shape_of(self.parameters, self.args, self.flat)


class _Unusable(Exception):
    """Why one tool can never be called."""


def parse_catalogue(document: Any, origin: str, progress: Progress = SILENT) -> list[Tool]:
    """The tools that can be called. Each of the others is named in a warning, with its cause."""
    require_shallow(document, origin)
    entries = list(_entries(document, origin, progress))
    if not entries:
        raise InputError(
            f"{origin} holds no list of tools. Pass LocalAgent's meta.json, OpenAI function definitions, "
            "or the reply to MCP's tools/list."
        )
    if len(entries) > MAX_TOOLS:
        raise InputError(f"{origin} has {len(entries):,} tools, over the limit of {MAX_TOOLS:,}. Leave some out.")
    tools, unusable = [], []
    for number, entry in enumerate(map(_unwrapped, entries), 1):
        try:
            tools.append(_parse_tool(entry))
        except _Unusable as cause:
            name = entry.get("name", entry.get("type")) if isinstance(entry, dict) else None
            unusable.append(
                f"tool {number}{f' ({name})' if isinstance(name, str) else ''} can never be called: {cause}"
            )
    if not tools:
        causes = "; ".join(unusable[:_CAUSES_SHOWN])
        raise InputError(f"{origin} has no tool that tabship can serve: {causes}. Correct the definitions.")
    name, count = Counter(tool.name for tool in tools).most_common(1)[0]
    if count > 1:
        raise InputError(f"{origin} has {count} tools named {name!r}. Rename or remove all but one.")
    for line in unusable:
        progress.warn(f"{origin}, {line}. It is left out.")
    for tool in tools:
        if skipped := list({slot.label: slot for slot in never_filled(tool.shape)}.values()):
            labels = ", ".join(f"`{slot.label}`" for slot in skipped[:_CAUSES_SHOWN])
            more = f" and {len(skipped) - _CAUSES_SHOWN:,} more" * (len(skipped) > _CAUSES_SHOWN)
            progress.warn(f"{origin}: calls of {tool.name} never fill {labels}{more}: {skipped[0].obstacle}.")
    return tools


def _wrapped_in(document: Any) -> str | None:
    """The key under which an envelope, a page of a list or a namespace holds its tools."""
    if not isinstance(document, dict) or any(key in document for key in _SCHEMA_KEYS):
        return None
    return next((key for key in ("result", "tools", "functions") if isinstance(document.get(key), list | dict)), None)


def _entries(document: Any, origin: str, progress: Progress, last: bool = True) -> Iterator[Any]:
    if isinstance(document, list):
        for number, item in enumerate(document, 1):
            wrapped = _wrapped_in(item) or (isinstance(item, dict) and "jsonrpc" in item)
            yield from _entries(item, origin, progress, last and number == len(document)) if wrapped else [item]
    elif key := _wrapped_in(document):
        if last and (document.get("nextCursor") or document.get("next_cursor")):
            progress.warn(f"{origin} is not the server's last page of tools. Put all the replies in one JSON list.")
        yield from _entries(document[key], origin, progress, last)
    elif isinstance(document, dict) and isinstance(document.get("error"), dict):
        said = document["error"].get("message")
        raise InputError(f"{origin} holds the server's error ({said!s:.200}), not its tools. Ask for them again.")
    elif isinstance(document, dict) and any(key in document for key in ("function", *_SCHEMA_KEYS)):
        yield document


def _unwrapped(entry: Any) -> Any:
    """OpenAI's Chat Completions put a definition under the name of its type."""
    for key in ("function", "custom"):
        if isinstance(entry, dict) and isinstance(entry.get(key), dict):
            return {**entry, "type": key, **entry[key]}
    return entry


def _strings(value: Any, key: str) -> list[str]:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    raise _Unusable(f"`{key}` must be a list of strings")


def _schema_of(entry: dict[str, Any]) -> Schema:
    given = next((entry[key] for key in _SCHEMA_KEYS if entry.get(key) is not None), None)
    if given is None:
        if entry.get("type") not in (None, "function"):
            raise _Unusable("its `type` is not function, and it has no schema of arguments")
        for key, value in entry.items():
            if isinstance(value, dict) and "properties" in value and not _OF_RESULTS.search(str(key)):
                raise _Unusable(f"its schema is under `{key}`, and belongs under `parameters`")
        # LocalAgent's first meta.json had names alone, each a required string.
        names = _strings(entry.get("args", []), "args")
        given = {"properties": {name: {"type": "string"} for name in names}, "required": names}
    if not isinstance(given, dict):
        raise _Unusable("its schema must be a JSON object")
    own = modernised({key: value for key, value in given.items() if key != "nullable"})
    schema = {"type": "object", **own, "properties": own.get("properties", {}), "required": own.get("required", [])}
    if schema["type"] != "object":
        raise _Unusable("the schema's `type` must be object")
    if not is_finite(schema):
        raise _Unusable("its schema holds a number that is not finite")
    if fault := fault_in(schema):
        raise _Unusable(fault)
    return schema


def _parse_tool(entry: Any) -> Tool:
    if not isinstance(entry, dict):
        raise _Unusable("expected a JSON object")
    schema, name = _schema_of(entry), entry.get("name")
    description = "" if entry.get("description") is None else entry["description"]
    if not isinstance(name, str) or not name:
        raise _Unusable("`name` must be a string that is not empty")
    if name != well_formed(name):
        raise _Unusable("`name` holds half of a surrogate pair, which is not text")
    if not isinstance(description, str):
        raise _Unusable("`description` must be a string")
    examples = _strings(entry.get("examples", []), "examples")
    declared = list(schema["properties"])
    shape = shape_of(schema, declared)
    if shape.obstacle:
        raise _Unusable(shape.obstacle)
    args = list(dict.fromkeys([*declared, *(slot.name for form in shape.forms for slot in form.slots)]))
    return Tool(name=name, description=description, args=args, schema=schema, examples=examples, flat=False)
