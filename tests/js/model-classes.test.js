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
