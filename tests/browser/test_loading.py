"""The browser library's loader, queue and fallback, from a page of someone else's."""

import json

import pytest

import tabship
from support.checks import sabotage
from support.files import LFS_POINTER, QUESTIONS, editing_json
from support.small_parts import bundle_in_small_parts
from support.visitor import PRETEND_HARDWARE, Visitor, answer_as_pytorch, arrive, settle
from tabship.bundles.serving.server import SiteHandler, serving
from tabship.bundles.site.index import open_site

WEIGHTS = "model.int8.0.data"


@pytest.fixture
def served(site_copy):
    (site_copy / "mine.html").write_text("<!doctype html><title>Mine</title>")
    with serving(site_copy) as url:
        yield url


def test_software_gpu_is_passed_over_before_any_download(page, served):
    visitor = Visitor(page, served)
    described = visitor.run("return describe(url);")
    assert described["choice"].items() >= {"backend": "wasm", "variant": "int8", "compute": "fp32"}.items()
    assert "software" in described["notes"][0]
    assert visitor.fetched(".data") == visitor.fetched("runtime/") == []
    info = visitor.run("return (await load(url)).info;")
    assert (info["backend"], info["downloadedBytes"] > 10**7, info["threads"] > 1) == ("wasm", True, True)
    assert visitor.fetched("asyncify") == visitor.fetched("fp16") == []
    assert all(url.startswith(served) for url in visitor.requests if url.startswith("http"))


@pytest.mark.slow
def test_onnxruntime_that_fails_the_probe_on_a_gpu_is_given_up_for_wasm(page, served, site_copy):
    page.add_init_script(PRETEND_HARDWARE)
    loading = "const m = await load(url, { engine: 'onnxruntime' });"
    assert Visitor(page, served).run(loading + "return m.info.backend;") == "webgpu"

    # With the workaround off, SwiftShader's attention really is wrong, and says nothing.
    runtime = site_copy / "lib/engines/onnxruntime/patches.js"
    runtime.write_text(runtime.read_text().replace("MIN_SOUND_SUBGROUP_SIZE = 8", "MIN_SOUND_SUBGROUP_SIZE = 0"))
    visitor = Visitor(page, served)
    info, answers = visitor.run(loading + "return [m.info, (await m.decide('Hi', questions)).answers];")
    assert (info["backend"], list(answers)) == ("wasm", list(QUESTIONS))
    assert "missed the stored probe" in info["notes"][-1]
    assert visitor.load_error("{ backend: 'webgpu', engine: 'onnxruntime' }")[0] == "backend"


def test_tensor_beyond_the_gpus_buffers_is_seen_before_download(page, served):
    page.add_init_script(PRETEND_HARDWARE)
    page.add_init_script(
        'Object.defineProperty(GPUSupportedLimits.prototype, "maxStorageBufferBindingSize", { get: () => 1000 });'
    )
    described = Visitor(page, served).run("return describe(url);")
    assert described["choice"]["backend"] == "wasm"
    assert any("larger than this GPU's buffers" in note for note in described["notes"])


@pytest.mark.parametrize("backend", ["wasm", "webgpu"])
def test_overlapping_calls_queue_and_survive_an_invalid_one(backend, page, served):
    together, serial, after_dispose = Visitor(page, served).run(f"""
      const model = await load(url, {{ backend: "{backend}" }});
      const ask = (n) => model.decide(`Case ${{n}}`, n === 2 ? {{ bad: {{ type: "maybe" }} }} : {{ q: questions.desk }})
        .catch((error) => error.code);
      const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
      const together = await Promise.all(numbers.map(ask));
      const serial = [];
      for (const n of numbers) serial.push(await ask(n));
      await model.dispose();
      return [together, serial, await ask(0)];
    """)
    assert together == serial
    assert together[2] == after_dispose == "input"
    assert len({json.dumps(result) for result in together}) == 8


def test_parts_are_verified_reported_and_cached(page, int8_export, tmp_path):
    site = bundle_in_small_parts(int8_export, tmp_path / "repo" / "my site")
    stored = open_site(site).models[0].files[WEIGHTS]
    (tmp_path / "mine.html").write_text("<!doctype html>")
    damaged = site / stored.parts[1].path
    good = damaged.read_bytes()
    with serving(tmp_path) as url:
        visitor = Visitor(page, url + "repo/my%20site/", url)
        for content, cause in [
            (b"<!DOCTYPE html><p>Not found", "HTML page"),
            (LFS_POINTER.encode(), "Git LFS pointer"),
            (good[:-1], "cut short"),
            (good[:-1] + bytes([good[-1] ^ 1]), "SHA-256"),
            (good + b"\0", "SHA-256"),
        ]:
            damaged.write_bytes(content)
            code, message = visitor.load_error()
            assert (code, damaged.name in message, cause in message) == ("download", True, True)

        damaged.write_bytes(good)
        events = visitor.run("const seen = []; await load(url, { onProgress: (p) => seen.push(p) }); return seen;")
        assert [event["stage"] for event in events[-3:]] == ["download", "start", "probe"]
        assert 0 < events[0]["loadedBytes"] < events[0]["totalBytes"]

        again = Visitor(page, visitor.site_url, url)
        described, info = again.run("return [await describe(url), (await load(url)).info];")
        assert (described["cachedBytes"], info["downloadedBytes"]) == (described["choice"]["bytes"], 0)
        assert again.fetched("parts/") == []


