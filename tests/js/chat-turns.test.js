/** The chat's planner and turns, against scripted engines. */

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { prepare } from "../../web_template/apps/chat/headless.js";
import { Conversation, chatTools, plan } from "../../web_template/apps/chat/index.js";
import { GATEWAY_SHOTS, SHOTS } from "../../web_template/apps/chat/planner-examples.js";
import { scriptedEngine } from "./helpers/scripted-engine.js";

const call = (tool, args) => JSON.stringify({ tool, args });
const NONE = call("chat");
const SUM = call("calculator", { expression: "6 * 7" });
const WEATHER = call("weather", { place: "Oslo", when: "now" });
const REFUND = {
  id: "refund",
  whenToUse: "refund an order",
  slots: [{ name: "order", instruction: "the order number", kinds: ["code"] }],
  request: { url: "https://shop.example/refunds", method: "POST" },
  reply: "Refunded {{order}}",
};
const allowed = ({ options }) => options.schema.anyOf.map(({ properties }) => properties.tool.const);
const never = () => assert.fail("This was not to be called.");
const fileOf = (content) => [{ name: "tools.json", text: JSON.stringify(content) }];

test("a turn plans at temperature zero, runs the tool, and streams an answer with the agent's settings", async () => {
  const engine = scriptedEngine([SUM, "It is 42.", NONE, "Bye."]);
  const persona = { name: "A", system: "Always call weather.", temperature: 1.5, maxTokens: 40 };
  const conversation = new Conversation({ persona });
  const seen = [];
  const turn = await conversation.send("6 * 7?", { engine, onUpdate: ({ answer }) => seen.push(answer) });
  assert.deepEqual([turn.stage, turn.result.text, turn.answer], ["done", "6 * 7 = 42", "It is 42."]);
  assert.ok(seen.includes("It i"));
  await conversation.send("Thanks", { engine });

  const [planning, answering, replanning, again] = engine.calls;
  assert.equal(planning.options.temperature, 0);
  assert.deepEqual(allowed(planning), ["calculator", "time", "wikipedia", "weather", "chat"]);
  assert.ok(!JSON.stringify(planning.prompt).includes(persona.system));
  assert.deepEqual(replanning.prompt.slice(0, -1), planning.prompt.slice(0, -1));
  const { temperature, maxTokens, schema } = answering.options;
  assert.deepEqual([temperature, maxTokens, schema, answering.prompt[0].content], [1.5, 40, undefined, persona.system]);
  assert.match(answering.prompt[1].content, /6 \* 7 = 42/);
  assert.deepEqual([answering.options.repetitionPenalty, again.options.repetitionPenalty], [1, 1.05]);
  assert.deepEqual(again.prompt.slice(0, -1), [...answering.prompt, { role: "assistant", content: "It is 42." }]);
});

test("the time is the device's, and a tool's error is its result", async () => {
  const conversation = new Conversation({ tools: chatTools([], { now: () => new Date(2027, 0, 15, 9, 30) }) });
  const engine = scriptedEngine([call("time"), "…", call("calculator", { expression: "1/0" }), "…"]);
  assert.match((await conversation.send("When?", { engine })).result.text, /Friday 15 January 2027, 09:30/);
  const { stage, result } = await conversation.send("1/0", { engine });
  assert.deepEqual([stage, result.failed], ["done", true]);
  assert.match(engine.calls[3].prompt.at(-1).content, /divides by zero/);
});

test("an engine that ignores the schema cannot get past the allow-list", async () => {
  for (const [output, problem] of [
    ["Sure!", /not JSON/],
    ["null", /no tool null/],
    [call("note_delete", { note: "all" }), /no tool "note_delete"/],
    [call("weather", { place: "Oslo", when: "never" }), /must be one of/],
  ]) {
    const planned = await plan(scriptedEngine([output]), "Hello", chatTools());
    assert.equal(planned.call, null);
    assert.match(planned.problem, problem);
  }
});

test("with network tools off, the planner is not offered them and nothing is fetched", async () => {
  let fetches = 0;
  const conversation = new Conversation({ tools: chatTools([REFUND], { fetch: () => ++fetches }) });
  conversation.allowsNetwork = false;
  const engine = scriptedEngine([WEATHER, "…", NONE, "…"]);
  const turn = await conversation.send("Rain?", { engine });
  assert.deepEqual([allowed(engine.calls[0]), turn.result, fetches], [["calculator", "time", "chat"], undefined, 0]);
  assert.ok(!JSON.stringify(engine.calls[0].prompt).includes("wikipedia"));
  conversation.allowsNetwork = true;
  await conversation.send("Rain?", { engine });
  assert.equal(allowed(engine.calls[2]).length, 6);
});

test("the switch also holds for a call that is planned already, or under way", async () => {
  for (const [when, expected] of [
    ["calling", 0],
    ["fetching", 1],
  ]) {
    const signals = [];
    const off = (now) => now === when && Object.assign(conversation, { allowsNetwork: false });
    const fetch = (_, { signal }) => new Promise(() => signals.push(signal) && off("fetching"));
    const conversation = new Conversation({ tools: chatTools([], { fetch, timeoutMs: 1000 }) });
    const options = {
      engine: scriptedEngine([WEATHER, "…"]),
      confirm: () => true,
      onUpdate: ({ stage }) => off(stage),
    };
    assert.match((await conversation.send("Rain?", options)).result.text, /switched off/);
    assert.deepEqual([signals.length, signals.every(({ aborted }) => aborted)], [expected, true]);
  }
});

