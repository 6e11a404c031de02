"""The agent's page, with a tiny live model. Its picks mean nothing, so every step is held and the test decides it."""

import json

import pytest
from playwright.sync_api import expect

from support.apps import (
    MARKUP,
    another_tab,
    broken_imports,
    downloaded,
    load_models,
    model_calls,
    run_evaluation,
    show_view,
    undo,
    wait_for_app,
)
from support.mock_services import HOSTS, RoutedServices
from support.mock_services import MARKUP as SERVED_MARKUP
from tabship.bundles.site.security_policy import policy_of

APP = "decision-agent"
SHOP = "shop.example"
RETURNS = {
    "id": "return_order",
    "whenToUse": "send an order back",
    "slots": [{"name": "order", "instruction": "the order number", "kinds": ["code"]}],
    "request": {"url": f"https://{SHOP}/shop/returns", "method": "POST"},
    "reply": "Asked to return {{order}}",
}


@pytest.fixture(scope="module")
def tools_file(tmp_path_factory):
    """With a byte-order mark and Windows line ends."""
    path = tmp_path_factory.mktemp("tools") / "tools.json"
    text = json.dumps({"tools": [RETURNS], "examples": [{"title": "A return", "goal": "Return A-7"}]}, indent=1)
    path.write_text(text + "\n\n", encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.fixture
def services(page):
    routed = RoutedServices()
    routed.attach(page.context, SHOP)
    return routed


@pytest.fixture
def agent(open_app, services, tools_file):
    return open_app(APP, agent_tools=tools_file)


@pytest.fixture
def live(agent):
    load_models(agent)
    agent.check("#hold-all")
    return agent


def run(page, goal):
    page.fill("#goal", goal)
    page.press("#goal", "Enter")
    expect(page.locator("#trace[data-source=live][data-status=running] .goal")).to_have_text(goal)


def decide(page, tool, **arguments):
    page.check(f"#held input[value={tool}]")
    for name, text in arguments.items():
        field = page.locator(f"#slot-{name}")
        (field.select_option if field.evaluate("node => node.localName") == "select" else field.fill)(text)
    page.click("#held #accept")


def observation(page, step):
    return page.locator(f".step:nth-child({step}) .observation > :last-child")


def add_tools(page, text):
    show_view(page, "tools")
    page.fill("#own-tools-text", text)
    page.click("#own-tools-add")


def test_only_the_agents_page_may_reach_the_services(app_site, tools_file):
    site = app_site(APP, agent_tools=tools_file)
    own, playground = (policy_of((site / name).read_text()) for name in (f"apps/{APP}/index.html", "index.html"))
    assert all(f"https://{host}" in own and host not in playground for host in (*HOSTS, SHOP))
    assert broken_imports(site) == []


def test_playback_needs_no_model_and_reaches_nothing(agent, services):
    page = agent
    expect(page.locator("#trace [data-source=recorded]").first).to_have_text("Recorded")
    for host in (*HOSTS, SHOP):
        expect(page.locator("#services")).to_contain_text(host)
    page.get_by_label("A topic").check()
    page.fill("#steps-act", "1")
    expect(page.locator(".step [data-reason=unsure-tool]")).to_contain_text("under 1.00")
    page.fill("#steps-act", "0")
    expect(page.locator(".step:first-child")).to_be_visible()
    expect(page.locator(".step [data-reason=unsure-tool]")).to_have_count(0)

    page.check("#hold-all")
    decide(page, "wiki_lookup", topic="Antikythera mechanism")
    decide(page, "FINISH")
    expect(page.locator(".ending")).to_contain_text("From sample replies")
    page.get_by_label("Decide step 1 differently").click()
    decide(page, "calculator", expression="1 + 1")
    expect(page.locator("#trace")).to_have_attribute("data-status", "unrecorded")
    assert (page.get_attribute("body", "data-state"), services.requests) == ("idle", [])


def test_network_tools_then_export(live, services):
    page = live
    run(page, f"Weather in the capital of Veldany {MARKUP}")
    decide(page, "wikidata_fact", entity="Veldany", property="capital")
    expect(page.locator("#confirm")).to_contain_text("www.wikidata.org")
    expect(page.locator("#confirm #slot-entity")).to_have_value("Veldany")
    assert services.requests == []
    page.click("#confirm #accept")
    page.check("#held input[value=weather]")
    expect(page.locator("#held datalist option[value='Port Selwy']")).to_be_attached()
    decide(page, "weather", place="Port Selwy", when="now")
    page.click("#confirm #accept")
    expect(observation(page, 2)).to_have_text("Port Selwy (Veldany) now: clear, 0 °C, wind 12.5 km/h")
    decide(page, "wiki_lookup", topic="down")
    page.click("#confirm #accept")
    expect(observation(page, 3)).to_have_text("Wikipedia answered with HTTP 503.")
    decide(page, "wiki_lookup", topic="Markup")
    page.wait_for_selector(".step:nth-child(5)")
    sent = len(services.requests)
    expect(observation(page, 4)).to_have_text(f"Markup: {SERVED_MARKUP}")
    another_tab(page).uncheck("#network")
    expect(page.locator("#network")).not_to_be_checked()
    decide(page, "wiki_lookup", topic="Orrin")
    page.click("#confirm #accept")
    expect(observation(page, 5)).to_contain_text("switched off")
    decide(page, "FINISH")
    expect(page.locator(".ending")).to_have_text("Finished with no answer, since the last step failed")
    assert len(services.requests) == sent
    page.check("#network")
    page.get_by_label("Try step 5 again").click()
    page.click("#confirm #accept")
    decide(page, "FINISH")
    expect(page.locator("#answer")).to_contain_text("The Orrin is a river")
    expect(page.locator(".ending a")).to_have_count(4)
    sent = len(services.requests)

    calls = model_calls(page)
    page.uncheck("#hold-all")
    for name, value in (("act", "0"), ("stop", "0.5"), ("risk", "1")):
        page.fill(f"#steps-{name}", value)
    page.get_by_role("button", name="Graph").click()
    expect(page.locator("#trace .node[data-state=active]")).to_have_count(7)
    assert (model_calls(page), len(services.requests)) == (calls, sent)

    (exported,) = json.loads(downloaded(page, "#trace-json"))["runs"]
    assert exported["goal"].endswith(MARKUP)
    assert len(exported["steps"][0]["reading"]["answers"]["next_action"]["probabilities"]) == 13
    show_view(page, "history")
    expect(page.locator("#history .edge[data-from=wiki_lookup][data-to=wiki_lookup]")).to_contain_text("4×")
    assert 'agent:value "Port Selwy"' in downloaded(page, "#runs-ttl")
    assert page.locator("main img").count() == 0


def test_side_effects_ask_first_and_notes_last(live, services):
    page = live
    run(page, "Return A-7")
    decide(page, "return_order", order="A-7")
    expect(page.locator("#confirm")).to_contain_text(SHOP)
    expect(page.locator("#confirm")).to_be_focused()
    page.keyboard.press("Enter")
    page.click("#confirm #decline")
    expect(page.locator("#trace")).to_have_attribute("data-status", "refused")
    assert services.requests == []

    page.fill("#budget-steps", "5")
    run(page, "Do my errands")
    for tool, arguments in [
        ("return_order", {"order": "A-7"}),
        ("note_save", {"text": MARKUP}),
        ("note_save", {"text": "The gate code is 5130"}),
        ("send_message", {"to": "the desk", "text": MARKUP}),
    ]:
        decide(page, tool, **arguments)
        page.click("#confirm #accept")
    decide(page, "note_delete", query="nothing")
    page.fill("#confirm #slot-query", "gate")
    expect(page.locator("#confirm")).to_contain_text("It deletes the note “The gate code is 5130”")
    page.click("#confirm #accept")
    expect(page.locator(".ending")).to_have_text("The budget of 5 steps ran out")
    assert services.requests == [("POST", RETURNS["request"]["url"])]
    show_view(page, "tools")
    expect(page.locator("#outbox li")).to_have_text([f"To the desk: {MARKUP}"])
    show_view(page, "history")
    assert "5130" not in downloaded(page, "#runs-json")
    show_view(page, "tools")
    page.click("#notes button")
    expect(page.locator("#notes li")).to_have_count(0)
    undo(page, "Removed a note")
    page.reload()
    wait_for_app(page)
    expect(page.locator("#notes li span")).to_have_text([MARKUP])


def test_questions_bad_input_and_the_engine(live):
    page = live
    page.fill("#goal", " ")
    page.click("#run")
    expect(page.locator("#app-error")).to_contain_text("The goal is empty")
    run(page, "Help")
    page.wait_for_selector("#held")
    calls = model_calls(page)
    for act, reasons in (("0", 0), ("1", 1)):
        page.fill("#steps-act", act)
        expect(page.locator(".step [data-reason=unsure-tool]")).to_have_count(reasons)
    assert model_calls(page) == calls
    decide(page, "calculator", expression=" ")
    expect(page.locator("#held .problem")).to_contain_text("needs some text")
    decide(page, "ask_user", question="With what?")
    page.get_by_role("textbox", name="With what?").fill("Work out 9 * 9")
    page.keyboard.press("Enter")
    page.check("#held input[value=calculator]")
    expect(page.locator("#slot-expression")).to_have_value("9 * 9")
    decide(page, "ask_user", question="Anything else?")
    page.click("#stop")
    expect(page.locator("#trace")).to_have_attribute("data-status", "stopped")

    page.evaluate(
        """async (reply) => (await import("./page/engine.js")).useEngine({
          generateRaw: async (prompt, onToken) => (onToken(reply), reply),
        })""",
        json.dumps({"tool": "send_message", "args": {"to": "all", "text": MARKUP}}),
    )
    expect(page.locator("#engine")).to_be_visible()
    page.uncheck("#hold-all")
    run(page, "Tell everyone")
    expect(page.locator("#confirm #slot-text")).to_have_value(MARKUP)
    expect(page.locator(".step")).to_have_attribute("data-decider", "engine")
    expect(page.locator("#outbox li")).to_have_count(0)
    page.fill("#confirm #slot-text", "Edited!")
    page.click("#confirm #accept")
    expect(page.locator("#outbox li")).to_have_text(["To all: Edited!"])


@pytest.mark.slow
def test_own_tools_on_the_page_and_their_evaluation(live):
    page = live
    elsewhere = json.dumps([RETURNS | {"id": "other", "request": {"url": "https://other.example/"}}])
    for text, problem in [("[{", "line 1"), (json.dumps([RETURNS]), "another tool"), (elsewhere, "--agent-tools")]:
        add_tools(page, text)
        expect(page.locator("#own-tools-problem")).to_contain_text(problem)
        expect(page.locator("#own-tools-text")).to_have_value(text)
    add_tools(page, downloaded(page, "#starter"))
    expect(page.locator("#tools li")).to_have_count(15)
    show_view(page, "run")
    page.get_by_label("An order").check()
    expect(page.locator("#unrecorded")).to_be_visible()
    run(page, page.input_value("#goal"))
    decide(page, "order_status", order="a-1042")
    expect(observation(page, 1)).to_have_text("Order a-1042 is packed, and due Thursday")

    step = {"action": "order_status", "args": {"order": "A-1"}, "observation": "Order A-1 is packed"}
    run_evaluation(page, "steps", [{"goal": f"{verb} A-1", "steps": [step]} for verb in ("Track", "Find")])
    expect(page.locator("#evaluation")).to_contain_text("Right span on offer")
    expect(page.locator("#evaluation")).to_contain_text("order_status(A-1)")

    page.reload()
    show_view(wait_for_app(page), "tools")
    expect(page.locator("#tools li")).to_have_count(15)
    page.click("#tool-files button")
    expect(page.locator("#tools li")).to_have_count(13)
