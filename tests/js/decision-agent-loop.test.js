/** The gate, and the rules that bind whoever decides a step. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { DEFAULT_SETTINGS, regate, runAgent } from "../../web_template/apps/decision-agent/index.js";
import { scoreOf } from "../../web_template/apps/decision-agent/policy.js";
import { builtinTools, memoryNotes } from "../../web_template/apps/tools/index.js";
import { scriptedModel } from "./helpers/decision-agent-script.js";

const GOAL = "Work out 6 * 7, then remember that the gate is open";
const NOTE = { goal: "Remember that the gate is open" };
const TWO_SUMS = { goal: "Work out 6 * 7, then 2 + 2" };
const SUM = { tool: "calculator", args: { expression: "6 * 7" } };
const OTHER_SUM = { tool: "calculator", args: { expression: "2 + 2" } };
const SAVE = { tool: "note_save", args: { text: "the gate is open" } };
const MET = { met: 0.9 };
const never = () => new Promise(() => {});
const engineSaying = (output) => ({ generateRaw: async () => output });

async function play(turns, { risk, goal = GOAL, ...options } = {}) {
  const notes = memoryNotes();
  const tools = builtinTools({ notes, ask: async () => "Work out 9 * 9", fetch: () => assert.fail("No network") });
  const model = scriptedModel(turns, risk);
  const run = await runAgent(goal, { model, tools, ...options });
  return {
    ...run,
    model,
    tools,
    saved: (await notes.list()).length,
    codes: run.steps.map((s) => s.reasons.map((r) => r.code)),
  };
}

test("a sure model acts alone, and is asked about risk once", async () => {
  const { status, answer, steps, model } = await play([SUM, MET]);
  assert.deepEqual([status, answer.text, steps.map((s) => s.decider)], ["finished", "6 * 7 = 42", ["model", "model"]]);
  const asked = model.calls.map(({ questions }) => String(Object.keys(questions)));
  assert.deepEqual(asked, ["risky", "next_action", "arg:expression", "next_action,goal_met"]);
  assert.deepEqual(model.calls.at(-1).state.steps_done, ["calculator(6 * 7) -> 6 * 7 = 42"]);
});

for (const [codes, turns, options] of [
  [["unsure-tool"], [{ ...SUM, p: 0.64 }]],
  [["unsure-argument"], [{ ...SUM, argP: 0.64 }]],
  [["none"], [{ tool: "calculator" }]],
  [["no-spans"], [{ tool: "calculator" }], { goal: "Do a sum" }],
  [["unsure-stop"], [SUM, { met: 0.69, p: 0.2 }]],
  [["early-finish"], [{ tool: "FINISH" }], NOTE],
  [["unused"], [SUM], { goal: "Work out 6 * 7 and 2" }],
  [["unused"], [SUM, MET], TWO_SUMS],
  [["early-finish"], [SUM, { tool: "FINISH", met: 0.49 }]],
  [["risk"], [SUM], { risk: 0.2 }],
  [["same-tool"], [SUM, OTHER_SUM], TWO_SUMS],
  [["every-step"], [SUM], { settings: { holdAll: true } }],
  [["unsure-tool", "unsure-argument", "risk"], [{ ...SUM, p: 0.3, argP: 0.5 }], { risk: 0.9 }],
]) {
  test(`step ${turns.length} is held for ${codes}, and with no one to ask the run stops`, async () => {
    const run = await play(turns, options);
    assert.deepEqual([run.status, run.codes.at(-1), run.steps.at(-1).result], ["stopped", codes, undefined]);
  });
}

test("a score at its threshold passes, and risk does not hold a question or a side effect", async () => {
  assert.deepEqual((await play([{ ...SUM, p: 0.65, argP: 0.65 }, { met: 0.7 }], { risk: 0.19 })).codes, [[], []]);
  const ask = { tool: "ask_user", args: { question: "Who is it for?" } };
  assert.deepEqual((await play([ask, SAVE], { ...NOTE, risk: 1 })).codes, [[], []]);
});

test("the three measures", () => {
  const answer = { probabilities: { a: 0.25, b: 0.75 } };
  const scores = ["probability", "margin", "entropy"].map((measure) => scoreOf(answer, measure).toFixed(4));
  assert.deepEqual(scores, ["0.7500", "0.5000", "0.1887"]);
});

test("other thresholds are applied to kept answers", async () => {
  const run = await play([SUM, MET]);
  const asked = run.model.calls.length;
  const reasons = regate(run, run.tools, { ...DEFAULT_SETTINGS, act: 0.95, stop: 0.95 });
  assert.deepEqual([reasons.map(({ length }) => length), run.model.calls.length], [[2, 1], asked]);
});

const DECIDERS = {
  model: [[SAVE, MET], {}],
  engine: [[{ ...SUM, p: 0.3 }, MET], { engine: engineSaying(JSON.stringify(SAVE)) }],
  person: [[{ ...SUM, p: 0.3 }, MET], { onHeld: () => SAVE }],
};
for (const [decider, [turns, options]] of Object.entries(DECIDERS)) {
  test(`a side effect that the ${decider} chose waits for a yes`, async () => {
    for (const confirm of [undefined, () => false, () => "yes"]) {
      const { status, saved, steps } = await play(turns, { ...NOTE, ...options, confirm });
      assert.deepEqual([status, saved, steps.length, steps[0].decider], ["refused", 0, 1, decider]);
    }
    const { status, saved } = await play(turns, {
      ...NOTE,
      ...options,
      confirm: (call) => call.args.text === SAVE.args.text,
    });
    assert.deepEqual([status, saved], ["finished", 1]);
  });
}

test("an exact repeat becomes FINISH, so nothing is saved twice", async () => {
  const { status, saved, steps } = await play([SAVE], { onHeld: () => SAVE, confirm: () => true });
  assert.deepEqual([status, saved, steps[1].repeated, steps[1].call.tool], ["finished", 1, true, "FINISH"]);
});

test("the budget ends a run that goes in circles", async () => {
  const onHeld = (_, { steps }) => (steps.length % 2 ? SUM : OTHER_SUM);
  assert.equal((await play([SUM], { onHeld })).steps.length, 8);
  const { status, steps, answer } = await play([SUM], { onHeld, budget: 3 });
  assert.deepEqual([status, steps.length, answer], ["exhausted", 3, null]);
});

test("a tool's error is an observation, and never the answer", async () => {
  const { model, answer, status } = await play([{ tool: "calculator", args: { expression: "1 / 0" } }, MET], {
    goal: "1 / 0",
    onHeld: ({ proposal }) => proposal,
  });
  assert.match(model.calls.at(-1).state.last_observation, /^Error: .*divides by zero/);
  assert.deepEqual([status, answer], ["finished", null]);
});

test("a call that failed can be made again, and an earlier result is no answer until it succeeds", async () => {
  const LOOK_UP = { tool: "wiki_lookup", args: { topic: "Oslo" } };
  const pages = [{ title: "Oslo", index: 1, extract: "A city." }];
  for (const [turns, answer] of [
    [[SUM, LOOK_UP, MET], undefined],
    [[SUM, LOOK_UP, LOOK_UP, MET], "Oslo: A city."],
  ]) {
    const replies = [new Response("", { status: 503 }), Response.json({ query: { pages } })];
    const tools = builtinTools({ fetch: async () => replies.shift() });
    const options = { tools, confirm: () => true, onHeld: ({ proposal }) => proposal };
    const run = await play(turns, { goal: "Work out 6 * 7, then look up Oslo", ...options });
    assert.deepEqual([run.status, run.answer?.text], ["finished", answer]);
  }
});

test("the first request to a host waits for a yes, and later ones do not", async () => {
  const [asked, sent, allowedHosts] = [[], [], new Set()];
  const tools = builtinTools({ fetch: async (url) => sent.push(url) && Response.json({}) });
  const turns = [{ tool: "wiki_lookup", args: { topic: "Oslo" } }, MET];
  const options = { goal: "Look up Oslo", tools, allowedHosts };
  assert.deepEqual([(await play(turns, options)).status, sent], ["refused", []]);
  for (const _ of [1, 2]) await play(turns, { ...options, confirm: (call) => asked.push(call.args) > 0 });
  assert.deepEqual([asked, sent.length], [[{ topic: "Oslo" }], 2]);
});

test("a side effect's text can be edited, but not its tool", async () => {
  const edited = await play([SAVE, MET], { ...NOTE, confirm: () => ({ ...SAVE, args: { text: "It is shut!" } }) });
  assert.equal(edited.answer.text, "Saved the note “It is shut!”");
  assert.equal((await play([SAVE, MET], { ...NOTE, confirm: () => SUM })).status, "refused");
});

test("the person's reply supplies spans", async () => {
  const turns = [
    { tool: "ask_user", args: { question: "Who is it for?" } },
    { tool: "calculator", args: { expression: "9 * 9" } },
    MET,
  ];
  assert.equal((await play(turns, { goal: "Help" })).answer.text, "9 * 9 = 81");
});

test("the engine gets the reasons, streams, and may wrap its JSON in prose", async () => {
  const seen = [];
  const pieces = ["Use {this}:\n```json\n", JSON.stringify(OTHER_SUM), "\n```"];
  async function generateRaw(prompt, onToken) {
    assert.match(prompt, /calculator\(expression.*scores 0\.30, under 0\.65/s);
    pieces.forEach(onToken);
    return pieces.join("");
  }
  const onUpdate = ({ steps }) => seen.push(steps[0]?.engine?.output);
  const { answer, steps } = await play([{ ...OTHER_SUM, p: 0.3 }, MET], {
    engine: { generateRaw },
    onUpdate,
    goal: "Work out 2 + 2",
  });
  assert.deepEqual([answer.text, steps[0].decider, seen.includes(pieces[0])], ["2 + 2 = 4", "engine", true]);
});

test("what the engine gets wrong goes on to the person", async () => {
  for (const [engine, problem] of [
    [engineSaying("I would calculate."), /no JSON object/],
    [engineSaying('{"tool": "shell"}'), /no tool "shell"/],
    [engineSaying('{"tool": "calculator", "args": {}}'), /needs some text/],
    [{ generateRaw: () => Promise.reject(new Error("Out of memory")) }, /It failed: Out of memory/],
  ]) {
    const { steps } = await play([{ ...SUM, p: 0.3 }, MET], { engine, onHeld: () => SUM });
    assert.match(steps[0].engine.problem, problem);
    assert.equal(steps[0].decider, "person");
  }
});

test("a reopened step goes to the person, and the steps before it do not run again", async () => {
  const goal = "Remember that the gate is open, then work out 6 * 7";
  const first = await play([SAVE, SUM, MET], { goal, confirm: () => true });
  const options = {
    ...NOTE,
    reopen: { run: first, index: 1 },
    engine: { generateRaw: never },
    onHeld: () => OTHER_SUM,
  };
  const second = await play([MET], options);
  assert.deepEqual([second.answer.text, second.saved, second.codes[1]], ["2 + 2 = 4", 0, ["reopened"]]);
  assert.equal(first.steps[1].result.text, "6 * 7 = 42");
});

test("a stopped run waits for no one and changes nothing, even after a yes", async () => {
  for (const waiting of ["confirm", "onHeld", "engine"]) {
    const stop = new AbortController();
    const notes = memoryNotes();
    const abort = () => {
      stop.abort();
      return waiting === "confirm" || never();
    };
    let last;
    const running = runAgent(NOTE.goal, {
      model: scriptedModel([{ ...SAVE, p: waiting === "confirm" ? 0.9 : 0.3 }]),
      tools: builtinTools({ notes }),
      signal: stop.signal,
      onUpdate: (run) => (last = run),
      [waiting]: waiting === "engine" ? { generateRaw: abort } : abort,
    });
    await assert.rejects(running, { name: "AbortError" });
    assert.deepEqual([last.status, await notes.list()], ["stopped", []]);
  }
});

test("bad input is refused", async () => {
  for (const [options, message] of [
    [{ goal: " \n" }, /goal is empty/],
    [{ goal: "x".repeat(301) }, /Shorten it to 300/],
    [{ budget: 0 }, /budget/],
    [{ tools: builtinTools().slice(0, -1) }, /FINISH must be/],
    [{ settings: { act: Number.NaN } }, /act must be/],
    [{ settings: { measure: "vibes" } }, /measure must be/],
    [{ onHeld: () => ({ tool: "shell" }) }, /no tool "shell"/],
  ]) {
    await assert.rejects(play([{}], options), { code: "input", message });
  }
});
