"""The kernels as a page takes them: what they download, compile and wait for, and how they fail."""

import json
from contextlib import ExitStack

import pytest

import tabship
from support.checks import PACKED, sabotage, write_short_cases
from support.files import editing_json
from support.static_host import StaticHost, running
from support.visitor import PRETEND_HARDWARE, Visitor, answer_as_pytorch, arrive, wait_until_kept
from tiny_chat import write_chat
from tiny_text import write_embedder

pytestmark = pytest.mark.slow

# Logs what the worker asks of WebGPU, and makes its allocations fail from `globalThis.failAbove` bytes up.
WATCH = """
globalThis.log = [];
for (const [owner, name] of [
  [GPUDevice, "createShaderModule"], [GPUDevice, "createComputePipelineAsync"], [GPUDevice, "createBindGroup"],
  [GPUQueue, "submit"], [GPUQueue, "onSubmittedWorkDone"], [GPUBuffer, "mapAsync"], [GPUBuffer, "getMappedRange"],
]) {
  const plain = owner.prototype[name];
  owner.prototype[name] = function (...given) {
    log.push(name);
    return plain.apply(this, given);
  };
}
const { createBuffer } = GPUDevice.prototype;
GPUDevice.prototype.createBuffer = function (wanted) {
  return createBuffer.call(this, wanted.size >= globalThis.failAbove ? { ...wanted, size: 2 ** 40 } : wanted);
};
"""
SHALLOW = {"num_hidden_layers": 1}


