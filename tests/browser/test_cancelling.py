"""The library in a product's own page: signals, batches, unknown options, strict policies and extensions."""

import json
import mimetypes
import os
import shutil

import pytest
from playwright.sync_api import expect

import tabship
from support import manual
from support.text_exports import text_export

COUNT_CALLS = """
window.sent = [];
const { postMessage } = Worker.prototype;
Worker.prototype.postMessage = function (message) {
  sent.push(message.action);
  postMessage.call(this, message);
};
window.fate = (promise) => promise.then(() => "done", (error) => error.name);
"""
OWN_SCRIPT = """import { load } from "./site/lib/tabship.js";
load("./site/").then((model) => model.embed("Late")).then(({ embedding }) => embedding.length, String).then((text) => {
  document.querySelector("output").textContent = text;
});"""
OWN_PAGE = '<!doctype html><output></output><script type="module" src="main.js"></script>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("product")
    tabship.bundle(text_export("embedder", tmp_path_factory), folder / "site")
    (folder / "main.js").write_text(OWN_SCRIPT)
    (folder / "index.html").write_text(OWN_PAGE)
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with tabship.serve(folder / "site", port=0) as url:
        yield url


def open_blank(page, url):
    page.route(f"{url}mine.html", lambda route: route.fulfill(body="<body>", content_type="text/html"))
    page.add_init_script(COUNT_CALLS)
    page.goto(f"{url}mine.html")
    page.evaluate("async () => { window.library = await import('/lib/tabship.js'); }")


@pytest.fixture(params=["wasm", "webgpu"])
def page(request, browser, url):
    def prepare(page):
        open_blank(page, url)
        page.evaluate("async (backend) => { window.model = await library.load('/', { backend }); }", request.param)

    return browser.kept_page(request.param, prepare)


def test_aborted_calls_never_run(page):
    found = page.evaluate("""async () => {
      sent.length = 0;
      const controllers = Array.from({ length: 30 }, () => new AbortController());
      const calls = controllers.map(({ signal }, n) => fate(model.embed(`Text ${n}`, { signal })));
      const last = fate(model.embed("The last"));
      for (const controller of controllers) controller.abort();
      return [await Promise.race([Promise.all(calls), last]), await last, sent];
    }""")
    assert found == [["AbortError"] * 30, "done", ["call"]]


def test_batch_reports_progress_gives_way_and_stops_when_aborted(page):
    found = page.evaluate("""async () => {
      const count = model.info.backend === "wasm" ? 1500 : 80;
      const texts = Array.from({ length: count }, (_, n) => `Parcel ${n} came late. `.repeat(8));
      const [steps, order, controller] = [[], [], new AbortController()];
      const batch = model.embedMany(texts, { onProgress: (step) => steps.push(step) });
      batch.then(() => order.push("batch"));
      const single = await model.embed(texts.at(-1)).finally(() => order.push("single"));
      const same = library.cosine(single.embedding, (await batch).at(-1).embedding);
      sent.length = 0;
      const impatient = { signal: controller.signal, onProgress: () => controller.abort() };
      const stopped = await fate(model.embedMany(texts, impatient));
      await model.embed("Still works");
      return { count, steps, order, same, stopped, sent };
    }""")
    done = [step["done"] for step in found["steps"]]
    assert len(done) > 1 and done == sorted(set(done))
    assert found["steps"][-1] == {"done": found["count"], "total": found["count"]}
    assert (found["order"], found["same"]) == (["single", "batch"], pytest.approx(1, abs=1e-4))
    assert (found["stopped"], found["sent"]) == ("AbortError", ["call", "drop", "call"])


def test_unknown_options_are_errors(page):
    messages = page.evaluate("""() => Promise.all([
      library.load("/", { bakend: "wasm" }), library.describe("/", { bakend: "wasm" }), library.load("/", "wasm"),
      model.embed("a", { bakend: 1 }), model.embed("a", { onProgress() {} }), model.trace("a", null, { bakend: 1 }),
      model.embed("a", { signal: new AbortController() }), model.embedMany(["a"], { onProgress: 3 }),
    ].map((call) => call.then(() => "done", ({ code, message }) => `${code} ${message}`)))""")
    assert all(message.startswith("input ") for message in messages), messages
    assert 'no option "bakend"' in messages[0] and "signal" in messages[3]


