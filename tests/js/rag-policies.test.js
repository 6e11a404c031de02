import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluations } from "../../web_template/apps/rag/evaluations.js";
import {
  explore,
  gate,
  judge,
  PassageIndex,
  readDocuments,
  route,
  routesOf,
} from "../../web_template/apps/rag/index.js";
import { confidenceOf, heldBetween } from "../../web_template/apps/rag/judge.js";
import { defaultsOf } from "../../web_template/apps/shared/evaluation/fitting.js";
import { scriptedModels } from "./helpers/scripted-models.js";

const corpus = readDocuments([
  { name: "fares.txt", folder: "ferry", text: "Dogs travel free. Cats pay. A ticket costs nine pounds. Cash is fine." },
  { name: "leave.txt", folder: "staff", text: "Staff have thirty days of leave." },
  { name: "bread.txt", folder: "manuals", text: "Add the yeast last." },
]);
const index = await PassageIndex.build(corpus.documents, scriptedModels());
const judged = (answer, preset) =>
  judge(
    "What a ticket costs",
    index,
    scriptedModels(() => answer),
    { preset, k: 2 },
  );

/** `answered` is by the first word of a base's best passage. */
const routerModels = (routes, answered = {}) =>
  scriptedModels((id, _, state) =>
    id === "route" ? routes : { answered: answered[state.passages[0].split(" ")[0]] ?? 0 },
  );
const explored = (...script) => explore("Do dogs travel free?", routesOf(corpus), index, routerModels(...script));

test("the judge reads the claim and the nearest passages, best first", async () => {
  const { state } = await judged({ supported: 0.9 });
  assert.equal(state.claim, "What a ticket costs");
  assert.deepEqual([state.evidence.length, state.evidence[0]], [2, "A ticket costs nine pounds. Cash is fine."]);
});

for (const [preset, answer, thresholds, action, verdict] of [
  ["two", { supported: 0.7 }, {}, "AUTO", "supported"],
  ["two", { supported: 0.68 }, {}, "HOLD", "supported"],
  ["two", { supported: 0.32 }, {}, "HOLD", "not_supported"],
  ["two", { supported: 0.3 }, {}, "BLOCK", "not_supported"],
  ["two", { supported: 0.5 }, { confidence: 0 }, "AUTO", "supported"],
  ["two", { supported: 0.99 }, { confidence: 1 }, "HOLD", "supported"],
  ["two", { supported: 0.78 }, { support: 0.8 }, "HOLD", "not_supported"],
  ["two", { supported: 0.5 }, { support: 0.8 }, "BLOCK", "not_supported"],
  ["three", { supported: 0.1, contradicted: 0.6 }, {}, "BLOCK", "contradicted"],
  ["three", { supported: 0.1, contradicted: 0.2 }, {}, "BLOCK", "not_mentioned"],
  ["three", { supported: 0.45, contradicted: 0.3 }, {}, "HOLD", "contradicted"],
  ["noul", 1, {}, "AUTO", "supported"],
  ["noul", 0, {}, "BLOCK", "not_supported"],
]) {
  test(`${preset} ${JSON.stringify([answer, thresholds])} is ${action}`, async () => {
    const gated = gate(await judged(answer, preset), thresholds);
    assert.deepEqual([gated.action, gated.verdict], [action, verdict]);
  });
}

test("confidence is one minus the entropy, and the held band ends where it reaches the threshold", () => {
  assert.ok(Math.abs(confidenceOf(0.25) - 0.188722) < 1e-6);
  const [low, high] = heldBetween({ support: 0.7, confidence: 0.3 });
  assert.ok(low < 0.7 && high > 0.7);
  for (const edge of [low, high]) assert.ok(Math.abs(confidenceOf(edge, 0.7) - 0.3) < 1e-4);
});

test("nothing is asked without a claim, a preset, a text, a question or a base", async () => {
  const models = scriptedModels();
  await assert.rejects(judge(" ", index, models), /claim is empty/);
  await assert.rejects(judge("A claim", index, models, { preset: "constructor" }), /no preset/);
  await assert.rejects(judge("A claim", await PassageIndex.build([], models), models), /no text/);
  await assert.rejects(explore(" ", routesOf(corpus), index, models), /question is empty/);
  await assert.rejects(explore("Why?", [], index, models), /no knowledge base/);
  assert.deepEqual(models.calls, []);
});

