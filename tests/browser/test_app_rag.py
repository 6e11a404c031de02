"""The RAG app in Chromium, on tiny models."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.apps import (
    MARKUP,
    another_tab,
    downloaded,
    give_labelled_set,
    holdings,
    load_models,
    model_calls,
    run_evaluation,
    show_view,
    wait_for_app,
)
from tabship.core.errors import InputError

_COUNT_VECTORS = """async () => {
  const { openStore, SCHEMA } = await import("./index.js");
  const [{ name }] = await indexedDB.databases();
  return (await (await openStore(name, SCHEMA)).keys("vectors")).length;
}"""


def result(page, view, source):
    expect(page.locator(f"#{view}-result:not([aria-busy=true]) .asked [data-source={source}]")).to_be_visible()
    return page.locator(f"#{view}-result")


def add_file(page, name, text, encoding="utf-8"):
    page.set_input_files("#documents-file", {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)})


def test_every_example_plays_back_and_sliders_gate_it_again(open_app):
    page = open_app("rag")
    for view in ("router", "judge"):
        show_view(page, view)
        for example in page.locator(f"#view-{view} .chip input").all():
            example.check()
            expect(result(page, view, "recorded").locator("q")).to_have_text(page.input_value(f"#{view}-text"))
    page.get_by_role("button", name="Three options").click()
    expect(page.locator("#judge-result .bars").first).to_contain_text("not mentioned")
    for support, confidence, action in [("0.05", "0", "AUTO"), ("0.95", "0", "BLOCK"), ("0.95", "1", "HOLD")]:
        page.fill("#judge-three-support", support)
        page.fill("#judge-three-confidence", confidence)
        expect(page.locator("#judge-result .outcome strong")).to_have_text(action)
    page.fill("#judge-text", "Something else")
    expect(page.locator("#judge-result")).to_have_attribute("data-stale", "")
    page.select_option("#judge-scope", label="Leave")
    expect(page.locator("#judge-result")).to_contain_text("No answer was recorded")
    page.fill("#judge-text", " ")
    page.click("#judge-run")
    expect(page.locator("#app-error")).to_contain_text("The claim is empty")
    assert page.get_attribute("body", "data-state") == "idle"


def test_live_judging_routing_and_evaluations(open_app):
    page = open_app("rag")
    load_models(page)
    page.select_option("#judge-scope", "pasted")
    page.fill("#judge-pasted", f"One is here. So is {MARKUP} too. Three is last.")
    page.fill("#judge-text", MARKUP)
    page.press("#judge-text", "Control+Enter")
    judged = result(page, "judge", "live")
    expect(judged.locator(".passages > li")).to_have_count(2)
    expect(judged.locator("mark", has_text=MARKUP)).to_have_count(1)
    judged.get_by_text("What the model was asked").click()
    judged.get_by_role("button", name="Show the token sequence").click()
    expect(judged.locator(".tokens")).to_contain_text("Three is last")
    assert page.locator("#views img").count() == 0
    assert page.evaluate(_COUNT_VECTORS) == 0

    show_view(page, "router")
    routed = result(page, "router", "live")
    calls = model_calls(page)
    for values, outcome, searched in [("0 0 0", "No search", 0), ("1 0 0", "Answered", 1), ("1 1 1", "Not found", 2)]:
        for name, value in zip(("skip", "lead", "answered"), values.split(), strict=True):
            page.fill(f"#router-{name}", value)
        expect(routed.locator(".outcome strong")).to_have_text(outcome)
        expect(routed.locator(".check:visible")).to_have_count(searched)
    assert model_calls(page) == calls
    assert page.evaluate(_COUNT_VECTORS) == 48

    claims = [{"claim": f"Dogs {label}", "label": label, "docId": "animals"} for label in ("supported", "contradicted")]
    assert "Dogs contradicted" in json.dumps(run_evaluation(page, "judge-two", claims))
    questions = [{"question": "May dogs come?", "route": "ferry"}, {"question": "Hello!", "route": "none"}]
    assert "May dogs come?" in json.dumps(run_evaluation(page, "router", questions))
    assert model_calls(page) == calls + 2 + 2 * 3
    assert 'no route "moon"' in give_labelled_set(page, "router", '[{"question": "Why?", "route": "moon"}]')
    page.reload()
    wait_for_app(page).select_option("#evaluation-choice", "judge-three")
    expect(page.locator("#evaluation-status")).to_have_text("mine.json: 2 rows.")


def test_a_removed_document_goes_from_every_tab_and_a_corrected_one_replaces_it(open_app):
    page = open_app("rag")
    show_view(page, "documents")
    page.uncheck("#documents-bundled")
    add_file(page, "scan.pdf", "%PDF-1.7 Only ASCII so far")
    expect(page.locator("#documents-problem")).to_contain_text("is a PDF")
    for name, text in (("menu.txt", "Soup."), ("Secret plan.txt", "A secret typo."), ("Secret plan.txt", "A secret.")):
        add_file(page, name, text)
        expect(page.locator("#shelves")).to_contain_text(f"docId: {name.removesuffix('.txt')}")
    expect(page.locator("#documents-done")).to_contain_text("Replaced 1 document")
    page.click("#route-0 summary")
    page.click("#route-0-save")
    other = another_tab(page)
    show_view(other, "judge")
    other.fill("#judge-text", "There is soup.")
    other.click("#judge-run")
    expect(result(other, "judge", "live").locator(".passages > li")).to_have_count(2)

    page.get_by_role("button", name="Remove Secret plan").click()
    expect(result(other, "judge", "live").locator(".passages > li")).to_have_count(1)
    assert "secret" not in (holdings(page) + holdings(other) + downloaded(page, "#documents-export")).lower()


def test_added_documents_are_kept_searched_exported_and_removed(open_app):
    page = open_app("rag")
    show_view(page, "documents")
    totals = page.locator("#documents-totals")
    page.fill("#documents-dataset", MARKUP)
    add_file(page, "notes.md", f"# {MARKUP}\r\nThe café opens at nine. It shuts at five.\r\n", "utf-8-sig")
    expect(totals).to_have_text("13 documents in 49 passages.")
    page.fill("#documents-text", '{"documents": {"a": {"title": "No text"}}}')
    page.click("#documents-add")
    expect(page.locator("#documents-problem")).to_contain_text('document 1: "text" is missing')
    assert "No text" in page.input_value("#documents-text")
    page.uncheck("#documents-bundled")
    page.select_option("#documents-sentences", "1")
    expect(totals).to_have_text("1 document in 2 passages.")
    page.click("#route-0 summary")
    page.fill("#route-0-description", "opening hours")
    page.click("#route-0-save")
    expect(page.locator("#shelves")).to_contain_text("this is “opening hours”")

    page.reload()
    wait_for_app(page)
    expect(totals).to_have_text("1 document in 2 passages.")
    exported = json.loads(downloaded(page, "#documents-export"))
    assert [(each["title"], each["dataset"]) for each in exported["documents"]] == [(MARKUP, MARKUP)]
    assert exported["routes"][0]["description"] == "opening hours"
    show_view(page, "router")
    page.fill("#router-text", "When does the café open?")
    page.fill("#router-skip", "1")
    page.click("#router-run")
    expect(result(page, "router", "live").locator(".passages")).to_contain_text("The café opens at nine.")
    assert page.locator("#views img").count() == 0
    assert page.evaluate(_COUNT_VECTORS) == 2

    show_view(page, "documents")
    page.get_by_role("button", name=f"Remove {MARKUP}").click()
    expect(page.locator("#undos .undo")).to_be_focused()
    expect(totals).to_have_text("0 documents in 0 passages.")
    assert page.evaluate(_COUNT_VECTORS) == 0
    page.keyboard.press("Enter")
    expect(totals).to_have_text("1 document in 2 passages.")


def test_a_long_embedding_can_be_stopped_and_keeps_its_work(open_app):
    page = open_app("rag")
    show_view(page, "documents")
    add_file(page, "gates.txt", " ".join(f"Gate {number} is open." for number in range(20_000)))
    expect(page.locator("#documents-totals")).to_contain_text("10,048 passages")
    show_view(page, "router")
    page.click("#router-run")
    expect(page.locator("#embedding")).to_contain_text(re.compile(r"Embedded [1-9].* of 10,048"))
    page.click("#embedding-stop")
    expect(page.locator("#app-error")).to_contain_text("Embedding was stopped")
    expect(page.locator("#embedding")).to_be_hidden()
    assert 0 < page.evaluate(_COUNT_VECTORS) < 10_048


def test_the_store_writes_all_or_nothing_and_leaves_a_newer_one_alone(open_app):
    page = open_app("rag")
    failed_write = """async () => {
      const { openStore, SCHEMA } = await import("./index.js");
      const [{ name }] = await indexedDB.databases();
      const store = await openStore(name, { ...SCHEMA, version: 2 });
      const writes = [{ table: "library", key: "a", put: 1 }, { table: "library", key: "b", put: () => {} }];
      return [await store.write(writes).catch((error) => error.name), await store.keys("library")];
    }"""
    assert page.evaluate(failed_write) == ["DataCloneError", []]
    page.reload()
    expect(page.locator("#app-error")).to_contain_text("newer version")
    result(page, "judge", "recorded")
    assert page.evaluate("async () => (await indexedDB.databases()).map(({ version }) => version)") == [2]


def test_without_indexeddb_the_page_says_that_nothing_is_kept(page, open_app):
    page.add_init_script("indexedDB.open = () => { throw new DOMException('Denied', 'SecurityError'); }")
    show_view(open_app("rag"), "documents")
    expect(page.locator("#documents-unsaved")).to_be_visible()
    add_file(page, "note.txt", "A note.")
    expect(page.locator("#documents-done")).to_have_text("Added 1 document.")


def test_bundled_documents_replace_the_built_in_ones(open_app, tmp_path):
    for base, text in [("bees", "# Hives\nA hive is opened in May."), ("kilns", "The kiln cools for two days.")]:
        (tmp_path / base).mkdir()
        (tmp_path / base / "README.md").write_text(text, encoding="utf-8-sig")
    page = open_app("rag", documents=[tmp_path])
    expect(result(page, "judge", "recorded").locator("q")).to_have_text("A hive is opened in May.")
    show_view(page, "router")
    expect(result(page, "router", "recorded").locator(".bars").first).to_contain_text(re.compile("bees.*kilns"))
    show_view(page, "documents")
    expect(page.locator("#documents-totals")).to_have_text("2 documents in 2 passages.")
    show_view(page, "evaluation")
    assert page.text_content("#app-error") == ""


def test_bad_documents_are_refused_at_bundle_time(app_site, tmp_path):
    path = tmp_path / "corpus.json"
    path.write_text(
        '{"documents": {"a": {"text": "A."}}, "claims": [{"claim": "B", "label": "supported", "docId": "b"}]}'
    )
    with pytest.raises(InputError, match=r'(?s)--documents: .*corpus.json, claim 1: there is no document "b"'):
        app_site("rag", documents=[path])
