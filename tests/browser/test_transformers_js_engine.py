"""The example that wraps the real Transformers.js as an engine, alone and under the ReAct loop."""

import json
import shutil

import pytest

from support.differential import REPOSITORY
from support.parrot import write_parrot
from support.static_host import StaticHost, running

PACKAGES = REPOSITORY / "node_modules"
RUNTIME = REPOSITORY / "web_template" / "runtime"
IMPORTS = {
    "@huggingface/transformers": "./transformers.web.js",
    "onnxruntime-web/webgpu": "./runtime/ort.wasm.min.mjs",
    "onnxruntime-common": "./runtime/ort.wasm.min.mjs",
}
START = """async () => {
  const { env, pipeline } = await import("@huggingface/transformers");
  const { transformersEngine } = await import("./transformers-engine.js");
  Object.assign(env, { allowRemoteModels: false, allowLocalModels: true, localModelPath: "/", useWasmCache: false });
  Object.assign(env.backends.onnx.wasm, { wasmPaths: new URL("runtime/", location).href, proxy: true });
  const generator = await pipeline("text-generation", "parrot", { dtype: "fp32", device: "wasm" });
  const forward = generator.model.forward.bind(generator.model);
  generator.model.forward = (inputs) => (window.steps++, forward(inputs));
  Object.assign(window, { engine: transformersEngine(generator), steps: 0 }, await import("./react/index.js"));
}"""


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    library = PACKAGES / "@huggingface/transformers/dist/transformers.web.js"
    if not library.is_file():
        pytest.skip("needs `npm ci`")
    folder = tmp_path_factory.mktemp("transformers")
    write_parrot(folder / "parrot")
    shutil.copy(library, folder)
    shutil.copy(REPOSITORY / "examples/transformers-engine.js", folder)
    shutil.copytree(RUNTIME, folder / "runtime", ignore=shutil.ignore_patterns("*asyncify*"))
    shutil.copytree(REPOSITORY / "web_template/lib/react", folder / "react")
    (folder / "index.html").write_text(f'<script type="importmap">{json.dumps({"imports": IMPORTS})}</script>')
    with running(StaticHost(folder)) as host, browser.running.new_context() as context:
        outside = []
        context.route(lambda url: not url.startswith(host.url), lambda route: (outside.append(route), route.abort()))
        page = context.new_page()
        page.goto(host.url)
        page.evaluate(START)
        yield page
        assert outside == []


def test_transformers_js_streams_text_and_messages(page):
    generate = """async ([prompt, options]) => {
      const pieces = [];
      return [await engine.generateRaw(prompt, (piece) => pieces.push(piece), options), pieces];
    }"""
    for prompt in ("count", [{"role": "system", "content": "forever"}, {"role": "user", "content": "count"}]):
        text, pieces = page.evaluate(generate, [prompt, {}])
        assert (text, "".join(pieces), len(pieces) >= 3) == ("one two three", text, True)
    assert page.evaluate(generate, ["forever", {"maxTokens": 3, "temperature": 0.5}])[0] == "and ever and"


def test_transformers_js_stops_when_cancelled_and_works_on(page):
    outcome = page.evaluate("""async () => {
      const stopper = new AbortController(), options = { signal: stopper.signal, maxTokens: 2000 };
      steps = 0;
      // From a task of its own, as a click would be.
      const onToken = () => setTimeout(() => stopper.abort("enough"));
      const calls = [engine.generateRaw("forever", onToken, options), engine.generateRaw("forever", onToken, options)];
      const reasons = await Promise.all(calls.map((call) => call.catch((reason) => reason)));
      return { reasons, steps, next: await engine.generateRaw("count", () => {}) };
    }""")
    assert (outcome["reasons"], outcome["next"]) == (["enough", "enough"], "one two three")
    assert 0 < outcome["steps"] < 2000


def test_web_agent_runs_on_transformers_js(page):
    outcome = page.evaluate("""async () => {
      const tools = [{ name: "add", description: "Adds.", usage: "<a>1</a><b>2</b>", execute: ({ a, b }) => +a + +b }];
      steps = 0;
      return { ...(await new WebAgent({ llmEngine: engine, tools }).run("Find the sum")), modelSteps: steps };
    }""")
    assert outcome["steps"][0]["call"] == {"name": "add", "args": {"a": "40", "b": "2"}}
    assert (outcome["status"], outcome["answer"]) == ("finished", "42")
    assert outcome["modelSteps"] < 20, "It was not stopped at the end of its call."
