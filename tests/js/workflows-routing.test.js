import assert from "node:assert/strict";
import { test } from "node:test";
import { traffic } from "../../web_template/apps/workflows/analytics.js";
import { ask, branchProbabilities, readWorkflow, route, run, sweep } from "../../web_template/apps/workflows/index.js";
import { answering, definitionWith, pathOf, runWith, workflowWith } from "./helpers/workflows-parts.js";

const RISK = { risk: 0.9 };

test("all decisions go in one call, on the bare text", async () => {
  const models = answering({ topic: { chat: 0.8 } });
  const finished = await run(models, workflowWith(), { subject: "Unread", text: "Hello" });
  assert.deepEqual(
    models.calls.map(({ state, questions }) => [state, Object.keys(questions)]),
    [["Hello", ["topic", "size", "harm"]]],
  );
  assert.deepEqual([pathOf(finished), finished.calls, finished.lowestProbability], ["topic note done", 1, 0.8]);
});

test("with a subject, the state is an object under the workflow's key", async () => {
  const stateOf = async (input, given) => (await ask(answering({}), workflowWith({}, { input }), given)).state;
  assert.deepEqual(await stateOf({ subject: true, key: "ticket" }, { subject: "S", text: "T" }), {
    ticket: { subject: "S", text: "T" },
  });
  assert.deepEqual(await stateOf({ subject: true }, { text: "T" }), {
    message: { subject: "(no subject)", text: "T" },
  });
  assert.equal(await stateOf({ key: "ticket" }, { text: "T" }), "T");
});

test("without a batch only the path is asked, and another threshold can leave it unfinished", async () => {
  const models = answering({ topic: { risk: 0.6 } });
  const finished = await run(models, workflowWith(), { text: "T" }, { batch: false, threshold: 0.7 });
  assert.deepEqual([pathOf(finished), models.calls.length], ["topic person", 1]);
  const again = route(workflowWith(), finished, 0.5);
  assert.deepEqual([again.outcome, again.unanswered], [null, "harm"]);
  assert.equal((await runWith(workflowWith(), { topic: RISK }, { batch: false })).calls, 2);
});

test("the gate passes at the threshold and escalates below it", async () => {
  const finished = await runWith(workflowWith(), { topic: { chat: 0.6 } }, { threshold: 0.6 });
  assert.equal(pathOf(finished), "topic note done");
  const held = route(workflowWith(), finished, 0.61);
  assert.deepEqual(
    [pathOf(held), held.steps[0].selected, held.steps[0].escalated, held.effects],
    ["topic person", "chat", true, []],
  );
});

test("a node's minConfidence replaces the threshold, upwards and downwards", async () => {
  const pathAt = async (minConfidence, threshold) =>
    pathOf(await runWith(workflowWith({ topic: { minConfidence } }), { topic: { chat: 0.6 } }, { threshold }));
  assert.equal(await pathAt(0.7, 0), "topic person");
  assert.equal(await pathAt(0, 1), "topic note done");
});

test("a score takes its rounded expected level, and the mass of its whole range", async () => {
  const stepOf = async (size, threshold) =>
    (await runWith(workflowWith(), { topic: { fault: 1 }, size }, { threshold })).steps[1];
  const summed = await stepOf([0.1, 0.7, 0.2, 0], 0.8);
  assert.deepEqual([summed.masses, summed.lowConfidence], [{ "0-1": 0.8, "2+": 0.2 }, false]);
  const split = await stepOf([0.45, 0, 0.15, 0.4], 0.5);
  assert.deepEqual([split.selected, split.branchProbability], ["2", 0.55]);
});

test("routes that share a target do not share their probability", async () => {
  const workflow = workflowWith({ topic: { routes: { fault: "size", risk: "harm", chat: "harm" } } });
  assert.equal(pathOf(await runWith(workflow, { topic: { risk: 0.45, chat: 0.4 } })), "topic person");
});

test("with nowhere to escalate to, an unsure step is flagged and goes on", async () => {
  const finished = await runWith(
    workflowWith(),
    { topic: { fault: 1 }, size: [0.3, 0.3, 0.3, 0.1] },
    { threshold: 0.9 },
  );
  assert.deepEqual(
    [pathOf(finished), finished.steps[1].lowConfidence, finished.steps[1].escalated],
    ["topic size note done", true, false],
  );
});

for (const [harm, threshold, ending] of [
  [0.29, 0.5, "done"],
  [0.3, 0.5, "person"],
  [0.3, 0, "stop"],
  [0.5, 0.5, "stop"],
  [0.29, 0.8, "person"],
]) {
  test(`a cutoff of 0.3 ends p(true) = ${harm} at ${ending}, under a threshold of ${threshold}`, async () => {
    const finished = await runWith(workflowWith({ harm: { cutoff: 0.3 } }), { topic: RISK, harm }, { threshold });
    assert.equal(finished.outcome.node, ending);
  });
}

