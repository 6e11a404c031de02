/** The tools that need no network. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { calculate } from "../../web_template/apps/tools/calculator.js";
import { reckon } from "../../web_template/apps/tools/dates.js";
import { builtinTools, checkCall, memoryNotes } from "../../web_template/apps/tools/index.js";
import { convert } from "../../web_template/apps/tools/units.js";

const NOW = new Date(2027, 0, 15, 9, 30);
const refusal = (message) => ({ name: "ToolError", message });
const toolNamed = (id, options) => builtinTools(options).find((tool) => tool.id === id);
const textOf = async (id, args, options) => (await toolNamed(id, options).run(args)).text;

test("there are twelve tools, of which three change something and three use the network", () => {
  const tools = builtinTools();
  const having = (field) => tools.filter((tool) => tool[field]).map(({ id }) => id);
  assert.equal(new Set(tools.map(({ id }) => id)).size, 12);
  assert.deepEqual(having("sideEffect"), ["note_save", "note_delete", "send_message"]);
  assert.deepEqual(having("service"), ["wiki_lookup", "wikidata_fact", "weather"]);
});

test("a call is held to its tool's slots", async () => {
  const tools = builtinTools();
  for (const [call, problem] of [
    [null, /no tool null/],
    [{ tool: "shell" }, /no tool "shell"/],
    [{ tool: "calculator" }, /needs some text for “expression”/],
    [{ tool: "calculator", args: { expression: ["1"] } }, /needs some text/],
    [{ tool: "calculator", args: { expression: "1".repeat(501) } }, /over 500 characters/],
    [{ tool: "calculator", args: { expression: "1", base: "2" } }, /no argument “base”/],
    [{ tool: "weather", args: { place: "Oslo", when: "in May" } }, /must be one of: now, today/],
  ]) {
    assert.match(checkCall(call, tools).problem, problem);
  }
  assert.deepEqual(checkCall({ tool: "calculator", args: { expression: 7 } }, tools).call.args, { expression: "7" });
  await assert.rejects(textOf("note_save", { text: " " }), refusal(/needs some text/));
});

test("the calculator follows precedence, in symbols and in words", async () => {
  for (const [expression, value] of Object.entries({
    "2 + 3 * 4": 14,
    "(2 + 3) × 4": 20,
    "10 - 4 - 3": 3,
    "2 ^ 3 ^ 2": 512,
    "-2 ^ 2": -4,
    "2 ^ -1": 0.5,
    "17.5% of 2,480": 434,
    "80 + 10%": 88,
    "the square root of 1764": 42,
    "96 divided by 8 minus 2": 10,
    "$1,200.50 * 2": 2401,
    "17 mod 5": 2,
    "sin(pi) + cos(0)": 1,
    "round(-2.5)": -3,
    "1e3 / 8": 125,
  })) {
    assert.ok(Math.abs(calculate(expression) - value) < 1e-9, expression);
  }
  assert.equal(await textOf("calculator", { expression: "0.1 + 0.2" }), "0.1 + 0.2 = 0.3");
});

test("the calculator refuses what is not arithmetic", () => {
  for (const [expression, message] of [
    ["1 / 0", /divides by zero/],
    ["sqrt(-1)", /not a finite real number/],
    ["tan(pi / 2)", /not a finite real number/],
    ["sin(1e300)", /not a finite real number/],
    ["9 ^ 9 ^ 9", /not a finite real number/],
    ["1,5 + 2", /write decimals with a point/],
    ["(1 + 2", /ends too soon/],
    ["2 3", /“3” is out of place/],
    ["Math.max(1)", /“math” is out of place/],
    ["constructor", /out of place/],
    ["(".repeat(501), /too long/],
  ]) {
    assert.throws(() => calculate(expression), refusal(message));
  }
});

test("units convert within a dimension, and no further", async () => {
  for (const [quantity, unit, reply] of [
    ["26.2 miles", "km", "42.1648 kilometres"],
    ["32 °F", "Celsius", "0 Celsius"],
    ["-40 C", "fahrenheit", "-40 Fahrenheit"],
    ["0 kelvin", "celsius", "-273.15 Celsius"],
    ["9,000 feet", "meters", "2743.2 metres"],
    ["11 stone", "kg", "69.8532 kilograms"],
    ["1 imperial gallon", "gallons", "1.20095 US gallons"],
    ["10 m/s", "knots", "19.4384 knots"],
    ["1 hectare", "acres", "2.47105 acres"],
  ]) {
    assert.equal(await textOf("unit_convert", { quantity, unit }), `${quantity} = ${reply}`);
  }
  assert.throws(() => convert("3 kg", "miles"), refusal(/Cannot convert mass/));
  assert.throws(() => convert("3 parsecs", "miles"), refusal(/not a unit/));
  assert.throws(() => convert("1,5 km", "miles"), refusal(/write decimals with a point/));
  assert.throws(() => convert("3 m 2 km", "miles"), refusal(/more than one measurement/));
  assert.throws(() => convert("-300 C", "F"), refusal(/below absolute zero/));
});

test("dates follow the calendar", () => {
  for (const [date, offset, ending] of [
    ["14 February 2027", "100 days", "Tuesday 25 May 2027"],
    ["2028-01-31", "1 month", "Tuesday 29 February 2028"],
    ["February 29, 2028", "a year", "Wednesday 28 February 2029"],
    ["today", "two weeks ago", "Friday 1 January 2027"],
    ["now", "15 hours", "Saturday 16 January 2027, 00:30"],
    ["now", "no change", "Friday 15 January 2027, 09:30"],
    ["tomorrow", "1 May", ": 105 days"],
  ]) {
    assert.ok(reckon(date, offset, NOW).endsWith(ending), reckon(date, offset, NOW));
  }
  assert.throws(() => reckon("01/02/2027", "1 day", NOW), refusal(/first or second/));
  assert.throws(() => reckon("2027-02-30", "1 day", NOW), refusal(/no such day/));
  assert.throws(() => reckon("today", "a while", NOW), refusal(/neither a duration/));
  assert.throws(() => reckon("today", "99999999 years", NOW), refusal(/outside the years/));
});

test("notes are found by their words, and deleted only when one is meant", async () => {
  const notes = memoryNotes(["Café opens at nine", "Bike lock 4172"]);
  await textOf("note_save", { text: "Bike pump is in the shed" }, { notes });
  assert.equal(
    await textOf("note_search", { query: "the cafes" }, { notes }),
    "Found in the notes: “Café opens at nine”",
  );
  await assert.rejects(textOf("note_search", { query: "boiler" }, { notes }), refusal(/No note mentions/));
  for (const [query, message] of [
    ["bike", /2 notes match/],
    ["bike bell", /No note has all/],
    ["my note", /No note has all/],
  ]) {
    await assert.rejects(textOf("note_delete", { query }, { notes }), refusal(message));
  }
  assert.match(await toolNamed("note_delete", { notes }).preview({ query: "lock" }), /“Bike lock 4172”/);
  assert.equal((await notes.list()).length, 3);
  await textOf("note_delete", { query: "lock" }, { notes });
  assert.deepEqual(
    (await notes.list()).map(({ text }) => text),
    ["Café opens at nine", "Bike pump is in the shed"],
  );
});

test("a message goes to the listener, and a question to the person", async () => {
  const sent = [];
  assert.match(
    await textOf("send_message", { to: "desk", text: "hi" }, { onMessage: (m) => sent.push(m) }),
    /simulated/,
  );
  assert.deepEqual(sent, [{ to: "desk", text: "hi" }]);
  assert.equal(await textOf("ask_user", { question: "Where?" }, { ask: async (q) => ` ${q} Here ` }), "Where? Here");
  await assert.rejects(textOf("ask_user", { question: "Where?" }, { ask: async () => null }), refusal(/no answer/));
});
