"""Catalogues that pydantic, OpenAI's client, FastMCP and Zod write are filled, and those libraries accept the calls."""

import asyncio
import json
from typing import Any

import pytest

from support.differential import run_driver
from support.pydantic_tools import MODELS
from tabship.core.errors import InputError
from tabship.core.progress import Progress
from tabship.exporter.families.agent.arguments.grounding import ground
from tabship.exporter.families.agent.tools.definitions import parse_catalogue

JOB = "3f2b8c1e-7a54-4d09-9b6e-52c0a1d4e7f8"
OSLO, ROME = {"city": "Oslo"}, {"city": "Rome"}
FETCHED = {"job": JOB, "url": "https://example.org/a", "proxy": "192.0.2.7", "patience": "PT5M"}
PYDANTIC_CALLS = [
    ("Weather", "Is it warm in Oslo?", {"request": OSLO}),
    ("Weather", "Fahrenheit in Oslo, floor 3", {"request": OSLO | {"floor": 3}, "unit": "fahrenheit"}),
    ("Travel", "Go from Oslo to Rome on 2031-04-09", {"day": "2031-04-09", "origin": OSLO, "destination": ROME}),
    ("Invite", "Invite a@example.org and b@example.org", {"guests": ["a@example.org", "b@example.org"]}),
    ("Pay", "Pay bill 900 by credit card: 19.75", {"payment": {"method": "credit_card", "amount": 19.75}}),
    ("Pay", "Use voucher AB-12", {"payment": {"method": "voucher", "code": "AB-12"}}),
    ("Task", "Plan 'the move'", {"title": "the move"}),
    ("Locate", "Show 59.9, 10.7", {"point": [59.9, 10.7]}),
    ("Fetch", f"Job {JOB}: get example.org/a through 192.0.2.7 within PT5M", FETCHED),
    ("Save", "Save Rome in trips/a.json", {"target": "trips/a.json", "stops": [ROME]}),
]
ZOD_CALLS = [
    ("weather", "Is it warm in Oslo?", {"request": OSLO, "unit": "celsius"}),
    ("weather", "Is Oslo at 0 fahrenheit?", {"request": OSLO, "unit": "fahrenheit"}),
    (
        "travel",
        "Go from Oslo to Rome on 2031-04-09 at 08:30",
        {"origin": OSLO, "destination": ROME, "day": "2031-04-09", "at": "08:30"},
    ),
    ("invite", "Invite a@example.org, b@example.org", {"guests": ["a@example.org", "b@example.org"], "note": None}),
    ("pay", "Pay 19.99 by credit card", {"method": "credit_card", "amount": 19.99}),
    ("pay", "Use voucher AB-12", {"method": "voucher", "code": "AB-12"}),
    ("plan", "Plan 'the move'", {"title": "the move", "parts": []}),
    ("locate", "Show 59.9, 10.7 from 192.0.2.7", {"point": [59.9, 10.7], "host": "192.0.2.7"}),
    ("score", "It ended 2 to 1", {"marks": {"home": 2, "away": 1}}),
    ("open", "Open src/a.js at the end", {"filePath": "src/a.js", "line": "end"}),
]


class Warnings(Progress):
    def __init__(self) -> None:
        self.said: list[str] = []

    def warn(self, message: str) -> None:
        self.said.append(message)


def filled(document: Any, calls: list[Any], unusable: str) -> list[Any]:
    """Each call's arguments, once both languages have read the catalogue alike and filled it alike."""
    text, warnings = json.dumps(document), Warnings()
    tools = {tool.name: tool for tool in parse_catalogue(json.loads(text), "tools.json", warnings)}
    [read] = run_driver("agent-parts", [text], part="readCatalogue")
    assert [one["tool"] for one in read.value if one["tool"]] == [tool.model_dump() for tool in tools.values()]
    [refused] = (one for one in read.value if not one["tool"])
    assert f"({unusable}) can never be called: {refused['cause']}" in warnings.said[0]
    assert "data`, the object names no fields" in refused["cause"]

    grounded = [ground(tools[name], [prompt], lambda _: None) for name, prompt, _ in calls]
    cases = [
        {"tool": tools[name].model_dump(), "texts": [prompt], "pointed": [], "used": []} for name, prompt, _ in calls
    ]
    for call, outcome in zip(grounded, run_driver("agent-parts", cases, part="ground"), strict=True):
        assert (call.missing, json.loads(outcome.value["call"])["arguments"]) == ([], call.arguments)
    return [call.arguments for call in grounded]


