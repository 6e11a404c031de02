"""The real page in real Chromium, when the weights do not arrive as they should."""

import shutil
import socket
import threading
import time

import pytest
from playwright.sync_api import expect

import tabship
from support.files import LFS_POINTER, editing_json
from support.small_parts import PART_BYTES, bundle_in_small_parts
from support.static_host import CORS, StaticHost, running
from support.visitor import Visitor, answer_as_pytorch, arrive, cached_parts, press_run, settle
from tabship.bundles.site.index import open_site
from tabship.bundles.site.security_policy import ISOLATION_HEADERS, with_policy
from tabship.exporter.weights import store

pytestmark = pytest.mark.slow

WEIGHTS = "model.int8.0.data"
# Tells the host when it may break a connection.
REPORT_READING = b"""
const plainFetch = fetch;
globalThis.fetch = async (...request) => {
  const response = await plainFetch(...request);
  let unread = Number(response.headers.get("breaks-after"));
  if (!unread) return response;
  const reader = response.body.getReader();
  const read = async () => {
    const chunk = await reader.read();
    if (chunk.value && (unread -= chunk.value.length) === 0) plainFetch(new URL("all-read", import.meta.url));
    return chunk;
  };
  response.body.getReader = () => ({ read });
  return response;
};
"""


@pytest.fixture(scope="module")
def parted(export, tmp_path_factory):
    return bundle_in_small_parts(export, tmp_path_factory.mktemp("parted") / "site")


@pytest.fixture(scope="module")
def weight_parts(parted):
    return open_site(parted).models[0].files[WEIGHTS].parts


@pytest.fixture
def host(parted):
    with running(StaticHost(parted, "/repo/")) as host:
        yield host


def breaking_after(host, size, times=100):
    source = REPORT_READING + host.read("lib/download/part.js")
    host.faults["lib/download/part.js"] = lambda request: request.reply(200, source, content_type="text/javascript")
    host.faults["lib/download/all-read"] = lambda request: host.all_read.release() or request.reply(200)
    sizes = iter([size] * times)
    return lambda request: request.send_file(break_after=next(sizes, None))


def test_wrong_content_is_named_never_cached_and_cured_by_a_reload(page, host, parted, weight_parts):
    part = weight_parts[1]
    good = (parted / part.path).read_bytes()
    arrive(page, host.url)
    for status, content, cause in [
        (200, b"\n<!DOCTYPE html><p>Not found", "is an HTML page"),
        (200, LFS_POINTER.encode(), "is a Git LFS pointer"),
        (200, good[:-1], f"is cut short, at {len(good) - 1} of {len(good)} bytes"),
        (200, good[:99] + bytes([good[99] ^ 1]) + good[100:], "does not match its SHA-256"),
        (429, b"", "gave status 429"),
    ]:
        host.faults[part.path] = lambda request, status=status, content=content: request.reply(status, content)
        assert f"{part.path} {cause}" in press_run(page)
        expect(page.locator("#error")).to_contain_text(part.path)
        cached = cached_parts(page)
        assert part.sha256 not in cached and list(cached) == list(cached.values())

    host.faults.clear()
    host.requests.clear()
    page.reload()
    assert settle(page) == "idle"
    assert answer_as_pytorch(page)["downloadedBytes"] == part.bytes
    assert host.large_requests() == [part.path]


