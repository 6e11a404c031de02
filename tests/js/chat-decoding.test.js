import assert from "node:assert/strict";
import { test } from "node:test";
import { write } from "../../web_template/lib/families/chat/decode-loop.js";
import { Rules } from "../../web_template/lib/families/chat/generation-rules.js";
import { readSettings } from "../../web_template/lib/families/chat/options.js";
import { Reader } from "../../web_template/lib/families/chat/reader.js";
import { createSampler, likeliest } from "../../web_template/lib/families/chat/sampling.js";
import { compileSchema, outlook } from "../../web_template/lib/families/chat/schema.js";
import { streamReply } from "../../web_template/lib/families/chat/stream.js";

const END = 0;
const utf8 = (text) => [...new TextEncoder().encode(text)];
// Every byte is a token, after the special one and before some that cross JSON's boundaries.
const PIECES = [
  utf8("<end>"),
  ...Array.from({ length: 256 }, (_, byte) => [byte]),
  ...['":"', '"}', '"}}', '",', "\\n", '\\"', "12", ".5", "true", "null}", "é", " the", '"x"'].map(utf8),
];
const decoder = new TextDecoder();
const decode = (ids) => decoder.decode(Uint8Array.from(ids.flatMap((id) => PIECES[id])));
const encode = (text) => utf8(text).map((byte) => byte + 1);
const META = { max_seq_len: 200, stop_ids: [END], special_tokens: ["<end>"], token_count: PIECES.length };

