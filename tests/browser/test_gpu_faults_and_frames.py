"""The real page in real Chromium, when the GPU fails it or another page frames it."""

import json

import pytest
from playwright.sync_api import expect

import tabship
from support.checks import write_short_example
from support.static_host import GitHubPages, Space, StaticHost, running
from support.visitor import PRETEND_HARDWARE, SLOW_MS, Visitor, answer_as_pytorch, arrive, settle
from tabship.bundles.site.security_policy import ISOLATION_HEADERS

pytestmark = pytest.mark.slow

KEEP_DEVICE = b"""
const ask = GPUAdapter.prototype.requestDevice;
GPUAdapter.prototype.requestDevice = async function (wanted) {
  return (globalThis.device = await ask.call(this, wanted));
};
"""


@pytest.fixture(scope="module")
def site(export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu-faults")
    tabship.bundle(export, folder / "site", examples=write_short_example(folder / "example.jsonl"))
    return folder / "site"


@pytest.fixture
def host(site):
    """Its worker leaves the GPU device where a test can reach it, and /mine.html is an empty page."""
    with running(StaticHost(site)) as host:
        source = KEEP_DEVICE + (site / "lib/worker/main.js").read_bytes()
        host.faults["lib/worker/main.js"] = lambda request: request.reply(200, source, content_type="text/javascript")
        host.faults["mine.html"] = lambda request: request.reply(200, b"<!doctype html>", content_type="text/html")
        yield host


def test_lost_device_is_reported_and_the_second_loss_moves_the_page_to_wasm(page, host):
    page.add_init_script(PRETEND_HARDWARE)
    arrive(page, host.url)
    for _ in range(2):
        assert answer_as_pytorch(page)["backend"] == "webgpu"
        page.workers[-1].evaluate("setTimeout(() => device.destroy(), 50)")
        expect(page.locator("#error")).to_contain_text("the GPU device was lost", timeout=SLOW_MS)
        expect(page.locator("#loader-status")).to_have_text("The model has stopped")
    assert host.large_requests().count("model.int8.0.data") == 1
    info = answer_as_pytorch(page)
    assert (info["backend"], "lost more than once" in info["notes"][0]) == ("wasm", True)


def test_crash_of_the_gpu_process_ends_every_waiting_call(browser, page, host):
    visitor = Visitor(page, host.url)
    visitor.run("""
      window.model = await load(url, { backend: "webgpu" });
      const ask = () => model.decide("Late again.", { q: questions.upset }).then(() => "answered", (e) => e.code);
      window.calls = Array.from({ length: 500 }, ask);
      await calls[0];
    """)
    browser.running.new_browser_cdp_session().send("Browser.crashGpuProcess")
    codes, cause, recovered = visitor.run("""
      const codes = await Promise.all(calls);
      const { message } = await model.lost;
      await model.dispose();
      return [codes, message, Object.keys((await (await load(url)).decide("Hi", questions)).answers)];
    """)
    assert (codes[0], codes[-1], codes) == ("answered", "backend", sorted(codes))
    assert ("GPU device was lost" in cause, len(recovered)) == (True, 4)


def test_disposing_of_one_model_while_another_loads_is_no_loss(page, host):
    outcome = Visitor(page, host.url).run("""
      const first = await load(url, { backend: "webgpu" });
      const second = await load(url, { backend: "webgpu", variant: "fp32", onProgress: () => first.dispose() });
      const answered = second.decide("Hi", { q: questions.upset }).then(() => "answered");
      return Promise.race([second.lost.then(String), answered]);
    """)
    assert outcome == "answered"


def test_fp16_arithmetic_without_the_feature_is_refused_before_any_download(page, host):
    page.goto(host.url + "?backend=webgpu&variant=fp16&compute=fp16")
    assert (settle(page), "shader-f16" in page.text_content("#error"), host.large_requests()) == ("error", True, [])
    info = answer_as_pytorch(arrive(page, host.url + "?backend=webgpu&variant=fp16"))
    expect(page.locator("#loader-detail")).to_contain_text("WebGPU · fp16 weights · fp32 compute")
    assert info["compute"] == "fp32"


def test_eight_calls_at_once_to_two_families_with_one_invalid(page, int8_export, agent_export, tmp_path):
    names = [model.name for model in tabship.bundle([int8_export, agent_export], tmp_path / "site").models]
    (tmp_path / "site" / "mine.html").write_text("<!doctype html>")
    with tabship.serve(tmp_path / "site", port=0) as url:
        together, serial = Visitor(page, url).run(f"""
          const loading = {json.dumps(names)}.map((model) => load(url, {{ model, backend: "webgpu" }}));
          const [decider, agent] = await Promise.all(loading);
          const ask = (n) => (n % 2 ? decider.decide(`Case ${{n}}`, {{ q: questions.desk }})
            : agent.trace(n === 2 ? "x".repeat(100000) : `Is it cold in town ${{n}}?`)).catch((error) => error.code);
          const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
          const together = await Promise.all(numbers.map(ask));
          const serial = [];
          for (const n of numbers) serial.push(await ask(n));
          return [together, serial];
        """)
    assert together == serial
    assert [result for result in together if isinstance(result, str)] == [together[2]] == ["input"]
    assert len({json.dumps(result) for result in together}) == 8


@pytest.mark.parametrize(
    ("name", "imitation", "parent_headers", "threaded"),
    [
        ("huggingface", Space, ISOLATION_HEADERS, True),
        ("huggingface", Space, {}, False),
        ("github-pages", GitHubPages, {}, False),
    ],
    ids=["isolated parent", "plain parent", "no headers at all"],
)
@pytest.mark.service_worker
def test_framed_by_another_origin(name, imitation, parent_headers, threaded, page, int8_export, tmp_path):
    tabship.bundle(int8_export, tmp_path / "site", host=name)
    with running(imitation(tmp_path / "site")) as host, running(StaticHost(tmp_path, "/", parent_headers)) as parent:
        frame_tag = f'<iframe src="{host.url}" allow="cross-origin-isolated" width="1200" height="700"></iframe>'
        (tmp_path / "index.html").write_text("<!doctype html>" + frame_tag)
        navigations = []
        page.on("framenavigated", lambda frame: frame.parent_frame and navigations.append(frame.url))
        for visits in (1, 2):
            # Another site, and not only another origin, as on a Space's own page.
            page.goto(parent.url.replace("127.0.0.1", "localhost"))
            frame = page.wait_for_selector("iframe").content_frame()
            assert settle(frame) == "idle"
            info = answer_as_pytorch(frame)
            expect(frame.locator("#loader-detail")).to_contain_text(f"{info['threads']} thread")
            assert (info["threads"] > 1, len(navigations)) == (threaded, visits)
        # A private window denies another site's frame its storage, and the page must then say so.
        denied = frame.evaluate(
            "async () => caches.keys().then(() => false, (error) => error.name === 'SecurityError')"
        )
        assert (info["downloadedBytes"] > 0, "turned off" in frame.text_content("#loader-notes")) == (denied, denied)
