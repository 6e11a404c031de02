/** The example that wraps WebLLM. No model of WebLLM's is run. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { webllmEngine } from "../../examples/webllm-engine.js";
import { Conversation } from "../../web_template/apps/chat/index.js";
import { scriptedWebllm } from "./helpers/scripted-webllm.js";

test("it streams, and says when the text was cut", async () => {
  const { model, runs } = scriptedWebllm(["Hello", "Goodbye"]);
  const [pieces, ends] = [[], []];
  const generate = (maxTokens) =>
    webllmEngine(model).generateRaw("Hi", (piece) => pieces.push(piece), { maxTokens, onEnd: (why) => ends.push(why) });
  assert.deepEqual([await generate(), await generate(3)], ["Hello", "Goo"]);
  assert.deepEqual(pieces, [..."HelloGoo"]);
  assert.deepEqual(ends, ["end", "length"]);
  assert.deepEqual(runs[0].messages, [{ role: "user", content: "Hi" }]);
});

test("a cancelled call stops the model, and leaves the others alone", async () => {
  const long = "and ever ".repeat(20);
  const { model, runs } = scriptedWebllm([long, long, long, "Next"]);
  const engine = webllmEngine(model);
  const [running, waiting] = [new AbortController(), new AbortController()];
  const calls = [
    engine.generateRaw("a", () => waiting.abort("not wanted")),
    engine.generateRaw("b", () => assert.fail("It was cancelled."), { signal: waiting.signal }),
    engine.generateRaw("c", () => running.abort("enough"), { signal: running.signal }),
    engine.generateRaw("d", () => {}),
  ];
  const outcomes = await Promise.all(calls.map((call) => call.catch((reason) => reason)));
  assert.deepEqual(outcomes, [long, "not wanted", "enough", "Next"]);
  assert.deepEqual(
    runs.map(({ reason }) => reason),
    ["stop", "abort", "abort", "stop"],
  );
});

test("the chat plans with its schema, and answers with the agent's settings", async () => {
  const sum = JSON.stringify({ tool: "calculator", args: { expression: "6 * 7" } });
  const { model, runs } = scriptedWebllm([sum, "It is 42."]);
  const conversation = new Conversation({ persona: { name: "A", system: "Be brief.", temperature: 0.5, topP: 0.25 } });
  const { result, answer } = await conversation.send("6 * 7?", { engine: webllmEngine(model) });
  assert.deepEqual([result.text, answer], ["6 * 7 = 42", "It is 42."]);
  const [planning, answering] = runs.map(({ settings }) => settings);
  assert.deepEqual([planning.temperature, planning.response_format.type], [0, "json_object"]);
  assert.equal(JSON.parse(planning.response_format.schema).anyOf[0].properties.tool.const, "calculator");
  assert.deepEqual([answering.temperature, answering.top_p, answering.response_format], [0.5, 0.25, undefined]);
});