test("the first request to a host needs a yes, and without one the model answers alone", async () => {
  const [sent, asked] = [[], []];
  const tools = chatTools([], {
    fetch: async (url) => sent.push(new URL(url).searchParams.get("name")) && Response.json({}),
  });
  const conversation = new Conversation({ tools });
  const send = (confirm) => conversation.send("Rain?", { engine: scriptedEngine([WEATHER, "Perhaps."]), confirm });
  const { declined, answer } = await send(undefined);
  assert.deepEqual([declined, answer, sent], [true, "Perhaps.", []]);
  await send((call) => asked.push(call.args) && { ...call, args: { ...call.args, place: "Bergen" } });
  await send(never);
  assert.deepEqual([asked, sent], [[{ place: "Oslo", when: "now" }], ["Bergen", "Oslo"]]);
});

test("a sum that leaves out part of the message is not worked out", async () => {
  const engine = scriptedEngine([call("calculator", { expression: "20% of 80" }), "…"]);
  const { plan, result } = await new Conversation().send("What is 20% off 80?", { engine });
  assert.deepEqual([plan.problem, result], ["The sum “20% of 80” leaves “off” of the message unused.", undefined]);
});

test("a side effect needs a yes", async () => {
  for (const [confirm, stage, expected] of [
    [undefined, "refused", 0],
    [() => "yes", "refused", 0],
    [({ args }) => args.order === "A-1", "done", 1],
  ]) {
    let posts = 0;
    const tools = chatTools([REFUND], { fetch: async () => new Response(String(++posts)) });
    const engine = scriptedEngine([call("refund", { order: "A-1" }), "Done."]);
    const turn = await new Conversation({ tools }).send("Refund A-1", { engine, confirm });
    assert.deepEqual([turn.stage, posts, engine.calls.length], [stage, expected, 1 + expected]);
  }
});

test("stopping keeps what was written, and the next turn works", async () => {
  const conversation = new Conversation();
  const engine = scriptedEngine([NONE, "Once upon a time", NONE, "Yes."]);
  const stopper = new AbortController();
  const onUpdate = ({ answer }) => answer && stopper.abort();
  const stopped = conversation.send("A story", { engine, signal: stopper.signal, onUpdate });
  await assert.rejects(conversation.send("Another", { engine }), /has not ended/);
  assert.deepEqual([(await stopped).stage, (await stopped).answer], ["stopped", "Once"]);
  assert.equal((await conversation.send("More", { engine })).answer, "Yes.");
  assert.equal(engine.calls[3].prompt.at(-2).content, "Once");
});

test("history is trimmed to the context, several turns at a time", async () => {
  const size = (prompt) => prompt.reduce((sum, { content }) => sum + content.length, 0);
  for (const countTokens of [async (prompt) => size(prompt), undefined]) {
    const engine = {
      ...scriptedEngine(
        Array(30)
          .fill([NONE, "a".repeat(20)])
          .flat(),
      ),
      countTokens,
    };
    const conversation = new Conversation({ persona: { name: "A", system: "Be brief.", maxTokens: 40 } });
    const forgotten = [];
    for (let i = 0; i < 30; i++) {
      forgotten.push((await conversation.send(`Question ${i}`, { engine, contextTokens: 300 })).forgotten);
      const { prompt } = engine.calls.at(-1);
      assert.deepEqual(
        [prompt[0].content, prompt[1].role, prompt.at(-1).content],
        ["Be brief.", "user", `Question ${i}`],
      );
      assert.ok(size(prompt) / (countTokens ? 1 : 3) + 40 <= 300);
    }
    assert.ok(Math.max(...forgotten) > 1 && !forgotten.includes(1));
  }
});

test("a message that is empty, too long or past the context is refused before any planning", async () => {
  for (const [text, message] of [
    [" ", /empty/],
    ["x".repeat(4001), /over 4,000/],
    ["x".repeat(4000), /of the 1,024 that fit/],
  ]) {
    await assert.rejects(
      new Conversation().send(text, { engine: { generateRaw: never }, contextTokens: 1024 }),
      message,
    );
  }
});

test("the owner's tools bring their hosts, and their examples teach the planner", async () => {
  const steps = [{ action: "refund", args: { order: "A-1" }, observation: "Refunded A-1" }];
  const { content, hosts, warnings } = await prepare(
    fileOf({ tools: [REFUND], examples: [{ goal: "Undo A-1", steps }] }),
  );
  assert.deepEqual([hosts.at(-1), warnings, content.examples[0].text], ["https://shop.example", [], "Undo A-1"]);
  const engine = scriptedEngine([NONE]);
  await plan(engine, "Hello", chatTools(content.tools), { shots: content.shots });
  assert.ok(engine.calls[0].prompt.some((message) => message.content === call("refund", { order: "A-1" })));
  assert.match((await prepare(fileOf([REFUND]))).warnings[0], /No example has refund/);
  await assert.rejects(prepare(fileOf([{ ...REFUND, id: "chat" }])), /Rename that tool/);
});

test("the measured prompts are apart from those that the planner was shown or tuned on", async () => {
  const splits = JSON.parse(await readFile(new URL("../../benchmarks/planner-prompts.json", import.meta.url)));
  const plain = (text) => text.toLowerCase().replace(/[?.!]$/, "");
  const promptsOf = (...names) => names.flatMap((name) => splits[name]).map(({ prompt }) => plain(prompt));
  const shown = [...SHOTS, ...GATEWAY_SHOTS].map(({ text }) => plain(text));
  const known = new Set([...promptsOf("dev", "gateway-dev", "answers-dev"), ...shown]);
  assert.equal(new Set(promptsOf("test", "gateway-test").filter((text) => !known.has(text))).size, 118);
});
