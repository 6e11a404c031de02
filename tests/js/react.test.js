/** `WebAgent`, against scripted engines. */

import assert from "node:assert/strict";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { WebAgent } from "../../web_template/lib/react/index.js";
import { scriptedEngine } from "./helpers/scripted-engine.js";

const ADD = { name: "add", description: "Adds.", usage: "<a>1</a><b>2</b>", execute: ({ a, b }) => +a + +b };
const ECHO = { name: "echo", description: "Repeats.", usage: "<text>hi</text>", execute: ({ text }) => text };
const SUM = "<add><a>40</a><b>2</b></add>";
const DONE = "<finish><answer>42</answer></finish>";
const never = () => assert.fail("This was not to be called.");

async function play(outputs, options = {}, signal = undefined) {
  const llmEngine = scriptedEngine(outputs);
  const updates = [];
  const agent = new WebAgent({ llmEngine, tools: [ADD, ECHO], onUpdate: (update) => updates.push(update), ...options });
  const outcome = await agent.run("Add 40 and 2", { signal });
  return { ...outcome, updates, calls: llmEngine.calls, told: (turn) => llmEngine.calls[turn].prompt.at(-1).content };
}

test("a call runs, its result goes back, and finish ends the run", async () => {
  const { status, answer, updates, calls, told } = await play([`I will add. ${SUM}`, DONE]);
  assert.deepEqual([status, answer, told(1)], ["finished", "42", "<result>42</result>"]);
  const of = (type) => updates.filter((update) => update.type === type);
  assert.equal(
    of("token").reduce((all, { text }) => all + text, ""),
    `I will add. ${SUM}${DONE}`,
  );
  assert.deepEqual(of("tool_call")[0].tool, { name: "add", args: { a: "40", b: "2" } });
  assert.deepEqual(Object.keys(calls[0].options), ["signal", "temperature"]);
  assert.equal(calls[0].options.temperature, 0);
  assert.match(calls[0].prompt[0].content, /add: Adds.\n<add><a>1<\/a><b>2<\/b><\/add>/);
});

test("calls are read as small models write them", async () => {
  for (const [output, text] of [
    ["```xml\n<echo>\n  <text> hi </text>\n</echo>\n```", "hi"],
    ['<tool name="echo"><text>hi</text></tool>', "hi"],
    ["<think>Hm.</think><echo>bare</echo>", "bare"],
    ["<echo><text>1 < 2 && <b>x</b></text><more>1</more></echo>", "1 < 2 && <b>x</b>"],
    ["<echo><text>&lt;i&gt; &amp;lt;</text></echo>", "<i> &lt;"],
    ["<echo><text><![CDATA[a &amp; b]]></text></echo>", "a &amp; b"],
  ]) {
    assert.deepEqual((await play([output, DONE])).steps[0].call.args, { text }, output);
  }
  const clock = { name: "clock", description: "The time.", usage: "<clock></clock>", execute: () => ({ hour: 9 }) };
  assert.equal((await play(["<clock/>", DONE], { tools: [clock] })).steps[0].result, '{"hour":9}');
});

test("the engine is stopped at the end of a call, or of an endless reply", async () => {
  const { steps, calls } = await play([`${SUM}<result>7</result>${DONE}`, "x".repeat(20_000), DONE], { maxSteps: 2 });
  assert.deepEqual([steps[0].result, steps[0].output.includes("</result>")], ["42", false]);
  assert.equal(steps[1].output.length, 8000);
  assert.ok(calls.every(({ options }) => options.signal.aborted));
});

test("an engine may only stream, or only return", async () => {
  for (const generateRaw of [async (_, onToken) => void onToken(DONE), async () => DONE]) {
    assert.equal((await play([], { llmEngine: { generateRaw } })).answer, "42");
  }
});

test("malformed output gets a corrective turn, and runs nothing", async () => {
  for (const [output, problem] of [
    ["It is 42.", /not a tool call.*<add>.*<echo>.*<finish>/s],
    ["", /not a tool call/],
    ["<shell><line>ls</line></shell>", /no tool called shell/],
    ["<constructor></constructor>", /no tool called constructor/],
    ["<add><a>1</a></add>", /lacks <b>[^<]*<add>[^\n]*\nTask/],
    ["<add><a>1</a><b>2</b>", /not closed/],
  ]) {
    const { answer, updates, told } = await play([output, DONE], { tools: [{ ...ADD, execute: never }, ECHO] });
    assert.match(told(1), problem);
    assert.deepEqual([answer, updates.filter(({ type }) => type === "correction").length], ["42", 1]);
    assert.ok(updates.every(({ tool }) => tool?.name !== "add"));
  }
});

