"""A chat model in the browser library, in Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

import tabship
from support.chat_models import smol_checkpoint
from support.checks import LEAST, PACKED
from support.files import editing_graph, editing_json
from support.text_models import write_rows
from support.visitor import Visitor, arrive, press_run
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.families.chat.reader import CHUNK_TOKENS
from tiny_chat import TOOL_TEMPLATE, write_chat

COUNT_TRANSFERS = """() => {
  self.moved = { down: 0, up: 0 };
  const { mapAsync } = GPUBuffer.prototype;
  GPUBuffer.prototype.mapAsync = function (...args) {
    moved.down += args[2] ?? this.size;
    return mapAsync.apply(this, args);
  };
  const { writeBuffer } = GPUQueue.prototype;
  GPUQueue.prototype.writeBuffer = function (buffer, offset, data, from, size) {
    moved.up += size ?? data.byteLength;
    return writeBuffer.call(this, buffer, offset, data, from, size);
  };
}"""


@pytest.fixture(scope="module")
def chat_site(chat_export, tmp_path_factory):
    site = tmp_path_factory.mktemp("chat") / "site"
    tabship.bundle(chat_export, site)
    (site / "mine.html").write_text("<!doctype html><title>Mine</title>")
    return site


@pytest.fixture(scope="module")
def url(chat_site):
    with tabship.serve(chat_site, port=0) as address:
        yield address


@pytest.mark.parametrize(("model_type", "target"), [("llama", "web"), ("qwen2", "portable")])
@pytest.mark.slow
def test_the_browser_gives_pytorchs_tokens_on_both_backends(model_type, target, tmp_path):
    checkpoint = write_chat(
        tmp_path / "model", model_type, num_hidden_layers=2, max_position_embeddings=CHUNK_TOKENS + 64
    )
    # The second is read in two chunks.
    rows = [{"prompt": prompt, "max_tokens": 12} for prompt in ("Hello", "7 " * (CHUNK_TOKENS // 2))]
    files = {
        "cases": write_rows(tmp_path / "cases.jsonl", rows),
        "examples": write_rows(tmp_path / "example.jsonl", [{"prompt": "Hi", "max_tokens": 2}]),
    }
    built = tabship.build(checkpoint, out=tmp_path / "site", precision="fp32", target=target, **files, **PACKED)
    found = [(v.backend, v.status, v.metrics.decisions, v.metrics.same_texts) for v in built.report.verdicts]
    assert sorted(found) == [(backend, "passed", 24, {"reply": 2}) for backend in ("cpu", "wasm", "webgpu")]
    assert "@huggingface/jinja" in (tmp_path / "site/THIRD_PARTY_NOTICES.txt").read_text()


@pytest.fixture(scope="module")
def tool_build(tmp_path_factory):
    """A model that samples, and whose template prints the date. Its one example has called a tool."""
    tmp_path = tmp_path_factory.mktemp("tools")
    checkpoint = write_chat(
        tmp_path / "model", template="{{ strftime_now('%A %B') }}" + TOOL_TEMPLATE, max_position_embeddings=384
    )
    with editing_json(checkpoint / "generation_config.json") as settings:
        settings.update(
            do_sample=True, temperature=1.5, repetition_penalty=0.5, max_new_tokens=6, forced_eos_token_id=9
        )
    call = {"function": {"name": "add", "arguments": {"2": 1.0, "1": None}}}
    messages = [{"role": "user", "content": "Add"}, {"role": "assistant", "tool_calls": [call]}]
    row = {"messages": [*messages, {"role": "tool", "content": "1"}], "tools": [{"name": "add"}]}
    examples, site = tmp_path / "examples.jsonl", tmp_path / "site"
    examples.write_text(json.dumps(row))
    cases = write_rows(tmp_path / "cases.jsonl", [{"prompt": "Hello"}])
    return site, tabship.build(
        checkpoint, out=site, precision="fp32", backend="wasm", cases=cases, examples=examples
    ).report


def test_settings_tools_and_dates_pass_the_browsers_gate(tool_build):
    assert [(v.status, v.metrics.same_texts) for v in tool_build[1].verdicts] == [("passed", {"reply": 4})] * 2


def test_a_fault_in_cached_steps_alone_fails_the_check(chat_export, tmp_path):
    export = shutil.copytree(chat_export, tmp_path / "export")
    with editing_graph(export, "model.int8.onnx") as graph:
        first, second = [node for node in graph if node.op_type == "GroupQueryAttention"][:2]
        second.replace_input_with(4, first.inputs[4])
    tabship.bundle(export, tmp_path / "site")
    report = tabship.check(tmp_path / "site", **LEAST)
    assert [(v.variant, v.status) for v in report.verdicts] == [("int8", "failed"), ("fp16", "passed")]


@pytest.mark.hub
def test_smollm2_passes_both_gates_and_knows_a_capital(monkeypatch, tmp_path):
    # A site stores PyTorch's answers to every built-in case, which at this size take minutes.
    every = ChatModel.builtin_cases
    monkeypatch.setattr(ChatModel, "builtin_cases", lambda self: every(self)[:1])
    monkeypatch.setattr(ChatModel, "example_cases", lambda self: every(self)[:1])
    monkeypatch.setattr(ChatModel, "probe_case", lambda self: every(self)[0].model_copy(update={"state": "Hello"}))
    site = tmp_path / "site"
    # Calibration would take minutes, and changes nothing but the weights' values.
    built = tabship.build(smol_checkpoint(), out=site, backend="wasm", calibrate=False)
    assert [(v.backend, v.status) for v in built.report.verdicts] == [("cpu", "passed"), *[("wasm", "passed")] * 2]
    assert "Lisbon" in (site / "examples.json").read_text()


class TestInAPage:
    def test_replies_stream_wait_their_turn_and_can_be_cancelled(self, page, url):
        found = Visitor(page, url).run("""
          const model = await load(url);
          const refusal = (promise) => promise.then(() => null, (error) => error.message ?? error);
          const pieces = [], options = { maxTokens: 12 };
          const alone = await model.generateRaw("Hello", (text) => pieces.push(text), options);

          const [running, waiting, order] = [new AbortController(), new AbortController(), []];
          const stopAtFour = () => order.push(1) > 4 && running.abort("enough");
          const together = await Promise.all([
            refusal(model.generateRaw("Other", stopAtFour, { signal: running.signal })),
            refusal(model.generate("Never", { signal: waiting.signal })).finally(() => order.push("left")),
            model.generateRaw([{ role: "user", content: "Hello" }], null, options),
            waiting.abort("gone"),
          ]);
          const sample = (seed) => model.generateRaw("Hello", null, { ...options, temperature: 1, seed });
          const turns = (content) => [{ role: "system", content: "Be brief. ".repeat(20) }, { role: "user", content }];
          const schema = { type: "object", properties: { a: { enum: [1, 2] } } };
          return {
            pieces, alone, together, order,
            samples: [await sample(1), await sample(1), await sample(2)],
            cached: [await model.generate(turns("A"), options), await model.generate(turns("B"), options)],
            counted: await model.countTokens(turns("B")),
            json: await model.generateRaw("Hi", null, { schema }),
            refusals: await Promise.all(["word ".repeat(2000), "a".repeat(1e7), [{ role: "me" }]].map(
              (prompt) => refusal(model.generate(prompt)))),
          };
        """)
        assert len(found["pieces"]) > 4
        assert "".join(found["pieces"]) == found["alone"]
        assert found["together"][:3] == ["enough", "gone", found["alone"]]
        assert found["order"] == ["left", 1, 1, 1, 1]
        assert found["samples"][0] == found["samples"][1] != found["samples"][2]
        first, second = found["cached"]
        assert (first["cachedTokens"], second["promptTokens"]) == (0, found["counted"])
        assert second["promptTokens"] - second["cachedTokens"] < 20
        assert json.loads(found["json"]) in ({"a": 1}, {"a": 2})
        for refusal, words in zip(found["refusals"], ["1024 tokens", "10000000 characters", "index 0"], strict=True):
            assert words in refusal

    def test_an_examples_tools_reach_the_model_and_a_reply_is_sampled_as_its_checkpoint_says(self, page, tool_build):
        with tabship.serve(tool_build[0], port=0) as address:
            arrive(page, f"{address}?backend=wasm")
            expect(page.locator(".turns")).to_contain_text('"arguments": {"2": 1.0, "1": null}')
            assert press_run(page) == ""
            expect(page.locator("#answers[data-source=live] .match")).to_contain_text("The same reply as PyTorch's")
            sample = 'Promise.all([1, 1, 2].map((seed) => tabship.model.generateRaw("Hi", null, { seed })))'
            first, again, other = page.evaluate(sample)
            assert first == again != other

    @pytest.mark.parametrize("engine", ["kernels", "onnxruntime"])
    def test_only_the_logits_leave_the_gpu_and_no_cache_goes_back(self, page, url, engine):
        visitor = Visitor(page, url)
        visitor.run(f'window.model = await load(url, {{ backend: "webgpu", engine: "{engine}", variant: "fp16" }});')
        (worker,) = page.workers
        worker.evaluate(COUNT_TRANSFERS)
        reply = visitor.run('return model.generate("a b c d ".repeat(50), { maxTokens: 6 });')
        moved, cache_bytes = worker.evaluate("moved"), 4 * 192 * reply["promptTokens"]
        # After the prompt, the kernels send a guess along with each token's logits.
        assert (reply["tokens"], moved["down"]) == (6, 6 * 4 * 1200 + 5 * 4 * (engine == "kernels"))
        assert moved["up"] < cache_bytes

    def test_the_log_of_placements_has_no_line_for_each_dispatch(self, page, url):
        lines = []
        page.on("console", lambda message: lines.append(message.text))
        visitor = Visitor(page, url)
        visitor.run('window.model = await load(url, { backend: "webgpu", engine: "onnxruntime", thorough: true });')
        assert any("placed on [WebGpuExecutionProvider]" in line for line in lines)
        lines.clear()
        visitor.run('await model.generate("Hello", { maxTokens: 3 });')
        assert lines == []

    def test_the_playground_shows_pytorchs_reply_and_then_its_own(self, page, url):
        page.set_viewport_size({"width": 340, "height": 700})
        arrive(page, f"{url}?variant=fp16")
        page.get_by_role("radio", name="Rewrite politely").check()
        expect(page.get_by_label("System prompt")).to_have_value(re.compile("^Rewrite"))
        expect(page.locator("#answers[data-source=recorded] .reply")).not_to_be_empty()
        assert press_run(page) == ""
        expect(page.locator("#answers[data-source=live] .match")).to_contain_text("PyTorch's")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.fill("#message", " ")
        assert press_run(page) == "Write a message first."

    def test_the_playground_counts_the_words_before_a_reply_leaves_pytorchs(self, page, url):
        Visitor(page, url)
        compare = "async (text) => (await import('./playground/chat/view.js')).matchOf(text, 'a b c').text"
        for reply, words in {"x b c": "0 words", "a x c": "1 word.", "a b": "2 words", "a b c d": "3 words"}.items():
            assert f"after {words}" in page.evaluate(compare, reply)

    def test_the_playgrounds_editor_gives_back_an_example_that_ends_with_a_tool(self, page, url):
        arrive(page, url)
        said = {"system": "", "user": "6 * 7?", "tool": "42"}
        request = {"messages": [{"role": role, "content": text} for role, text in said.items()], "maxTokens": 8}
        write_and_read = """async (request) => {
          const editor = (await import("./playground/chat/editor.js")).createEditor(() => {});
          editor.write(request);
          return editor.read();
        }"""
        assert page.evaluate(write_and_read, request) == request
