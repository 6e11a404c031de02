"""Drives the playground of a real, tiny site as a person would."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.visitor import SLOW_MS, loaded_page, overflow_px, watch_for_faults

LARGE_FILE = re.compile(r"\.(onnx|data|bin|wasm)$|tokenizer\.json$")
MARKUP = "<img src=x><b>bold</b>"


def visit(page, url, state="idle"):
    page.goto(url)
    page.wait_for_selector(f"body[data-state={state}]")


def run(page):
    page.click("#run")
    page.wait_for_selector("#run[aria-disabled=false]")


def press(page, group, name):
    page.get_by_role("group", name=group).get_by_role("button", name=name, exact=True).click()


def write_questions(page, questions):
    press(page, "Questions view", "JSON")
    page.fill("#questions-json", questions if isinstance(questions, str) else json.dumps(questions))


def read_questions(page):
    press(page, "Questions view", "JSON")
    return page.input_value("#questions-json")


@pytest.fixture(scope="module")
def examples(site):
    return json.loads((site / "examples.json").read_text(encoding="utf-8"))["examples"]


@pytest.fixture
def idle(page, site_url):
    """The page before any download. A script error or a breach of its security policy fails the test."""
    with watch_for_faults(page):
        visit(page, site_url)
        yield page


@pytest.fixture
def loaded(browser, site_url, examples):
    """A page that tests share, to load the model only once. Picking an example resets its editors."""
    page = loaded_page(browser, site_url)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_role("radio", name=examples[1]["name"]).check()
    page.get_by_role("radio", name=examples[0]["name"]).check()
    press(page, "Questions view", "Form")
    return page


def test_recorded_answers_play_back_without_a_download(page, site_url, examples):
    requested = []
    page.context.on("request", lambda request: requested.append(request.url))
    visit(page, site_url)

    for example in examples:
        page.get_by_role("radio", name=example["name"]).check()
        answers = example["result"]["answers"]
        expect(page.locator(".answer h3")).to_have_text(list(answers))
        shown = [float(text.rstrip("%")) / 100 for text in page.locator(".top .amount").all_text_contents()]
        assert shown == pytest.approx([answer["answer_confidence"] for answer in answers.values()], abs=1e-3)
        expect(page.locator("#stale")).to_be_empty()

    expect(page.locator("#answers[data-source=recorded]")).to_contain_text("From PyTorch, not computed here")
    expect(page.locator("#load")).to_contain_text("MB download")
    assert [url for url in requested if LARGE_FILE.search(url) or not url.startswith(site_url)] == []


def test_the_keyboard_alone_loads_and_runs_and_a_reload_does_not(idle):
    for _ in range(60):
        idle.keyboard.press("Tab")
        if idle.evaluate("document.activeElement.id") == "run":
            break
    idle.keyboard.press("Enter")
    idle.wait_for_selector("#answers[data-source=live]")
    expect(idle.locator("#run")).to_be_focused()
    expect(idle.locator(".origin")).to_contain_text("WASM · int8 weights, expanded · fp32 compute")

    idle.locator("#state").press("x")
    expect(idle.locator("#stale")).to_contain_text("Out of date")
    idle.keyboard.press("Control+Enter")
    expect(idle.locator("#stale")).to_be_empty(timeout=SLOW_MS)

    idle.select_option("#variant", "fp32")
    idle.wait_for_selector("body[data-state=idle]")
    assert idle.evaluate("window.tabship") is None
    expect(idle.locator("#loader-detail")).to_contain_text("fp32 weights")

    idle.select_option("#variant", "")
    idle.reload()
    idle.wait_for_selector("body[data-state=idle]")
    expect(idle.locator("#load")).to_contain_text("cached")


def test_a_live_example_is_compared_with_its_recording(loaded, examples):
    loaded.dblclick("#run")
    loaded.wait_for_selector("#answers[data-source=live]")
    loaded.wait_for_selector("#run[aria-disabled=false]")
    comparison = re.search(r"of (\d+) top answers match .* Δp ([\d.e-]+)\.", loaded.text_content(".match"))
    assert int(comparison[1]) == len(examples[0]["result"]["answers"])
    assert float(comparison[2]) < 0.05
    expect(loaded.locator("#run-error")).to_be_empty()


def test_a_question_built_in_the_form_is_answered_and_gated(loaded):
    loaded.click("#add-question")
    card = loaded.locator(".question").last
    card.get_by_label("Question id").fill("floor")
    card.get_by_label("Instructions").fill("Which floor?")
    card.get_by_label("Question type").select_option("choice")
    card.get_by_role("button", name="Add option").click()
    for number, label in enumerate(["10", "2", "roof"], start=1):
        card.get_by_label(f"Label of option {number}").fill(label)
    loaded.select_option("#gate", "fixed")
    loaded.fill("#threshold", "1")
    run(loaded)

    answer = loaded.locator(".answer").last
    expect(answer.locator("h3")).to_have_text("floor")
    expect(answer.locator(".bars [dir]")).to_have_text(["10", "2", "roof"])
    expect(answer).to_contain_text("Abstained")
    expect(loaded.locator(".match")).to_have_count(0)


def test_the_form_keeps_what_only_json_can_say(idle):
    questions = {
        "9": {
            "type": "choice",
            "instructions": {"limit": 149.0},
            "criteria": {"3": "three", "1": None, "2": ["two"]},
            "option_order": [2, 0, 1],
        },
        "1": {"type": "noul", "instructions": "Fine?", "labels": {"false": "bad", "true": "good"}},
        "odd": {"type": "rank"},
    }
    write_questions(idle, questions)
    press(idle, "Questions view", "Form")
    assert json.dumps(json.loads(read_questions(idle))) == json.dumps(questions)

    press(idle, "Questions view", "Form")
    choice, noul = idle.locator(".question").all()[:2]
    choice.locator("summary").click()
    choice.get_by_label("Remove option 1").click()
    noul.get_by_label("Question type").select_option("score")
    noul.get_by_label("Question type").select_option("noul")
    del questions["9"]["criteria"]["3"]
    questions["9"]["option_order"] = [1, 0]
    assert json.dumps(json.loads(read_questions(idle))) == json.dumps(questions)


def test_mistakes_are_named_before_any_download_and_lose_nothing(idle, examples):
    idle.get_by_label("Question id").nth(0).fill("twin")
    idle.get_by_label("Question id").nth(1).fill("twin")
    run(idle)
    expect(idle.locator("#run-error")).to_contain_text('Two questions have the id "twin"')
    idle.get_by_label("Question id").nth(1).fill("other")

    broken = '{\n  "a": oops}'
    write_questions(idle, broken)
    run(idle)
    expect(idle.locator("#run-error")).to_contain_text("line 2, column 8")
    expect(idle.locator("body")).to_have_attribute("data-state", "idle")
    press(idle, "Questions view", "Form")
    expect(idle.locator("#questions-json")).to_be_visible()

    idle.get_by_role("radio", name=examples[1]["name"]).check()
    expect(idle.locator("#run-error")).to_be_empty()
    idle.get_by_role("radio", name="Your edits").check()
    expect(idle.locator("#questions-json")).to_have_value(broken)
    expect(idle.locator("#stale")).to_contain_text("Out of date")


def test_blank_questions_and_options_are_refused_before_any_download(idle):
    for question, problem in (
        ({"type": "noul", "instructions": " "}, "asks nothing"),
        ({"type": "choice", "instructions": "Which?", "criteria": ["one", ""]}, "blank option"),
    ):
        write_questions(idle, {"q": question})
        run(idle)
        expect(idle.locator("#run-error")).to_contain_text(problem)
    expect(idle.locator("body")).to_have_attribute("data-state", "idle")


def test_editing_an_example_overwrites_no_earlier_edits(idle, examples):
    idle.fill("#state", "Mine")
    idle.get_by_role("radio", name=examples[1]["name"]).check()
    idle.fill("#state", "Another")
    for name, text in (("Your edits", "Mine"), ("Edits 2", "Another")):
        idle.get_by_role("radio", name=name).check()
        expect(idle.locator("#state")).to_have_value(text)


def test_a_refused_question_does_not_break_the_next_run(loaded):
    write_questions(loaded, {"q": {"type": "rank", "instructions": "Order these"}})
    run(loaded)
    expect(loaded.locator("#run-error")).to_contain_text("rank")
    write_questions(loaded, {"q": {"type": "noul", "instructions": "Fine?"}})
    run(loaded)
    expect(loaded.locator("#run-error")).to_be_empty()
    expect(loaded.locator("#answers[data-source=live] h3")).to_have_text(["q"])


def test_markup_stays_text(loaded):
    loaded.fill("#state", MARKUP)
    write_questions(loaded, {MARKUP: {"type": "choice", "instructions": MARKUP, "criteria": [MARKUP]}})
    press(loaded, "Questions view", "Form")
    run(loaded)
    expect(loaded.locator(".answer :is(h3, .verdict, .asked, .bars [dir])")).to_have_text([MARKUP] * 4)
    expect(loaded.locator("main :is(img, b)")).to_have_count(0)


def test_a_long_state_is_reported_as_truncated_until_it_is_scanned(loaded):
    loaded.fill("#state", "The parcel is late again. " * 60)
    run(loaded)
    expect(loaded.locator("#answers")).to_contain_text(re.compile(r"Truncated: .* lost up to \d+ tokens"))

    loaded.check("#scan")
    run(loaded)
    expect(loaded.locator(".answer").first).to_contain_text(re.compile(r"Window \d+ of \d+"))
    expect(loaded.locator("#answers")).not_to_contain_text("Turn on")


def test_nothing_overflows_a_phone(loaded):
    loaded.set_viewport_size({"width": 360, "height": 740})
    assert overflow_px(loaded) == 0

    word = "w" * 80
    loaded.fill("#state", word)
    write_questions(loaded, {word: {"type": "choice", "instructions": word, "criteria": [word, "b"]}})
    press(loaded, "Questions view", "Form")
    loaded.locator(".question summary").click()
    run(loaded)
    expect(loaded.locator(".answer h3")).to_have_text([word])
    assert overflow_px(loaded) == 0


def test_a_refused_option_can_be_put_right_on_the_page(page, site_url):
    visit(page, f"{site_url}?variant=int3", state="error")
    expect(page.locator("#error")).to_contain_text("int8, fp16, fp32")
    expect(page.locator("#answers")).to_have_attribute("data-source", "recorded")
    page.select_option("#variant", "int8")
    page.wait_for_selector("body[data-state=idle]")
    expect(page.locator("#error")).to_be_empty()


def test_a_failed_download_can_be_tried_again(idle):
    idle.context.route(LARGE_FILE, lambda route: route.fulfill(status=404))
    idle.fill("#state", "Keep this.")
    run(idle)
    expect(idle.locator("body")).to_have_attribute("data-state", "error")
    expect(idle.locator("#error")).to_contain_text("404")
    expect(idle.locator("#run-error")).to_contain_text("404")

    idle.context.unroute(LARGE_FILE)
    run(idle)
    expect(idle.locator("#answers")).to_have_attribute("data-source", "live")
    expect(idle.locator("#error")).to_be_empty()
    expect(idle.locator("#state")).to_have_value("Keep this.")


def test_the_proof_claims_only_what_ran(page, site, site_url):
    report = json.loads((site / "verdicts.json").read_text(encoding="utf-8"))
    passed = report["verdicts"][0] | {"status": "passed", "cut": True, "emulated": False}
    passed["metrics"]["changed_tops"] = 0
    skipped = passed | {"status": "not run", "cut": False, "cases": 0, "metrics": None, "reason": "No adapter."}
    page.route("**/verdicts.json", lambda route: route.fulfill(json=report))

    report["verdicts"] = [passed, skipped]
    visit(page, site_url)
    expect(page.locator("#proof tbody .tag")).to_have_text(["passed", "cut", "not run"])
    expect(page.locator("#proof .good")).to_have_count(1)
    expect(page.locator("#proof tbody").last).to_contain_text("No adapter.")

    report["verdicts"] = []
    visit(page, site_url)
    expect(page.locator("#proof")).to_contain_text("No parity gate has run")
