import assert from "node:assert/strict";
import { test } from "node:test";
import { prepare } from "../../web_template/apps/workflows/headless.js";
import { readWorkflow, readWorkflowFiles, validate } from "../../web_template/apps/workflows/index.js";
import { starter } from "../../web_template/apps/workflows/page/starter.js";
import { definitionWith } from "./helpers/workflows-parts.js";

const said = (definition, level = "error") =>
  validate(definition).flatMap((problem) => (problem.level === level ? `${problem.at} ${problem.message}` : []));
const top = (fields) => definitionWith({}, fields);
const asking = (id, fields) => definitionWith({ [id]: { question: { ...top().nodes[id].question, ...fields } } });
const sized = (routes) => definitionWith({ size: { routes } });
const file = (name, value) => ({ name, text: JSON.stringify(value) });

function chain(length) {
  const tasks = Array.from({ length: length - 1 }, (_, i) => [`n${i}`, { type: "task", next: `n${i + 1}` }]);
  const nodes = Object.fromEntries([...tasks, [`n${length - 1}`, { type: "outcome", disposition: "auto" }]]);
  return top({ start: "n0", nodes });
}

const manyRoutes = Object.fromEntries(Array.from({ length: 401 }, (_, i) => [i, "note"]));

for (const [definition, expected] of [
  [null, /^The workflow is missing/],
  [[], /^The workflow is \[\]/],
  [top({ id: undefined }), /^id is missing/],
  [top({ name: " " }), /^name is " "/],
  [top({ start: undefined }), /^start is missing/],
  [top({ start: "constructor" }), /^start leads to "constructor", which is not a node/],
  [top({ entity: 4 }), /^entity is 4, and must be text/],
  [top({ input: "ticket" }), /^input is "ticket"/],
  [top({ input: { subject: "yes" } }), /^input.subject is "yes"/],
  [top({ examples: {} }), /^examples is {}, and must be a list/],
  [top({ examples: [{ subject: "Hello" }] }), /^examples\[0\].text is missing/],
  [top({ examples: Array(201).fill({ text: "a" }) }), /201 examples; the limit is 200/],
  [definitionWith({ note: { type: "toString" } }), /^nodes.note.type is "toString"/],
  [definitionWith({ note: { next: undefined } }), /^nodes.note.next is missing/],
  [definitionWith({ note: { next: "__proto__" } }), /^nodes.note.next leads to "__proto__"/],
  [definitionWith({ done: { disposition: "constructor" } }), /^nodes.done.disposition is "constructor"/],
  [definitionWith({ "": { type: "outcome", disposition: "auto" } }), /id is blank/],
  [definitionWith({ harm: { question: null } }), /^nodes.harm.question is missing/],
  [definitionWith({ harm: { routes: [] } }), /^nodes.harm.routes is \[\]/],
  [asking("harm", { type: "bool" }), /^nodes.harm.question.type is "bool"/],
  [asking("harm", { instructions: "" }), /^nodes.harm.question.instructions is ""/],
  [asking("harm", { labels: { true: "ja" } }), /^nodes.harm.question has unusable "labels"/],
  [asking("topic", { criteria: ["fault"] }), /^nodes.topic.question.criteria .* 2 to 100 options/],
  [asking("topic", { criteria: "fault" }), /^nodes.topic.question.criteria is "fault"/],
  [asking("topic", { criteria: ["risk", "risk"] }), /counts as the same/],
  [asking("size", { criteria: { a: 1, b: 2 } }), /a list of 2 to 100 levels/],
  [definitionWith({ harm: { routes: { true: "stop" } } }), /^nodes.harm.routes has no route for "false"/],
  [definitionWith({ harm: { routes: { true: "stop", false: "x" } } }), /^nodes.harm.routes.false leads to "x"/],
  [definitionWith({ harm: { routes: { true: "stop", false: "note", yes: "stop" } } }), /routes.yes matches no answer/],
  [sized({ "0-1": "note", 3: "person" }), /has no route for level 2/],
  [sized({ "0+": "note", high: "person" }), /routes.high is not a range/],
  [sized({ "0+": "note", "3-1": "person" }), /routes.3-1 is not a range/],
  [sized({ "0+": "note", 4: "person" }), /routes.4 matches no answer/],
  [sized(manyRoutes), /406 routes; the limit is 400/],
  [definitionWith({ harm: { onLowConfidence: "nobody" } }), /onLowConfidence leads to "nobody"/],
  [definitionWith({ harm: { minConfidence: 1.01 } }), /minConfidence is 1.01/],
  [definitionWith({ harm: { minConfidence: "0.7" } }), /minConfidence is "0.7"/],
  [definitionWith({ harm: { cutoff: 0 } }), /cutoff is 0, and must be a number above 0/],
  [definitionWith({ harm: { cutoff: 1 } }), /cutoff is 1, and must be a number above 0/],
  [definitionWith({ size: { cutoff: 0.3 } }), /cutoff belongs to a noul/],
  [definitionWith({ size: { onLowConfidence: "topic" } }), /^nodes.size closes a cycle: topic → size → topic/],
  [definitionWith({ spare: { type: "outcome", disposition: "auto" } }), /^nodes.spare cannot be reached/],
  [chain(33), /^nodes.n32 is too far .* 33 steps/],
  [chain(101), /101 nodes; the limit is 100/],
]) {
  test(`the only error is ${expected}`, () => {
    const errors = said(definition);
    assert.equal(errors.length, 1, errors.join("\n"));
    assert.match(errors[0], expected);
    assert.throws(() => readWorkflow(definition), { code: "input" });
  });
}