function seeded(seed) {
  let state = seed + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

async function generate(logitsAfter, options, listeners = {}) {
  const reader = { known: () => 0, readOn: async (ids) => logitsAfter(ids.slice(1)) };
  const writing = write({ meta: META, reader, encode, decode }, { ids: [1], lasting: 0 }, readSettings(options));
  const pieces = [];
  const step = () => writing.next();
  const reply = await streamReply(step, step, { onToken: (text) => pieces.push(text), ...listeners });
  assert.equal(pieces.join(""), reply.text);
  return { ...reply, pieces };
}

/** A model that wants to write `text`, a byte at a time. */
const writerOf = (text) => (written) =>
  Float32Array.from(PIECES, (_, id) => (id === (utf8(text)[written.length] ?? -1) + 1 ? 9 : 0));

const text = { type: "string", minLength: 2, maxLength: 6 };
const call = (tool, args) => ({ type: "object", properties: { tool: { const: tool }, args } });
const SCHEMA = {
  anyOf: [
    { type: "object", properties: { tool: { const: "none" } } },
    call("find", { type: "object", properties: { query: text, exact: { type: "boolean" } } }),
    call("findAll", { type: "object", properties: { limit: { type: "integer" }, unit: { enum: ["m", "mm", 1, 12] } } }),
    call("move", { anyOf: [{ type: "number" }, { type: "null" }] }),
  ],
};

function fits(value, schema) {
  if (schema.anyOf) return schema.anyOf.some((option) => fits(value, option));
  if (schema.enum || schema.const) return (schema.enum ?? [schema.const]).includes(value);
  if (schema.type === "object") {
    const names = Object.keys(schema.properties);
    return (
      `${Object.keys(value ?? {})}` === `${names}` && names.every((key) => fits(value[key], schema.properties[key]))
    );
  }
  if (schema.type === "string") return value.trim() && [...value].length >= 2 && [...value].length <= 6;
  if (schema.type === "integer") return Number.isInteger(value);
  return (value === null ? "null" : typeof value) === schema.type;
}

test("whatever the model wants and however few tokens it has, constrained output fits the schema", async () => {
  const tools = new Set();
  for (let seed = 0; seed < 120; seed++) {
    const random = seeded(seed * 7919);
    const options = { schema: SCHEMA, temperature: seed % 2, seed, maxTokens: seed % 3 ? 99 : 1 + (seed % 40) };
    const reply = await generate(() => Float32Array.from(PIECES, random), options);
    assert.ok(fits(JSON.parse(reply.text), SCHEMA), reply.text);
    tools.add(JSON.parse(reply.text).tool);
  }
  assert.equal(tools.size, 4);
});

test("a constraint leaves valid output as the model wrote it, in any script", async () => {
  for (const wanted of ['{"tool":"find","args":{"query":"東京 🙂\\"","exact":true}}', '{"tool":"move","args":-0.25}']) {
    const reply = await generate(writerOf(wanted), { schema: SCHEMA });
    assert.deepEqual([reply.text, reply.stop], [wanted, "end"]);
  }
  assert.equal((await generate(writerOf("120"), { schema: { type: "integer" } })).text, "120");
});

test("a beginning that cannot become valid has no outlook", () => {
  const grammar = compileSchema(SCHEMA);
  const starts = ['{"tool":"x', '{"tool":"none"} ', '{"tool":"move","args":01', '{"tool":"move","args":1.}'];
  const queries = ['a"', " a", "abcdefg", "a\n", "a\\x"].map((query) => `{"tool":"find","args":{"query":"${query}`);
  for (const start of [...starts, ...queries]) assert.equal(outlook(grammar, start), null, start);
});

test("options and schemas that cannot be followed are refused by name", () => {
  const endless = Array(20)
    .fill()
    .reduce((inner) => ({ anyOf: [inner] }), text);
  const refused = [
    [{ temprature: 1 }, /no option "temprature"/],
    [{ temperature: -1 }, /temperature cannot be -1/],
    [{ maxTokens: 1.5 }, /maxTokens/],
    [{ topP: "1" }, /topP/],
    [{ stop: "\n" }, /array of texts/],
    [{ stop: ["}"], schema: text }, /cut the JSON/],
    [{ schema: { type: "array" } }, /must be one of/],
    [{ schema: call("a", { type: "string", pattern: "x" }) }, /properties.args has "pattern"/],
    [{ schema: { enum: [] } }, /at least one/],
    [{ schema: { type: "string", minLength: 3, maxLength: 2 } }, /minLength/],
    [{ schema: { type: "object", required: ["a"] } }, /requires "a"/],
    [{ schema: endless }, /nested/],
  ];
  for (const [options, message] of refused) assert.throws(() => readSettings(options), { code: "input", message });
});

test("a reply streams in whole characters, and ends for the reason that it gives", async () => {
  const whole = await generate(writerOf("a🙂é"), {});
  assert.deepEqual([whole.pieces, whole.stop, whole.tokens], [["a", "🙂", "é"], "end", 8]);
  const short = await generate(writerOf("abcdef"), { maxTokens: 3 });
  assert.deepEqual([short.text, short.stop], ["abc", "length"]);
  const crowded = await generate(writerOf("a".repeat(300)), { maxTokens: 999 });
  assert.deepEqual([crowded.tokens, crowded.stop], [199, "length"]);
  const stopped = await generate(writerOf("a<b</c>d"), { stop: ["</c>", "zz"] });
  assert.deepEqual([stopped.pieces, stopped.stop], [["a", "<b"], "stop"]);
  assert.equal((await generate(writerOf("a</"), { stop: ["</c>"] })).text, "a</");
});

test("a cancelled reply rejects with the reason, and NaN is an error", async () => {
  const controller = new AbortController();
  const listeners = { signal: controller.signal, onToken: () => controller.abort("enough") };
  await assert.rejects(generate(writerOf("abcdef"), {}, listeners), (reason) => reason === "enough");
  await assert.rejects(
    generate(() => Float32Array.of(1, Number.NaN), {}),
    { code: "backend" },
  );
});

test("samples follow the temperature, topK, topP and the penalty", () => {
  function assertOdds(options, odds, seen = []) {
    const settings = readSettings({ seed: 1, ...options });
    const scores = new Rules(META, seen, settings).scores(Float32Array.from([2, 4, 1, 3], Math.log), seen);
    const [{ sample }, counts] = [createSampler(settings), [0, 0, 0, 0]];
    for (let n = 0; n < 10_000; n++) counts[sample(scores)]++;
    const total = odds.reduce((sum, share) => sum + share);
    for (const [id, share] of odds.entries()) {
      assert.ok(Math.abs(counts[id] / 10_000 - share / total) <= (share && 0.015), `${counts} against ${odds}`);
    }
  }
  assertOdds({}, [0, 1, 0, 0]);
  assertOdds({ temperature: 1 }, [2, 4, 1, 3]);
  assertOdds({ temperature: 0.5 }, [4, 16, 1, 9]);
  assertOdds({ temperature: 1, topK: 2 }, [0, 4, 0, 3]);
  assertOdds({ temperature: 1, topP: 0.75 }, [2, 4, 0, 3]);
  assertOdds({ repetitionPenalty: 1.5 }, [0, 0, 0, 1], [1]);
  assert.deepEqual(likeliest(Float32Array.of(1, 5, 5, 0, 7), 3), [4, 1, 2]);
});

test("the reader reads nothing twice that it can keep, and frees what it cannot", async () => {
  const [live, runs] = [new Set(), []];
  async function extend(past, { input_ids, rotary_positions }) {
    assert.ok(past === null || live.has(past));
    assert.equal(Number(rotary_positions.data[0]), past?.ids.length ?? 0);
    const present = { ids: [...(past?.ids ?? []), ...input_ids.data], dispose: () => assert.ok(live.delete(present)) };
    live.add(present);
    runs.push(input_ids.data.length);
    return { present, outputs: { logits: { data: Float32Array.of(present.ids.reduce((sum, id) => sum + id)) } } };
  }
  const reader = new Reader({ meta: { max_seq_len: 1000, token_count: 1 }, target: "web", extend, ahead() {} });
  async function runsFor(ids, lasting) {
    assert.equal(
      (await reader.read(ids, lasting))[0],
      ids.reduce((sum, id) => sum + id),
    );
    return runs.splice(0);
  }
  const [planner, speaker] = [Array(300).fill(1), Array(40).fill(2)];
  assert.deepEqual(await runsFor([...planner, 5, 6], 300), [256, 44, 2]);
  assert.deepEqual(await runsFor([...planner, 5, 6, 7], 300), [1]);
  for (let turn = 10; turn < 20; turn++) {
    speaker.push(turn);
    assert.deepEqual(await runsFor([...planner, turn, turn], 300), [2]);
    assert.deepEqual(await runsFor([...speaker]), [turn === 10 ? 41 : 1]);
  }
  await runsFor(Array(650).fill(4));
  assert.deepEqual(await runsFor([...planner, 8], 300), [1]);
  for (const length of [256, 257, 287, 288]) {
    const beginning = Array(length).fill(length);
    assert.ok(Math.max(...(await runsFor([...beginning, 1, 2], length))) <= 256);
    assert.deepEqual(await runsFor([...beginning, 3], length), [1]);
  }
  await runsFor(Array(999).fill(3));
  assert.equal(live.size, 1);
  reader.forget();
  assert.equal(live.size, 0);
});

test("the model chooses among fixed texts whose characters take several tokens", async () => {
  const schema = { type: "object", properties: { 動物: { enum: ["猫", "犬", "🐕"] }, tame: { type: "boolean" } } };
  for (const wanted of ['{"動物":"犬","tame":false}', '{"動物":"🐕","tame":true}']) {
    assert.equal((await generate(writerOf(wanted), { schema })).text, wanted);
  }
  assert.match((await generate(writerOf('{"動物":"狐"'), { schema })).text, /^\{"動物":"[猫犬🐕]","tame":\w+\}$/u);
});
