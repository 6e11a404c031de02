import assert from "node:assert/strict";
import { test } from "node:test";
import { Parser } from "n3";
import { readJson, readList, requireFormat } from "../../web_template/apps/shared/json.js";
import { named, toJsonLd, toTurtle } from "../../web_template/apps/shared/rdf.js";
import { modelsOver, NotRecorded, recording, replaying } from "../../web_template/apps/shared/recordings.js";

const file = (text) => ({ name: "a.json", text });

test("a list reads the same in every form", () => {
  const forms = ['[{"a":1},\n{"a":2}]', '{"rows":[{"a":1},{"a":2}]}\n\n', '\ufeff{"a":1}\r\n\r\n{"a":2}\r\n'];
  for (const text of forms) assert.deepEqual(readList(file(text)), [{ a: 1 }, { a: 2 }]);
  assert.deepEqual(readList(file('{\n"a":1\n}')), [{ a: 1 }]);
});

test("faults in JSON are placed", () => {
  assert.throws(() => readJson(file('{\n"a": 1,\n}')), /a\.json: Invalid JSON at line 3, column 1/);
  assert.throws(() => readList(file('{"a":1}\n\n{"a":}')), /line 3, column 6/);
  assert.throws(() => readJson(file(" \n")), /a\.json is empty/);
  assert.throws(() => readJson(file("[NaN]")), /no NaN/);
  assert.throws(() => readJson(file("[".repeat(10_000))), /levels of nesting/);
});

test("the usual slips in JSON are named", () => {
  for (const [text, remedy] of [
    ['```json\n{"a": 1}\n```', /``` lines/],
    ['// mine\n{"a": 1}', /no comments/],
    ['{"a": "http://b, “c”",\n}', /no comma before/],
    ["{“a”: 1}", /straight double/],
    ["{'a': 1}", /straight double/],
    ["text,label\nHello,yes", /CSV/],
    ['{"a": "http://b" "c": 1}', /expected a comma or }\.$/],
  ]) {
    assert.throws(() => readList(file(text)), { message: remedy });
  }
});

test("a key that would replace an earlier one is refused", () => {
  assert.throws(() => readJson(file('{"nodes": {"a": {"b": 1},\n"a" : {}}}')), /line 2: "a" occurs twice/);
  assert.throws(() => readList(file('{"a": 1}\n\n{"a": 1, "a": 2}')), /line 3: "a" occurs twice/);
  const sound = { a: { a: 'a": {"a' }, b: [{ a: "a" }, { a: "}\\" }], c: "b" };
  assert.deepEqual(readJson(file(JSON.stringify(sound))), sound);
});

test("another format or a newer version is refused", () => {
  const newest = { format: "f", version: 2 };
  requireFormat({ format: "f", version: 1 }, newest, "a");
  assert.throws(() => requireFormat({ format: "f", version: 3 }, newest, "a"), /version 3 of f/);
  for (const other of [null, { format: "g", version: 1 }, { format: "f" }]) {
    assert.throws(() => requireFormat(other, newest, "a"), /not a f file/);
  }
});

test("text stays a literal in Turtle and JSON-LD, and names stay apart", () => {
  const texts = ['" . <urn:a> <urn:b> "c', "x:Thing", "_:b", "line\nbreak \\ \u2028 🚢", "@id", "..", ""];
  const things = texts.map((text) => ({
    id: named("x", "case", text),
    types: ["x:Case"],
    properties: { "rdfs:label": text, "x:p": [0.25, 3, true, null], "x:next": { id: "x:end" }, "x:none": undefined },
  }));
  const graph = { prefixes: { x: "urn:x:" }, things };
  const quads = new Parser().parse(toTurtle(graph));
  const labels = quads.filter(({ predicate }) => predicate.value.endsWith("#label"));
  assert.deepEqual(
    labels.map(({ object }) => [object.termType, object.value]),
    texts.map((text) => ["Literal", text]),
  );
  assert.equal(quads.length, 6 * texts.length);
  assert.equal(new Set(quads.map(({ subject }) => subject.value)).size, texts.length);
  const nodes = JSON.parse(toJsonLd(graph))["@graph"];
  assert.deepEqual(
    nodes.map((node) => node["rdfs:label"]),
    texts,
  );
  assert.deepEqual(nodes[0]["x:p"][0], { "@value": "0.25", "@type": "xsd:double" });
  assert.notEqual(named("x", "a/b"), named("x", "a", "b"));
});

test("a recording answers the same question in any batch, and nothing that was edited", async () => {
  const recordings = { answers: {}, vectors: {} };
  const source = {
    decide: async (_, question) => ({
      answer: { noul: question.length / 100 },
      usage: { input_tokens: 5, truncated: question.includes("choice") },
    }),
    embed: async () => Buffer.from(Float32Array.of(3, 4).buffer).toString("base64"),
  };
  const upset = { type: "noul", instructions: "Upset" };
  const desk = { type: "choice", instructions: "Desk", criteria: { a: "A", b: "B" } };
  const recorder = modelsOver(recording(source, recordings), "");
  const first = await recorder.decide({ text: "Hi" }, { upset, desk });
  await recorder.embed(["Hi"]);
  assert.deepEqual([first.usage.input_tokens, first.usage.truncated_questions], [10, ["desk"]]);

  const player = modelsOver(replaying(JSON.parse(JSON.stringify(recordings))), "");
  const again = await player.decide({ text: "Hi" }, { renamed: upset });
  assert.deepEqual([again.answers.renamed, again.source], [first.answers.upset, "recorded"]);
  assert.deepEqual(await player.embed(["Hi"]), [Float32Array.of(0.6, 0.8)]);
  await assert.rejects(player.decide({ text: "Hi!" }, { upset }), NotRecorded);
  await assert.rejects(player.decide({ text: "Hi" }, { desk: { ...desk, criteria: { b: "B", a: "A" } } }), NotRecorded);
  await assert.rejects(player.embed(["Ho"]), NotRecorded);
});