test("without a cutoff, true is selected from 0.5", async () => {
  assert.equal((await runWith(workflowWith(), { topic: RISK, harm: 0.4999 })).outcome.node, "done");
  assert.equal((await runWith(workflowWith(), { topic: RISK, harm: 0.5 })).outcome.node, "stop");
});

test("an answer, a threshold or a text that makes no sense is refused, and opens no gate", async () => {
  await assert.rejects(runWith(workflowWith(), { topic: RISK, harm: Number.NaN }), /"harm" does not fit/);
  for (const threshold of [Number.NaN, -1, 50, null]) {
    await assert.rejects(runWith(workflowWith(), {}, { threshold }), /from 0 to 1/);
  }
  await assert.rejects(run(answering({}), workflowWith(), { text: " \n" }), /no text/);
  await assert.rejects(
    run({ decide: async () => ({ answers: {} }) }, workflowWith(), { text: "T" }),
    /no answer for "topic"/,
  );
});

test("kept answers survive an edit of the routes, but not of their question or state", async () => {
  const kept = JSON.parse(JSON.stringify(await runWith(workflowWith(), { topic: RISK, harm: 0.9 })));
  assert.equal(route(workflowWith({ harm: { routes: { true: "note", false: "stop" } } }), kept).outcome.node, "done");
  assert.equal(
    route(workflowWith({ harm: { question: { type: "noul", instructions: "Safe" } } }), kept).unanswered,
    "harm",
  );
  assert.equal(route(workflowWith({}, { input: { subject: true } }), kept).unanswered, "topic");
});

test("templates read the input, the answers on the path and the workflow, and nothing else", async () => {
  const template =
    "{{ input.text }}|{{answers.topic.selected}}|{{answers.harm.label}} {{answers.harm.noul}}|{{workflow.name}}|" +
    "{{answers.size.score}}{{input.constructor.name}}{{input.__proto__}}{{no.such.path}}";
  const workflow = workflowWith({ note: { template }, done: { detail: "{{input}}{{workflow.name}}" } });
  const finished = await run(answering({ topic: RISK, harm: 0.1 }), workflow, { text: "{{workflow.id}} $&" });
  assert.equal(finished.effects[0].text, "{{workflow.id}} $&|risk|no 0.1|Test|");
  assert.equal(finished.outcome.detail, '{"text":"{{workflow.id}} $&"}');
  assert.equal((await runWith(workflowWith(), { topic: { chat: 1 } })).effects[0].text, "Note it");
});

test("ids and labels may be the names of Object's own members", async () => {
  const text = JSON.stringify(definitionWith({ note: { template: "{{answers.topic.selected}}" } }))
    .replaceAll("topic", "__proto__")
    .replaceAll('"chat"', '"__proto__"')
    .replaceAll('"harm"', '"constructor"')
    .replaceAll('"note"', '"toString"');
  const workflow = readWorkflow(JSON.parse(text));
  const finished = await runWith(workflow, { ["__proto__"]: [0.1, 0.2, 0.7] });
  assert.deepEqual([pathOf(finished), finished.effects[0].text], ["__proto__ toString done", "__proto__"]);
  assert.equal(route(workflow, JSON.parse(JSON.stringify(finished))).steps[0].branchProbability, 0.7);
});

test("the sweep routes the same answers at each threshold from 0.30 to 0.95", async () => {
  const workflow = workflowWith();
  const runs = [
    await runWith(workflow, { topic: { chat: 0.6 } }),
    await runWith(workflow, { topic: RISK, harm: 0.8 }),
    await runWith(workflowWith({}, { id: "other" }), {}),
  ];
  const mixes = sweep([workflow], runs).map(({ threshold, auto, human, block }) =>
    [threshold, auto, human, block].join(" "),
  );
  assert.deepEqual(
    [0, 6, 7, 10, 11, 13].map((i) => mixes[i]),
    ["0.3 1 0 1", "0.6 1 0 1", "0.65 0 1 1", "0.8 0 1 1", "0.85 0 2 0", "0.95 0 2 0"],
  );
  const { points } = branchProbabilities(workflow, runs.slice(0, 2))[2];
  assert.deepEqual(
    points.map(({ branchProbability, onPath }) => [branchProbability, onPath]),
    [
      [0.5, false],
      [0.8, true],
    ],
  );
  const held = runs.slice(0, 2).map((each) => route(workflow, each, 0.7));
  const edges = [{ kind: "escalation" }, { kind: "route", key: "chat" }, { kind: "route", key: "risk" }];
  assert.deepEqual(
    edges.map((edge) => traffic(held, { from: "topic", ...edge })),
    [1, 0, 1],
  );
});