def test_library_and_model_load_from_another_origin_without_isolation(page, site, tmp_path):
    class PlainHost(SiteHandler):
        def end_headers(self):
            self.send_header("access-control-allow-origin", "*")
            super(SiteHandler, self).end_headers()

    (tmp_path / "mine.html").write_text("<!doctype html>")
    with serving(site, handler=PlainHost) as site_url, serving(tmp_path, handler=PlainHost) as own_url:
        threads, result = Visitor(page, site_url, own_url).run(
            "const m = await load(url); return [m.info.threads, await m.decideLong('Hi '.repeat(300), questions)];"
        )
    assert (threads, result["usage"]["windows"] > 1) == (1, True)


def test_fp16_arithmetic_is_chosen_only_where_a_gpu_has_passed_it(page, served, site_copy):
    page.add_init_script(PRETEND_HARDWARE + "GPUSupportedFeatures.prototype.has = () => true;")
    visitor = Visitor(page, served)

    def chosen(**options):
        return visitor.run(f"return (await describe(url, {json.dumps(options | {'engine': 'onnxruntime'})})).choice;")

    assert (chosen(variant="fp16")["compute"], chosen(variant="fp16", compute="fp16")["compute"]) == ("fp32", "fp16")
    with editing_json(site_copy / "verdicts.json") as record:
        for verdict in record["verdicts"]:
            verdict["status"] = "passed"
    assert (chosen(variant="fp16")["compute"], chosen(variant="int8")["compute"]) == ("fp16", "fp32")
    with editing_json(site_copy / "verdicts.json") as record:
        for verdict in record["verdicts"]:
            verdict["status"] = "failed" if verdict["variant"] == "int8" else "passed"
    assert chosen()["variant"] == "fp16"


def test_a_failed_variant_runs_only_when_it_is_named(page, served, site_copy):
    def fail(*variants):
        with editing_json(site_copy / "verdicts.json") as record:
            for verdict in record["verdicts"]:
                if verdict["variant"] in variants and verdict["backend"] == "wasm":
                    verdict["status"] = "failed"

    page.add_init_script(PRETEND_HARDWARE)
    visitor = Visitor(page, served)
    fail("int8")
    described = visitor.run("return describe(url);")
    assert (described["choice"]["backend"], described["choice"]["variant"]) == ("webgpu", "fp16")
    assert "int8 variant was passed over because it failed" in described["notes"][0]

    fail("fp16", "fp32")
    code, message = visitor.load_error()
    assert (code, "Every variant of this model failed" in message, visitor.fetched(".data")) == ("site", True, [])
    info = visitor.run("return (await load(url, { variant: 'int8', backend: 'wasm' })).info;")
    assert "This variant failed the site's gate against PyTorch." in info["notes"]
    page.goto(served)
    assert (settle(page), "?variant=int8" in page.text_content("#error")) == ("error", True)
    assert page.locator("#verdicts [data-status=failed]").count() >= 3


def test_a_record_that_cannot_be_read_is_not_a_clean_one(page, served, site_copy):
    path, visitor = site_copy / "verdicts.json", Visitor(page, served)
    whole = path.read_text()
    for damaged in (
        whole[:500],
        "<html>",
        whole.replace('"verdicts"', '"other"'),
        whole.replace('"status"', '"s"'),
        whole.replace('"tiny"', '"renamed"'),
        None,
    ):
        path.write_text(damaged) if damaged else path.unlink()
        assert "record of its gates cannot be read" in visitor.load_error()[1]
    assert "may have failed" in visitor.run("return describe(url, { variant: 'int8' });")["notes"][-1]


def test_the_page_says_what_was_sampled_and_claims_no_pass_for_other_weights(page, served, site_copy):
    with editing_json(site_copy / "verdicts.json") as record:
        record["verdicts"][0]["cases"] = 20
    proof = arrive(page, served).locator("#verdicts tbody").first
    assert ("sampled" in proof.text_content(), "20 of" in proof.text_content()) == (True, True)
    with editing_json(site_copy / "verdicts.json") as record:
        record["files"][f"tiny:{WEIGHTS}"] = "0" * 64
    assert arrive(page, served).locator("#verdicts [data-status=passed]").count() == 0


@pytest.mark.service_worker
def test_a_tab_from_before_a_redeploy_asks_for_a_reload(page, served, site_copy, agent_export):
    arrive(page, served)
    tabship.bundle(agent_export, site_copy)
    page.click("#load")
    page.wait_for_selector("body[data-state=error]")
    assert "updated since this page was opened" in page.text_content("#error")
    assert answer_as_pytorch(arrive(page, served))["family"] == "agent"


def test_a_probe_that_passed_on_wasm_is_run_again_only_for_another_site(page, served, site_copy):
    loading = "await (await load(url, { backend: 'wasm', weights: 'packed' })).dispose();"
    visitor = Visitor(page, served)
    visitor.run(loading)
    sabotage(site_copy, "worker/probe.js", "miss <= allowed", "false")
    visitor.run(loading)
    with editing_json(site_copy / "site.json") as index:
        index["title"] = "Another"
    assert "missed the stored probe" in visitor.load_error("{ backend: 'wasm', weights: 'packed' }")[1]


def test_a_worker_that_freezes_as_it_starts_threads_is_replaced(page, served, site_copy):
    page.add_init_script('Object.defineProperty(navigator, "userAgent", { value: "Firefox/153.0" })')
    freeze = 'if (!(await caches.has("froze"))) for (await caches.open("froze"); ; );'
    sabotage(site_copy, "engines/onnxruntime/index.js", "async startThreads() {", f"async startThreads() {{ {freeze}")
    sabotage(site_copy, "tabship.js", "THREADS_TIMEOUT_MS = 10_000", "THREADS_TIMEOUT_MS = 2000")
    found = Visitor(page, served).run("""const { info } = await load(url, { backend: "wasm" });
        return [await caches.has("froze"), info.weights, info.threads > 1, info.notes];""")
    assert found == [True, "expanded", True, []]
