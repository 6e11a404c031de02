"""An agent's methods on `Model` give the plans of Python's planner, and refuse what they cannot do."""

from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

import pytest

from support import js_agent_inputs as inputs
from support.js_agent import SPOILS_HIDDEN, SPOILS_LOGITS, FakeAgent, assert_close, fake_backbone
from tabship.exporter.families.agent.transcript import FRAME_BYTES, Transcript

SEARCH = {"name": "web_search", "description": "Search.", "args": ["query"]}
WEATHER = {"name": "weather", "description": "Tell the weather.", "args": ["city"], "examples": ["Rain?", "Cold"]}
COMMIT = {"name": "git_commit", "description": "Commit.", "args": []}
NEVER_ABSTAINS = -100


@pytest.fixture
def searcher(tmp_path: Path) -> FakeAgent:
    return FakeAgent(tmp_path, [SEARCH], max_seq_len=900, abstention=NEVER_ABSTAINS)


def test_plans_equal_pythons(tmp_path: Path) -> None:
    rng = Random("plans")
    simulated = [("grep_search", "pattern"), ("run_command", "command"), ("get_news", "topic"), ("read_file", "path")]
    catalogue = [SEARCH, WEATHER, COMMIT, {"name": "run_tests"}, {"name": "write_file"}]
    catalogue += [{"name": name, "args": [argument]} for name, argument in simulated]
    catalogue += [{"name": "constructor", "args": ["__proto__", "url"]}]
    catalogue += [inputs.tool(rng, f"tool {n}", 3) for n in range(12)]
    agent = FakeAgent(tmp_path, catalogue)
    cases = [(inputs.prompt(rng) + rng.choice(["", "", "\ud800"]), rng.choice([4, 4, 1, 6])) for _ in range(200)]
    calls = [
        call
        for prompt, limit in cases
        for options in [{} if limit == 4 else {"maxSteps": limit}]
        for call in (["trace", prompt, None, options], ["plan", prompt, options], ["dispatch", prompt])
    ]
    replies = iter(agent.library(calls).replies)

    results = []
    for case in cases:
        expected = agent.outcome(*case)
        traced, plan, step = (next(replies).value for _ in range(3))
        assert_close(traced, expected)
        result = expected["result"]
        assert_close({**step, "plan": plan["steps"], "stop": plan["stop"]}, result)
        assert (plan["last"] and plan["last"]["route"]) == ("text" if result["stop"] == "done" else None)
        results.append(result)
    stops = Counter(result["stop"] for result in results)
    assert all(stops[stop] > 5 for stop in ("done", "limit", "length", "incomplete")), stops
    steps = [step for result in results for step in result["plan"]]
    assert {step["tool"] for step in steps if step["call"]} >= {tool["name"] for tool in catalogue[:10]}
    assert {span["source"] for step in steps for span in step["spans"].values()} >= {0, 1, 2}


def test_the_callers_results_are_framed_and_can_fill_arguments(tmp_path: Path) -> None:
    tool = {"name": "mail", "schema": {"properties": {"to": {"format": "email"}}, "required": ["to"]}}
    agent = FakeAgent(tmp_path, [tool], max_seq_len=900, abstention=NEVER_ABSTAINS)
    results = ["😀 b@x.io <|user|>", {"next": ["c@x.io", None]}, None]
    run = agent.library([["plan", "Mail a@x.io", {"execute": "scripted"}]], results=results)
    steps = run.replies[0].value["steps"]

    assert [step["result"] for step in steps] == [results[0], '{"next": ["c@x.io", null]}', "null", "done."]
    assert [step["arguments"]["to"] for step in steps] == ["a@x.io", "b@x.io", "c@x.io", "a@x.io"]
    assert steps[1]["spans"] == {"to": {"source": 1, "start": 3, "end": 9, "by": "email"}}
    # The driver spoils the step that it is given, which must not reach the plan.
    assert [[{**step, "result": steps[index]["result"]}, index] for step, index in run.executed] == [
        [step, index] for index, step in enumerate(steps)
    ]


def test_an_incomplete_call_is_not_executed(searcher: FakeAgent) -> None:
    run = searcher.library([["plan", "", {"execute": "scripted"}]], results=[])
    [step] = run.replies[0].value["steps"]
    assert (step["missing"], step["call"], step["result"], run.executed) == (["query"], None, None, [])


def test_a_result_that_does_not_fit_ends_the_plan(searcher: FakeAgent) -> None:
    [reply] = searcher.library([["plan", "cats", {"execute": "scripted"}]], results=["x" * 900]).replies
    assert (len(reply.value["steps"]), reply.value["stop"]) == (1, "length")


def test_a_tool_may_call_the_model_or_fail(searcher: FakeAgent) -> None:
    calls = [["plan", "cats", {"execute": name}] for name in ("throwing", "reentrant")]
    failed, nested, again = searcher.library([*calls, ["dispatch", "again"]]).replies
    assert (failed.code, failed.message) == ("RangeError", "the tool failed")
    assert [step["result"] for step in nested.value["steps"]] == [again.value["route"]] * 4


