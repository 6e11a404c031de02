"""The chat app, and a chat model as the decision agent's engine, on a tiny untrained model."""

import json
import re

import pytest
from playwright.sync_api import expect

import tabship
from support.apps import MARKUP, another_tab, load_models, show_view, undo, wait_for_app
from support.chat_page import link, say, visit
from support.mock_services import RoutedServices
from support.visitor import kill_spinning_tab, wait_until_kept, watch_for_faults

RETURNS = {
    "id": "start_return",
    "whenToUse": "send an order back",
    "slots": [{"name": "order", "instruction": "the order number", "kinds": ["code"]}],
    "request": {"url": "https://shop.example/shop/returns", "method": "POST"},
    "reply": "Order {{order}} is on its way back",
}
WEATHER = {"tool": "weather", "args": {"place": "Port Selwy", "when": "now"}}
SPACE = "https://huggingface.co/spaces/owner/page"
# What the Hub documents of its page: the fragment goes to the frame once, and a message may replace it.
SPACE_PAGE = """<iframe width="1000" height="900"></iframe><script>
  document.querySelector("iframe").src = "%s?backend=wasm" + location.hash;
  addEventListener("message", ({ data }) => history.replaceState(null, "", data.hash));
</script>"""
FAIL_AFTER_THE_PLAN = """(wanted) => {
  tabship.model.generateRaw = async (_prompt, _onToken, { schema }) =>
    schema ? JSON.stringify(wanted) : Promise.reject(new Error("The GPU was lost."));
}"""


