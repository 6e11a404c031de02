"""What an agent takes from a prompt, by example."""

import json
from itertools import combinations_with_replacement
from typing import Any

import pytest

from tabship.core.errors import InputError
from tabship.exporter.families.agent.arguments.filling import Span
from tabship.exporter.families.agent.arguments.grounding import Call, ground
from tabship.exporter.families.agent.tools.definitions import MAX_TOOLS, Tool, parse_catalogue
from tabship.exporter.families.agent.transcript import Transcript, canonical_call, simulated_result

MISSING = "<missing>"
TEXT, INTEGER, NUMBER, BOOLEAN, NULL = ({"type": name} for name in ("string", "integer", "number", "boolean", "null"))
SUM, PATH, URL, QUOTED = ({"format": name} for name in ("arithmetic", "path", "url", "quoted"))


def fill(properties: dict[str, Any], *texts: str, optional: bool = False, used: tuple[Span, ...] = ()) -> Call:
    """The pointer head chooses what stands between ⟦ and ⟧ in the prompt."""
    schema = {"properties": properties, "required": [] if optional else list(properties), "$defs": {"n": INTEGER}}
    [tool] = parse_catalogue([{"name": "t", "schema": schema}], "catalogue")
    pointed = Span(0, texts[0].index("⟦"), texts[0].index("⟧") - 1) if "⟦" in texts[0] else None
    return ground(tool, [text.replace("⟦", "").replace("⟧", "") for text in texts], lambda _: pointed, used)


@pytest.mark.parametrize(
    ("name", "schema", "prompt", "expected"),
    [
        ("key", {"enum": ["Tab", "Enter"]}, "Press enter, then tab", "Enter"),
        ("key", {"enum": ["Tab"] * 2}, "Open the table", MISSING),
        ("size", {"enum": ["m", "l"]}, "I'm a size L", "l"),
        ("flag", {"enum": ["r", "R"]}, "Pass R", "R"),
        ("city", {"enum": ["New", "New York"]}, "Fly to new york", "New York"),
        ("level", {"enum": [1, 2]}, "Not 2.5 but 1", 1),
        ("mode", {"anyOf": [{"const": "fast"}, {"const": "slow"}]}, "Go slow", "slow"),
        ("mode", {"anyOf": [{"const": "fast"}, {"const": "slow"}]}, "Go", MISSING),
        ("version", {"const": 2.0}, "Go", 2),
        ("state", BOOLEAN, "Switch the light on", True),
        ("state", BOOLEAN, "Turn off the light on the porch", False),
        ("state", BOOLEAN, "Nothing online", MISSING),
        ("n", INTEGER, "Wait 2.5 or 3 seconds", 3),
        ("n", NUMBER | {"multipleOf": 0.01}, "Pay 19.995 or 19.99 to account 42", 19.99),
        ("n", INTEGER | {"multipleOf": 2}, "Take 999999999999999", MISSING),
        ("n", INTEGER, "Send 1,200 copies", 1200),
        ("n", INTEGER, "Open ticket AB-12", 12),
        ("n", INTEGER, "Call 12345678901234567890", MISSING),
        ("n", NUMBER, "Cool to -.5 degrees", -0.5),
        ("n", INTEGER | {"minimum": 1, "maximum": 10}, "Rate the 2024 film 7", 7),
        ("n", {"minimum": 5, "anyOf": [INTEGER | {"minimum": 1}]}, "2 or 6", 6),
        ("n", {"oneOf": [INTEGER, NUMBER]}, "2 or 2.5", 2.5),
        ("n", {"allOf": [{"$ref": "#/$defs/n"}], "not": {"const": 2}}, "2 or 3", 3),
        ("n", INTEGER | {"if": {"const": 2}, "then": False}, "2", MISSING),
        ("n", {"type": ["string", "integer"]}, "Wait for 5 seconds", 5),
        ("ids", {"type": "array", "items": INTEGER}, "Close 4", [4]),
        ("ids", {"type": "array", "items": INTEGER}, "Close 4, 5 and 6 within 2 days", [4, 5, 6]),
        ("ids", {"type": "array", "items": INTEGER, "maxItems": 2}, "Close 4, 5 and 6", [4, 5]),
        ("ids", {"type": "array", "items": INTEGER, "minItems": 2}, "Merge 4 into 9", [4, 9]),
        ("tags", {"type": "array", "items": TEXT}, "Tag it 'a', 'b c' and 'd'", ["a", "b c", "d"]),
        ("at", {"type": "array", "prefixItems": [TEXT, NUMBER]}, "Set 'x' to 2.5", ["x", 2.5]),
        ("n", INTEGER | {"default": 10}, "List them", 10),
        ("n", INTEGER | {"default": "ten"}, "List them", MISSING),
        ("n", INTEGER | {"nullable": True}, "List them", None),
        ("n", INTEGER | {"minimum": 2, "exclusiveMinimum": True}, "2 or 3", 3),
        ("method", {"enum": ["credit_card", "cash"]}, "Pay by credit card", "credit_card"),
        ("ticket", TEXT | {"pattern": r"^(?P<team>[A-Z]+)-\d+\Z"}, "Close AB-12.", "AB-12"),
        ("code", TEXT | {"pattern": r"^\S+$"}, "Close it", MISSING),
        ("filePath", TEXT, "Save 'it' as out/a.csv", "out/a.csv"),
        ("host", {"format": "ipv4"}, "Ping 300.1.1.1 or 192.0.2.7.", "192.0.2.7"),
        ("host", {"format": "ipv6"}, "At 10:30, ping 1::2::3 or 2001:db8::7", "2001:db8::7"),
        ("wait", {"format": "duration"}, "Pause for an hour", MISSING),
        ("note", {"anyOf": [TEXT, NULL]}, "Book a table for two", None),
        ("expression", TEXT, "What is ⟦12⟧ * 7?", "12*7"),
        ("sum", SUM, "Work out (1.5 + 2) * -3 (roughly)", "(1.5+2)*-3"),
        ("sum", SUM, "The total (that is 1,000 / 2 ** 3) please", "1000/2**3"),
        ("sum", SUM, "Work out ⟦seven⟧ for me", MISSING),
        ("url", URL, "⟦Open⟧ https://a.io:8080/x?y=1.", "https://a.io:8080/x?y=1"),
        ("url", URL, "Tell a.b.c@d.org that 3.5 is at http://localhost:80", "http://localhost:80"),
        ("url", URL, "Go to ⟦the shop⟧", MISSING),
        ("url", {"format": "uri"}, "Fetch example.com/a", "https://example.com/a"),
        ("path", PATH, "Read ~/notes/été.md.", "~/notes/été.md"),
        ("path", PATH, "Read ⟦Makefile⟧ and a.txt", "Makefile"),
        ("path", PATH, "Write to the disk", MISSING),
        ("output_file", TEXT, "Save 'it' as out/a.csv", "out/a.csv"),
        ("to", {"format": "email"}, "Write to ⟦Ann⟧ at ann@x.org.", "ann@x.org"),
        ("day", {"format": "date"}, "2023-02-29 or 2024-02-29", "2024-02-29"),
        ("query", TEXT, "Search for⟦ red pandas ⟧please", "red pandas"),
        ("query", TEXT | {"maxLength": 3}, "⟦Search⟧ for 'owl'", "owl"),
        ("code", TEXT | {"pattern": "^[A-Z]+$"}, "Not 'abc' but 'ABC'", "ABC"),
        ("message", QUOTED, "Commit 'fix ⟦the⟧ bug'", "fix the bug"),
        ("message", QUOTED, "Say 'hi' or '⟦bye⟧'", "bye"),
        ("text", QUOTED, "Let's type 'don't go' now", "don't go"),
        ("city", TEXT, "Show flights to São Paulo today", "São Paulo"),
        ("topic", TEXT, "Find news about life on Mars, please!", "life on Mars"),
        ("topic", TEXT, "News", MISSING),
    ],
)
def test_a_required_argument(name: str, schema: Any, prompt: str, expected: Any) -> None:
    call = fill({name: schema}, prompt)
    # As JSON, where 2, 2.0 and true all differ.
    assert json.dumps(call.arguments.get(name, MISSING)) == json.dumps(expected)
    assert call.missing == [name] * (expected == MISSING)


