"""The Content-Security-Policy binds the page and its worker on every host, and the page keeps to it."""

import pytest

import tabship
from support.static_host import CORS, CloudflarePages, GitHubPages, Space, StaticHost, running
from support.visitor import answer_as_pytorch, arrive, wait_until_kept
from tabship.bundles.site.security_policy import with_policy

pytestmark = pytest.mark.slow

SEND = "(url) => fetch(url).then(() => 'sent', () => 'blocked')"
# Buffered, so that it also tells of what happened before it was asked.
VIOLATIONS = """() => new Promise((resolve) => {
  const seen = [];
  const note = (reports) => seen.push(...reports.map((report) => report.body.effectiveDirective));
  new ReportingObserver(note, { types: ["csp-violation"], buffered: true }).observe();
  setTimeout(() => resolve([...new Set(seen)].sort()), 300);
})"""
INJECT = """(url) => {
  const script = Object.assign(document.createElement("script"), { text: "window.ran = true" });
  document.body.append(script, Object.assign(document.createElement("script"), { src: url + "a.js" }));
  document.body.insertAdjacentHTML("beforeend", `<img src="${url}a.png" onerror="window.ran = true"><b style="top:0">`);
  setTimeout("window.ran = true");
}"""


@pytest.fixture
def elsewhere(tmp_path):
    with running(StaticHost(tmp_path, headers=CORS)) as host:
        yield host


def assert_confined(page, elsewhere):
    worker = next(worker for worker in page.workers if worker.url.endswith("lib/worker/main.js"))
    assert page.evaluate(VIOLATIONS) == worker.evaluate(VIOLATIONS) == []
    assert page.evaluate(SEND, elsewhere.url) == worker.evaluate(SEND, elsewhere.url) == "blocked"
    page.evaluate(INJECT, elsewhere.url)
    assert worker.evaluate(VIOLATIONS) == ["connect-src"]
    assert {"connect-src", "img-src", "script-src", "script-src-elem", "style-src-attr"} <= {*page.evaluate(VIOLATIONS)}
    assert (page.evaluate("window.ran"), elsewhere.requests) == (None, [])


@pytest.mark.parametrize("backend", ["wasm", "webgpu"])
def test_header_from_serve_confines_the_worker(backend, page, site_url, elsewhere):
    page.add_init_script("delete Navigator.prototype.serviceWorker;")
    answer_as_pytorch(arrive(page, f"{site_url}?backend={backend}"))
    assert_confined(page, elsewhere)


def test_header_from_cloudflare_confines_the_worker(page, int8_export, elsewhere, tmp_path):
    tabship.bundle(int8_export, tmp_path / "site", host="cloudflare")
    page.add_init_script("delete Navigator.prototype.serviceWorker;")
    with running(CloudflarePages(tmp_path / "site")) as host:
        answer_as_pytorch(arrive(page, host.url))
        assert_confined(page, elsewhere)


@pytest.mark.parametrize("imitation", [Space, GitHubPages])
@pytest.mark.service_worker
def test_service_worker_confines_the_worker_where_the_host_sends_no_policy(imitation, page, site, elsewhere):
    with running(imitation(site)) as host:
        answer_as_pytorch(arrive(page, host.url))
        wait_until_kept(page)
        assert_confined(page, elsewhere)
    answer_as_pytorch(arrive(page, host.url))
    assert_confined(page, elsewhere)


def test_serve_sends_the_policy_as_publishing_widened_it(page, site_copy, elsewhere):
    (site_copy / "index.html").write_text(with_policy((site_copy / "index.html").read_text(), [elsewhere.url]))
    with tabship.serve(site_copy, port=0) as url:
        answer_as_pytorch(arrive(page, url))
        assert page.workers[0].evaluate(SEND, elsewhere.url) == "sent"
