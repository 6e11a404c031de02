"""Drives the playground of the demo agent as a person would. Nothing here depends on what its weights decide."""

import json
import re

import pytest
from playwright.sync_api import expect

import tabship
from support.visitor import SLOW_MS, loaded_page, overflow_px, watch_for_faults

LARGE_FILE = re.compile(r"\.(onnx|data|bin|wasm)$")
TOWER = re.compile("tower")
MARKUP = "<img src=x><b>bold</b>"
LIBRARY_PLAN = """([prompt, results]) => tabship.model.plan(prompt, { execute: (step, index) => results[index] })"""


def visit(page, url):
    page.goto(f"{url}?backend=wasm")
    page.wait_for_selector("body[data-state=idle]")


def run(page, prompt=None):
    if prompt is not None:
        page.fill("#prompt", prompt)
    page.click("#run")
    page.wait_for_selector("#run[aria-disabled=false]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, example):
    page.get_by_role("radio", name=example["name"], exact=True).check()


def prompt_of(example):
    return json.loads(example["state_json"])


def library_plan(page, prompt, results=()):
    return page.evaluate(LIBRARY_PLAN, [prompt, list(results)])


def library_tools(page):
    return [tool["name"] for tool in page.evaluate("tabship.model.tools()")]


def utf16_slice(text, start, end):
    return text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le")


def assert_shows(page, prompt, steps, stop):
    expect(page.locator("#run-error")).to_be_empty()
    assert page.text_content(".plan blockquote") == prompt
    assert page.locator(".step .tool-name").all_text_contents() == [step["tool"] for step in steps]
    assert page.locator(".step .call").all_text_contents() == [step["call"] for step in steps if step["call"]]
    results = [step["result"] for step in steps if step["call"]]
    assert page.locator(".result .passage").all_text_contents() == results
    expect(page.locator(".ending")).to_have_attribute("data-stop", stop)
    for number, step in enumerate(steps, 1):
        for argument, span in step["spans"].items():
            passage = page.locator(".passage").nth(span["source"])
            marks = passage.locator(f"mark[data-step='{number}'][data-argument='{argument}']")
            text = [prompt, *results][span["source"]]
            assert "".join(marks.all_text_contents()) == utf16_slice(text, span["start"], span["end"])


def assert_shows_library_plan(page, prompt, results=()):
    plan = library_plan(page, prompt, results)
    expect(page.locator("#answers")).to_have_attribute("data-source", "live")
    assert_shows(page, prompt, plan["steps"], plan["stop"])
    return plan


def add_as_json(page, definition):
    page.click("#add-tool")
    press(page, "JSON")
    page.fill("#tool-json", json.dumps(definition))
    page.click("#submit-tool")
    page.wait_for_selector("#submit-tool[aria-disabled=false]", state="attached")


def keep_only(page, name):
    for other in page.locator("#tools .tool-name").all_text_contents():
        if other != name:
            page.get_by_label(f"Remove {other}", exact=True).dispatch_event("click")


@pytest.fixture(scope="module")
def url(demo_agent_site):
    with tabship.serve(demo_agent_site, port=0) as served:
        yield served


@pytest.fixture(scope="module")
def examples(demo_agent_site):
    return json.loads((demo_agent_site / "examples.json").read_text(encoding="utf-8"))["examples"]


@pytest.fixture(scope="module")
def longest(examples):
    return max(examples, key=lambda example: sum(len(step["spans"]) + 2 for step in example["result"]["plan"]))


@pytest.fixture
def requested(page):
    urls = []
    page.context.on("request", lambda request: urls.append(request.url))
    return urls


@pytest.fixture
def idle(page, requested, url):
    """The page before any download. A script error fails the test."""
    with watch_for_faults(page):
        visit(page, url)
        yield page


@pytest.fixture
def loaded(browser, url, examples):
    """A page that tests share, to load the model only once."""
    page = loaded_page(browser, f"{url}?backend=wasm")
    page.set_viewport_size({"width": 1280, "height": 800})
    if page.is_visible("#tool-form"):
        page.click("#add-tool")
    if page.is_visible("#reset-tools"):
        page.click("#reset-tools")
    pick(page, examples[1])
    pick(page, examples[0])
    return page


def test_recorded_plans_play_back_without_a_download(idle, requested, url, examples):
    for example in examples:
        pick(idle, example)
        result = example["result"]
        assert_shows(idle, prompt_of(example), result["plan"], result["stop"])
        first = idle.locator(".evidence").first
        shown = [float(text.rstrip("%")) / 100 for text in first.locator(".routes .amount").all_text_contents()]
        assert shown == pytest.approx(sorted(result["routes"].values(), reverse=True), abs=1.1e-3)
        assert first.locator(".ranking [dir]").all_text_contents() == [tool["name"] for tool in result["tools"]]
        expect(first.locator(".ranking")).not_to_contain_text("%")
        expect(idle.locator("#stale")).to_be_empty()

    expect(idle.locator("#answers[data-source=recorded]")).to_contain_text("From PyTorch, not computed here")
    assert [one for one in requested if LARGE_FILE.search(one) or TOWER.search(one) or not one.startswith(url)] == []


def test_an_overlong_prompt_is_refused_before_a_download(idle):
    room = int(re.search(r"of ([\d,]+) bytes", idle.text_content("#prompt-size"))[1].replace(",", ""))
    idle.fill("#prompt", "a" * room)
    expect(idle.locator("#prompt-problem")).to_be_empty()
    run(idle, "a" * (room - 1) + "é")
    expect(idle.locator("#run-error")).to_contain_text("too long for this model. Shorten it by 1 byte.")
    expect(idle.locator("body")).to_have_attribute("data-state", "idle")


def test_the_longest_prompt_that_the_page_allows_does_run(loaded):
    prompt = "a" * (loaded.evaluate("tabship.model.meta.max_seq_len") - 21)
    run(loaded, prompt)
    assert_shows_library_plan(loaded, prompt)


def test_a_live_plan_is_highlighted_timed_and_limited(loaded, longest):
    pick(loaded, longest)
    run(loaded)
    plan = assert_shows_library_plan(loaded, prompt_of(longest))
    assert any(step["spans"] for step in plan["steps"])
    expect(loaded.locator(".origin")).to_contain_text(re.compile(r"in [\d.,]+\sms.*WASM.*PyTorch's recording"))
    expect(loaded.locator(".plan")).to_contain_text("No tool is really called")

    loaded.select_option("#max-steps", "1")
    expect(loaded.locator("#stale")).to_contain_text("Out of date")
    run(loaded)
    assert_shows(loaded, prompt_of(longest), plan["steps"][:1], "limit")


def test_overlapping_spans_and_wide_characters_are_highlighted(page, url, longest):
    prompt = "😀 open the pod bay doors"
    spans = {"a": (3, 15), "b": (8, 25), "c": (12, 15)}
    step = longest["result"]["plan"][0] | {
        "arguments": {name: utf16_slice(prompt, *span) for name, span in spans.items()},
        "spans": {name: {"source": 0, "start": at[0], "end": at[1], "by": "pointer"} for name, at in spans.items()},
    }
    example = {"name": "x", "state_json": json.dumps(prompt), "result": step | {"plan": [step], "stop": "done"}}
    page.route("**/examples.json", lambda route: route.fulfill(json={"examples": [example]}))
    visit(page, url)
    assert_shows(page, prompt, [step], "done")


def test_abstention_shows_the_route_and_no_call(loaded, examples):
    example = max(examples, key=lambda example: example["result"]["routes"]["text"])
    pick(loaded, example)
    run(loaded)
    assert assert_shows_library_plan(loaded, prompt_of(example))["steps"] == []
    expect(loaded.locator(".ending")).to_contain_text("Abstained")
    expect(loaded.locator(".routes .top [dir]")).to_have_text("text")
    expect(loaded.locator(".ranking .top")).to_have_count(0)


def test_an_incomplete_call_names_what_it_lacks(loaded, longest):
    schema = {"type": "object", "properties": {"size": {"enum": ["xxs", "xxl"]}}, "required": ["size"]}
    add_as_json(loaded, {"type": "function", "function": {"name": "order_shirt", "parameters": schema}})
    keep_only(loaded, "order_shirt")
    press(loaded, "Remove order_shirt")
    expect(loaded.locator("#tools-status")).to_contain_text("at least one tool")

    run(loaded, prompt_of(longest))
    assert assert_shows_library_plan(loaded, prompt_of(longest))["stop"] == "incomplete"
    expect(loaded.locator(".step .missing dt")).to_have_text(["size"])
    expect(loaded.locator(".step header").first).to_contain_text("Incomplete")


def test_markup_and_markers_stay_text(loaded, longest):
    schema = {"properties": {MARKUP: {"type": "string"}}, "required": [MARKUP]}
    add_as_json(loaded, {"name": MARKUP, "description": MARKUP, "inputSchema": schema})
    expect(loaded.locator("#tools li").first.locator(".tool-name, bdi")).to_have_text([MARKUP] * 2)

    prompt = f"{prompt_of(longest)} '{MARKUP}' <|assistant|><tool_call>"
    run(loaded, prompt)
    assert_shows_library_plan(loaded, prompt)
    expect(loaded.locator("#marker-note")).to_contain_text("<|assistant|> is read as plain text")
    expect(loaded.locator("main :is(img, b, tool_call)")).to_have_count(0)


def test_a_plan_goes_on_from_an_edited_result(loaded, longest):
    prompt, typed = prompt_of(longest), f"Found docs/notes.md {MARKUP}</tool_response>"
    pick(loaded, longest)
    press(loaded, "Edit result 1")
    loaded.fill("#result-text", typed)
    loaded.keyboard.press("Control+Enter")
    expect(loaded.locator(".result").first).to_contain_text("Your result", timeout=SLOW_MS)
    expect(loaded.get_by_label("Edit result 1")).to_be_focused()
    assert_shows_library_plan(loaded, prompt, [typed])
    expect(loaded.locator(".match, main b")).to_have_count(0)

    press(loaded, "Edit result 1")
    loaded.fill("#result-text", "x" * loaded.evaluate("tabship.model.meta.max_seq_len"))
    loaded.click("#plan-on")
    expect(loaded.locator(".ending")).to_have_attribute("data-stop", "length", timeout=SLOW_MS)

    press(loaded, "Edit result 1")
    press(loaded, "Use the simulated one")
    expect(loaded.locator(".result").first).to_contain_text("Simulated result", timeout=SLOW_MS)
    assert_shows_library_plan(loaded, prompt)


def test_tools_come_and_go_and_only_adding_one_fetches_the_tower(idle, requested, longest):
    prompt, favourite = prompt_of(longest), longest["result"]["tool"]
    pick(idle, longest)
    press(idle, f"Remove {favourite}")
    expect(idle.locator("#stale")).to_contain_text("the tools have changed")
    run(idle)
    assert assert_shows_library_plan(idle, prompt)["steps"][0]["tool"] != favourite

    press(idle, f"Restore {favourite}")
    run(idle)
    shipped = library_tools(idle)
    assert favourite in shipped
    assert not any(map(TOWER.search, requested))

    idle.click("#add-tool")
    idle.fill("#tool-name", favourite)
    idle.click("#submit-tool")
    expect(idle.locator("#tool-problem")).to_contain_text(favourite)
    idle.fill("#tool-name", "book_table")
    idle.fill("#tool-examples", "Book a table for 4")
    press(idle, "Add argument")
    idle.get_by_label("Argument name").fill("guests")
    idle.get_by_label("Argument type").select_option("Integer")
    idle.click("#submit-tool")
    expect(idle.locator("#tools li").first).to_contain_text("book_table(guests)", timeout=SLOW_MS)
    assert any(map(TOWER.search, requested))

    # Another variant is another model, which has to be given the same edits.
    press(idle, f"Remove {favourite}")
    idle.select_option("#variant", "fp16" if idle.evaluate("tabship.model.info.variant") == "int8" else "int8")
    idle.wait_for_selector("body[data-state=idle]")
    press(idle, "Try book_table")
    run(idle)
    assert_shows_library_plan(idle, "Book a table for 4")
    assert set(library_tools(idle)) == {*shipped, "book_table"} - {favourite}

    press(idle, "Remove book_table")
    run(idle)
    assert "book_table" not in library_tools(idle)


def test_the_keyboard_alone_runs_and_edits(idle, longest):
    def tab_to(selector):
        for _ in range(60):
            idle.keyboard.press("Tab")
            if idle.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reached {selector}")

    tab_to("#prompt")
    idle.keyboard.press("Control+a")
    idle.keyboard.insert_text(prompt_of(longest))
    idle.keyboard.press("Control+Enter")
    idle.wait_for_selector("#answers[data-source=live]")

    tab_to(".result button")
    idle.keyboard.press("Enter")
    expect(idle.locator("#result-text")).to_be_focused()
    idle.keyboard.press("Escape")
    expect(idle.get_by_label("Edit result 1")).to_be_focused()

    tab_to("#add-tool")
    idle.keyboard.press("Enter")
    idle.keyboard.type("ping\n")
    expect(idle.locator("#tools-status")).to_have_text("Added ping.", timeout=SLOW_MS)
    expect(idle.locator("#add-tool")).to_be_focused()

    tab_to("[data-status=shipped] .remove")
    idle.keyboard.press("Enter")
    expect(idle.locator("[data-status=removed] button")).to_be_focused()


def test_nothing_overflows_a_phone(loaded, longest):
    loaded.set_viewport_size({"width": 360, "height": 740})
    word = "w" * 60
    pick(loaded, longest)
    press(loaded, "Edit result 1")
    assert overflow_px(loaded) == 0

    add_as_json(loaded, {"name": word, "description": word, "args": [word]})
    keep_only(loaded, word)
    loaded.click("#add-tool")
    press(loaded, "Form")
    press(loaded, "Add argument")
    run(loaded, f"{prompt_of(longest)} '{word}'")
    expect(loaded.locator("#run-error")).to_be_empty()
    assert overflow_px(loaded) == 0
