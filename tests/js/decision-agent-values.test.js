/** Whatever a sure model picks, a goal gets its right value, an error, or a held step. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { prepare } from "../../web_template/apps/decision-agent/headless.js";
import { runAgent } from "../../web_template/apps/decision-agent/index.js";
import { optionsFor } from "../../web_template/apps/decision-agent/spans.js";
import { saidBy, spansOf } from "../../web_template/apps/decision-agent/step-questions.js";
import { callOf, doneOf } from "../../web_template/apps/decision-agent/tasks.js";
import { unusedBy } from "../../web_template/apps/decision-agent/unused.js";
import { builtinTools } from "../../web_template/apps/tools/index.js";
import { scriptedModel } from "./helpers/decision-agent-script.js";
import { scriptedModels } from "./helpers/scripted-models.js";

const tools = builtinTools({ now: () => new Date(2027, 0, 15, 9, 30), fetch: () => assert.fail("No network") });
const slotsOf = (id) => tools.find((tool) => tool.id === id).slots;
const offered = (kind, goal) => optionsFor({ kinds: [kind] }, spansOf(goal, []));

/** The answers of all the runs that go through unheld, over every choice of arguments. */
async function answersTo(goal, tool) {
  const choices = slotsOf(tool).reduce(
    (all, slot) =>
      all.flatMap((args) => optionsFor(slot, spansOf(goal, [])).map((text) => ({ ...args, [slot.name]: text }))),
    [{}],
  );
  const runs = choices.map((args) => runAgent(goal, { model: scriptedModel([{ tool, args }, { met: 1 }]), tools }));
  return (await Promise.all(runs)).flatMap(({ answer }) => answer?.text ?? []);
}

const RIGHT = {
  calculator: {
    "What is 20% off 80?": "= 64",
    "What is 10 – 4 * 2?": "= 2",
    "What is negative 5 plus 3?": "= -2",
    "What is minus 5 plus 3?": "= -2",
    "Add 2 and 3 and 4": "= 9",
    "Add up 2, 3 and 4": "= 9",
    "2500.45 - 2500.40": "= 0.05",
    "What is 10 000 * 3?": "= 30000",
    "What is twenty-one times three?": "= 63",
    "Add 20% to 80": "= 96",
    "Reduce 80 by 25 percent": "= 60",
    "What is 5 less than 12?": "= 7",
    "Subtract -3 from 10": "= 13",
    "Split 222 between 6 people": "= 37",
    "What is 123456789012345678 + 1?": "= 123456789012345679",
    "What is 1 / 3 * 3 - 1?": "= 0",
    "What is 6 divided by 1/2?": "= 12",
    "What is negative 3 squared?": "= 9",
    "Take away 5 from 20": "= 15",
    "Take 5 from 20": "= 15",
    "9 + 10 = ?": "= 19",
    "What is a 15% tip on 60?": "= 9",
    "What is 2 / 3?": "= 0.666666666667",
  },
  unit_convert: {
    "10 km to nautical miles": "= 5.39957 nautical miles",
    "Convert 5 ft 11 in to cm": "= 180.34 centimetres",
    "What is 5ft11in in metres?": "= 1.8034 metres",
    "What is 11 stone 4 lb in kg?": "= 71.6676 kilograms",
    "What is minus 40 F in Celsius?": "= -40 Celsius",
    "Convert 10 000 metres to km": "= 10 kilometres",
    "How many feet are in a mile?": "= 5280 feet",
    "6 feet and 2 inches in cm": "= 187.96 centimetres",
    "1/2 mile in metres": "= 804.672 metres",
    "How many ml is 1½ cups?": "= 354.882 millilitres",
    "I'm 6 feet tall. What's that in cm?": "= 182.88 centimetres",
    "Convert 10 m2 to square feet": "= 107.639 square feet",
  },
  date_math: {
    "Subtract 10 days from 1 March 2027": "19 February 2027",
    "What is 1 March 2027 minus 10 days?": "19 February 2027",
    "What is 1 March 2027 – 10 days?": "19 February 2027",
    "What date is 10 days prior to 1 March 2027?": "19 February 2027",
    "Count backwards 10 days from 1 March 2027": "19 February 2027",
    "10 days until 1 March 2027, what date is it?": "19 February 2027",
    "What date is the day before 1 March 2027?": "28 February 2027",
    "What is the day after tomorrow?": "17 January 2027",
    "How many days between March 1 and March 20, 2028?": ": 19 days",
    "How many days since 25 December?": ": 21 days",
    "How many days until 25 December?": ": 344 days",
    "How many days from 20 December to 5 January?": ": 16 days",
    "How many days from 5 January to 20 December?": ": 349 days",
    "Add 10 days to 1 March 2027": "11 March 2027",
    "How many days between 1 March 2027 and 5 April 2027?": ": 35 days",
    "What is 15 days after 14 Feb. 2028?": "29 February 2028",
    "What is 2 weeks after 14/03/2027?": "28 March 2027",
    "What time is it in 1.5 hours?": "15 January 2027, 11:00",
    "What day is it in twenty-one days?": /5 February 2027/,
  },
};
for (const [tool, goals] of Object.entries(RIGHT)) {
  for (const [goal, value] of Object.entries(goals)) {
    test(`${goal} ${value}`, async () => {
      const answers = await answersTo(goal, tool);
      assert.notEqual(answers.length, 0);
      for (const answer of answers) assert.ok(value.test?.(answer) ?? answer.endsWith(value), answer);
    });
  }
}

