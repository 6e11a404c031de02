/** Each family's class has its own methods, and refuses the others'. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { MODELS } from "../../web_template/lib/families/models.js";
import { Model } from "../../web_template/lib/tabship.js";
import { Slot } from "../../web_template/lib/worker/pool.js";

const METHODS = {
  agent: ["dispatch", "plan", "tools", "addTool", "removeTool"],
  chat: ["generate", "generateRaw", "countTokens"],
  classifier: ["classify", "classifyMany", "decide"],
  decision: ["decide", "decideLong", "sequences"],
  embedder: ["embed", "embedMany"],
};

for (const [family, own] of Object.entries(METHODS)) {
  test(`only the methods of the ${family} family reach its worker`, async () => {
    const model = new MODELS[family](new Slot({ send: () => Promise.reject(new Error("sent")) }), { family }, {});
    assert.ok(model instanceof Model);
    for (const name of [...Object.values(METHODS).flat(), "trace", "tokenIds"]) {
      const refusal = { code: "input", message: `This is a model of the ${family} family, which has no ${name}().` };
      const isOwn = [...own, "trace", "tokenIds"].includes(name);
      await assert.rejects(model[name](...(name === "tools" ? [] : ["text"])), isOwn ? { message: "sent" } : refusal);
    }
  });
}

test("no method sends a call whose signal has aborted", async () => {
  const leading = { decide: 2, decideLong: 2, sequences: 2, generateRaw: 2, rank: 2, answer: 2, tools: 0 };
  const all = { ...METHODS, classifier: [...METHODS.classifier, "rank"], tagger: ["tag"], extractor: ["answer"] };
  for (const [family, names] of Object.entries(all)) {
    const model = new MODELS[family](new Slot({ send: () => assert.fail("It was sent.") }), { family }, {});
    for (const name of names) {
      const args = name === "generateRaw" ? ["text", undefined] : Array(leading[name] ?? 1).fill("text");
      await assert.rejects(model[name](...args, { signal: AbortSignal.abort() }), { name: "AbortError" }, name);
    }
  }
});