test("what the format allows has no problem", () => {
  for (const definition of [
    top(),
    chain(32),
    sized({ " 0 - 1 ": "note", "2-9": "person" }),
    definitionWith({ harm: { minConfidence: 0, cutoff: 0.01 }, topic: { minConfidence: 1, cutoff: null } }),
    asking("topic", { criteria: ["fault", "risk", "chat"], instructions: { ask: "Topic?" } }),
  ]) {
    assert.deepEqual(validate(definition), []);
  }
});

test("every error is reported at once, also several in one node", () => {
  const broken = { question: { type: "rank" }, routes: { a: "x" }, minConfidence: 2, onLowConfidence: "y" };
  const definition = definitionWith({ topic: broken, note: { next: null }, done: { disposition: "ok" } }, { id: "" });
  const topic = ["question.instructions", "question.type", "routes.a", "onLowConfidence", "minConfidence"];
  const places = ["id", ...topic.map((name) => `nodes.topic.${name}`), "nodes.note.next", "nodes.done.disposition"];
  assert.deepEqual(
    validate(definition).map(({ at }) => at),
    places,
  );
  assert.throws(
    () => readWorkflow(definition),
    ({ message }) => message.split("\n").length === places.length + 1,
  );
  assert.equal(said({}).length, 4);
});

test("every cycle and unreachable node is reported, once the rest is sound", () => {
  const loops = { harm: { onLowConfidence: "harm" }, a: { type: "task", next: "b" }, b: { type: "task", next: "a" } };
  assert.deepEqual(said(definitionWith(loops)), [
    "nodes.harm closes a cycle: harm → harm.",
    "nodes.b closes a cycle: a → b → a.",
    "nodes.a cannot be reached from the start.",
    "nodes.b cannot be reached from the start.",
  ]);
  assert.equal(said(definitionWith(loops, { name: "" })).length, 1);
});

test("likely slips are warnings, which do not stop a workflow", () => {
  const changes = {
    harm: { minConfidance: 0.9 },
    note: { channel: "fax" },
    size: { routes: { "0-2": "note", "2+": "person" } },
  };
  const warnings = said(definitionWith(changes), "warning");
  assert.equal(warnings.length, 3);
  assert.match(warnings.join("\n"), /several routes for level 2, which takes "0-2".*minConfidance is ignored.*"fax"/s);
  assert.equal(readWorkflowFiles([file("a.json", definitionWith(changes))]).warnings.length, 3);
});

test("no value in any field makes validation throw", () => {
  const places = (value, path) =>
    Object.entries(value && typeof value === "object" ? value : {}).flatMap(([key, inner]) => [
      [...path, key],
      ...places(inner, [...path, key]),
    ]);
  const sound = top({ input: { subject: true, key: "k" }, examples: [{ text: "a" }] });
  for (const path of places(sound, [])) {
    for (const value of [undefined, null, 0, true, "", "__proto__", [], [null, null], [[], {}], {}, { toString: 1 }]) {
      const definition = structuredClone(sound);
      path.slice(0, -1).reduce((holder, key) => holder[key], definition)[path.at(-1)] = value;
      if (said(definition).length === 0) assert.equal(readWorkflow(definition).nodes.size, 7);
    }
  }
});

test("files give all their errors together", () => {
  const files = [
    { name: "a.json", text: '{\n"id": }' },
    file("b.json", [top(), top({ name: "" })]),
    file("c.json", []),
    { name: "d.json", text: " ".repeat(1_000_001) },
  ];
  const expected = [
    /a.json: .*line 2/,
    /Workflow 2 of b.json cannot be used.\nname .*\nid is also/,
    /c.json holds 0/,
    /d.json has more/,
  ];
  assert.throws(
    () => readWorkflowFiles(files),
    ({ message }) => expected.every((pattern) => pattern.test(message)),
  );
});

test("the user's workflows come first, and replace a built-in one with its labels", () => {
  const { content } = prepare([file("a.json", top({ id: "moderation" })), { name: "README.md", text: "# Notes" }]);
  assert.deepEqual([content.workflows.length, content.workflows[0].name], [7, "Test"]);
  assert.ok(content.labelled.every(({ workflow }) => workflow !== "moderation"));
  assert.throws(() => prepare([{ name: "README.md", text: "# Notes" }]), /README.md: Invalid JSON/);
});

test("an example's misspelt outcome, question or field is named, and the workflow still runs", () => {
  const examples = [
    { text: "A", outcome: "dnoe" },
    { text: "B", answers: { complain: true } },
    { text: "C", outcom: "done" },
  ];
  const problems = validate({ ...starter([]), examples });
  assert.deepEqual(problems.map(({ level, at }) => `${level} ${at}`).sort(), [
    "warning examples[0]",
    "warning examples[1]",
    "warning examples[2].outcom",
  ]);
});