const UNANSWERED = {
  calculator: [
    "What is 2,5 * 4?",
    "What is 1.000,50 + 2?",
    "What is 0,500 * 2?",
    "What is point five times 4?",
    "What is €20 + $5?",
    "What is 5! + 2 * 3?",
    "What is [2 + 3] * 4?",
    "Multiply 2 + 3 by 4",
    "What is a third of 9 * 2?",
    "What is the cube root of 27 * 8?",
    "What is the gamma of 3 + 2?",
    "What is 2 + 3 dozen?",
    "What is 10 / 3, rounded up?",
    "What is 2 + 3 in binary?",
    "What is 2 / ½ + 1?",
    "What is sin 30 degrees?",
    "What is 20% of what is 80?",
    "What is 5 + 3? Then double it",
  ],
  unit_convert: [
    "Convert 2,5 km to miles",
    "Convert 10 km to Swedish miles",
    "Convert 5 Mm to km",
    "Convert 3 short tons to kg",
    "Convert 10 metres per minute to feet",
    "Convert 4 gallons (Canadian) to litres",
    "What is 180 cm in feet and inches?",
    "Convert 10-20 km to miles",
    "Convert 10 metres squared to feet",
    "What is 40 F below zero in Celsius?",
  ],
  date_math: [
    "What is 2 weeks after 03/04/2027?",
    "What is 2 weeks after 14/03/27?",
    "What date is 3 days after Christmas?",
    "What date is 3 days after next Friday?",
    "What is 10 business days after 1 March 2027?",
    "How many weeks between 1 March 2027 and 5 April 2027?",
    "How many working days between 1 March 2027 and 5 April 2027?",
    "1 March 2027 is 10 days after what date?",
    "What is 1 March 2027 plus 10 days minus 3 days?",
    "What time is it in half an hour?",
    "What time is it in an hour and a half?",
    "Take 10 days from 1 March 2027",
    "Knock 10 days from 1 March 2027",
    "What time is it in Tokyo?",
  ],
};
for (const [tool, goals] of Object.entries(UNANSWERED)) {
  for (const goal of goals) test(`no answer to ${goal}`, async () => assert.deepEqual(await answersTo(goal, tool), []));
}

test("the reason names what is left, for any tool, and binds the engine too", async () => {
  const call = { tool: "weather", args: { place: "Oslo", when: "today" } };
  const engine = { generateRaw: async () => JSON.stringify(call) };
  const { steps, status } = await runAgent("Weather in Oslo in 3 days", {
    model: scriptedModel([call]),
    tools,
    engine,
  });
  const text = "It leaves “3” and “days” of the goal unused.";
  assert.deepEqual([status, steps[0].reasons, steps[0].engine.problem], ["stopped", [{ code: "unused", text }], text]);
});

test("a model that would give both slots one date is asked again", async () => {
  const script = (id, { criteria }) =>
    id === "next_action" ? { date_math: 1 } : id.startsWith("arg:") ? { [criteria[0]]: 1 } : +(id === "goal_met");
  const run = await runAgent("How many days between 1 March 2027 and 5 April 2027?", {
    model: scriptedModels(script),
    tools,
  });
  assert.match(run.answer.text, /: 35 days$/);
});

test("of the labelled steps, only a look-up that a conversion must follow leaves anything unused", async () => {
  const { content } = await prepare([]);
  const held = [...content.tasks, ...content.examples].flatMap(({ goal, steps }) =>
    steps.flatMap((step, at) => {
      const history = steps.slice(0, at).map(doneOf);
      const unused = unusedBy(callOf(step), tools, saidBy(goal, history), history);
      return unused ? [[goal, unused]] : [];
    }),
  );
  assert.deepEqual(held, [["How high is Mount Fuji in feet?", "“feet”"]]);
});

test("a note is offered as it was typed", () => {
  for (const [goal, ...clauses] of [
    ["Remember that the password is Secret123!", "the password is Secret123!"],
    ["Remember that the door sticks. Check the hinge.", "the door sticks. Check the hinge."],
    ["Remember to buy milk and then eggs", "buy milk and then eggs"],
    ['Remember that the "blue" key opens the shed', 'the "blue" key opens the shed'],
    ["Remember the key that opens the shed is blue", "the key that opens the shed is blue"],
    ["Tell Ana to say thanks", "thanks"],
    ["Can you tell Ana that I am late?", "I am late"],
    ['Send "tell Bo that I care" to Ana', "tell Bo that I care"],
    ["Tell Ana to pack it and send it", "pack it", "pack it and send it"],
  ]) {
    assert.deepEqual(offered("clause", goal), clauses);
  }
});

test("a place keeps its region", () => {
  assert.deepEqual(offered("place", "Will it rain in Austin, TX tomorrow?"), ["Austin, TX"]);
  assert.deepEqual(offered("place", "weather in richmond, ca"), ["richmond, ca"]);
});
