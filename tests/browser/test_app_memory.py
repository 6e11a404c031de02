"""The memory app in Chromium. The tiny model's answers mean nothing, so the sliders decide its verdicts."""

import json
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from support.apps import (
    MARKUP,
    another_tab,
    downloaded,
    holdings,
    load_models,
    model_calls,
    run_evaluation,
    show_view,
    undo,
    wait_for_app,
)
from support.visitor import SLOW_MS, kill_spinning_tab

LEEDS, LISBON = "The user lives in Leeds.", "The user lives in Lisbon."
CLOSE_ALL = {"command": 1, "hypothetical": 1, "similarity": 0, "votes": 0, "stale": 0}
REVIEW_ALL = CLOSE_ALL | {"stale": 1, "review": 0}

# The tab stops for good as it begins to write a fact, which is after the ledger's rows are on disk.
HANG_BEFORE_THE_CHANGE = """() => {
  const { transaction } = IDBDatabase.prototype;
  IDBDatabase.prototype.transaction = function (tables, mode, options) {
    if (mode === "readwrite" && tables.includes("memories")) {
      console.log("between");
      for (;;);
    }
    return transaction.call(this, tables, mode, options);
  };
  setTimeout(() => document.getElementById("send-recorded").click());
}"""
READ_TABLES = """async () => {
  const { openDB } = await import("../../vendor/idb.js");
  const database = await openDB((await indexedDB.databases())[0].name);
  return { facts: await database.getAll("memories"), ledger: await database.getAll("ledger") };
}"""
# A lock and not a message, which a tab that is late would wait for in vain.
HOLD_THE_START = """() => new Promise((held) => {
  navigator.locks.request("start", () => new Promise((release) => { window.releaseStart = release; held(); }));
})"""
# Both tabs add facts and judge whatever waits, so they contend for the same events.
CONTEND = """async (tab) => {
  const { Memory, openMemoryStore } = await import("./index.js");
  const memory = new Memory({ store: await openMemoryStore("contended") });
  const p = { unaffected: 0, still_correct: 0, outdated: 1, unrelated: 0, confirms: 0, replaces: 1, contradicts: 0,
    minor_change: 0, report: 1, question: 0, proposal: 0, command: 0 };
  const answers = { kind: { probabilities: p }, relation: { probabilities: p }, outdated: { noul: 1 },
    after: { probabilities: { outdated: 1 } }, still_correct: { noul: 0 } };
  const models = { embedderId: "one", embed: async (texts) => texts.map(() => Float32Array.of(1)),
    decide: async () => ({ answers, source: "live", ms: 0 }) };
  window.finished = navigator.locks.request("start", { mode: "shared" }, async () => {
    for (let i = 0; i < 10; i++) {
      await memory.log({ text: `${tab} ${i}`, remember: true });
      await memory.catchUp(models);
    }
    return memory;
  });
}"""


def slide(page, thresholds):
    for name, value in thresholds.items():
        page.fill(f"#verdicts-{name}", str(value))


def fact(page, text):
    return page.locator("#facts > li").filter(has=page.locator(".words").get_by_text(text, exact=True))


def add_fact(page, text, ttl="0"):
    page.get_by_text("Add a fact").click()
    page.fill("#fact-text", text)
    page.select_option("#fact-ttl", ttl)
    page.click("#fact-add")


def pick_new_setting(page, thresholds):
    slide(page, thresholds)
    page.get_by_label("A new setting").check()
    expect(page.locator("#report .event")).to_have_text(LISBON)


def exported(page):
    show_view(page, "files")
    return json.loads(downloaded(page, "#export"))


def give_file(page, value):
    file = {"name": "memory.json", "mimeType": "application/json", "buffer": json.dumps(value).encode()}
    page.set_input_files("#import-file", file)


def test_examples_play_back_and_a_stale_fact_links_to_its_successor(open_app):
    page = open_app("memory")
    expect(page.locator("#report [data-source=recorded]").first).to_be_visible()
    pick_new_setting(page, CLOSE_ALL)
    expect(page.locator("#facts s")).to_have_count(0)
    page.click("#send-recorded")
    expect(page.locator("#facts s")).to_have_text(LEEDS)
    expect(page.locator("#event-topic")).to_have_value("")
    fact(page, LEEDS).get_by_role("button", name=LISBON, exact=True).click()
    expect(fact(page, LISBON)).to_be_focused()

    show_view(page, "recall")
    page.get_by_label("Where does the user live?").check()
    expect(page.locator("#recalled [data-source=recorded]")).to_be_visible()
    expect(page.locator("#recalled")).not_to_contain_text(LEEDS)
    assert page.get_attribute("body", "data-state") == "idle"