for (const [routes, answered, thresholds, outcome, searched, served] of [
  [{ none: 0.6, ferry: 0.3 }, { Dogs: 1 }, {}, "skipped", [], undefined],
  [{ none: 0.6, ferry: 0.3 }, { Dogs: 1 }, { skip: 0.61 }, "answered", ["ferry"], "ferry"],
  [{ none: 0.5, ferry: 0.3, staff: 0.2 }, { Dogs: 0.5, Staff: 0.9 }, {}, "answered", ["ferry"], "ferry"],
  [{ none: 0, ferry: 0.5, staff: 0.4 }, { Dogs: 0.6, Staff: 0.9 }, {}, "answered", ["ferry", "staff"], "staff"],
  [{ ferry: 0.9 }, { Dogs: 0.49, Staff: 0.9 }, {}, "not_found", ["ferry"], undefined],
  [{ ferry: 0.9 }, { Dogs: 0.49, Staff: 0.9 }, { lead: 1 }, "answered", ["ferry", "staff"], "staff"],
  [{ ferry: 0.9 }, { Dogs: 0.8 }, { answered: 0.9 }, "not_found", ["ferry"], undefined],
]) {
  test(`${JSON.stringify([routes, answered, thresholds])} is ${outcome}`, async () => {
    const routed = route(await explored(routes, answered), thresholds);
    const got = [routed.outcome, routed.searched.map((check) => check.route), routed.served?.route];
    assert.deepEqual(got, [outcome, searched, served]);
  });
}

test("an empty base is never served", async () => {
  const routes = [{ id: "void", dataset: "void", description: "nothing", retriever: "dense", k: 3 }];
  const exploration = await explore("Why?", routes, index, routerModels({ void: 1 }));
  assert.equal(route(exploration, { answered: 0 }).outcome, "not_found");
});

async function evaluate(id, rows, modelsFor) {
  const evaluation = evaluations.find((each) => each.id === id);
  const judgements = [];
  for (const [at, row] of evaluation.readSet({ name: "rows.json", text: JSON.stringify(rows) }, corpus).entries()) {
    const observation = JSON.parse(JSON.stringify(await evaluation.run(row, modelsFor(at), corpus)));
    judgements.push(...evaluation.judge(row, observation, defaultsOf(evaluation.parameters), corpus));
  }
  return { judgements, figures: Object.fromEntries(evaluation.figures(judgements)) };
}

test("the judge's evaluation counts false verifications, reasons and recall", async () => {
  const rows = [
    { claim: "Dogs travel free", label: "supported", docId: "fares", evidence: "Dogs travel free" },
    { claim: "Dogs travel free with a ticket, staff leave", label: "contradicted", evidence: "Add the yeast" },
    { claim: "Cats swim", label: "not_mentioned", text: "Cats pay." },
    { claim: "Cats fly", label: "not_mentioned", text: "Cats pay." },
  ];
  const answers = [{ supported: 0.9 }, { supported: 0.6 }, { contradicted: 0.9 }, { not_mentioned: 0.9 }];
  const { judgements, figures } = await evaluate("judge-three", rows, (at) => scriptedModels(() => answers[at]));
  assert.deepEqual(
    judgements.map(({ correct }) => correct),
    [true, false, true, true],
  );
  assert.deepEqual(
    judgements.map(({ acted }) => acted),
    [true, false, true, true],
  );
  assert.deepEqual(figures, {
    "Balanced accuracy": "83.3%",
    "False verification": "33.3% of 3",
    "Unsupported, yet AUTO": "0.0% of 3",
    "Right reason for refusing": "50.0% of 2",
    "Evidence recall": "50.0% of 2",
    "Recall over all documents": "50.0% of 2",
  });
});

test("a routed row is right only if it ends as its label says", async () => {
  const asked = { route: "ferry", evidence: "Dogs travel free" };
  const unanswerable = { route: "ferry", answerable: false };
  const cases = [
    [asked, [{ ferry: 0.9 }, { Dogs: 0.9 }], true],
    [asked, [{ staff: 0.9 }, { Staff: 0.9 }], false],
    [asked, [{ ferry: 0.9 }], false],
    [{ ...asked, evidence: "Not retrieved" }, [{ ferry: 0.9 }, { Dogs: 0.9 }], false],
    [unanswerable, [{ ferry: 0.9 }], true],
    [unanswerable, [{ ferry: 0.9 }, { Dogs: 0.9 }], false],
    [unanswerable, [{ none: 0.9 }], false],
    [{ route: "none" }, [{ none: 0.9 }], true],
    [{ route: "none" }, [{ ferry: 0.9 }], true],
    [{ route: "none" }, [{ ferry: 0.9 }, { Dogs: 0.9 }], false],
  ];
  const rows = cases.map(([row], id) => ({ ...row, id, question: "Do dogs travel free?" }));
  const { judgements, figures } = await evaluate("router", rows, (at) => routerModels(...cases[at][1]));
  assert.deepEqual(
    judgements.map(({ correct }) => correct),
    cases.map(([, , correct]) => correct),
  );
  assert.equal(figures["Small talk skipped"], "33.3% of 3");
});
