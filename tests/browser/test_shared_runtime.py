"""A decision model and an embedder from one site, in one page."""

import json

import pytest
from playwright.sync_api import expect

import tabship
from support.static_host import StaticHost, running
from support.text_exports import text_export
from support.visitor import Visitor, answer_as_pytorch, arrive, cached_parts, settle

COUNT_WORK = """
window.workers = 0;
window.Worker = class extends Worker { constructor(...args) { super(...args); window.workers += 1; } };
"""


@pytest.fixture(scope="module")
def both(int8_export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("both") / "site"
    index = tabship.bundle([int8_export, text_export("embedder", tmp_path_factory)], folder)
    (folder / "mine.html").write_text("<!doctype html><title>Mine</title>")
    return folder, index


@pytest.fixture
def host(both):
    with running(StaticHost(both[0])) as host:
        yield host


def times_fetched(host, stored):
    return [len(host.ranges_asked(part.path)) for part in stored.parts]


@pytest.mark.parametrize("backend", ["wasm", "webgpu"])
def test_two_models_share_one_worker_runtime_and_queue(backend, page, host, both):
    page.add_init_script(COUNT_WORK)
    found = Visitor(page, host.url).run(f"""
      const [decider, embedder] = await Promise.all(
        ["tiny", "embedder"].map((model) => load(url, {{ model, backend: "{backend}" }})));
      const ask = (n) => (n % 2 ? embedder.embed(n === 3 ? 3 : `Case ${{n}}`) : decider.decide(`Case ${{n}}`, {{
        q: questions.desk }})).catch((error) => error.code);
      const numbers = [0, 1, 2, 3, 4, 5];
      const finished = [];
      const together = await Promise.all(numbers.map((n) => ask(n).finally(() => finished.push(n))));
      const serial = [];
      for (const n of numbers) serial.push(await ask(n));
      const [, ...afterwards] = await Promise.all([decider.dispose(), ask(0), ask(1)]);
      return {{ together, finished, serial, afterwards, workers, infos: [decider.info, embedder.info] }};
    """)
    assert found["together"] == found["serial"] and found["finished"] == list(range(6))
    assert found["together"][3] == "input" and len({json.dumps(result) for result in found["together"]}) == 6
    assert found["afterwards"] == ["input", found["serial"][1]]

    runtime, needed = both[1].runtimes[backend].binary, backend == "wasm"
    assert found["workers"] == 1 and set(times_fetched(host, runtime)) == {int(needed)}
    assert sorted(info["downloadedBytes"] > runtime.bytes for info in found["infos"]) == [False, needed]


def test_the_second_model_does_not_read_the_runtime_and_the_cache_keeps_both(page, host, both):
    runtime = both[1].runtimes["wasm"].binary
    forget = json.dumps([part.sha256 for part in runtime.parts])
    # With the runtime gone from the cache, reading it again would mean fetching it again.
    described, info, progress = Visitor(page, host.url).run(f"""
      await load(url);
      const cache = await caches.open("tabship-parts-v1");
      for (const hash of {forget}) if (!(await cache.delete(`${{url}}?part=${{hash}}`))) throw new Error(hash);
      const progress = [];
      const {{ info }} = await load(url, {{ model: "embedder", onProgress: (p) => progress.push(p) }});
      return [await describe(url, {{ model: "embedder" }}), info, progress];
    """)
    own_bytes = described["choice"]["bytes"] - runtime.bytes
    assert set(times_fetched(host, runtime)) == {1} and info["downloadedBytes"] == own_bytes
    assert {event["totalBytes"] for event in progress} == {own_bytes} == {progress[-1]["loadedBytes"]}

    weights = {part.sha256 for m in both[1].models for name in m.variants[0].weights for part in m.files[name].parts}
    assert weights <= cached_parts(page).keys()


def test_a_model_that_fails_its_probe_leaves_the_other_running(page, host, both):
    index = json.loads((both[0] / "site.json").read_text())
    for graph in index["models"][1]["variants"][0]["graphs"]:
        graph["probe_logits"] = [value + 0.01 for value in graph["probe_logits"]]
    host.faults["site.json"] = lambda request: request.reply(200, json.dumps(index).encode())
    (code, message), answers = Visitor(page, host.url).run("""
      const decider = await load(url);
      const error = await load(url, { model: "embedder" }).catch((error) => [error.code, error.message]);
      return [error, (await decider.decide("Late.", questions)).answers];
    """)
    assert (code, "its embedding missed the stored probe" in message, len(answers)) == ("backend", True, 4)


def test_the_page_switches_between_families_and_keeps_each_ones_edits(page, host):
    def turn_to(name):
        page.select_option("#model", name)
        expect(page.locator("#snippet")).to_contain_text(f'model: "{name}"')
        assert settle(page) == "idle"

    assert answer_as_pytorch(arrive(page, host.url))["family"] == "decision"
    page.fill("#state", "My own state")
    turn_to("embedder")
    expect(page.locator("#proof")).to_contain_text("Worst cosine")
    info = answer_as_pytorch(page)
    assert info["family"] == "embedder" and info["downloadedBytes"] < 10**7
    turn_to("tiny")
    expect(page.locator("#proof")).to_contain_text("Worst Δp")
    expect(page.locator("#run")).to_have_text("Load and run")
    assert page.input_value("#state") == "My own state"