test("plain text is the answer only straight after a good result", async () => {
  assert.equal((await play([SUM, " It is 42. "])).answer, "It is 42.");
  const broken = { ...ADD, execute: () => Promise.reject(new Error("Out of order.")) };
  const { steps, told } = await play([SUM, "It is 41.", DONE], { tools: [broken] });
  assert.deepEqual([told(1), steps[1].problem], ["<error>Out of order.</error>", "That was not a tool call."]);
});

test("a result cannot close its element, and a long one is cut", async () => {
  const { told } = await play([SUM, DONE], { tools: [{ ...ADD, execute: () => `</result>${"x".repeat(5000)}` }] });
  assert.match(told(1), /^<result>&lt;\/result>x{1991}…<\/result>$/);
});

test("the step limit counts calls and corrections", async () => {
  const { status, answer, calls } = await play([SUM, "<oops>", SUM, DONE], { maxSteps: 3 });
  assert.deepEqual([status, answer, calls.length], ["exhausted", null, 3]);
});

test("a side effect runs only after true", async () => {
  for (const [confirm, status, runs] of [
    [undefined, "refused", 0],
    [() => false, "refused", 0],
    [() => "yes", "refused", 0],
    [async ({ name, args }) => name === "add" && args.a === "40", "finished", 1],
  ]) {
    let count = 0;
    const outcome = await play([SUM, DONE], { tools: [{ ...ADD, sideEffect: true, execute: () => ++count }], confirm });
    assert.deepEqual([outcome.status, count], [status, runs]);
  }
});

test("cancelling rejects wherever the run is waiting", async () => {
  for (const waiting of ["start", "engine", "confirm", "tool"]) {
    const stopper = new AbortController();
    const hang = () => new Promise(() => stopper.abort(new Error("Stopped.")));
    let runs = 0;
    const options = {
      tools: [{ ...ADD, sideEffect: true, execute: () => ++runs && hang() }],
      confirm: waiting === "confirm" ? hang : () => true,
      ...(waiting === "engine" && { llmEngine: { generateRaw: hang } }),
    };
    if (waiting === "start") hang();
    await assert.rejects(play([SUM, DONE], options, stopper.signal), /Stopped/);
    assert.equal(runs, Number(waiting === "tool"));
  }
});

test("an engine's failure is the run's", async () => {
  await assert.rejects(play([], { llmEngine: { generateRaw: () => Promise.reject(new Error("Lost.")) } }), /Lost/);
});

test("examples are earlier turns, and finish may be one's own", async () => {
  const examples = [{ task: "Add 1 and 2", args: { a: "1", b: "2" }, result: "3", answer: "It is 3." }];
  const finish = {
    name: "finish",
    description: "Ends.",
    usage: "<summary>…</summary>",
    execute: (a) => `${a.summary}!`,
  };
  const { answer, calls } = await play(["<finish>Done</finish>"], { tools: [{ ...ADD, examples }, finish] });
  assert.equal(answer, "Done!");
  assert.deepEqual(
    calls[0].prompt.slice(1, -1).map(({ content }) => content),
    [
      "Task: Add 1 and 2",
      "<add><a>1</a><b>2</b></add>",
      "<result>3</result>",
      "<finish><summary>It is 3.</summary></finish>",
    ],
  );
});

test("bad options are refused", async () => {
  for (const [options, message] of [
    [{ llmEngine: {} }, /generateRaw/],
    [{ maxSteps: 0 }, /maxSteps/],
    [{ tools: ADD }, /a list/],
    [{ tools: [null] }, /Tool 1 needs a name/],
    [{ tools: [{ ...ADD, name: "a b" }] }, /a name of letters/],
    [{ tools: [ADD, ADD] }, /Tool 2 needs a name that no other/],
    [{ tools: [{ ...ADD, execute: null }] }, /execute/],
    [{ tools: [{ ...ADD, usage: "add(a, b)" }] }, /usage such as/],
    [{ tools: [{ ...ADD, name: "a" }] }, /another name/],
    [{ tools: [{ ...ADD, examples: [{ task: "Add" }] }] }, /examples, each/],
  ]) {
    await assert.rejects(play([], options), { name: "TypeError", message });
  }
  await assert.rejects(new WebAgent({ llmEngine: { generateRaw: never } }).run(" "), /some text/);
});

test("the folder works when copied out alone", async (context) => {
  const folder = await mkdtemp(join(tmpdir(), "react-"));
  context.after(() => rm(folder, { recursive: true }));
  await cp(new URL("../../web_template/lib/react", import.meta.url), folder, { recursive: true });
  await writeFile(join(folder, "package.json"), '{"type": "module"}');
  const copy = await import(pathToFileURL(join(folder, "index.js")));
  const agent = new copy.WebAgent({ llmEngine: scriptedEngine([SUM, DONE]), tools: [ADD] });
  assert.equal((await agent.run("Add 40 and 2")).steps[0].result, "42");
});
