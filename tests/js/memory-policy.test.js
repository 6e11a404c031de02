import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluations } from "../../web_template/apps/memory/evaluations.js";
import { screen, weigh } from "../../web_template/apps/memory/index.js";
import { kind, pair, wordModels } from "./helpers/memory-models.js";

for (const [p, verdict, named] of [
  [{ command: 0.5, report: 0.5 }, "directive", "command"],
  [{ command: 0.49, report: 0.51 }, "report", "report"],
  [{ command: 0.5, question: 0.5 }, "directive", "command"],
  [{ question: 0.3, proposal: 0.2, report: 0.5 }, "hypothetical", "question"],
  [{ question: 0.2, proposal: 0.3, report: 0.5 }, "hypothetical", "proposal"],
  [{ question: 0.2, proposal: 0.29, report: 0.51 }, "report", "report"],
]) {
  test(`${JSON.stringify(p)} is a ${named}`, () => {
    const screening = screen(kind(p));
    assert.deepEqual([screening.verdict, screening.kind], [verdict, named]);
  });
}

for (const [name, reading, thresholds, verdict] of [
  ["a low signal", pair(0.45), {}, "unrelated"],
  ["agreement", pair(0, { relation: { confirms: 0.2 } }), {}, "confirmed"],
  ["weak agreement", pair(0, { relation: { confirms: 0.19 } }), {}, "unrelated"],
  ["the band between", pair(0.46), {}, "needs_review"],
  ["three votes", pair(0.51), {}, "superseded"],
  ["a tie between its two kinds", pair(0.8, { relation: { replaces: 0.4, contradicts: 0.4 } }), {}, "superseded"],
  ["a denial", pair(0.8, { relation: { replaces: 0.3, contradicts: 0.5 } }), {}, "contradicted"],
  ["two votes", pair(0.99, { outdated: 0.4, correct: 0.3 }), {}, "needs_review"],
  ["two votes, where two suffice", pair(0.99, { outdated: 0.4, correct: 0.3 }), { votes: 2 }, "superseded"],
  ["a text that was cut", { ...pair(0.9), truncated: true }, {}, "needs_review"],
  ["a raised threshold", pair(0.8), { stale: 0.9 }, "needs_review"],
  ["a review threshold above the closing one", pair(0.6), { review: 0.9 }, "superseded"],
]) {
  test(`${name} gives ${verdict}`, () => assert.equal(weigh(reading, thresholds).verdict, verdict));
}

test("staleness is the mean of four signals", () => {
  const relation = { replaces: 0.3, contradicts: 0.1 };
  const { stale, agree } = weigh(pair(0, { outdated: 0.9, after: 0.6, correct: 0.9, relation }));
  assert.deepEqual([stale, agree], [0.5, 2]);
});

const [verdicts] = evaluations;
const readCases = (...cases) => verdicts.readSet({ name: "cases.json", text: JSON.stringify({ cases }) });

async function judged(event, expected, settings = {}) {
  const [row] = readCases({ memory: "lunch is at noon", event, expected });
  return verdicts.judge(row, await verdicts.run(row, wordModels()), settings)[0];
}

test("the evaluation passes through every gate, and thresholds can move afterwards", async () => {
  assert.equal((await judged("lunch moved", "superseded")).correct, true);
  assert.equal((await judged("parking moved", "unrelated")).got, "unrelated");
  assert.equal((await judged("lunch moved?", "hypothetical")).got, "hypothetical");
  assert.equal((await judged("lunch moved?", "hypothetical", { hypothetical: 0.8 })).got, "superseded");
  assert.equal((await judged("lunch perhaps", "needs_review")).acted, false);
});

test("one sound fact closed costs more than any number of other errors", async () => {
  const [closed, missed] = [await judged("lunch moved", "confirmed"), await judged("lunch", "superseded")];
  const right = await judged("lunch moved", "superseded");
  const nearly = await judged("lunch ended", "superseded");
  assert.ok(verdicts.cost([closed, right, right]) > verdicts.cost([missed, missed, missed]));
  assert.ok(verdicts.cost([missed, right, right]) > verdicts.cost([nearly, nearly, nearly]));
  assert.deepEqual(
    verdicts.figures([closed, missed, right, nearly]).map(([, value]) => value),
    ["50.0% of 4", "1 of 1", "2 of 3"],
  );
});

test("a case with an unknown label is refused", () => {
  assert.throws(() => readCases({ memory: "a", event: "b", expected: "stale" }), /"expected" is "stale"/);
});