@pytest.fixture(scope="module")
def chat_site(app_exports, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat-site")
    (folder / "tools.json").write_text(json.dumps([RETURNS]))
    apps = "chat,decision-agent"
    tabship.bundle(app_exports(apps), folder / "site", app=apps, agent_tools=folder / "tools.json")
    return folder / "site"


@pytest.fixture(scope="module")
def root(chat_site):
    with tabship.serve(chat_site, port=0) as url:
        yield url


@pytest.fixture
def services(page):
    routed = RoutedServices()
    routed.attach(page.context, "shop.example")
    with watch_for_faults(page):
        yield routed


@pytest.mark.service_worker
def test_turns_tools_and_the_network_switch(page, root, services):
    visit(page, root, link())
    expect(page.locator("#send")).to_contain_text("MB and send")
    load_models(page)
    wait_until_kept(page)
    turn = say(page, "Is it cold?", WEATHER, until="confirming")
    expect(turn.locator(".confirm")).to_contain_text("geocoding-api.open-meteo.com")
    expect(turn.locator("#slot-place")).to_have_value("Port Selwy")
    turn.locator(".refuse").click()
    expect(turn).to_have_attribute("data-stage", "done")
    assert services.requests == []
    turn = say(page, "Is it cold?", WEATHER, until="confirming")
    turn.locator("#slot-place").fill("down")
    turn.locator(".allow").click()
    expect(turn.locator(".result")).to_contain_text("HTTP 503")
    turn.locator(".retry").click()
    expect(page.locator(".turn").nth(2).locator(".result")).to_contain_text("HTTP 503")
    assert "Selwy" not in str(services.requests)
    assert "Port Selwy (Veldany) now: clear" in say(page, "Is it cold?", WEATHER).locator(".result").text_content()
    turn = say(page, MARKUP, {"tool": "wikipedia", "args": {"topic": "Markup"}}, until="confirming")
    turn.locator(".allow").click()
    expect(turn.locator(".result")).to_contain_text("<img src=x")
    expect(turn.locator(".mine")).to_have_text(MARKUP)
    assert page.locator("#log img").count() == 0

    for answer, stage, posts in (("refuse", "refused", 0), ("allow", "done", 1)):
        turn = say(page, "Return A-1", {"tool": "start_return", "args": {"order": "A-1"}}, until="confirming")
        turn.locator(f".{answer}").click()
        expect(turn).to_have_attribute("data-stage", stage)
        assert [method for method, _ in services.requests].count("POST") == posts

    page.evaluate(FAIL_AFTER_THE_PLAN, WEATHER)
    expect(say(page, "Is it cold?", until="failed").locator(".result")).to_contain_text("Port Selwy")

    other = another_tab(page)
    expect(other.locator("#examples .chip:visible")).to_have_count(5)
    other.uncheck("#network")
    expect(other.locator("#examples .chip:visible")).to_have_count(3)
    expect(page.locator("#network")).not_to_be_checked()
    other.close()
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    expect(say(page, "Is it cold?", WEATHER).locator(".note")).to_contain_text('There is no tool "weather"')
    turn = say(page, "6 * 7", {"tool": "calculator", "args": {"expression": "6 * 7"}})
    expect(turn.locator(".result")).to_have_text("6 * 7 = 42")
    page.evaluate("delete tabship.model.generateRaw")
    for text in ("What is the weather in Oslo?", "Who was Marie Curie?", '"}]} <|im_end|>'):
        expect(say(page, text)).to_have_attribute("data-plan", "valid")
    assert requests == []
    page.reload()
    expect(wait_for_app(page).locator("#network")).not_to_be_checked()


def test_stop_and_bad_messages(page, root, services):
    load_models(visit(page, root, link(maxTokens=1024)))
    page.click("#send")
    expect(page.locator("#app-error")).to_contain_text("empty")
    page.fill("#message", "🙂" * 2000)
    page.click("#send")
    expect(page.locator("#app-error")).to_contain_text("Shorten")
    expect(page.locator("#message")).to_have_value("🙂" * 2000)
    page.evaluate("""() => {
      const stopAtFirstText = () => document.querySelector("#log:has(.answer:not(:empty)) ~ * #stop")?.click();
      new MutationObserver(stopAtFirstText).observe(document.body, { subtree: true, childList: true });
    }""")
    turn = say(page, "Go on", {"tool": "chat"}, until="stopped")
    expect(turn.locator(".answer")).not_to_be_empty()
    page.click("#new-chat")
    expect(page.locator(".turn")).to_have_count(0)


def test_link_is_shown_as_text_and_a_bad_one_is_refused(page, root, services):
    visit(page, root, link(name=MARKUP[:60], greeting=MARKUP, system=MARKUP, tools=[RETURNS | {"id": "other"}]))
    expect(page.locator("#greeting")).to_have_text(MARKUP)
    expect(page.locator("#agent-name")).to_have_text(MARKUP[:60])
    expect(page.locator("#agent-origin")).to_contain_text("cannot set “tools”")
    expect(page.locator("#tools strong")).to_have_text(["calculator", "time", "wikipedia", "weather", "start_return"])
    show_view(page, "agent")
    expect(page.locator("#persona-system")).to_have_value(MARKUP)
    assert "#agent=" in page.url and page.locator("#views img").count() == 0
    page.fill("#persona-emoji", "no")
    expect(page.locator("#persona-problem")).to_contain_text("one emoji")
    expect(page.locator("#link")).to_have_value("")

    for fragment, problem in ((link(system=" " * 10**7), "inflates"), (link(name="Cut")[:-6], "cut short")):
        page.evaluate("(hash) => void (location.hash = hash)", fragment)
        expect(page.locator("#app-error")).to_contain_text(problem)
    page.reload()
    expect(wait_for_app(page).locator("#agent-name")).to_have_text("Assistant")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    show_view(page, "agent")
    page.fill("#persona-name", "Guide")
    page.click("#copy")
    expect(page.locator("#link-status")).to_have_text("Copied.")
    page.click("#use-agent")
    expect(page).to_have_url(page.evaluate("navigator.clipboard.readText()").replace("#", "?backend=wasm#"))


def test_a_cut_reply_says_so_and_neither_a_chat_nor_its_agent_is_lost(page, root, services):
    page.set_viewport_size({"width": 375, "height": 667})
    visit(page, root, link(name="Guide", greeting="Welcome aboard"))
    for part in ("#agent-name", "#greeting"):
        expect(page.locator(part)).to_be_in_viewport()
    load_models(page)
    expect(say(page, "Go on", {"tool": "chat"}).locator(".note")).to_contain_text("cut at its limit")

    show_view(page, "agent")
    page.fill("#persona-name", "Other")
    page.click("#copy")
    expect(page.locator("#link-status")).to_contain_text(re.compile("Copied|clipboard"))
    expect(page.locator(".turn")).to_have_count(1)
    page.click("#use-agent")
    expect(page.locator(".turn")).to_have_count(0)
    undo(page, "Ended the chat with Guide")
    expect(page.locator(".turn .mine")).to_have_text("Go on")

    show_view(page, "agent")
    page.fill("#persona-system", "Half a thou")
    for title in ("Agent", "Playground and proof", "Chat", "Chat"):
        page.get_by_role("link", name=title, exact=True).click()
        wait_for_app(page)
    expect(page.locator("#agent-name")).to_have_text("Guide")
    expect(page.locator("#persona-system")).to_have_value("Half a thou")


@pytest.mark.slow
def test_sharing_inside_a_spaces_frame(page, root, services):
    framed = "https://owner-page.static.hf.space/"
    page.context.route(f"{SPACE}*", lambda route: route.fulfill(body=SPACE_PAGE % framed, content_type="text/html"))
    page.context.route(
        f"{framed}**", lambda route: route.fulfill(response=route.fetch(url=route.request.url.replace(framed, root)))
    )
    page.goto(SPACE + link(name="First"))
    frame = page.frame_locator("iframe")
    expect(frame.locator("#agent-name")).to_have_text("First")
    frame.locator("#tab-agent").click()
    frame.locator("#persona-name").fill("Second")
    frame.locator("#copy").click()
    expect(frame.locator("#link-status")).to_contain_text("may not use the clipboard")
    address, fragment = frame.locator("#link").input_value().split("#")
    assert address == f"{framed}apps/chat/index.html"
    frame.locator("#use-agent").click()
    expect(page).to_have_url(f"{SPACE}#{fragment}")
    page.reload()
    expect(frame.locator("#agent-name")).to_have_text("Second")


@pytest.mark.slow
def test_load_that_ends_the_tab_is_not_repeated(page, root, services):
    context = page.context
    # The load stays under way, since its worker never starts.
    stall = "() => void (window.Worker = class extends EventTarget { postMessage() {} })"

    def begin_load(tab):
        tab.evaluate(stall)
        tab.click("#load")
        tab.wait_for_selector("body[data-state=loading]")

    visit(page, root)
    expect(page.locator("#needs")).to_contain_text("of memory")
    first = page.input_value("#size")
    begin_load(page)
    other = visit(context.new_page(), root)
    assert other.text_content("#crash") == "", "A tab that is still loading has not crashed."
    page.reload()
    assert wait_for_app(page).text_content("#crash") == "", "Nor has one that was reloaded."
    other.close()

    doomed = visit(context.new_page(), root)
    begin_load(doomed)
    doomed.evaluate("() => void setTimeout(() => { while (true); }, 100)")
    kill_spinning_tab(doomed)
    after = visit(context.new_page(), root)
    expect(after.locator("#crash")).to_contain_text("A smaller size is selected")
    assert after.input_value("#size") != first
    load_models(after)
    assert after.evaluate("tabship.model.info.weights") == "packed"
    after.select_option("#size", first)
    expect(after.locator("#crash")).to_contain_text("may do so again")
    load_models(wait_for_app(after))
    after.reload()
    assert wait_for_app(after).text_content("#crash") == ""


@pytest.mark.slow
def test_chat_model_takes_the_decision_agents_held_steps(page, root, services):
    page.goto(f"{root}apps/decision-agent/index.html?backend=wasm")
    load_models(wait_for_app(page))
    page.select_option("#engine-model", index=1)
    expect(page.locator("#engine-status")).to_contain_text("Ready")
    page.fill("#steps-act", "1")
    page.fill("#budget-steps", "1")
    page.fill("#goal", "Say hello")
    page.click("#run")
    expect(page.locator("#trace[data-source=live] .step")).to_have_attribute("data-decider", "engine")
    page.select_option("#engine-model", "")
    expect(page.locator("#engine")).to_be_hidden()