def assert_means(name: str, arguments: Any, expected: Any) -> None:
    """pydantic accepts the call, and reads it as what was asked for."""
    found, wanted = (MODELS[name].model_validate_json(json.dumps(one), strict=True) for one in (arguments, expected))
    assert found == wanted


@pytest.mark.parametrize("form", ["pydantic", "chat completions", "responses"])
def test_pydantic_and_openai(form: str) -> None:
    from jsonschema import Draft202012Validator
    from openai import pydantic_function_tool, pydantic_responses_function_tool

    write = {
        "pydantic": lambda model: {"name": model.__name__, "parameters": model.model_json_schema()},
        "chat completions": pydantic_function_tool,
        "responses": pydantic_responses_function_tool,
    }[form]
    entries = [write(model) for model in MODELS.values()]
    schemas = {tool["name"]: tool["parameters"] for tool in (entry.get("function", entry) for entry in entries)}
    for (name, _, expected), arguments in zip(PYDANTIC_CALLS, filled(entries, PYDANTIC_CALLS, "Store"), strict=True):
        Draft202012Validator(schemas[name]).validate(arguments)
        assert_means(name, arguments, expected)


def test_fastmcp() -> None:
    from fastmcp import Client, FastMCP

    server, received = FastMCP("tools"), []
    for name, model in MODELS.items():

        def tool(request: Any) -> Any:
            received.append(request)
            return request

        tool.__annotations__ = {"request": model, "return": model}
        server.tool(tool, name=name, annotations={"readOnlyHint": True})

    async def call_all() -> None:
        async with Client(server) as client:
            listed = (await client.list_tools_mcp()).model_dump(mode="json", by_alias=True)
            reply = {"jsonrpc": "2.0", "id": 1, "result": listed}
            for (name, _, _), arguments in zip(PYDANTIC_CALLS, filled(reply, PYDANTIC_CALLS, "Store"), strict=True):
                assert not (await client.call_tool_mcp(name, arguments)).is_error

    asyncio.run(call_all())
    for (name, _, expected), request in zip(PYDANTIC_CALLS, received, strict=True):
        assert_means(name, request.model_dump(mode="json"), expected)


@pytest.mark.parametrize(
    "options", [{}, {"target": "draft-7", "reused": "ref"}, {"target": "draft-4"}, {"target": "openapi-3.0"}], ids=str
)
def test_zod(options: dict[str, str]) -> None:
    [catalogue] = run_driver("zod-tools", [{"options": options}])
    calls = filled({"tools": catalogue.value}, ZOD_CALLS, "store")
    assert calls == [expected for *_, expected in ZOD_CALLS]
    judged = run_driver("zod-tools", [{"name": name, "values": values} for name, _, values in ZOD_CALLS])
    assert {outcome.value for outcome in judged} == {"valid"}


def test_pages_namespaces_and_errors() -> None:
    def page(name: str, cursor: str | None) -> Any:
        return {"jsonrpc": "2.0", "id": name, "result": {"tools": [{"name": name}], "nextCursor": cursor}}

    extras = {"name": "c", "parameters": {"properties": {"extras": {"type": "object"}}}}
    for document, names, warned in [
        ([page("a", "2"), page("b", None)], ["a", "b"], []),
        (page("a", "2"), ["a"], ["not the server's last page"]),
        ([{"type": "namespace", "name": "n", "tools": [{"name": "a"}]}, {"name": "b"}], ["a", "b"], []),
        (extras, ["c"], ["calls of c never fill `extras`"]),
    ]:
        warnings = Warnings()
        assert [tool.name for tool in parse_catalogue(document, "tools.json", warnings)] == names
        assert all(words in said for words, said in zip(warned, warnings.said, strict=True))
        [read] = run_driver("agent-parts", [json.dumps(document)], part="readCatalogue")
        assert [one["tool"]["name"] for one in read.value] == names
    with pytest.raises(InputError, match=r"the server's error \(Missing session ID\)"):
        parse_catalogue({"jsonrpc": "2.0", "id": 1, "error": {"code": -32600, "message": "Missing session ID"}}, "t")


def test_a_schema_under_another_key_is_read_or_named() -> None:
    schema = {"properties": {"city": {"type": "string"}}}
    tools = [{"name": key, key: schema} for key in ("params_json_schema", "outputSchema", "signature")]
    warnings = Warnings()
    assert [tool.args for tool in parse_catalogue(tools, "tools.json", warnings)] == [["city"], []]
    assert "its schema is under `signature`" in warnings.said[0]
    [read] = run_driver("agent-parts", [json.dumps(tools)], part="readCatalogue")
    assert [one["tool"]["args"] for one in read.value if one.get("tool")] == [["city"], []]
