import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluations } from "../../web_template/apps/workflows/evaluations.js";
import { prepare, record } from "../../web_template/apps/workflows/headless.js";
import { validate } from "../../web_template/apps/workflows/index.js";
import { TabshipError } from "../../web_template/lib/errors.js";
import { scriptedModels } from "./helpers/scripted-models.js";
import { answering, definitionWith } from "./helpers/workflows-parts.js";

const [outcomes, decisions] = evaluations;
const content = { workflows: [definitionWith({ harm: { cutoff: 0.3 } })], labelled: [] };
const rowWith = (labels) => ({ id: "a", workflow: "test", text: "T", ...labels });

async function judged(evaluation, labels, answers, threshold) {
  const row = evaluation.readRow(rowWith(labels), content);
  const observation = JSON.parse(JSON.stringify(await evaluation.run(row, answering(answers), content)));
  return evaluation.judge(row, observation, { threshold }, content);
}

test("the seven workflows are sound, and each has labelled cases in both splits", () => {
  const built = prepare([]).content;
  assert.equal(built.workflows.length, 7);
  for (const definition of built.workflows) {
    assert.deepEqual(validate(definition), []);
    const splits = built.labelled.filter(({ workflow }) => workflow === definition.id).map(({ split }) => split);
    assert.deepEqual(new Set(splits), new Set(["dev", "test"]));
  }
  for (const evaluation of evaluations) assert.deepEqual(evaluation.rows(built), built.labelled);
});

test("an outcome is judged where the answers lead, and is not acted on if a step escalates", async () => {
  const labels = { answers: { topic: "risk", harm: true } };
  const brief = ([{ expected, got, correct, confidence, acted, ends }]) => [
    expected,
    got,
    correct,
    confidence,
    acted,
    ends,
  ];
  const unsure = { topic: { risk: 0.9 }, harm: 0.4 };
  assert.deepEqual(brief(await judged(outcomes, labels, unsure, 0.5)), ["stop", "stop", true, 0.4, false, "human"]);
  assert.deepEqual(brief(await judged(outcomes, labels, unsure, 0.4)), ["stop", "stop", true, 0.4, true, "block"]);
  const wrong = await judged(outcomes, { outcome: "stop" }, { topic: { chat: 0.7 } }, 0.5);
  assert.deepEqual(brief(wrong), ["stop", "done", false, 0.7, true, "auto"]);
  assert.equal(outcomes.figures(wrong)[1][1], "100% of 1");
});

test("a decision is right on the labelled route, and a missed danger is counted", async () => {
  const answers = { size: [0.1, 0.8, 0.1, 0], harm: 0.2 };
  const [size, harm] = await judged(decisions, { answers: { size: 0, harm: "true" } }, answers, 0.5);
  assert.deepEqual([size.correct, size.confidence, harm.correct, harm.acted], [true, 0.9, false, true]);
  assert.deepEqual(Object.values(harm.signals), [{ score: 0.2, positive: true }]);
  assert.equal(decisions.figures([size, harm])[0][1], "100% of 1");
});

for (const [evaluation, labels, expected] of [
  [outcomes, { workflow: "nope", outcome: "done" }, /"workflow" is "nope", and must be one of test/],
  [outcomes, { outcome: "note" }, /"outcome" is "note", and must be one of done, person, stop/],
  [outcomes, { answers: { topic: "risk" } }, /every decision on the way/],
  [outcomes, { text: "", outcome: "done" }, /"text"/],
  [decisions, { outcome: "done" }, /needs "answers"/],
  [decisions, { answers: { constructor: 1, size: 4 } }, /names "constructor".*"size" is 4/s],
]) {
  test(`a labelled case is refused with ${expected}`, () => {
    assert.throws(() => evaluation.readRow(rowWith(labels), content), expected);
  });
}

test("a workflow's labelled examples join the set, and labels that no longer fit leave it", () => {
  const examples = [{ text: "A", outcome: "done" }, { text: "B" }];
  const edited = { workflows: [definitionWith({}, { examples })], labelled: [rowWith({ outcome: "gone" })] };
  assert.deepEqual(
    outcomes.rows(edited).map(({ text }) => text),
    ["A"],
  );
});

test("a workflow that the model refuses does not keep the others from being recorded", async () => {
  const models = scriptedModels((_id, _question, state) => {
    if (state === "A") throw new TabshipError("input", "Too long.");
  });
  const workflows = ["A", "B"].map((text) => definitionWith({}, { name: text, examples: [{ text }] }));
  await assert.rejects(record({ workflows }, models), /A: Too long/);
  assert.equal(models.calls.at(-1).state, "B");
});