def test_aborted_load_stops_its_download_and_spares_the_other_model(browser, url):
    page = browser.new_page()
    open_blank(page, url)
    fates = page.evaluate("""async () => {
      const abortedAt = (wanted) => {
        const controller = new AbortController();
        const onProgress = ({ stage }) => stage === wanted && controller.abort();
        return fate(library.load("/", { backend: "wasm", signal: controller.signal, onProgress }));
      };
      const fates = [await fate(library.load("/", { signal: AbortSignal.abort() })), await abortedAt("download")];
      const model = await library.load("/", { backend: "wasm" });
      for (const stage of ["download", "start", "probe"]) fates.push(await abortedAt(stage));
      const batch = fate(model.embedMany(Array(600).fill("A parcel came late. ".repeat(9))));
      await model.dispose();
      return [...fates, await batch];
    }""")
    assert fates == [*["AbortError"] * 5, "done"]
    page.wait_for_timeout(500)
    assert page.workers == []
    page.context.close()


@pytest.mark.parametrize("lacking", ["", " 'wasm-unsafe-eval'"])
def test_the_manuals_policy_is_enough_and_needed(lacking, browser, folder):
    policy, _ = (block.text.strip() for block in manual.blocks("own-page", "text"))
    headers = {"content-security-policy": f"default-src 'none'; {policy.replace(lacking, '')}"}
    page = browser.new_page()

    def serve(route):
        route.fulfill(path=folder / (route.request.url.split("/", 3)[3] or "index.html"), headers=headers)

    page.context.route("http://localhost:8099/**", serve)
    page.goto("http://localhost:8099/")
    expect(page.locator("output")).to_contain_text("TabshipError" if lacking else "64", timeout=60_000)
    page.context.close()


def test_the_manuals_additions_for_another_origin_and_trusted_types_are_enough(browser, folder):
    other = "http://localhost:8098"
    policy = next(manual.blocks("own-page", "text")).text.strip().replace("'self'", f"'self' {other}")
    policy = policy.replace("worker-src", "worker-src blob:") + "; require-trusted-types-for 'script'"
    script = 'trustedTypes.createPolicy("default", { createScriptURL: (url) => url });\n' + OWN_SCRIPT
    page = browser.new_page()

    def serve(route):
        name = route.request.url.split("/", 3)[3] or "index.html"
        headers = {"content-security-policy": f"default-src 'none'; {policy}", "access-control-allow-origin": "*"}
        body = {"body": script.replace("./site/", f"{other}/site/")} if name == "main.js" else {}
        route.fulfill(**body or {"path": folder / name}, content_type=mimetypes.guess_type(name)[0], headers=headers)

    page.context.route("http://localhost:809*/**", serve)
    page.goto("http://localhost:8099/")
    expect(page.locator("output")).not_to_be_empty(timeout=60_000)
    assert page.text_content("output") == "64"
    page.context.close()


@pytest.mark.slow
def test_model_answers_in_an_extensions_page(browser, folder, tmp_path):
    _, setting = (block.text for block in manual.blocks("own-page", "text"))
    extension = shutil.copytree(folder, tmp_path / "extension")
    manifest = {"manifest_version": 3, "name": "Own", "version": "1", "background": {"service_worker": "idle.js"}}
    (extension / "manifest.json").write_text(json.dumps(manifest | json.loads(f"{{{setting}}}")))
    (extension / "idle.js").touch()
    flags = [f"--disable-extensions-except={extension}", f"--load-extension={extension}", "--headless=new"]
    context = browser.running.browser_type.launch_persistent_context(
        tmp_path / "profile", executable_path=os.environ["REAL_CHROMIUM"], args=flags, headless=False
    )
    with context:
        worker = context.service_workers[0] if context.service_workers else context.wait_for_event("serviceworker")
        page, warnings = context.new_page(), []
        page.on("console", lambda message: warnings.append(message.text))
        page.goto(worker.url.replace("idle.js", "index.html"))
        expect(page.locator("output")).to_have_text("64", timeout=60_000)
        assert not [text for text in warnings if "tabship" in text]
