/** Whatever a file, a link or a model writes, its parser gives a result or a clear error, and does so soon. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateRawSync } from "node:zlib";
import { DEFAULT_PERSONA, readLink, writeLink } from "../../web_template/apps/chat/index.js";
import { writeArchive } from "../../web_template/apps/memory/archive.js";
import { readLabelledSet } from "../../web_template/apps/shared/evaluation/rows.js";
import { calculate } from "../../web_template/apps/tools/calculator.js";
import { reckon } from "../../web_template/apps/tools/dates.js";
import { ToolError } from "../../web_template/apps/tools/tool.js";
import { convert } from "../../web_template/apps/tools/units.js";
import workflow from "../../web_template/apps/workflows/data/returns.json" with { type: "json" };
import { TabshipError } from "../../web_template/lib/errors.js";
import { readTool } from "../../web_template/lib/families/agent/tools/definitions.js";
import { compileSchema, outlook } from "../../web_template/lib/families/chat/schema.js";
import { readQuestions } from "../../web_template/lib/families/decision/questions.js";
import { dumps, parseJson } from "../../web_template/lib/python-json.js";
import { readCall } from "../../web_template/lib/react/calls.js";
import { holds } from "./helpers/damage.js";
import { memoryOf } from "./helpers/memory-models.js";

const appModule = (app, name) => import(`../../web_template/apps/${app}/${name}.js`);
const TOOLS = {
  format: "tabship-tools",
  version: 1,
  examples: [
    "Track A-1",
    { goal: "Where is B-2?", steps: [{ action: "track", args: { id: "B-2" }, observation: "Sent" }] },
  ],
  tools: [
    {
      id: "track",
      whenToUse: "track an order",
      slots: [{ name: "id", instruction: "the order", kinds: ["code"] }],
      request: { url: "https://shop.example/orders/{{id}}", method: "POST" },
      reply: "It is {{response.state}}",
    },
  ],
};
const CORPUS = {
  documents: { fares: { title: "Fares", dataset: "ferry", text: "Dogs travel free. A bicycle costs £3." } },
  routes: [{ id: "ferry", name: "Ferry", description: "tickets", retriever: "hybrid", k: 3 }],
  examples: [{ title: "Dogs", claim: "Dogs pay.", docId: "fares" }],
  claims: [{ claim: "Dogs pay.", label: "contradicted", docId: "fares", evidence: "Dogs travel free" }],
  questions: [{ question: "Is a bike free?", route: "ferry", answerable: true, evidence: "costs £3" }],
};
const STARTER = {
  facts: ["The lift works.", { text: "Lunch is at one.", source: "wall", topic: "lunch", ttl: 60 }],
  events: [{ title: "Moved", text: "Lunch moved.", remember: true }],
  queries: ["When is lunch?"],
  cases: [{ memory: "The lift works.", event: "It broke.", expected: "contradicted" }],
};

async function exportedMemory() {
  const { memory, tell } = await memoryOf("lunch");
  await tell("lunch moved");
  return JSON.parse(JSON.stringify(writeArchive(await memory.read(), 0)));
}

for (const [kind, app, name, sound] of [
  ["workflows", "workflows", "a.json", workflow],
  ["declared tools", "decision-agent", "a.json", TOOLS],
  ["declared tools in the chat", "chat", "a.json", TOOLS],
  ["corpora", "rag", "a.json", CORPUS],
  ["starting memories", "memory", "a.json", STARTER],
  ["exported memories", "memory", "a.json", await exportedMemory()],
]) {
  test(kind, async () => {
    const { prepare } = await appModule(app, "headless");
    await holds((text) => prepare([{ name, text }]), sound, TabshipError);
  });
}

for (const app of ["workflows", "rag", "decision-agent", "memory"]) {
  test(`the labelled sets of ${app}`, async () => {
    const { content } = await (await appModule(app, "headless")).prepare([]);
    for (const evaluation of (await appModule(app, "evaluations")).evaluations) {
      const read = (text) => readLabelledSet(evaluation, { name: "a.json", text }, content);
      await holds(read, evaluation.rows(content).slice(0, 2), TabshipError);
    }
  });
}

test("links, before and after inflating", async () => {
  const read = async (encoded) => assert.ok((await readLink(`#agent=${encoded}`)).persona.name);
  await holds(read, (await writeLink(DEFAULT_PERSONA)).slice("#agent=".length), TabshipError);
  const packed = (text) => read(deflateRawSync(text).toString("base64url"));
  await holds(packed, { version: 1, ...DEFAULT_PERSONA }, TabshipError);
});

test("XML calls", async () => {
  class Malformed extends Error {}
  const signatures = new Map([["add", ["a", "b"]]]);
  function read(output) {
    // The loop cuts a model's output to this.
    const { call, problem } = readCall(output.slice(0, 8000), signatures);
    if (!call) throw new Malformed(problem);
    assert.deepEqual(Object.keys(call.args).sort(), ["a", "b"]);
  }
  await holds(read, 'So: <tool name="add"><a>1 &lt; 2</a><b><![CDATA[2]]></b></tool>', Malformed);
  await holds(read, "<add><a>1</a><b>2</b></add>", Malformed);
});

test("arithmetic, units and dates", async () => {
  const finite = (text) => assert.ok(calculate(text).isFinite());
  await holds(finite, "-(1,200.5 + 10%) * sqrt 4 ^ 2 mod 7 divided by pi", ToolError);
  await holds((text) => convert(text, "miles"), "1,200.5 km", ToolError);
  await holds((text) => convert("3 kg", text), "pounds", ToolError);
  await holds((text) => reckon(text, "3 days", new Date(0)), "2nd of March, 2024", ToolError);
  await holds((text) => reckon("today", text, new Date(0)), "12 weeks and 3 days ago", ToolError);
});

test("JSON, which is read as the platform reads it or not at all", async () => {
  function read(text) {
    const written = dumps(parseJson(text));
    if (!/Infinity|\\ud|\p{Surrogate}/u.test(written + text)) assert.deepEqual(JSON.parse(written), JSON.parse(text));
  }
  await holds(read, '{"a": [1, 2.5e3, true, null], "b": {"c": "\\u00e9\\n"}}', TabshipError);
});

test("questions, an agent's tools and reply schemas", async () => {
  const questions = {
    desk: { type: "choice", instructions: "Which?", criteria: { a: "A", b: "B" }, option_order: [1, 0] },
    grade: { type: "score", instructions: "How bad?", criteria: ["mild", "bad"] },
    upset: { type: "noul", instructions: "Upset", labels: { true: "yes", false: "no" } },
  };
  await holds((text) => readQuestions(parseJson(text)), questions, TabshipError);
  const properties = { mood: { enum: ["glad", 1] }, why: { anyOf: [{ type: "string", maxLength: 9 }, { const: 0 }] } };
  const schema = { type: "object", properties, required: ["mood"] };
  const tool = { name: "a", description: "A.", examples: ["Do a"], parameters: schema };
  await holds((text) => readTool(parseJson(text)), tool, TabshipError);
  const plain = (text) => parseJson(text) && JSON.parse(text);
  await holds((text) => outlook(compileSchema(plain(text)), '{"mood":'), schema, TabshipError);
});