def test_broken_download_goes_on_from_the_byte_where_it_broke(page, host, weight_parts):
    name = weight_parts[0].path
    host.faults[name] = breaking_after(host, PART_BYTES // 5 + 1)
    arrive(page, host.url)
    total = page.evaluate("async () => (await (await import('./lib/tabship.js')).describe('.')).choice.bytes")
    meta_bytes = (host.folder / "meta.json").stat().st_size
    assert answer_as_pytorch(page)["downloadedBytes"] == total - meta_bytes
    assert host.ranges_asked(name) == [None, *(f"bytes={n * (PART_BYTES // 5 + 1)}-" for n in range(1, 5))]


@pytest.mark.parametrize("ranges", ["ignored", "refused"])
def test_broken_download_starts_again_where_the_host_has_no_ranges(ranges, page, host, weight_parts):
    name, broken = weight_parts[0].path, breaking_after(host, 5000, times=1)
    host.ranges = False
    host.faults[name] = lambda asked: (
        asked.reply(416) if asked.headers["range"] and ranges == "refused" else broken(asked)
    )
    answer_as_pytorch(arrive(page, host.url))
    assert host.ranges_asked(name) == [None, "bytes=5000-", *[None] * (ranges == "refused")]


def test_download_that_stays_broken_ends_and_the_next_try_fetches_only_the_rest(page, host, weight_parts):
    name = weight_parts[2].path
    host.ranges, host.faults[name] = False, breaking_after(host, 5000)
    assert f"{name} could not be downloaded beyond 5000 of its" in press_run(arrive(page, host.url))
    expect(page.locator("#load")).to_have_text("Try again (0.1\xa0MB download)")
    host.faults.clear()
    host.requests.clear()
    answer_as_pytorch(page)
    assert host.large_requests() == [name]


def test_reload_in_the_middle_of_a_load_does_not_start_it_again(page, host, weight_parts):
    reloaded = threading.Event()
    host.faults[weight_parts[0].path] = lambda request: reloaded.wait(90) and request.send_file()
    arrive(page, host.url).click("#load")
    page.wait_for_selector("#progress[value]")
    page.reload()
    assert settle(page) == "idle"
    host.requests.clear()
    reloaded.set()
    page.wait_for_timeout(500)
    assert (settle(page), host.large_requests(), page.workers) == ("idle", [], [])
    answer_as_pytorch(page)


def test_damaged_cache_entry_is_downloaded_again(page, host, weight_parts):
    answer_as_pytorch(arrive(page, host.url))
    part = weight_parts[1]
    page.evaluate(
        "async ([key, size]) => (await caches.open('tabship-parts-v1')).put(key, new Response(new Uint8Array(size)))",
        [f"{host.url}?part={part.sha256}", part.bytes],
    )
    assert answer_as_pytorch(arrive(page, host.url))["downloadedBytes"] == part.bytes
    assert cached_parts(page)[part.sha256] == part.sha256


@pytest.mark.service_worker
def test_full_cache_costs_only_a_download(page, host, parted):
    origin = host.url.removesuffix("/repo/")
    session = page.context.new_cdp_session(page)
    session.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": 5 * PART_BYTES})
    for _ in range(2):
        info = answer_as_pytorch(arrive(page, host.url))
        assert (info["cached"], info["downloadedBytes"] > 10**7) == (False, True)
    # Writes that overlap can pass the quota together, so only the runtime is sure to have no room.
    cached, (runtime,) = cached_parts(page), open_site(parted).runtimes["wasm"].binary.parts
    assert (len(cached) > 0, runtime.sha256 in cached) == (True, False)
    expect(page.locator("#loader-notes")).to_contain_text("storage is full")
    expect(page.locator("#loader-detail")).not_to_contain_text("offline")


@pytest.mark.parametrize(
    "sabotage",
    [
        "Object.defineProperty(globalThis, 'caches', { value: undefined });",
        "CacheStorage.prototype.open = () => Promise.reject(new DOMException('Denied', 'SecurityError'));",
    ],
    ids=["absent", "denied"],
)
def test_page_answers_without_a_cache_or_a_service_worker(sabotage, page, host, parted):
    # Put into the module, because init scripts do not reach workers.
    source = sabotage.encode() + (parted / "lib/download/cache.js").read_bytes()
    host.faults["lib/download/cache.js"] = lambda request: request.reply(200, source, content_type="text/javascript")
    page.add_init_script("delete Navigator.prototype.serviceWorker;")
    assert answer_as_pytorch(arrive(page, host.url + "?variant=fp16"))["cached"] is False
    expect(page.locator("#loader-notes")).to_contain_text("turned off")


@pytest.mark.parametrize("script", ["lib/worker/main.js", "lib/engines/onnxruntime/index.js"])
def test_a_connection_lost_as_loading_starts_is_not_blamed_on_the_browser(page, host, script):
    arrive(page, host.url)
    host.faults[script] = lambda request: request.connection.shutdown(socket.SHUT_RDWR)
    error = press_run(page)
    assert "Check the connection" in error and "browser" not in error
    del host.faults[script]
    answer_as_pytorch(page)


@pytest.mark.service_worker
def test_weights_redirected_to_a_second_origin_that_allows_only_plain_requests(page, parted, weight_parts, tmp_path):
    site = shutil.copytree(parted, tmp_path / "site")
    page_text = (site / "index.html").read_text()
    with (
        running(StaticHost(site, headers=dict(ISOLATION_HEADERS))) as host,
        running(StaticHost(parted, headers=CORS)) as repository,
        running(StaticHost(parted, headers=CORS, lengths=False)) as cdn,
    ):
        with editing_json(site / "site.json") as index:
            for part in index["models"][0]["files"][WEIGHTS]["parts"]:
                part["url"] = repository.url + part["path"]
                repository.faults[part["path"]] = lambda request: request.reply(302, location=cdn.url + request.name)
                (site / part["path"]).unlink()

        # A policy applies to every hop.
        (site / "index.html").write_text(with_policy(page_text, [repository.url]))
        assert f"from {repository.url.split('/')[2]} could not be downloaded" in press_run(arrive(page, host.url))
        assert repository.requests and not cdn.requests

        (site / "index.html").write_text(with_policy(page_text, [repository.url, cdn.url]))
        answer_as_pytorch(arrive(page, host.url))
        assert sorted(cdn.large_requests()) == sorted(part.path for part in weight_parts)

        (site / "mine.html").write_text("<!doctype html>")
        cdn.faults[weight_parts[0].path] = lambda request: time.sleep(1) or request.send_file()
        events = Visitor(page, host.url).run("""
          await caches.delete("tabship-parts-v1");
          const seen = [];
          await load(url, { onProgress: (p) => p.stage === "download" && seen.push(p.loadedBytes / p.totalBytes) });
          return seen;
        """)
        assert events == sorted(events) and 0 < events[0] < 0.9 < events[-1] <= 1


@pytest.fixture(scope="module")
def sharded(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "MAX_FILE_BYTES", 2**18)
        export = tabship.export(checkpoint, folder / "my model", precision="fp16").folder
    return bundle_in_small_parts(export, folder / "site").rename(folder / "renamed")


@pytest.mark.parametrize("backend", ["wasm", "webgpu"])
def test_several_weight_files_whose_tensors_span_parts(backend, page, sharded):
    assert len(open_site(sharded).models[0].variants[0].weights) >= 3
    with running(StaticHost(sharded, "/repo/my model/")) as host:
        assert answer_as_pytorch(arrive(page, f"{host.url}?backend={backend}"))["backend"] == backend
