"""What every app's page has: the loader, the tabs, the offline copy and the evaluation view."""

import json

import pytest
from playwright.sync_api import expect

from support.apps import (
    ALL_APPS,
    MARKUP,
    downloaded,
    give_labelled_set,
    load_models,
    model_calls,
    run_evaluation,
    show_view,
    wait_for_app,
)
from support.static_host import CloudflarePages, GitHubPages, running
from support.visitor import wait_until_kept

pytestmark = pytest.mark.slow

CASES = [
    {"memory": f"The ferry leaves at {hour}.", "event": f"It now leaves at {hour + 1}.", "expected": expected}
    for hour, expected in enumerate(["superseded", "unrelated", "confirmed", "directive"] * 2)
]


@pytest.mark.service_worker
def test_apps_play_back_first_share_one_download_and_open_offline(page, app_site):
    with running(GitHubPages(app_site(ALL_APPS, host="github-pages"))) as host:
        for name in ALL_APPS.split(","):
            page.goto(f"{host.url}apps/{name}/?backend=wasm")
            expect(wait_for_app(page).locator("[data-source=recorded]").first).to_be_attached()
        assert (host.large_requests(), page.evaluate("crossOriginIsolated")) == ([], True)
        load_models(page)
        wait_until_kept(page)
        assert {"model.int8.0.data", "models/2/model.int8.0.data"} <= set(host.large_requests())

    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.goto(f"{host.url}apps/rag/?backend=wasm")
    expect(wait_for_app(page).locator("#load")).to_have_text("Load model (cached)")
    load_models(page)
    expect(page.locator("#loader-detail")).to_contain_text("from the cache")
    page.click(".site-pages a:last-child")
    expect(page.locator("#answers")).to_be_visible()


def test_failed_embedder_is_named_and_a_second_try_fetches_only_that(page, app_site):
    weights = "models/2/model.int8.0.data"
    with running(CloudflarePages(app_site(ALL_APPS, host="cloudflare"))) as host:
        headers = page.goto(f"{host.url}apps/decision-agent/index.html").headers
        (policy,) = headers["content-security-policy"].split(",")
        assert "https://en.wikipedia.org" in policy
        host.faults[weights] = lambda request: request.reply(200, b"<!doctype html>")
        assert "https://" not in page.goto(f"{host.url}apps/memory/?backend=wasm").headers["content-security-policy"]
        wait_for_app(page).click("#load")
        expect(page.locator("#error")).to_contain_text("model.int8.0.data is an HTML page")
        host.faults.clear()
        host.requests.clear()
        page.click("#load")
        page.wait_for_selector("body[data-state=ready]")
        assert all(name.startswith("models/2/") for name in host.large_requests())


def test_evaluation_stops_goes_on_fits_and_hands_its_thresholds_to_the_app(open_app):
    page = open_app("memory")
    load_models(page)
    rows = [CASES[0] | {"memory": MARKUP}, *CASES[1:], *CASES, *CASES]
    assert give_labelled_set(page, "verdicts", json.dumps(rows)) == ""
    page.evaluate("""() => {
      const { model } = tabship, decide = model.decide;
      const stop = document.getElementById("evaluation-stop");
      model.decide = (...args) => (modelCalls === 2 && stop.click(), decide(...args));
    }""")
    page.click("#evaluate")
    expect(page.locator("#evaluation-status")).to_contain_text("stopped after 2 of 24 rows")
    page.click("#evaluate")
    page.wait_for_selector("#evaluation[data-state=done]")
    assert model_calls(page) == 2 * len(rows)

    results = json.loads(downloaded(page, "#evaluation-download"))
    assert (results["format"], results["version"], results["set"]) == ("tabship-evaluation", 1, "mine.json")
    assert (results["rows"], results["model"]["variant"]) == ({"total": 24, "fit": 12, "test": 12}, "int8")
    right = sum(judgement["correct"] for case in results["cases"] for judgement in case["judgements"])
    assert results["inForce"]["all"]["accuracy"] == right / 24
    expect(page.locator("#evaluation-figures dd").first).to_contain_text(f"{right / 24:.1%} of 24")
    expect(page.locator("#evaluation-cases")).to_contain_text(MARKUP)

    fitted = results["fitted"]["thresholds"]
    assert fitted != results["inForce"]["thresholds"]
    page.click("#evaluation-apply")
    expect(page.locator("#evaluation-apply")).to_have_text("In use in the app")
    assert model_calls(page) == 2 * len(rows)
    page.reload()
    expect(wait_for_app(page).locator("#view-evaluation")).to_be_visible()
    assert {name: float(page.input_value(f"#verdicts-{name}")) for name in fitted} == fitted


def test_labelled_sets_as_people_save_them_and_faulty_ones(open_app):
    page = open_app("memory")
    show_view(page, "evaluation")
    page.click("#evaluation summary")
    built_in = downloaded(page, "#labelled-download")

    def outcome(content):
        page.set_input_files("#labelled-file", {"name": "set.json", "mimeType": "text/plain", "buffer": content})
        return page.text_content("#labelled-problem:not(:empty), #labelled-done:not(:empty)")

    lines = "".join(json.dumps(case) + "\r\n\r\n" for case in CASES)
    assert outcome(built_in.encode("utf-8-sig")).startswith(f"Read {len(json.loads(built_in))} rows.")
    assert outcome(lines.encode()).startswith("Read 8 rows.")
    assert "not UTF-8" in outcome(lines.encode("utf-16"))
    assert "not UTF-8" in outcome('["Café"]'.encode("cp1252"))
    assert "more than 20 MB" in outcome(b" " * (20 * 10**6 + 1))
    assert '2: "event" is missing' in outcome(json.dumps([CASES[0], {"memory": "Alone"}]).encode())
    expect(page.locator("#evaluation-status")).to_have_text("set.json: 8 rows.")

    page.fill("#labelled-text", "[{]")
    page.click("#labelled-add")
    expect(page.locator("#labelled-problem")).to_contain_text("line 1, column 3")
    expect(page.locator("#labelled-text")).to_have_value("[{]")
    assert run_evaluation(page, "verdicts", CASES[:1])["fitted"] is None
    expect(page.locator("#evaluation-fitting")).to_contain_text("needs 10 rows in each split")


def test_tabs_follow_the_keyboard_and_newer_settings_are_left_alone(open_app):
    page = open_app("memory")
    page.focus("#tabs [aria-selected=true]")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#tab-evaluation")).to_be_focused()
    expect(page.locator("#views > :not([hidden])")).to_have_id("view-evaluation")

    move = "(input) => { input.value = 0.9; input.dispatchEvent(new Event('input')); }"
    page.eval_on_selector("#verdicts-stale", move)
    (key,) = page.evaluate("Object.keys(localStorage).filter((key) => key.includes(' thresholds '))")
    newer = json.dumps({"version": 2, "value": {"stale": 0.8}})
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, newer])
    page.reload()
    expect(wait_for_app(page).locator("#app-error")).to_contain_text("newer version")
    assert page.input_value("#verdicts-stale") not in ("0.8", "0.9")
    page.eval_on_selector("#verdicts-stale", move)
    assert page.evaluate("(key) => localStorage.getItem(key)", key) == newer
    page.click("#dismiss")
    expect(page.locator("#app-error")).to_be_hidden()
