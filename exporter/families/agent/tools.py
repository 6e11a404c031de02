"""A catalogue of tools, in LocalAgent's form, OpenAI's or MCP's."""

from collections import Counter
from itertools import islice
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.core.files import require_shallow
from tabship.exporter.families.agent import schemas

MAX_TOOLS = 1000
# Of one argument's schema, with its references followed. A few lines of them can stand for millions.
MAX_ALTERNATIVES = 1000
_SCHEMA_KEYS = ("schema", "parameters", "inputSchema", "input_schema")
# Rules that tie arguments to one another. Grounding fills each on its own, so it could not keep them.
_ACROSS_ARGUMENTS = (
    *("$ref", "allOf", "anyOf", "oneOf", "not", "if", "enum", "const", "patternProperties", "propertyNames"),
    *("dependencies", "dependentRequired", "dependentSchemas", "minProperties", "maxProperties"),
)
_REMEDY = "Give each tool a name, a description and a JSON Schema of its arguments."


class Tool(BaseModel):
    """An entry of `tools` in meta.json."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: str = Field(min_length=1)
    description: str
    args: list[str]
    parameters: dict[str, Any] = Field(alias="schema")
    examples: list[str] = []
    """Sample requests. They join the name and the description in the tool's vector."""

    def alternatives(self, schema: Any) -> list[schemas.Schema]:
        return list(schemas.alternatives(schema, self.parameters))


class _ArgumentsSchema(BaseModel):
    properties: dict[str, dict[str, Any] | StrictBool] = {}
    required: list[str] = []


def parse_catalogue(document: Any, origin: str) -> list[Tool]:
    """Read a list of tools, bare or under `tools`, `functions` or a JSON-RPC `result`."""
    require_shallow(document, origin)
    for key in ("result", "tools", "functions"):
        if isinstance(document, dict) and key in document:
            document = document[key]
    if not isinstance(document, list) or not document:
        raise InputError(
            f"{origin} holds no list of tools. Pass LocalAgent's meta.json, OpenAI function definitions, "
            "or the reply to MCP's tools/list."
        )
    if len(document) > MAX_TOOLS:
        raise InputError(f"{origin} has {len(document):,} tools, over the limit of {MAX_TOOLS:,}. Leave some out.")
    tools = [_parse_tool(entry, f"{origin}, tool {number}") for number, entry in enumerate(document, 1)]
    name, count = Counter(tool.name for tool in tools).most_common(1)[0]
    if count > 1:
        raise InputError(f"{origin} has {count} tools named {name!r}. Rename or remove all but one.")
    return tools


def _parse_tool(entry: Any, origin: str) -> Tool:
    if isinstance(entry, dict) and isinstance(entry.get("function"), dict):
        entry = entry["function"]
    if not isinstance(entry, dict):
        raise InputError(f"{origin}: expected a JSON object. {_REMEDY}")
    schema = next((entry[key] for key in _SCHEMA_KEYS if entry.get(key) is not None), None)
    if schema is None:
        # LocalAgent's first meta.json had names alone, each a required string.
        names = validate(_ArgumentsSchema, {"required": entry.get("args", [])}, origin, _REMEDY).required
        schema = {"properties": {name: {"type": "string"} for name in names}, "required": names}
    declared = validate(_ArgumentsSchema, schema, origin, _REMEDY)
    fields = {
        **{key: entry[key] for key in ("name", "examples") if key in entry},
        "description": "" if entry.get("description") is None else entry["description"],
        "args": list(declared.properties),
        "schema": {"type": "object", **schema, **declared.model_dump()},
    }
    tool = validate(Tool, fields, origin, _REMEDY)
    if fault := _fault_in(tool):
        raise InputError(f"{origin} ({tool.name}): {fault}. Correct its schema.")
    return tool


def _fault_in(tool: Tool) -> str | None:
    if tool.parameters["type"] != "object":
        return "the schema's `type` must be object"
    if keyword := next((key for key in _ACROSS_ARGUMENTS if key in tool.parameters), None):
        return f"`{keyword}` ties arguments together, and they are filled one at a time"
    if undeclared := [name for name in tool.parameters["required"] if name not in tool.args]:
        return f"`{undeclared[0]}` is required, but is not among the properties"
    for name, schema in tool.parameters["properties"].items():
        parts = list(islice(schemas.reachable(schema, tool.parameters), MAX_ALTERNATIVES + 1))
        if len(parts) > MAX_ALTERNATIVES:
            return f"`{name}` has more than {MAX_ALTERNATIVES:,} alternatives"
        for part in parts:
            if isinstance(part, dict) and (fault := schemas.fault_in(part)):
                return f"in `{name}`, {fault}"
    return None
