"""The page's Speed panel, lib/bench.js for the other families, and the warm-up."""

import pytest
from playwright.sync_api import expect

import tabship
from support.text_exports import text_export
from support.visitor import SLOW_MS, answer_as_pytorch, arrive

pytestmark = pytest.mark.slow

# The kernels compile everything as they load, and need no warm-up.
ON_ONNXRUNTIME = {"backend": "webgpu", "engine": "onnxruntime"}
LOAD = """async (options) => {
  const { load } = await import(new URL("lib/tabship.js", location.href));
  window.model = await load(".", options);
}"""
ANSWER_EXAMPLES = """async () => {
  const { parseJson } = await import(new URL("lib/tabship.js", location.href));
  const { examples } = await (await fetch("examples.json")).json();
  for (const example of examples) await model.decide(parseJson(example.state_json), parseJson(example.questions_json));
}"""
# Notes the method of each call that goes to the worker.
WATCH_WORKER = """
window.sent = [];
const { postMessage } = Worker.prototype;
Worker.prototype.postMessage = function (request) {
  if (request.action === "call") {
    sent.push(request.args[1]);
    window.onSent?.(request.args[1]);
  }
  postMessage.call(this, request);
};
"""
# Which shaders are compiled depends on shapes alone, so the slow software GPU is spared the arithmetic.
COUNT_SHADERS = """() => {
  self.compiled = 0;
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function (descriptor) {
    compiled++;
    return createShaderModule.call(this, descriptor);
  };
  GPUComputePassEncoder.prototype.dispatchWorkgroups = () => {};
}"""


@pytest.fixture(scope="module")
def url(int8_site):
    with tabship.serve(int8_site, port=0) as address:
        yield address


def at_site(page, url):
    """A document of the site's origin, which comes far sooner than the playground."""
    page.goto(url + "site.json")
    return page


def shown_figures(page):
    page.click("#speed-start")
    expect(page.locator("#speed-status")).to_contain_text("calls on", timeout=SLOW_MS)
    return page.locator("#speed-figures dt").all_text_contents()


def test_the_panel_times_the_model_and_leaves_the_page_working(page, url):
    arrive(page, url)
    expect(page.locator("#speed-start")).to_contain_text("fetches")
    assert shown_figures(page) == ["Cold load", "Cached load", "First call", "Median", "p95"]
    assert answer_as_pytorch(page)["downloadedBytes"] == 0
    assert shown_figures(page) == ["Cached load", "First call", "Median", "p95"]
    page.select_option("#backend", "")
    expect(page.locator("#speed-figures")).to_be_hidden()
    page.select_option("#backend", "wasm")
    page.wait_for_selector("body[data-state=idle]")

    page.evaluate("() => { const start = document.getElementById('speed-start'); start.click(); start.click(); }")
    expect(page.locator("#speed-status")).to_have_text("Stopped.")
    expect(page.locator("#speed-figures")).to_be_hidden()


def test_median_and_p95(page, url):
    summarize = "async (values) => (await import(new URL('lib/bench.js', location.href))).summarize(values)"
    at_site(page, url)
    assert page.evaluate(summarize, list(range(100, 0, -1))) == {"medianMs": 50.5, "p95Ms": 95}
    assert page.evaluate(summarize, [10, 9, 200]) == {"medianMs": 10, "p95Ms": 200}


@pytest.mark.parametrize("kind", ["classifier", "embedder"])
def test_text_models_are_timed_and_warmed_up(page, kind, tmp_path, tmp_path_factory):
    tabship.bundle(text_export(kind, tmp_path_factory), tmp_path / "site")
    with tabship.serve(tmp_path / "site", port=0) as address:
        timings = at_site(page, address).evaluate(
            "async () => (await import(new URL('lib/bench.js', location.href))).benchmark('.', { calls: 2 })"
        )
        assert len(timings["callsMs"]) == 2
        assert timings["tokens"] > 0
        page.evaluate(LOAD, ON_ONNXRUNTIME | {"warmUp": True})
        page.workers[-1].evaluate(COUNT_SHADERS)
        assert page.evaluate("model.warmedUp")


def test_a_warm_up_leaves_no_shader_for_the_examples_and_gives_way_to_them(page, url):
    page.add_init_script(WATCH_WORKER)
    at_site(page, url)

    def shaders_for_examples(options):
        page.evaluate(LOAD, ON_ONNXRUNTIME | options)
        worker = page.workers[-1]
        worker.evaluate(COUNT_SHADERS)
        assert page.evaluate("model.warmedUp") == bool(options)
        worker.evaluate("compiled = 0")
        page.evaluate(ANSWER_EXAMPLES)
        compiled = worker.evaluate("compiled")
        page.evaluate("model.dispose()")
        return compiled

    assert shaders_for_examples({}) > 0
    assert "probe" not in page.evaluate("sent")

    # Three calls in a row, the first made while a warm-up is with the worker.
    page.evaluate("""() => {
      sent.length = 0;
      window.onSent = async () => {
        window.onSent = null;
        await null;
        for (let i = 0; i < 3; i++) await model.decide("Hello", { q: { type: "noul", instructions: "Polite?" } });
      };
    }""")
    assert shaders_for_examples({"warmUp": True}) == 0
    assert page.evaluate("sent")[:5] == ["probe", "decide", "decide", "decide", "probe"]


def test_an_agent_warms_up_and_disposal_ends_it(page, agent_site):
    with tabship.serve(agent_site, port=0) as address:
        at_site(page, address).evaluate(LOAD, ON_ONNXRUNTIME | {"warmUp": True})
        assert page.evaluate("model.warmedUp")
        ended = """async () => {
          const { load } = await import(new URL("lib/tabship.js", location.href));
          const second = await load(".", { backend: "webgpu", engine: "onnxruntime", warmUp: true });
          await second.dispose();
          return second.warmedUp;
        }"""
        assert page.evaluate(ended) is False
