"""Drives the playgrounds of tiny text encoders as a person would."""

import shutil

import pytest
from playwright.sync_api import expect

import tabship
from support.files import editing_json, reseal
from support.text_exports import text_export
from support.visitor import answer_as_pytorch, arrive, press_run, settle, watch_for_faults
from tabship.exporter.vocabulary.scripts import Scripts

MARKUP = "<img src=x><b>bold</b>"
LONG_TEXT = "The night ferry left the harbour late. " * 40
KINDS = ["nli", "multi-label", "regression", "embedder", "cross-encoder", "tagger", "extractor"]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    exports = [shutil.copytree(text_export(kind, tmp_path_factory), folder / kind) for kind in KINDS]
    with editing_json(folder / "multi-label/meta.json") as meta:
        meta["notice"] = MARKUP
    reseal(folder / "multi-label")
    with editing_json(folder / "tagger/meta.json") as meta:
        meta["scripts"] = Scripts.named("latin").model_dump()
    reseal(folder / "tagger")
    tabship.bundle(exports, folder / "site")
    with tabship.serve(folder / "site", port=0) as address:
        yield address


@pytest.fixture
def visit(page, url):
    """A script error or a breach of the page's security policy fails the test."""
    with watch_for_faults(page):
        yield lambda kind: arrive(page, f"{url}?model={kind}")


def mode(page, name):
    return page.get_by_role("group", name="Input", exact=True).get_by_role("button", name=name)


def turn_to(page, kind):
    page.select_option("#model", kind)
    expect(page.locator("#snippet")).to_contain_text(f'model: "{kind}"')
    assert settle(page) == "idle"


def numbers(page, selector):
    return [float(text.replace("−", "-").removesuffix("%")) for text in page.locator(selector).all_text_contents()]


def test_every_example_is_on_show_before_any_download_and_fits_a_phone(page, visit):
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 340, "height": 700})
    visit(KINDS[0])
    for kind in KINDS[::-1]:
        turn_to(page, kind)
        shown = set()
        chips = page.get_by_role("radio").all()
        for chip in chips:
            chip.check()
            shown.add(page.text_content("#answers[data-source=recorded]:not([data-stale]) .answers-body"))
            assert page.evaluate("document.documentElement.scrollWidth") <= 340
        assert len(shown) == len(chips) > 2
        assert page.text_content("#model-notice") == (MARKUP if kind == "multi-label" else "")
    assert [name for name in requests if name.endswith((".onnx", ".data", ".wasm", "tokenizer.json"))] == []


def test_an_entailment_model_takes_pairs_single_texts_and_questions(visit):
    page = visit("nli")
    expect(page.get_by_label("Hypothesis")).to_be_visible()
    answer_as_pytorch(page)
    assert sum(numbers(page, ".bars .amount")) == pytest.approx(100, abs=0.2)
    assert page.text_content(".verdict") == page.text_content(".bars .top > span")

    mode(page, "One text").click()
    expect(page.locator("#stale")).to_contain_text("the inputs have changed")
    page.fill("#text", LONG_TEXT)
    assert press_run(page) == ""
    expect(page.locator(".answers-body .notice", has_text="Truncated")).to_contain_text("96 tokens")

    mode(page, "Questions").click()
    assert page.input_value("#state") == LONG_TEXT
    assert press_run(page) == ""
    expect(page.locator(".answers-body .notice", has_text="Truncated")).to_contain_text(
        "did not fit beside “question_1”"
    )

    page.get_by_role("radio", name="Support message").check()
    answer_as_pytorch(page)
    assert page.locator(".answer h3").all_text_contents() == ["desk", "unhappy", "urgency"]

    page.get_by_role("radio", name="Your edits").check()
    turn_to(page, "regression")
    expect(mode(page, "Questions")).to_be_hidden()
    assert page.input_value("#text") == LONG_TEXT
    expect(page.locator("#stale")).to_contain_text("from nli")


def test_several_labels_and_a_value_are_shown_as_such(visit):
    page = visit("multi-label")
    answer_as_pytorch(page)
    scores = dict(zip(["billing", "delivery", "urgent", "praise"], numbers(page, ".bars .amount"), strict=True))
    applying = [label for label, score in scores.items() if score >= 50]
    assert page.text_content(".verdict") == (", ".join(applying) or "None applies")

    turn_to(page, "regression")
    answer_as_pytorch(page)
    value = page.evaluate("async () => (await tabship.model.classify(document.getElementById('text').value)).scores")
    assert numbers(page, ".values dd") == [pytest.approx(value["score"], rel=1e-4)]
    expect(page.locator("#proof")).to_contain_text("Worst error")
    expect(page.locator("#proof")).not_to_contain_text("Δp")


def test_passages_are_edited_by_keyboard_and_ranked_by_cosine(visit):
    page = visit("embedder")
    answer_as_pytorch(page)
    assert page.locator(".vectors svg").count() == 2
    expect(page.locator(".vectors header")).to_contain_text("64 dimensions · length 1.000")

    page.fill("#query", MARKUP)
    page.get_by_label("Remove passage 1").press("Enter")
    expect(page.get_by_label("Passage 1", exact=True)).to_be_focused()
    for text in (LONG_TEXT, " ", MARKUP):
        page.locator("#add-passage").press("Enter")
        page.keyboard.insert_text(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".passage").first).to_have_text(MARKUP)
    cosines = numbers(page, ".ranking .amount")
    assert cosines == sorted(cosines, reverse=True) and (len(cosines), cosines[0]) == (6, 1)
    expect(page.locator(".ranking li", has_text="Truncated")).to_contain_text("night ferry")

    page.select_option("#query-prompt", "query")
    expect(page.locator("#stale")).to_contain_text("the inputs have changed")
    assert press_run(page) == ""
    assert numbers(page, ".ranking .amount")[0] < 1


def test_entities_are_highlighted_in_their_text_and_taken_out_of_a_copy(visit):
    page = visit("tagger")
    answer_as_pytorch(page)
    text = f"👋🏽 {MARKUP} {LONG_TEXT}"
    page.fill("#text", text)
    assert press_run(page) == ""
    expect(page.locator(".answers-body .notice")).to_have_count(0)
    words = page.evaluate(
        "async (text) => (await tabship.model.tag(text)).map((e) => text.slice(e.start, e.end))", text
    )
    page.evaluate("document.querySelectorAll('mark small').forEach((label) => label.remove())")
    assert page.locator(".marked").first.text_content() == text
    assert page.locator("mark").all_text_contents() == words != []
    assert "[PER]" in page.text_content("#redacted") or "[LOC]" in page.text_content("#redacted")

    page.fill("#text", "Привет")
    assert press_run(page) == ""
    expect(page.locator(".answers-body .notice")).to_contain_text("kept to latin text")


def test_an_answer_is_shown_in_its_place_and_passages_in_their_order(visit):
    page = visit("extractor")
    answer_as_pytorch(page)
    assert page.text_content("mark") == page.text_content(".verdict")
    assert page.text_content("mark") in page.input_value("#context")
    page.fill("#question", " ")
    assert press_run(page) == "Write a question and its context first."

    turn_to(page, "cross-encoder")
    answer_as_pytorch(page)
    page.locator("#add-passage").press("Enter")
    page.keyboard.insert_text(MARKUP)
    assert press_run(page) == ""
    scores = numbers(page, ".ranking .amount")
    assert scores == sorted(scores, reverse=True) and MARKUP in page.locator(".passage").all_text_contents()
