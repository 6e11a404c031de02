"""Second visits: without a network, and to a site that has changed."""

import shutil

import pytest
from playwright.sync_api import expect

import tabship
from support.files import editing_weights
from support.static_host import CloudflarePages, GitHubPages, Space, StaticHost, running
from support.visitor import answer_as_pytorch, arrive, cached_parts, settle, wait_until_kept
from tabship.bundles.site.index import open_site

pytestmark = [pytest.mark.slow, pytest.mark.service_worker]

WEIGHTS = "model.int8.0.data"


def first_visit(page, url):
    info = answer_as_pytorch(arrive(page, url))
    wait_until_kept(page)
    return info


def page_copies(page):
    return page.evaluate("async () => (await caches.keys()).filter((name) => name.startsWith('tabship-page'))")


@pytest.mark.parametrize(
    ("name", "imitation"), [("huggingface", Space), ("github-pages", GitHubPages), ("cloudflare", CloudflarePages)]
)
def test_second_visit_fetches_no_weights_and_works_offline(name, imitation, page, int8_export, tmp_path):
    tabship.bundle(int8_export, tmp_path / "site", host=name)
    with running(imitation(tmp_path / "site")) as host:
        assert first_visit(page, host.url)["downloadedBytes"] > 10**7
        host.requests.clear()
        assert first_visit(page, host.url)["downloadedBytes"] == 0
        assert host.large_requests() == []
        expect(page.locator("#loader-notes")).not_to_contain_text("cannot be reached")

    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    for address in ("", "index.html?backend=wasm#proof"):
        info = first_visit(page.context.new_page(), host.url + address)
        assert (info["downloadedBytes"], info["threads"] > 1) == (0, True)
    expect(page.context.pages[-1].locator("#loader-notes")).to_contain_text("cannot be reached")


def test_agent_plans_offline(page, agent_site):
    with tabship.serve(agent_site, port=0) as url:
        first_visit(page, url)
    assert first_visit(page, url)["family"] == "agent"


def test_new_weights_under_old_names_replace_the_old_online_and_offline(page, int8_export, checkpoint_copy, tmp_path):
    site = tmp_path / "site"
    old = tabship.bundle(int8_export, site, title="Old", host="github-pages").models[0].files[WEIGHTS]
    with editing_weights(checkpoint_copy) as tensors:
        for name in (name for name in tensors if name.endswith("mlp.Wo.weight")):
            tensors[name] *= -1
    retrained = tabship.export(checkpoint_copy, tmp_path / "export").folder
    with running(GitHubPages(site)) as host:
        first_visit(page, host.url)
        old_answers = page.text_content("#answers .answer")
        new = tabship.bundle(retrained, site, title="New", host="github-pages").models[0].files[WEIGHTS]
        assert (new.parts[0].path, new.bytes, new.sha256 == old.sha256) == (old.parts[0].path, old.bytes, False)
        first_visit(page, host.url)
        new_answers = page.text_content("#answers .answer")
        assert (page.title(), new_answers == old_answers) == ("New", False)
        assert cached_parts(page).keys() & {old.sha256, new.sha256} == {new.sha256}
    first_visit(page, host.url)
    assert (page.title(), page.text_content("#answers .answer"), len(page_copies(page))) == ("New", new_answers, 1)


def test_what_the_host_says_comes_before_the_copy(page, site_copy):
    with running(GitHubPages(site_copy)) as host:
        first_visit(page, host.url)
        wording = site_copy / "ui" / "loader-panel.js"
        wording.write_text(wording.read_text().replace("is not loaded yet", "is waiting"))
        expect(arrive(page, host.url).locator("#loader-status")).to_contain_text("is waiting")

        host.faults["site.json"] = lambda request: request.reply(503)
        page.goto(host.url)
        assert (settle(page), "status 503" in page.text_content("#error")) == ("error", True)
        host.faults[""] = lambda request: request.reply(404, b"Taken down", content_type="text/html")
        assert page.goto(host.url).status == 404


def test_script_that_is_not_the_sites_own_is_not_kept(page, site):
    with running(StaticHost(site)) as host:
        host.faults["playground/agent/view.js"] = lambda request: request.reply(200, b"<!doctype html>")
        answer_as_pytorch(arrive(page, host.url))
        update = (
            "async () => (await import('./lib/download/offline.js')).updateOfflineCopy(new URL('.', location.href))"
        )
        assert page.evaluate(update) is False
        expect(page.locator("#loader-detail")).not_to_contain_text("offline")
        host.faults.clear()
        assert page.evaluate(update) is True


def test_neighbours_on_one_origin_are_left_alone(page, site, tmp_path):
    root = shutil.copytree(site, tmp_path / "root")
    shutil.copytree(site, root / "second")
    (root / "mine.html").write_text("<!doctype html><title>Mine</title>")
    with running(StaticHost(root)) as host:
        first_visit(page, host.url)
        first_visit(page, host.url + "second/index.html?variant=fp16")
        assert not page.goto(host.url + "mine.html").from_service_worker
        assert page.evaluate("crossOriginIsolated") is False
    assert open_site(site).models[0].files[WEIGHTS].sha256 in cached_parts(page)
    first_visit(page, host.url)
    first_visit(page, host.url + "second/index.html?variant=fp16")


def test_an_agent_says_what_will_not_work_offline(page, agent_site):
    with tabship.serve(agent_site, port=0) as url:
        arrive(page, url).click("#load")
        wait_until_kept(page)
        assert page.text_content("#loader-detail").endswith("works offline, but for adding a first tool")
