import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { readLink } from "../../web_template/apps/chat/index.js";
import { memoryOf, summary } from "./helpers/memory-models.js";

const LINK_1 =
  "#agent=FcbBCcIwGAbQVcJ3jsWCqOQiXrzagwsE_CixzZ-SpNUqzuAAruFBz27iAq4gvtO7YGBMLghMqSHWEwYbxjiqPVMDDfpwcDD43B_f5w0aaUyZHgZrSUdG5UQFoWqdsIBGHcnspIbB9v1Stm15ngyhT2oFjUzfMdrcR8JMi4VGDl3171IjsmN22QWpKLbNI0xZlBrennahoSSY-ez6Aw";

test("a link of version 1 opens whole", async () => {
  const words = { name: "Ferry desk", emoji: "⛴️", system: "Answer in one line.", greeting: "Où allez-vous ?" };
  const persona = { ...words, temperature: 0.7, topP: 0.8, repetitionPenalty: 1.1, maxTokens: 64 };
  assert.deepEqual(await readLink(LINK_1), { persona, ignored: [] });
});

test("an exported memory of version 1 is imported whole", async () => {
  const archive = JSON.parse(readFileSync(new URL("../fixtures/memory-1.json", import.meta.url), "utf8"));
  const { memory } = await memoryOf("parking");
  await memory.import(archive);
  assert.deepEqual(await summary(memory), ["lunch: superseded -> lunch moved", "lunch moved: active"]);
  // The import adds a row of its own.
  assert.deepEqual((await memory.read()).ledger.slice(0, -1), archive.ledger);
});
