"""The browser library frames, grounds, hashes and reads tools as Python does."""

import json
import re
from collections import Counter
from random import Random
from typing import Any

import numpy as np
import pytest
from jsonschema import Draft202012Validator, FormatChecker

from support import js_agent_inputs as inputs
from support.differential import run_driver
from tabship.core.errors import InputError
from tabship.exporter.families.agent.arguments.filling import Span
from tabship.exporter.families.agent.arguments.grounding import ground
from tabship.exporter.families.agent.ngram_hashing import hash_text
from tabship.exporter.families.agent.tools.definitions import Tool, parse_catalogue
from tabship.exporter.families.agent.transcript import MARKERS, Transcript, canonical_call


def in_utf16(span: Span | None, texts: list[str]) -> dict[str, int] | None:
    if span is None:
        return None
    start, end = (len(texts[span.source][:at].encode("utf-16-le")) // 2 for at in (span.start, span.end))
    return {"source": span.source, "start": start, "end": end}


def random_span(rng: Random, texts: list[str]) -> Span:
    source = rng.randrange(len(texts))
    return Span(source, *sorted(rng.randint(0, len(texts[source])) for _ in range(2)))


def random_grounding(rng: Random) -> tuple[dict[str, Any], dict[str, Any]]:
    """A case for the library, and what Python makes of it."""
    [tool] = parse_catalogue([inputs.tool(rng, rng.choice(["t", "__proto__", "é😀"]))], "catalogue")
    if rng.random() < 0.15:
        tool = Tool.model_validate(tool.model_dump(exclude={"flat"}))
    texts = [inputs.prompt(rng, 16) for _ in range(rng.choice([1, 1, 2, 3]))]
    pointed = {name: random_span(rng, texts) for name in inputs.NAMES if rng.random() < 0.4}
    used = [random_span(rng, texts) for _ in texts[1:]]
    asked: dict[str, Span | None] = {}
    call = ground(tool, texts, lambda name: asked.setdefault(name, pointed.get(name)), used)
    case = {
        "tool": tool.model_dump(),
        "texts": texts,
        "pointed": [[name, in_utf16(span, texts)] for name, span in pointed.items()],
        "used": [in_utf16(span, texts) for span in used],
    }
    return case, {
        "call": canonical_call(tool.name, call.arguments),
        "spans": [[name, in_utf16(found.span, texts), found.by] for name, found in call.found.items()],
        "missing": call.missing,
        "asked": list(asked),
    }


@pytest.fixture(scope="module")
def groundings() -> list[tuple[dict[str, Any], dict[str, Any]]]:
    rng = Random("ground")
    return [random_grounding(rng) for _ in range(2500)]


def test_grounding_is_the_same(groundings: list[Any]) -> None:
    outcomes = run_driver("agent-parts", [case for case, _ in groundings], part="ground")
    for (case, expected), outcome in zip(groundings, outcomes, strict=True):
        assert outcome.value == expected, case

    finders = Counter(by for _, expected in groundings for *_, by in expected["spans"])
    assert len(finders) == 23, "the cases should reach every extractor"
    assert min(finders.values()) > 2, finders


def has_only_scalars(tool: dict[str, Any]) -> bool:
    untied = tool["schema"].keys() <= {"type", "properties", "required", "$defs"}
    return untied and not any(slot.forms for slot in Tool.model_validate(tool).shape.forms[0].slots)


def test_a_call_is_valid_or_names_what_it_lacks(groundings: list[Any]) -> None:
    complete = nested = 0
    for case, grounded in groundings:
        schema, arguments = case["tool"]["schema"], json.loads(grounded["call"])["arguments"]
        faults = list(Draft202012Validator(schema).iter_errors(arguments))
        assert not faults or grounded["missing"], case
        for label in grounded["missing"]:
            assert not any(found == label for found, *_ in grounded["spans"]), case
        if has_only_scalars(case["tool"]):
            lacking = {f"{name!r} is a required property" for name in grounded["missing"]}
            assert {fault.message for fault in faults} == lacking, case
        complete += bool(arguments and not faults)
        nested += not faults and any("." in label and span for label, span, _ in grounded["spans"])
        for label, _, by in grounded["spans"]:
            if by in ("email", "date", "uuid", "ipv4", "ipv6") and isinstance(arguments.get(label), str):
                assert FormatChecker().conforms(arguments[label], by), case
    assert 750 < complete < 1875
    assert nested > 156


def test_a_pattern_that_javascript_cannot_compile_spoils_only_its_own_argument() -> None:
    properties = {"a": {"pattern": "x++"}, "b": {"not": {"pattern": "y++"}}, "c": {"pattern": "x"}}
    tool = {
        "name": "t",
        "args": list(properties),
        "schema": {"type": "object", "properties": properties, "required": ["a", "b"]},
    }
    [outcome] = run_driver("agent-parts", [{"tool": tool, "texts": ["'x'"], "pointed": [], "used": []}], part="ground")
    assert (outcome.value["call"], outcome.value["missing"]) == ('{"arguments":{"c":"x"},"name":"t"}', ["a", "b"])


def test_framing_is_the_same_and_only_it_writes_markers() -> None:
    rng = Random("frame")
    texts = [[inputs.prompt(rng) + rng.choice(["", "\ud83d", "\ude00x"]) for _ in range(3)] for _ in range(500)]
    cases = [
        {"prompt": prompt, "history": [{"call": canonical_call("t", {"a": value}), "result": result}]}
        for prompt, value, result in texts
    ]
    for case, outcome in zip(cases, run_driver("agent-parts", cases, part="frame"), strict=True):
        transcript = Transcript.of(case["prompt"]).after(**case["history"][0])
        assert outcome.value == {
            "ids": list(transcript.ids),
            "starts": [passage.positions.start for passage in transcript.passages],
            "characters": [[p.text[slice(*p.characters(n, n))] for n in p.positions] for p in transcript.passages],
        }
        for passage, characters in zip(transcript.passages, outcome.value["characters"], strict=True):
            assert characters == [character for character in passage.text for _ in character.encode()]
        counts = {name: transcript.ids.count(marker.encode()) for name, marker in MARKERS.items()}
        assert counts == dict.fromkeys(MARKERS, 1) | {"assistant": 2}
        assert 0 not in transcript.ids


def test_hashing_gives_the_known_answers_and_equals_python() -> None:
    rng = Random("hash")
    cases = [("Go!", 8192), ("web search Search the web.", 8192), ("東京", 8)]
    cases += [(inputs.prompt(rng), 61) for _ in range(300)]
    vectors = [np.array(outcome.value) for outcome in run_driver("agent-parts", cases, part="hash")]

    go, search, nothing = vectors[:3]
    assert np.flatnonzero(go).tolist() == [4887, 6695, 7771]
    assert go[go > 0] == pytest.approx([0.57735] * 3, abs=1e-5)
    assert np.count_nonzero(search) == 50
    assert np.flatnonzero(search)[:5].tolist() == [16, 26, 178, 311, 349]
    assert search[search > 0][:5] == pytest.approx([0.1857] * 4 + [0.0928], abs=1e-4)
    assert not nothing.any()
    for case, vector in zip(cases, vectors, strict=True):
        np.testing.assert_allclose(vector, hash_text(*case), atol=1e-12)


def with_argument(schema: Any, **root: Any) -> dict[str, Any]:
    return {"name": "t", "parameters": {"properties": {"a": schema}, **root}}


ARGUMENTS = {"type": "object", "properties": {"b": {"type": "string"}, "10": True, "2": {}}, "required": ["2"]}
BOMB = {"$defs": {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 50} for n in range(3)} | {"3": {}}}
READABLE = [
    {"name": "bare"},
    {"name": "names", "description": None, "args": ["b", "1", "__proto__", "b"]},
    {"name": "localagent", "description": "d", "args": ["stale"], "schema": ARGUMENTS, "examples": ["x"]},
    {"type": "function", "function": {"name": "openai", "parameters": ARGUMENTS, "strict": True}},
    {"type": "function", "name": "responses", "schema": None, "parameters": ARGUMENTS},
    {"name": "mcp", "inputSchema": ARGUMENTS},
    {"type": "custom", "name": "anthropic", "input_schema": {}},
    with_argument({"pattern": r"^\(?a\\Z\-"}, required=["a"]),
    with_argument({"type": "number", "default": float("inf")}, required=["a"]),
    with_argument({"type": "integer", "minimum": 0, "exclusiveMinimum": True, "exclusiveMaximum": False}),
    with_argument({"type": "string", "required": True}),
    with_argument({"type": "integer", "exclusiveMinimum": 1, "maximum": 2}, required=["a"]),
]
# With what both messages must say.
UNFILLABLE = [
    ("yes", "in `a`, it needs a schema"),
    (False, "allows no value"),
    ({"not": {}}, "allows no value"),
    ({"allOf": [{"type": "string"}, {"type": "number"}]}, "allows no value"),
    ({"$ref": "#/properties/a"}, "more than 8 deep"),
    ({"$ref": "other.json"}, "`$ref` points at other.json"),
    ({"$ref": "#"}, "holds itself without end"),
    ({"$ref": "#/$defs/0"}, "too many alternatives"),
    ({"type": "array", "minItems": 10**12}, "too many alternatives"),
    ({"type": "object"}, "names no fields"),
    ({"type": "array", "items": {"type": "object"}}, "in `a.0`, the object names no fields"),
    ({"type": "object", "properties": {"b": {"minimum": "x"}}, "required": ["b"]}, "in `a.b`, `minimum` must be"),
    ({"type": "str"}, "`type` is none of"),
    ({"enum": []}, "none of its values"),
    ({"enum": [[1], 2], "type": "array"}, "none of its values"),
    ({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, "no number lies within"),
    ({"type": "number", "minimum": 3, "maximum": 2}, "no number lies within"),
    ({"minLength": 3, "maxLength": 2}, "`maxLength` leaves no room"),
    ({"format": "base64"}, "the format base64"),
    ({"type": "array", "contains": {}}, "`contains`"),
    ({"maxLength": None}, "`maxLength` must be a number"),
    ({"type": "array", "items": {"multipleOf": 0}}, "`multipleOf` must be a positive number"),
    ({"enum": "ab"}, "`enum` must be a list"),
    ({"anyOf": {}}, "`anyOf` must be a list"),
    ({"format": 1}, "`format` must be a string"),
    *(({"pattern": pattern}, "`pattern`") for pattern in (1, "(", "(?i)a", r"\p{L}")),
]
READABLE += [with_argument(schema, **BOMB) for schema, _ in UNFILLABLE]
UNREADABLE = [
    ([], "JSON object"),
    ("tool", "JSON object"),
    ({}, "`name`"),
    ({"name": ""}, "`name`"),
    ({"name": 1}, "`name`"),
    ({"name": "t", "description": 0}, "`description`"),
    ({"name": "t", "examples": "x"}, "`examples"),
    ({"name": "t", "examples": [1]}, "`examples"),
    ({"name": "t", "args": "a"}, "list"),
    ({"name": "t", "schema": []}, "JSON object"),
    ({"name": "t", "schema": {"properties": None}}, "`properties`"),
    ({"name": "t", "schema": {"type": "array"}}, "`type` must be object"),
    ({"type": "web_search"}, "(web_search) can never be called: its `type` is not function"),
    ({"type": "custom", "custom": {"name": "t"}}, "(t) can never be called: its `type` is not function"),
    (with_argument({}, required="a"), "`required`"),
    (with_argument({}, required=[""]), "`` is required, but is not among the properties"),
    (with_argument({}, required=["constructor"]), "`constructor` is required"),
    (with_argument({}, oneOf=[]), "allows no value"),
    (with_argument({}, minProperties=2), "`minProperties`"),
    (with_argument({"maximum": 10**400}), "not finite"),
    *((with_argument(schema, required=["a"], **BOMB), cause) for schema, cause in UNFILLABLE),
]


def test_tools_are_read_alike() -> None:
    rng = Random("tools")
    definitions = [*READABLE, *(inputs.definition(rng, "t") for _ in range(200))]
    outcomes = run_driver("agent-parts", [json.dumps(definition) for definition in definitions], part="readTool")
    for definition, outcome in zip(definitions, outcomes, strict=True):
        if outcome.code:
            cause = outcome.message.partition("can never be called: ")[2].removesuffix(". Correct its definition.")
            with pytest.raises(InputError, match=re.escape(f"can never be called: {cause}. Correct")):
                parse_catalogue([definition], "catalogue")
        else:
            assert outcome.value == parse_catalogue([definition], "catalogue")[0].model_dump()
    assert not any(outcome.code for outcome in outcomes[: len(READABLE)])
    assert 10 < sum(bool(outcome.code) for outcome in outcomes) < 80
    assert outcomes[2].value["args"] == ["b", "10", "2"]


def test_tools_are_refused_alike() -> None:
    outcomes = run_driver("agent-parts", [json.dumps(definition) for definition, _ in UNREADABLE], part="readTool")
    for (definition, cause), outcome in zip(UNREADABLE, outcomes, strict=True):
        with pytest.raises(InputError, match=re.escape(cause)):
            parse_catalogue([definition], "catalogue")
        assert outcome.code == "input", definition
        assert cause in outcome.message