def bundled(folder, write):
    tabship.bundle(tabship.export(write(folder / "model"), folder / "export", calibrate="none").folder, folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def embedder_site(tmp_path_factory):
    return bundled(tmp_path_factory.mktemp("embedder"), lambda folder: write_embedder(folder, config=SHALLOW))


@pytest.fixture(scope="module")
def chat_site(tmp_path_factory):
    return bundled(tmp_path_factory.mktemp("chat"), lambda folder: write_chat(folder, **SHALLOW))


def serve_script(host, name, source):
    host.faults[name] = lambda request: request.reply(200, source.encode(), content_type="text/javascript")


@pytest.fixture
def visit(page):
    """Gives a visitor with a hardware GPU, whose workers run `first` before the library."""

    def start(site, first="", edits=()):
        host = hosts.enter_context(running(StaticHost(site)))
        host.faults["mine.html"] = lambda request: request.reply(200, b"<!doctype html>", content_type="text/html")
        serve_script(host, "lib/worker/main.js", WATCH + first + (site / "lib/worker/main.js").read_text())
        for name, right, wrong in edits:
            assert right in (site / name).read_text()
            serve_script(host, name, (site / name).read_text().replace(right, wrong))
        page.add_init_script(PRETEND_HARDWARE)
        return Visitor(page, host.url)

    with ExitStack() as hosts:
        yield start


def logged(visitor, script):
    """What the worker asked of WebGPU while `script` ran, and the script's result."""
    worker = visitor.page.workers[0]
    worker.evaluate("log.length = 0")
    result = visitor.run(script)
    return worker.evaluate("log"), result


@pytest.mark.service_worker
def test_a_page_takes_the_kernels_and_no_onnxruntime_even_for_its_offline_copy(page, embedder_site):
    page.add_init_script(PRETEND_HARDWARE)
    with running(StaticHost(embedder_site)) as host:
        info = answer_as_pytorch(arrive(page, host.url))
        wait_until_kept(page)
        assert (info["engine"], info["backend"], info["notes"]) == ("kernels", "webgpu", [])
        assert [name for name, _ in host.requests if "/ort" in name or name.endswith(".onnx")] == []
    assert answer_as_pytorch(arrive(page, host.url))["engine"] == "kernels"


def test_no_length_compiles_anything_and_a_call_of_many_runs_waits_once(visit, embedder_site):
    visitor = visit(embedder_site)
    visitor.run("window.model = await load(url);")
    log, _ = logged(visitor, "for (const n of [1, 2, 7, 40, 90]) await model.embed('a '.repeat(n));")
    assert log.count("mapAsync") == 5 and not {"createShaderModule", "createComputePipelineAsync"} & set(log)
    log, _ = logged(visitor, "await model.embed('b '.repeat(33));")
    assert "createBindGroup" not in log and "onSubmittedWorkDone" not in log

    batch = "const texts = Array.from({ length: 30 }, (_, n) => `${n} ${'a '.repeat(80)}`);"
    log, together = logged(visitor, batch + "return model.embedMany(texts);")
    assert log.count("mapAsync") > 1 and "submit" not in log[log.index("getMappedRange") :]
    alone = visitor.run(batch + "return model.embed(texts[29]);")
    assert together[29]["embedding"] == pytest.approx(alone["embedding"], abs=1e-5)


def test_work_that_is_cut_into_small_submissions_gives_the_same_numbers(visit, embedder_site):
    script = "window.model = await load(url); return model.embedMany(['a '.repeat(90), 'b c']);"
    whole = visit(embedder_site).run(script)
    visitor = visit(embedder_site, edits=[("lib/engines/kernels/submissions.js", "[2e9, 1e11]", "[2e5, 2e5]")])
    assert visitor.run(script) == whole
    log, _ = logged(visitor, "await model.embed('a '.repeat(90));")
    assert log.count("submit") > 20


@pytest.mark.parametrize(
    ("first", "edits", "cause"),
    [
        ("globalThis.failAbove = 2 ** 15;", [], "the GPU refused a command"),
        ("", [("lib/engines/kernels/wgsl/norm.js", "own[i] -= mean;", "own[i] -= 1;")], "missed the stored probe"),
        ("", [("lib/engines/kernels/wgsl/norm.js", "var sum = 0.0;", "")], "a kernel did not compile"),
        (
            "const ask = GPUAdapter.prototype.requestDevice; GPUAdapter.prototype.requestDevice = async function (w) {"
            "const device = await ask.call(this, w); setTimeout(() => device.destroy()); return device; };",
            [],
            "the GPU device was lost",
        ),
    ],
    ids=["allocation", "probe", "compiler", "device"],
)
def test_a_fault_while_loading_falls_back_and_says_why(visit, embedder_site, first, edits, cause):
    visitor = visit(embedder_site, first, edits)
    info = visitor.run("const model = await load(url); await model.embed('Hi'); return model.info;")
    assert (info["backend"], len(info["notes"])) == ("wasm", 1)
    assert "WebGPU with kernels" in info["notes"][0] and cause in info["notes"][0]


def test_an_allocation_that_fails_in_a_call_gives_no_stale_answer_and_spoils_no_later_one(visit, embedder_site):
    visitor = visit(embedder_site)
    before = visitor.run("window.model = await load(url); return model.embed('Hi');")
    visitor.page.workers[0].evaluate("globalThis.failAbove = 2 ** 18")
    code = visitor.run("return model.embedMany(Array(10).fill('a '.repeat(90))).catch((error) => error.code);")
    assert (code, visitor.run("return model.embed('Hi');")) == ("backend", before)


def test_onnxruntime_takes_the_gpu_by_name_or_once_it_has_passed(page, site_copy):
    (site_copy / "mine.html").write_text("<!doctype html>")
    page.add_init_script(PRETEND_HARDWARE)
    choices = """
      const [{ planChoices }, { openSite }] = await Promise.all(
        ["choices", "index"].map((name) => import(`${url}lib/site/${name}.js`)));
      const { choices } = await planChoices(await openSite(url), %s);
      return choices.filter(({ backend }) => backend === "webgpu").map(({ engine }) => engine);"""
    with tabship.serve(site_copy, port=0) as url:
        visitor = Visitor(page, url)
        assert visitor.run(choices % "{}") == ["kernels"]
        assert visitor.run(choices % '{ engine: "onnxruntime" }') == ["onnxruntime"]
        with editing_json(site_copy / "verdicts.json") as record:
            for verdict in record["verdicts"]:
                verdict["status"] = "passed"
        assert visitor.run(choices % "{}") == ["kernels", "onnxruntime"]


@pytest.mark.parametrize(
    ("module", "right", "wrong", "reason"),
    [
        (
            "wgsl/product.js",
            "return sum[local",
            "return ${height === 32 ? 1.05 : 1} * sum[local",
            "medium tiles gave other",
        ),
        ("index.js", "thorough ? crossChecked", "false ? crossChecked", "every variant of its kernels"),
    ],
    ids=["a fault in one", "not all were tried"],
)
def test_check_covers_the_variants_that_no_case_is_long_enough_for(int8_export, tmp_path, module, right, wrong, reason):
    short = write_short_cases(tmp_path / "cases.jsonl")
    tabship.bundle(int8_export, tmp_path / "site", examples=short)
    # This model is so narrow that it would otherwise have one tile.
    sabotage(tmp_path / "site", "engines/kernels/pipelines.js", "USUAL_ROWS = 1024", "USUAL_ROWS = 1100")
    sabotage(tmp_path / "site", f"engines/kernels/{module}", right, wrong)
    (verdict,) = tabship.check(tmp_path / "site", backend="webgpu", budget=0.001, **PACKED).verdicts
    assert (verdict.engine, verdict.status, reason in verdict.reason) == ("kernels", "failed", True)


SETTINGS = [
    {"temperature": 0},
    {"temperature": 0.9, "topK": 20, "topP": 0.8, "repetitionPenalty": 1.3, "seed": 5},
    {"temperature": 3, "topK": 500, "seed": 1},
    {"temperature": 0, "schema": {"type": "object", "properties": {"a": {"enum": ["x", "y"]}}, "required": ["a"]}},
]


def test_guessing_tokens_on_the_gpu_saves_waits_and_changes_no_reply(visit, chat_site):
    reply = "const { text, tokens } = await model.generate('Tell a tale.', %s); return { text, tokens };"
    scripts = [reply % json.dumps(settings | {"maxTokens": 24}) for settings in SETTINGS]
    plain = visit(chat_site, edits=[("lib/engines/kernels/index.js", "guesses ? session", "false ? session")])
    plain.run("window.model = await load(url);")
    expected = [plain.run(script) for script in scripts]

    # Software is too slow for the library to look far ahead by itself.
    visitor = visit(chat_site, edits=[("lib/families/chat/lookahead.js", "MAX_WAIT_MS = 125", "MAX_WAIT_MS = 1e6")])
    visitor.run("window.model = await load(url);")
    logs, found = zip(*(logged(visitor, script) for script in scripts), strict=True)
    assert list(found) == expected and [reply["tokens"] for reply in found[:3]] == [24] * 3
    # The prompt takes one wait, and 23 tokens take 2, 4, 8 and 9 at a time. The GPU ranks at most 64, so then it errs.
    waits = [log.count("mapAsync") for log in logs]
    assert max(waits[:2]) <= 6 < waits[2]