def test_the_event_that_was_sent_is_stored_though_the_form_changes_while_the_model_loads(open_app):
    page = open_app("memory")
    page.fill("#event-text", LISBON)
    page.evaluate("""() => {
      document.getElementById("send").click();
      document.getElementById("event-text").value = "Half a thou";
    }""")
    expect(page.locator("#report [data-kept] [data-source=live]").first).to_be_visible(timeout=SLOW_MS)
    expect(page.locator("#event-text")).to_have_value("Half a thou")
    assert [event["text"] for event in exported(page)["events"]] == [LISBON]


def test_a_live_event_is_judged_again_by_the_sliders_with_no_model_call(open_app):
    page = open_app("memory")
    load_models(page)
    pick_new_setting(page, CLOSE_ALL)
    page.fill("#event-text", MARKUP)
    expect(page.locator("#event-source")).to_have_value("chat")
    expect(page.locator("#event-topic")).to_have_value("")
    page.fill("#event-topic", "Town")
    page.click("#preview")
    expect(page.locator("#report")).to_contain_text("6 facts without the topic “Town” were not checked.")
    expect(page.locator("#report")).not_to_contain_text("similar enough")
    page.fill("#event-topic", "City")
    page.click("#send")
    expect(page.locator("#report [data-kept] [data-source=live]").first).to_be_visible()
    expect(fact(page, MARKUP)).to_contain_text("Replaces")
    calls = model_calls(page)

    slide(page, REVIEW_ALL)
    expect(page.locator("#report [data-verdict]")).to_have_attribute("data-verdict", "needs_review")
    page.click("#rejudge")
    expect(fact(page, LEEDS)).to_contain_text("Needs review")
    slide(page, {"command": 0})
    expect(page.locator("#report [data-kind]")).to_have_attribute("data-kind", "command")
    page.click("#rejudge")
    expect(fact(page, LEEDS)).to_contain_text("Active")
    expect(fact(page, MARKUP)).to_have_count(0)
    assert model_calls(page) == calls > 0
    assert page.locator("main img").count() == 0
    assert [event["text"] for event in exported(page)["events"]] == [MARKUP]


def test_a_deferred_event_is_judged_by_recall_and_reviewed_by_the_person(open_app):
    page = open_app("memory")
    pick_new_setting(page, REVIEW_ALL)
    page.click("#send-later")
    expect(page.locator("#waiting")).to_contain_text("1 event")
    show_view(page, "recall")
    page.fill("#query", LISBON)
    page.press("#query", "Enter")
    expect(page.locator("#recalled li").first).to_contain_text(LISBON)
    expect(page.locator("#recalled")).not_to_contain_text(LEEDS)

    show_view(page, "review")
    page.get_by_role("button", name="Replace with the event").click()
    expect(page.locator("#queue li")).to_have_count(0)
    show_view(page, "memory")
    expect(fact(page, LEEDS)).to_contain_text(f"Replaced by {LISBON}")
    fact(page, LEEDS).locator("[data-action=restore]").click()
    expect(fact(page, LEEDS)).to_contain_text("Active")
    expect(fact(page, LEEDS)).to_be_focused()
    expect(fact(page, LISBON)).to_contain_text("Superseded")


def test_a_forgotten_fact_goes_from_every_tab_and_can_be_brought_back(open_app):
    page = open_app("memory")
    secret = "The user lives in a secret place."
    slide(page, CLOSE_ALL)
    page.fill("#event-text", secret)
    page.get_by_text("Source and topic").click()
    page.fill("#event-topic", "city")
    page.dblclick("#send-later")
    page.click("#catch-up")
    expect(fact(page, LEEDS)).to_contain_text(f"Replaced by {secret}", timeout=SLOW_MS)
    expect(page.locator("#events > li")).to_have_count(1)
    other = another_tab(page)
    show_view(page, "recall")
    page.fill("#query", "The user lives in a place.")
    page.press("#query", "Enter")
    expect(page.locator("#recalled")).to_contain_text(secret)

    show_view(page, "memory")
    fact(page, secret).locator("[data-action=forget]").dblclick()
    for tab in (page, other):
        expect(fact(tab, LEEDS)).to_contain_text("Replaced by (forgotten)")
        assert "secret" not in holdings(tab)
    assert [row["verdict"] for row in exported(page)["ledger"]].count("forget") == 1
    undo(page, "Forgot a fact")
    expect(fact(other, secret)).to_contain_text("Active")


