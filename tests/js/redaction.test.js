import assert from "node:assert/strict";
import { test } from "node:test";
import { redacted } from "../../web_template/playground/tagger/redaction.js";

const without = (text, ...marked) =>
  redacted(
    text,
    marked.map((part) => ({ start: text.indexOf(part), end: text.indexOf(part) + part.length, entity_group: "X" })),
  );

test("a word goes whole, however little of it is marked", () => {
  assert.equal(without("Ask Zoe\u0308 Müller, now", "Zo", "üll"), "Ask [X] [X], now");
  assert.equal(without("Call Wolfgang.", "Wolf", "gang"), "Call [X].");
  assert.equal(without("اتصل بمحمد الآن", "محم"), "اتصل [X] الآن");
  assert.equal(without("प्रिया से पूछो", "प्रि"), "[X] से पूछो");
});

test("the rest stays, with its spaces, emoji and words that have no spaces", () => {
  assert.equal(without("👋 Hi Ada 👋", " Ada"), "👋 Hi [X] 👋");
  assert.equal(without("我在北京住", "北京"), "我在[X]住");
  assert.equal(without("Nobody"), "Nobody");
});
