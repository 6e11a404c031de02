"""The chat app with `--gateway`, served by Cloudflare's own runtime, in front of a stand-in for the web."""

import json
import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tabship
from support import manual
from support.apps import MARKUP, another_tab, broken_imports, load_models, show_view, wait_for_app
from support.chat_page import link, say, visit
from support.differential import REPOSITORY
from support.visitor import watch_for_faults

SEARCH = {"tool": "web_search", "args": {"query": "who won"}}
READ = {"tool": "read_page"}
FUNCTION_FILES = {"_worker.js", "_routes.json"}


@dataclass
class Pages:
    url: str
    log: Path

    def fetched(self):
        return [json.loads(line)["url"] for line in self.log.read_text().splitlines()]


@pytest.fixture(scope="module")
def site(app_site):
    return app_site("chat", host="cloudflare", gateway=True)


@pytest.fixture(scope="module")
def pages(site, tmp_path_factory):
    if not (REPOSITORY / "node_modules/miniflare").is_dir():
        pytest.skip("needs `npm ci`")
    log = tmp_path_factory.mktemp("gateway") / "fetches.jsonl"
    log.touch()
    settings = json.dumps(tomllib.loads(next(manual.blocks("gateway", "toml")).text))
    command = ["node", REPOSITORY / "tests/js/drivers/cloudflare-pages.js", site, settings, log]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as runtime:
        yield Pages(runtime.stdout.readline().strip(), log)


@pytest.fixture
def posts(page, pages):
    """What the page sends. It must ask no other host for anything."""
    requests = []
    page.context.on("request", lambda request: requests.append(request))
    page.context.route(lambda url: not url.startswith(pages.url), lambda route: route.abort())
    with watch_for_faults(page):
        yield lambda: [request.url.removeprefix(pages.url) for request in requests if request.method == "POST"]
    assert [request.url for request in requests if not request.url.startswith(pages.url)] == []


def test_search_and_reading_ask_first_and_have_their_own_switch(page, pages, posts):
    load_models(visit(page, pages.url, link()))
    assert page.evaluate("crossOriginIsolated")
    expect(page.locator("#tools .tag")).to_have_text(["local"] * 2 + ["network"] * 2 + ["gateway"] * 2)
    turn = say(page, "Who won?", SEARCH, until="confirming")
    expect(turn.locator(".confirm")).to_contain_text("from there to its search provider")
    turn.locator(".refuse").click()
    expect(turn).to_have_attribute("data-stage", "done")
    assert posts() == pages.fetched() == []

    turn = say(page, "Who won?", SEARCH, until="confirming")
    turn.locator(".allow").click()
    expect(turn.locator(".result")).to_contain_text("They beat Selwy's team 3-1.")
    expect(turn.locator(".call a")).to_have_text(["Orrin Rovers win", "Cup history", "No summary"])
    for query, reason in (("nothing", "found nothing"), ("busy", "Brave has had too many requests")):
        expect(say(page, "Who?", SEARCH | {"args": {"query": query}}).locator(".result")).to_contain_text(reason)

    turn = say(page, "Sum up https://news.example/article.", READ, until="confirming")
    expect(turn.locator("#slot-url")).to_have_value("https://news.example/article")
    turn.locator(".allow").click()
    expect(turn.locator(".result")).to_contain_text("Salmon return to the Orrin: Salmon are back & spawning.")
    expect(say(page, "And news.example/hostile", READ).locator(".result")).to_contain_text("<img src=x")
    turn = say(page, "http://192.168.1.1/", READ, until="confirming")
    turn.locator(".allow").click()
    expect(turn.locator(".result")).to_have_text("That address is not on the public web.")
    assert page.locator("#log img").count() == 0 and "192.168" not in str(pages.fetched())
    assert posts() == ["gateway/web_search"] * 3 + ["gateway/read_page"] * 3

    other = another_tab(page)
    expect(other.locator("#examples .chip:visible")).to_have_count(7)
    other.uncheck("#gateway")
    expect(other.locator("#examples .chip:visible")).to_have_count(5)
    other.close()
    expect(page.locator("#tools li[data-off] strong")).to_have_text(["web_search", "read_page"])
    expect(say(page, "Who won?", SEARCH).locator(".note")).to_contain_text('There is no tool "web_search"')
    page.check("#gateway")
    turn = say(page, "Who won?", SEARCH, until="confirming")
    page.uncheck("#network")
    expect(page.locator("#gateway")).to_be_disabled()
    expect(page.locator("#gateway")).not_to_be_checked()
    turn.locator(".allow").click()
    expect(turn.locator(".result")).to_contain_text("switched off")
    assert len(posts()) == 6