@pytest.mark.parametrize("survivor", [False, True], ids=["reopened", "other-tab-open"])
@pytest.mark.slow
def test_a_tab_killed_between_the_row_and_the_change_loses_nothing(open_app, survivor):
    page = open_app("memory")
    url, other = page.url, another_tab(page) if survivor else page.context.new_page()
    onlooker = page.context.new_page()
    onlooker.goto(urljoin(url, "content.json"))
    pick_new_setting(page, CLOSE_ALL)
    with page.expect_console_message(lambda message: message.text == "between"):
        page.evaluate(HANG_BEFORE_THE_CHANGE)

    left = onlooker.evaluate(READ_TABLES)
    assert sum(not row["applied"] for row in left["ledger"]) == 2
    assert [each["status"] for each in left["facts"]] == ["active"] * 6
    kill_spinning_tab(page)

    if not survivor:
        other.goto(url)
        wait_for_app(other)
    add_fact(other, "Afterwards")
    expect(other.locator("#facts s")).to_have_text(LEEDS)
    expect(fact(other, LEEDS)).to_contain_text(f"Replaced by {LISBON}")
    expect(other.locator("#ledger .recovered")).to_have_count(2)
    ledger = exported(other)["ledger"]
    assert all(row["applied"] for row in ledger)
    assert {row["id"] for row in ledger[:-1]} == {row["id"] for row in left["ledger"]}


def test_two_tabs_show_each_others_changes_and_keep_one_history(open_app):
    first = open_app("memory")
    tabs = [first, another_tab(first)]
    add_fact(first, MARKUP)
    expect(tabs[1].locator("#facts > li")).to_have_count(7)

    first.evaluate(HOLD_THE_START)
    for name, tab in zip("ab", tabs, strict=True):
        tab.evaluate(CONTEND, name)
    first.evaluate("releaseStart()")
    archive = [tab.evaluate("async () => (await finished).export()") for tab in tabs][-1]
    facts, ledger = archive["memories"], archive["ledger"]
    assert [row["seq"] for row in ledger] == list(range(1, 20 + 20 + 19 + 1))
    assert [each["successorId"] for each in facts] == [each["id"] for each in facts[1:]] + [None]
    assert [each["status"] for each in facts] == ["superseded"] * 19 + ["active"]


@pytest.mark.slow
def test_export_erase_and_import(open_app):
    page = open_app("memory")
    pick_new_setting(page, CLOSE_ALL)
    page.click("#send-recorded")
    expect(page.locator("#facts s")).to_have_count(1)
    archive = exported(page)
    page.click("#erase")
    page.click("#clear-yes")
    expect(page.locator("#facts > li")).to_have_count(0)
    page.reload()
    wait_for_app(page).click("#erase")
    page.click("#clear-yes")
    expect(page.locator("#clear")).to_have_text("The memory is empty.")

    page.fill("#import-text", "One fact\nAnother")
    page.dblclick("#import-add")
    expect(page.locator("#clear")).to_be_empty()
    expect(page.locator("#import-done")).to_have_text("Added 2 facts.")
    give_file(page, archive | {"version": 3})
    expect(page.locator("#import-problem")).to_contain_text("newer format")
    give_file(page, archive)
    expect(page.locator("#replace")).to_contain_text("7 facts, 1 event")
    expect(page.locator("#replace")).to_contain_text("erases this memory, with its 2 facts")
    expect(page.locator("#facts > li")).to_have_count(2)
    page.click("#replace-instead")
    expect(page.locator("#facts > li")).to_have_count(8)
    give_file(page, archive | {"padding": " " * 20 * 10**6})
    page.click("#replace-yes")
    expect(page.locator("#facts s")).to_have_text(LEEDS)
    assert exported(page)["memories"] == archive["memories"]


def test_a_fact_expires_on_a_page_that_has_no_storage(page, open_app):
    page.add_init_script("indexedDB.open = () => { throw new DOMException('Refused', 'SecurityError'); };")
    page.clock.install()
    open_app("memory")
    expect(page.locator("#not-lasting")).to_be_visible()
    add_fact(page, "The kettle is on.", ttl="60")
    expect(fact(page, "The kettle is on.")).to_contain_text("Active")
    page.clock.fast_forward("02:00")
    expect(page.locator("#facts s")).to_have_text("The kettle is on.")


def test_the_evaluation_runs_a_visitors_cases(open_app):
    page = open_app("memory")
    load_models(page)
    cases = [{"memory": LEEDS, "event": event, "expected": "superseded"} for event in (LISBON, MARKUP)]
    run_evaluation(page, "verdicts", cases)
    assert model_calls(page) == 4
    expect(page.locator("#evaluation")).to_contain_text("Stale facts closed")
    expect(page.locator("#evaluation")).to_contain_text(MARKUP)
