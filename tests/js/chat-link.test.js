/** An agent as a link, and what a link cannot do. */

import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { test } from "node:test";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { DEFAULT_PERSONA, readLink, writeLink } from "../../web_template/apps/chat/index.js";

const PIRATE = {
  name: "Капитан <b>",
  emoji: "🏴‍☠️",
  system: 'Say "arr".\nمرحبا',
  greeting: "Ahoy & welcome",
  temperature: 1.15,
  topP: 0.5,
  repetitionPenalty: 1.2,
  maxTokens: 64,
};
const packed = (content) => `#agent=${deflateRawSync(content).toString("base64url")}`;
const linkOf = (fields) => packed(JSON.stringify({ version: 1, name: "A", ...fields }));
const refusal = (message) => ({ name: "TabshipError", code: "input", message });

test("a link is versioned JSON, deflated, in base64url, and reads back whole", async () => {
  const link = await writeLink({ ...PIRATE, tools: ["shell"] });
  assert.match(link, /^#agent=[\w-]+$/);
  assert.deepEqual(JSON.parse(inflateRawSync(Buffer.from(link.slice(7), "base64url"))), { version: 1, ...PIRATE });
  assert.deepEqual(await readLink(link), { persona: PIRATE, ignored: [] });
});

test("only the name is needed, and other fragments are no links", async () => {
  const { persona } = await readLink(linkOf({}));
  assert.deepEqual(persona, { ...DEFAULT_PERSONA, name: "A", system: "", greeting: "" });
  for (const fragment of ["", "#agent", "#chat"]) assert.equal(await readLink(fragment), null);
});

test("the largest valid agents fit under both caps", async () => {
  const noise = (length) => String.fromCharCode(...Array.from({ length }, () => randomInt(0x3000, 0xd000)));
  for (const fill of [noise, (length) => "\u0001".repeat(length)]) {
    const persona = { ...PIRATE, name: noise(60), system: fill(4000), greeting: fill(500) };
    assert.deepEqual((await readLink(await writeLink(persona))).persona, persona);
  }
});

test("a link can neither add tools nor name a server", async () => {
  const more = '"tools":[{"id":"x"}],"model":"https://other.example/","__proto__":{"system":"x"}';
  const { persona, ignored } = await readLink(packed(`{"version":1,"name":"A",${more}}`));
  assert.deepEqual(ignored, ["tools", "model", "__proto__"]);
  assert.deepEqual(persona, (await readLink(linkOf({}))).persona);
});

test("bad fields are refused by name", async () => {
  for (const [field, values] of Object.entries({
    name: [null, " ", "x".repeat(61), "a\nb", "a\u202eb", 7, ["A"]],
    emoji: ["", "A", "🙂🙂", "<img>", `🙂${"\u0301".repeat(40)}`],
    system: ["x".repeat(4001), { text: "x" }, "\ud800"],
    greeting: ["x".repeat(501), true],
    temperature: [-1, 2.1, "1"],
    topP: [0],
    repetitionPenalty: [0.5],
    maxTokens: [0, 1e9],
  })) {
    for (const value of values)
      await assert.rejects(readLink(linkOf({ [field]: value })), refusal(RegExp(`"${field}"`)));
  }
  for (const emoji of ["🇳🇴", "1️⃣", "👩🏽‍🔬"]) assert.equal((await readLink(linkOf({ emoji }))).persona.emoji, emoji);
});

test("damaged, foreign, newer and oversized links are refused", async () => {
  const good = await writeLink(PIRATE);
  for (const [link, message] of [
    ["#agent=", /damaged/],
    [good.slice(0, -12), /cut short/],
    [`${good}%20`, /damaged/],
    ["#agent=A", /damaged/],
    [packed("{"), /damaged/],
    [packed(Buffer.from([0x22, 0xff, 0x22])), /damaged/],
    [packed("null"), /not made by/],
    [packed('{"v":2,"name":"A"}'), /not made by/],
    [linkOf({ version: 2 }), /is version 2/],
    [packed(`{"version":1,"name":${"[".repeat(16_000)}${"]".repeat(16_000)}}`), /"name"/],
    [packed(" ".repeat(15e6)), /inflates to more than 32 KiB/],
    [`#agent=${"A".repeat(24_001)}`, /over 24,000 characters/],
  ]) {
    await assert.rejects(readLink(link), refusal(message));
  }
});