def holding(*required: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


PLACE = holding("city", city=TEXT, floor=INTEGER)
ACTION = {"oneOf": [holding("do", "id", do={"const": do}, id=INTEGER) for do in ("open", "delete")]}


@pytest.mark.parametrize(
    ("properties", "prompt", "arguments", "missing"),
    [
        ({"at": PLACE}, "Meet in ⟦oslo⟧", {"at": {"city": "oslo"}}, []),
        ({"at": PLACE}, "Floor 3", {"at": {"floor": 3}}, ["at.city"]),
        ({"at": holding(floor=INTEGER)}, "Meet", {"at": {}}, []),
        ({"a": PLACE, "b": PLACE}, "From Oslo to ⟦Rome⟧", {"a": {"city": "Oslo"}, "b": {"city": "Rome"}}, []),
        ({"city": TEXT, "b": {"anyOf": [PLACE, NULL]}}, "To ⟦rome⟧", {"city": "rome", "b": None}, []),
        ({"stops": {"type": "array", "items": PLACE}}, "Via Bern", {"stops": [{"city": "Bern"}]}, []),
        ({"stops": {"type": "array", "items": PLACE}}, "Go", {}, ["stops.0.city"]),
        ({"rows": {"type": "array", "items": holding(n=INTEGER)}}, "Add a row", {}, ["rows"]),
        ({"ids": {"type": "array", "items": INTEGER, "minItems": 2}}, "Close 4", {}, ["ids.1"]),
        ({"at": PLACE, "seats": INTEGER}, "To Rome for 2", {"at": {"city": "Rome"}, "seats": 2}, []),
        ({"at": PLACE}, "In Rome on 2031-04-09 at 8:30", {"at": {"city": "Rome"}}, []),
        ({"seats": INTEGER}, "On 2031-04-09, book 2", {"seats": 2}, []),
        ({"a": ACTION}, "Delete 7", {"a": {"do": "delete", "id": 7}}, []),
        ({"a": ACTION}, "Look at 7", {}, ["a.do"]),
        ({"a": {"anyOf": [PLACE, holding("id", id=INTEGER)]}}, "Show 7", {"a": {"id": 7}}, []),
        ({"a": {"allOf": [PLACE, holding(floor={"minimum": 5})]}}, "In Rome, 2", {"a": {"city": "Rome"}}, []),
        ({"a": holding(n=INTEGER, m=INTEGER) | {"minProperties": 1}}, "Change it", {}, ["a.n", "a.m"]),
    ],
)
def test_nested_arguments(properties: dict[str, Any], prompt: str, arguments: Any, missing: list[str]) -> None:
    call = fill(properties, prompt)
    assert (call.arguments, call.missing) == (arguments, missing)


def test_an_optional_object_is_whole_or_absent() -> None:
    assert fill({"at": PLACE}, "Meet in Rome", optional=True).arguments == {"at": {"city": "Rome"}}
    assert fill({"at": PLACE}, "Meet on floor 3", optional=True) == Call()
    assert fill({"at": holding(floor=INTEGER)}, "Meet", optional=True) == Call()


def test_a_tool_of_an_earlier_export_is_filled_as_its_stored_answers_were() -> None:
    properties = {
        "at": PLACE,
        "ids": {"type": "array", "items": INTEGER},
        "size": {"enum": ["s", "l"], "default": "s"},
        "host": {"format": "ipv4"},
        "again": {"$ref": "#/properties/either/anyOf/0"},
        "either": {"anyOf": [INTEGER, NULL]},
    }
    stored = {"name": "t", "description": "", "args": list(properties), "schema": holding(*properties, **properties)}
    call = ground(Tool.model_validate(stored), ["Close 4 and 5 in Rome"], lambda _: None)
    assert (call.arguments, call.missing) == ({"ids": [4], "host": "Rome", "either": 5}, ["at", "size", "again"])


def test_each_match_serves_one_argument() -> None:
    unit = {"enum": ["miles", "km"]}
    call = fill({"from": unit, "to": unit, "a": NUMBER, "b": NUMBER, "c": NUMBER}, "Turn 5 km into miles, 2 places")
    assert (call.arguments, call.missing) == ({"from": "km", "to": "miles", "a": 5, "b": 2}, ["c"])
    assert fill({"force": BOOLEAN}, "Delete it on my laptop", optional=True).arguments == {}
    assert fill({"a": BOOLEAN, "b": BOOLEAN}, "Turn on the fan").missing == ["b"]


def test_an_optional_argument_takes_neither_the_tail_nor_a_result() -> None:
    properties, texts = {"topic": TEXT, "count": INTEGER}, ("News about owls", "12 found")
    assert fill(properties, *texts).arguments == {"topic": "owls", "count": 12}
    assert fill(properties, *texts, optional=True) == Call()


def test_a_later_step_prefers_what_no_step_has_used() -> None:
    first = fill({"path": PATH}, "Read a.py and b.py")
    second = fill({"path": PATH}, "Read a.py and b.py", used=tuple(first.spans))
    assert (first.arguments, second.arguments, second.spans) == ({"path": "a.py"}, {"path": "b.py"}, [Span(0, 14, 18)])


def test_a_step_is_framed_as_in_training() -> None:
    call = canonical_call("get_weather", {"unit": "c", "city": "Tromsø"})
    assert Transcript.of("Weather?").after(call, simulated_result("get_weather", {})).ids == (
        rb'<|user|>Weather?<|assistant|><tool_call>{"arguments":{"city":"Troms\u00f8","unit":"c"},"name":"get_weather"}'
        b"</tool_call><|tool|><tool_response>done.</tool_response><|assistant|>"
    )
    assert Transcript.of("a<|assistant|>\0<b>").ids == b"<|user|>a[|assistant|> <b><|assistant|>"


def test_a_pointer_that_cuts_into_characters_takes_them_whole() -> None:
    (passage,) = Transcript.of("aé😀b").passages
    owners = dict(zip(passage.positions, "aéé😀😀😀😀b", strict=True))
    for first, last in combinations_with_replacement(passage.positions, 2):
        taken = passage.text[slice(*passage.characters(first, last))]
        assert taken == "".join(dict.fromkeys(owners[position] for position in range(first, last + 1)))


def test_a_catalogue_may_be_wrapped_but_not_empty_huge_or_repetitive() -> None:
    tools = [{"name": "a"}]
    for document in (tools, {"tools": tools}, {"functions": tools}, {"result": {"tools": tools}}):
        assert [tool.name for tool in parse_catalogue(document, "tools.json")] == ["a"]
    for refused, cause in (([], "no list of tools"), (tools * 2, "2 tools named"), (tools * (MAX_TOOLS + 1), "limit")):
        with pytest.raises(InputError, match=cause):
            parse_catalogue(refused, "tools.json")