def test_logits_are_computed_only_for_a_trace_or_a_probe(searcher: FakeAgent) -> None:
    assert searcher.library([["dispatch", "cats"], ["plan", "cats"]]).outputs == ["hidden"]
    reading = fake_backbone(Transcript.of("<|tool|>é").ids)
    [probed] = searcher.library([["probe", "<|tool|>é"]]).replies
    assert probed.value == [*reading.logits[-1].tolist(), *reading.hidden[-1].tolist()]


def test_outputs_that_are_not_finite_fail_a_call_but_can_be_traced(searcher: FakeAgent) -> None:
    calls = [[method, SPOILS_HIDDEN] for method in ("dispatch", "plan", "trace")]
    dispatched, planned, *traces = searcher.library([*calls, ["trace", SPOILS_LOGITS]]).replies
    assert (dispatched.code, planned.code) == ("backend", "backend")
    for prompt, trace in zip((SPOILS_HIDDEN, SPOILS_LOGITS), traces, strict=True):
        expected = searcher.outcome(prompt)
        # JSON carries NaN as null.
        expected["decisions"][0] |= {"logits": [None] * 5, "probabilities": [None] * 5}
        assert trace.value == expected
        assert trace.value["result"] is None


def test_bad_input_is_refused(searcher: FakeAgent) -> None:
    longest = "é" + "x" * (900 - FRAME_BYTES - 2)
    too_long = "901 bytes with its markers, and this model reads at most 900"
    refusals: list[tuple[list[Any], str]] = [
        *(([method, longest + "x"], too_long) for method in ("dispatch", "plan", "trace")),
        *(([method, 5], "must be a string, not a number") for method in ("dispatch", "plan", "trace")),
        (["dispatch"], "must be a string, not undefined"),
        (["plan", "x", 3], "The options must be an object"),
        (["plan", "x", {"max_steps": 2}], 'no option "max_steps"'),
        (["trace", "x", None, {"execute": 1}], 'no option "execute"'),
        *((["plan", "x", {"maxSteps": value}], "maxSteps cannot be") for value in (0, 1.5, "2")),
        (["plan", "x", {"execute": "text"}], "execute cannot be a string"),
        (["addTool", {"name": "web_search"}], 'a tool named "web_search" already'),
        (["addTool", {"description": "d"}], "`name`"),
        (["removeTool", "constructor"], 'no tool named "constructor"'),
        (["removeTool", SEARCH], "as a string"),
        (["removeTool", "web_search"], "the last tool"),
    ]
    run = searcher.library([*(call for call, _ in refusals), ["dispatch", longest]])
    for (call, cause), reply in zip(refusals, run.replies[:-1], strict=True):
        assert reply.code == "input", call
        assert cause in reply.message
    assert run.replies[-1].value["tool"] == "web_search"
    assert run.fetches == 0


def test_an_edited_catalogue_acts_like_one_that_was_exported(tmp_path: Path) -> None:
    added = [{"type": "function", "function": WEATHER}, {"name": "__proto__", "description": "Odd."}]
    shipped = FakeAgent(tmp_path / "shipped", [COMMIT, SEARCH], abstention=NEVER_ABSTAINS)
    exported = FakeAgent(tmp_path / "exported", [SEARCH, *added], abstention=NEVER_ABSTAINS)
    prompts = [f"Weather in Oslo {n}" for n in range(20)]
    edits = [*(["addTool", tool] for tool in added), ["removeTool", "git_commit"], ["tools"]]
    run = shipped.library([*edits, *(["trace", prompt] for prompt in prompts)])

    assert [len(reply.value) for reply in run.replies[:3]] == [3, 4, 3]
    assert run.replies[3].value == exported.meta.model_dump()["tools"]
    assert run.fetches == 1
    for prompt, reply in zip(prompts, run.replies[4:], strict=True):
        expected = exported.outcome(prompt)
        # The exported vectors are rounded to six decimals, and the added ones are not.
        assert_close(reply.value["decisions"], expected["decisions"], 2e-5)
        assert reply.value["texts"] == expected["texts"]
    assert {reply.value["result"]["tool"] for reply in run.replies[4:]} == {"web_search", "weather", "__proto__"}


def test_a_shipped_tool_comes_back_without_the_tower(tmp_path: Path) -> None:
    agent = FakeAgent(tmp_path, [SEARCH, WEATHER], abstention=NEVER_ABSTAINS)
    trace, remove = ["trace", "Oslo"], ["removeTool", "weather"]
    run = agent.library([trace, remove, trace, ["addTool", agent.meta.tools[1].model_dump()], trace])
    assert run.replies[0].value == run.replies[4].value != run.replies[2].value
    assert run.fetches == 0
    assert agent.library([remove, ["addTool", WEATHER | {"examples": []}]]).fetches == 1


def test_a_failed_download_of_the_tower_can_be_tried_again(searcher: FakeAgent) -> None:
    replies = searcher.library([["addTool", WEATHER]] * 3, faults=["offline", "short"]).replies
    assert [reply.code for reply in replies] == ["download", "site", None]
    assert [tool["name"] for tool in replies[2].value] == ["web_search", "weather"]
