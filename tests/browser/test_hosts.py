"""`bundle --host`, on local servers that imitate each host."""

import json
import shutil
from dataclasses import replace

import pytest

import tabship
from support.checks import LEAST, write_short_example
from support.files import hashes
from support.static_host import CloudflarePages, GitHubPages, Space, running
from support.visitor import answer_as_pytorch, arrive, settle
from tabship.bundles.site import cuts
from tabship.bundles.site.hosts import HOST_BY_NAME, HOSTS
from tabship.bundles.site.index import open_site
from tabship.core.errors import InputError
from tiny_agent import write_agent

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sites(int8_export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    for host in HOSTS:
        tabship.bundle(int8_export, folder / host, host=host, examples=write_short_example(folder / "example.jsonl"))
    return {host: folder / host for host in HOSTS}


def judged(site):
    return json.loads((site / "verdicts.json").read_text())["files"]


def limit(monkeypatch, host, **limits):
    monkeypatch.setitem(HOST_BY_NAME, host, replace(HOST_BY_NAME[host], **limits))


def test_hosts_differ_in_no_page_script_or_model_file(sites):
    default = hashes(sites["huggingface"])
    for host, own in [("github-pages", ".nojekyll"), ("cloudflare", "_headers")]:
        differing = {name for name, _ in hashes(sites[host]).items() ^ default.items()}
        assert differing == {own, "site.json", "lib/edition.js", "verdicts.json", ".tabship.json"}
        assert open_site(sites[host]).host == host


@pytest.mark.parametrize(
    ("name", "imitation", "backends"), [("huggingface", Space, "wasm"), ("cloudflare", CloudflarePages, "wasm,webgpu")]
)
def test_check_passes_on_the_host_and_judges_the_same_bytes(name, imitation, backends, sites):
    with running(imitation(sites[name])) as host:
        report = tabship.check(host.url, **LEAST | {"backend": backends})
    assert report.passed, [verdict.reason for verdict in report.verdicts]
    assert report.files == judged(sites[name])


def test_script_that_a_host_adds_does_change_what_was_judged(sites, tmp_path):
    site = shutil.copytree(sites["huggingface"], tmp_path / "site")
    page = site / "index.html"
    added = '<script>window.huggingface={variables:{"a":"b"}};alert(1)</script>'
    page.write_text(page.read_text().replace("<head>", "<head>" + added))
    assert open_site(site).judged_files(site.joinpath)["index.html"] != judged(site)["index.html"]


def test_check_passes_on_github_pages_and_sees_the_host_as_it_is_now(sites):
    with running(GitHubPages(sites["github-pages"])) as host:
        report = tabship.check(host.url, **LEAST)
        assert (report.passed, report.files) == (True, judged(sites["github-pages"]))
        host.faults["model.int8.0.data"] = lambda request: request.reply(200, b"<!doctype html>")
        report = tabship.check(host.url, **LEAST)
    assert (report.passed, "model.int8.0.data is an HTML page" in report.verdicts[0].reason) == (False, True)


@pytest.mark.service_worker
def test_github_pages_gets_threads_by_one_reload_that_keeps_the_address(page, sites):
    loads = []
    page.on("framenavigated", lambda frame: loads.append(frame.url))
    with running(GitHubPages(sites["github-pages"])) as host:
        url = host.url + "?backend=wasm#proof"
        assert answer_as_pytorch(arrive(page, url))["threads"] > 1
        assert loads == [url, url]
        assert arrive(page, host.url).evaluate("crossOriginIsolated")
        assert len(loads) == 3


@pytest.mark.parametrize("script", [None, b"addEventListener('activate', () => clients.claim());"], ids=["404", "idle"])
@pytest.mark.service_worker
def test_github_pages_without_isolation_answers_on_one_thread_and_does_not_loop(script, page, sites):
    with running(GitHubPages(sites["github-pages"])) as host:
        status, body = (200, script) if script else (404, b"")
        host.faults["service-worker.js"] = lambda request: request.reply(status, body, content_type="text/javascript")
        loads = []
        page.on("framenavigated", lambda frame: loads.append(frame.url))
        page.goto(host.url)
        assert (settle(page), answer_as_pytorch(page)["threads"], len(loads)) == ("idle", 1, 2 if script else 1)


def test_cloudflare_is_isolated_at_once_under_a_sub_path(page, sites):
    with running(CloudflarePages(sites["cloudflare"], "/demos/tiny/")) as host:
        assert arrive(page, host.url + "index.html?backend=wasm").evaluate("crossOriginIsolated")
        assert answer_as_pytorch(page)["threads"] > 1


def test_portable_agent_is_cut_into_parts_only_where_the_host_needs_it(tmp_path):
    checkpoint = write_agent(tmp_path / "agent.pt", d_model=512, n_layers=4, ffn_hidden=1792, max_seq_len=32)
    export = tabship.export(checkpoint, tmp_path / "export", precision="fp16", target="portable").folder
    graph = "model.fp16.onnx"
    assert (export / graph).stat().st_size > 25 * 2**20
    whole = tabship.bundle(export, tmp_path / "github", host="github-pages").models[0].files[graph]
    cut = tabship.bundle(export, tmp_path / "cloudflare", host="cloudflare").models[0].files[graph]
    assert ([part.path for part in whole.parts], len(cut.parts), cut.sha256) == ([graph], 4, whole.sha256)
    assert max(part.bytes for part in cut.parts) == cuts.SLICE_BYTES
    with running(CloudflarePages(tmp_path / "cloudflare")) as host:
        report = tabship.check(host.url, **LEAST)
    assert report.passed, [verdict.reason for verdict in report.verdicts]


def test_what_a_host_cannot_hold_is_refused_and_the_old_site_stays(int8_export, tmp_path, monkeypatch):
    site = tmp_path / "site"
    tabship.bundle(int8_export, site, host=" Cloudflare")
    before = hashes(site)
    with pytest.raises(InputError, match=r"--host cannot be 'netlify'.*github-pages"):
        tabship.bundle(int8_export, site, host="netlify")
    limit(monkeypatch, "github-pages", max_site_bytes=10**7)
    with pytest.raises(InputError, match=r"needs 4\d MB, and github-pages allows 10\."):
        tabship.bundle(int8_export, site, host="github-pages")
    limit(monkeypatch, "cloudflare", max_file_bytes=2**22)
    with pytest.raises(InputError, match=r"wasm has 14,848,852 bytes, and cloudflare allows 4,194,304"):
        tabship.bundle(int8_export, site, host="cloudflare")
    assert hashes(site) == before
    tabship.bundle(int8_export, site)
    assert not (site / "_headers").exists()