def test_a_short_link_is_made_only_when_asked_and_leads_to_the_whole_agent(page, pages, posts):
    visit(page, pages.url, link(name=MARKUP[:60], system="Rhyme."))
    show_view(page, "agent")
    page.fill("#persona-greeting", "Hello, née 🦉")
    expect(page.locator("#short-link-notice")).to_contain_text("stores this agent on the site's server")
    expect(page.locator("#short-link")).to_be_hidden()
    assert posts() == []
    page.dblclick("#shorten")
    expect(page.locator("#short-link")).to_be_visible()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#copy-short")
    expect(page.locator("#short-link-status")).to_have_text("Copied.")
    short, long = page.evaluate("navigator.clipboard.readText()"), page.input_value("#link")
    assert short.startswith(f"{pages.url}s/") and posts() == ["gateway/short_link"]
    page.fill("#persona-name", "Another")
    expect(page.locator("#short-link")).to_be_hidden()

    page.goto(short)
    expect(page).to_have_url(long)
    expect(wait_for_app(page).locator("#greeting")).to_have_text("Hello, née 🦉")
    with page.context.browser.new_context(java_script_enabled=False) as crawler:
        preview = crawler.new_page()
        preview.goto(short)
        expect(preview.locator("h1")).to_have_text(f"💬 {MARKUP[:60]}")
        expect(preview.locator("meta[property='og:title']")).to_have_attribute("content", f"💬 {MARKUP[:60]}")


def test_without_the_server_the_long_link_works_and_a_short_one_says_why_not(page, site):
    with tabship.serve(site, port=0) as root:
        expect(visit(page, root, link(name="Guide")).locator("#agent-name")).to_have_text("Guide")
        show_view(page, "agent")
        page.click("#shorten")
        expect(page.locator("#app-error")).to_contain_text("No gateway runs here")


def test_check_walks_the_deployed_site_and_sends_it_nothing(pages):
    before = pages.fetched()
    assert tabship.check(pages.url, backend="wasm", weights="packed", budget=0.001).passed
    assert pages.fetched() == before


def test_a_site_has_a_function_only_while_it_is_asked_for(page, site, app_exports, tmp_path):
    assert broken_imports(site) == []
    assert "@mozilla/readability" in (site / "THIRD_PARTY_NOTICES.txt").read_text(encoding="utf-8")
    with pytest.raises(tabship.InputError, match="a Space cannot run"):
        tabship.publish(site, space="owner/page", force=True, dry_run=True)

    static = shutil.copytree(site, tmp_path / "site")
    tabship.bundle(app_exports("chat"), static, app="chat", host="cloudflare")
    assert {path.name for path in site.iterdir()} - {path.name for path in static.iterdir()} == FUNCTION_FILES
    with tabship.serve(static, port=0) as root:
        expect(visit(page, root).locator("#tools li")).to_have_count(4)
        assert page.locator("#gateway, #shorten").count() == 0


@pytest.mark.parametrize(
    ("flags", "remedy"), [({"app": "chat"}, "Add --host cloudflare"), ({"host": "cloudflare"}, "Add that to --app")]
)
def test_the_flag_needs_its_host_and_its_app(flags, remedy, app_exports, tmp_path):
    with pytest.raises(tabship.InputError, match=remedy):
        tabship.bundle(app_exports("chat"), tmp_path / "site", gateway=True, **flags)
    assert not (tmp_path / "site").exists()
