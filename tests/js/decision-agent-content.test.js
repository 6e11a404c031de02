/** Spans, files of tools, playback, the labelled set and the exports. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluations } from "../../web_template/apps/decision-agent/evaluations.js";
import { prepare, record } from "../../web_template/apps/decision-agent/headless.js";
import * as agent from "../../web_template/apps/decision-agent/index.js";
import { intendedCall, sampleTools } from "../../web_template/apps/decision-agent/playback.js";
import { historyOf } from "../../web_template/apps/decision-agent/policy.js";
import { optionsFor } from "../../web_template/apps/decision-agent/spans.js";
import { STARTER_FILE } from "../../web_template/apps/decision-agent/starter-file.js";
import { doneOf } from "../../web_template/apps/decision-agent/tasks.js";
import { reckon } from "../../web_template/apps/tools/dates.js";
import { scriptedModel } from "./helpers/decision-agent-script.js";
import { scriptedModels } from "./helpers/scripted-models.js";

globalThis.fetch = () => assert.fail("Nothing here may use the network.");
const fileOf = (value) => ({ name: "mine.json", text: JSON.stringify(value) });
const { content, hosts } = await prepare([]);
const [evaluation] = evaluations;
const WIND = { action: "weather", args: { place: "Oslo", when: "now" }, observation: "Calm" };
const SUM = { action: "calculator", args: { expression: "6 * 7" }, observation: "6 * 7 = 42" };

test("spans of each kind are found", () => {
  for (const [kind, goal, wanted, observation] of [
    ["place", "is it windy in wellington now", "wellington"],
    ["name", "What happened at the Battle of Hastings?", "Battle of Hastings"],
    ["topic", "Give me a short summary of Bauhaus, please", "Bauhaus"],
    ["quantity", "Express 110 km/h in mph", "110 km/h"],
    ["quantity", "In feet?", "3776 metre", "Mount Fuji, height: 3776 metre"],
    ["arithmetic", "Split 222 between 6 people", "222 / 6"],
    ["arithmetic", "Convert 5 miles, then multiply it by 3", "8.04672 * 3", "5 miles = 8.04672 kilometres"],
    ["date", "6 months before July 4, 2028", "July 4, 2028"],
    ["duration", "My trial ends in two weeks.", "2 weeks"],
    ["recipient", "Write to help@example.org to say it is fixed", "help@example.org"],
    ["clause", "Text my neighbour that the parcel has arrived", "the parcel has arrived"],
    ["code", "Track order A-1042", "A-1042"],
  ]) {
    assert.ok(optionsFor({ kinds: [kind] }, agent.extractSpans([goal], observation)).includes(wanted), goal);
  }
  assert.deepEqual(optionsFor({ kinds: ["unit"] }, agent.extractSpans(["I'm 6 feet tall. What's that in cm?"])), [
    "cm",
  ]);
  assert.deepEqual(optionsFor({ kinds: ["place"] }, agent.extractSpans(["Rain in Lisbon tomorrow?"])), ["Lisbon"]);
  assert.deepEqual(optionsFor({ kinds: ["arithmetic"] }, agent.extractSpans(["What day is 2027-03-14?"])), []);
});

test("a number is offered whole or not at all", () => {
  for (const [kind, goal, wanted, observation] of [
    ["duration", "What day is 1,000 days from today?", ["1,000 days"]],
    ["duration", "1.5 hours and 10 minutes from now", ["1.5 hours and 10 minutes"]],
    ["duration", "In twenty-one days", ["21 days"]],
    ["duration", "In half an hour", []],
    ["duration", "In an hour and a half", []],
    ["quantity", "1/2 mile in metres", ["1/2 mile"]],
    ["arithmetic", "What is 15% of 2.3 million?", ["15% of 2300000"]],
    ["arithmetic", "Add 5k to 2 hundred thousand", ["5000 + 200000"]],
    ["arithmetic", "Raise it to the power of 2", ["(-3) to the power of 2"], "2 - 5 = -3"],
  ]) {
    assert.deepEqual(optionsFor({ kinds: [kind] }, agent.extractSpans([goal], observation)), wanted, goal);
  }
  assert.match(reckon("2027-01-01", "1,000 days", new Date()), /27 September 2029$/);
});

test("options are distinct, leave room for NONE, and start with the goal's", () => {
  const spans = agent.extractSpans(["7 or 7"], Array.from({ length: 40 }, (_, i) => i).join(" "));
  const options = optionsFor({ kinds: ["number"], extra: ["all"] }, spans);
  assert.deepEqual([options.length, new Set(options).size, options[0], options.at(-1)], [19, 19, "7", "all"]);
});

test("a file's tools, examples and hosts join the built-in ones", async () => {
  const remote = {
    id: "stock",
    whenToUse: "stock",
    request: { url: "https://shop.example/stock" },
    reply: "{{response.n}}",
  };
  const prepared = await prepare([fileOf(STARTER_FILE), fileOf([remote]), { name: "README.md", text: "# Tools" }]);
  assert.deepEqual(prepared.hosts, ["https://shop.example", ...hosts]);
  assert.equal(prepared.content.examples[0].title, "An order");
  const model = scriptedModel([{ tool: "order_status", args: { order: "A-1042" } }, { met: 1 }]);
  const { answer } = await agent.runAgent("Track order A-1042", {
    model,
    tools: agent.toolbox(prepared.content.tools),
  });
  assert.equal(answer.text, "Order A-1042 is packed, and due Thursday");
});

test("a bad file of tools is refused with all its problems", () => {
  const [tool] = STARTER_FILE.tools;
  for (const [value, message] of [
    [{ ...STARTER_FILE, version: 2 }, /version 2/],
    [{ format: "other", tools: [tool] }, /not a tabship-tools file/],
    [null, /not a file of tools/],
    [[{ ...tool, id: "weather" }, 7], /tool 1 \(weather\): another tool has this id\n {2}tool 2: it must be an object/],
    [Array(9).fill(tool), /Keep 8 at most/],
    [{ tools: [tool], examples: [""] }, /example 1: The goal is empty/],
    [{ tools: [tool], examples: [{ goal: "Go", steps: [{ action: "fly" }] }] }, /example 1: Step 1: There is no tool/],
  ]) {
    assert.throws(() => agent.readToolFiles([fileOf(value)]), { code: "input", message });
  }
});

test("every example can be played to its end from what is recorded, whatever the model says", async () => {
  const models = scriptedModels(() => undefined);
  await record(content, models);
  const recorded = new Set(models.calls.splice(0).map((call) => JSON.stringify(call)));
  for (const example of content.examples) {
    const { steps, status } = await agent.runAgent(example.goal, {
      model: models,
      tools: sampleTools(example, []),
      onHeld: (_, run) => intendedCall(example, historyOf(run.steps)),
      confirm: () => true,
    });
    const replies = steps.slice(0, -1).map(({ result }) => result.text);
    assert.deepEqual(
      [status, replies],
      ["finished", example.steps.slice(0, -1).map((step) => doneOf(step).result.text)],
    );
  }
  assert.ok(models.calls.every((call) => recorded.has(JSON.stringify(call))));
});

test("the labelled tasks are valid, and their sums, units and dates are what the tools give", async () => {
  for (const task of content.tasks) {
    const tools = sampleTools(task, []).filter(({ id }) => ["calculator", "unit_convert", "date_math"].includes(id));
    for (const { call, result } of evaluation.readRow(task, content).steps.map(doneOf)) {
      const tool = tools.find(({ id }) => id === call.tool);
      if (tool) assert.equal((await tool.run(call.args)).text, result.text);
    }
  }
  assert.throws(() => evaluation.readRow({ goal: "Go", steps: [{ ...SUM, observation: 42 }] }, content), /observation/);
  assert.throws(
    () => evaluation.readRow({ goal: "Go", steps: [{ action: "FINISH" }, SUM] }, content),
    /must come last/,
  );
});

test("a step is judged on its tool and arguments, and thresholds move with no model", async () => {
  const task = evaluation.readRow({ id: "t", goal: "Is it windy in Oslo?", steps: [WIND] }, content);
  const model = scriptedModel([{ tool: "weather", args: { place: "Oslo", when: "today" }, argP: 0.7 }, { met: 0.8 }]);
  const seen = await evaluation.run(task, model, content);
  const judged = (act) => evaluation.judge(task, seen, { act }, content);
  assert.deepEqual(
    judged(0.65).map((j) => [j.correct, j.acted, j.confidence]),
    [
      [false, true, 0.7],
      [true, true, 0.8],
    ],
  );
  const figures = (act) => Object.fromEntries(evaluation.figures(judged(act)));
  assert.equal(figures(0.65)["Tasks right if held steps are put right"], "0.0% of 1");
  assert.equal(figures(0.75)["Tasks right if held steps are put right"], "100% of 1");
  assert.equal(figures(0.75)["Right tool"], "100% of 2");
});

test("exports keep hostile text as text", async () => {
  const text = '" . <urn:a> <urn:b> "\\ </script>';
  const run = await agent.runAgent(`Keep ${text}`, {
    model: scriptedModel([{}, { met: 1 }]),
    tools: agent.toolbox([]),
    onHeld: () => ({ tool: "note_save", args: { text } }),
    confirm: () => true,
  });
  assert.deepEqual(agent.tally([run]), { model: 1, engine: 0, person: 1, allowed: 1, refused: 0 });
  const { format, version, runs } = JSON.parse(agent.runsAsJson([run]));
  assert.deepEqual([format, version, runs[0].steps[0].call.args.text], ["tabship-agent-runs", 1, text]);
  const things = JSON.parse(agent.runsAsJsonLd([run]))["@graph"];
  assert.ok(things.some((thing) => thing["agent:value"] === text));
  assert.ok(agent.runsAsTurtle([run]).includes(`agent:value ${JSON.stringify(text)}`));
});
