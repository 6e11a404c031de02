/** Puts one step's questions to the model. */

import { TabshipError } from "../../lib/errors.js";
import { shorten } from "../shared/shorten.js";
import { ASK_USER } from "../tools/conversation.js";
import { NONE, observationOf, propose, saysGoalMet, spellCall } from "./policy.js";
import { extractSpans, optionsFor } from "./spans.js";
import { unusedBy } from "./unused.js";

/** @import { Tool } from "../tools/tool.js" */
/** @import { Decider, Done, Reading } from "./types.js" */

// Together about 300 tokens, which is what a 512-token model has left beside the list of tools.
export const MAX_GOAL_CHARACTERS = 300;
const MAX_OBSERVATION_CHARACTERS = 400;
const MAX_HISTORY_LINE_CHARACTERS = 120;
const HISTORY_STEPS = 4;

const GOAL_MET = Object.freeze({ type: "noul", instructions: "Everything that the goal asks for has been done" });
const RISKY = Object.freeze({ type: "noul", instructions: "The goal would send, save, delete or change something" });

/** @param {unknown} goal */
export function readGoal(goal) {
  const text = typeof goal === "string" ? goal.replace(/\s+/g, " ").trim() : "";
  if (!text) throw new TabshipError("input", "The goal is empty. Say what the agent should do.");
  if (text.length > MAX_GOAL_CHARACTERS) {
    throw new TabshipError("input", `The goal has ${text.length} characters. Shorten it to ${MAX_GOAL_CHARACTERS}.`);
  }
  return text;
}

/**
 * @param {string} goal
 * @param {Done[]} history
 */
export function stateOf(goal, history) {
  const last = history.at(-1);
  return {
    goal,
    steps_done: history
      .slice(-HISTORY_STEPS)
      .map(({ call, result }) =>
        shorten(`${spellCall(call)} -> ${observationOf(result)}`, MAX_HISTORY_LINE_CHARACTERS),
      ),
    last_observation: last ? shorten(observationOf(last.result), MAX_OBSERVATION_CHARACTERS) : "",
  };
}

/**
 * @param {string} goal
 * @param {Done[]} history
 */
export function saidBy(goal, history) {
  const replies = history.filter(({ call, result }) => call.tool === ASK_USER && !result.failed);
  return [goal, ...replies.map(({ result }) => shorten(result.text, MAX_GOAL_CHARACTERS))];
}

/**
 * @param {string} goal
 * @param {Done[]} history
 */
export function spansOf(goal, history) {
  const last = history.findLast(({ call, result }) => call.tool !== ASK_USER && !result.failed);
  return extractSpans(saidBy(goal, history), shorten(last?.result.text ?? "", MAX_OBSERVATION_CHARACTERS));
}

/**
 * @param {Decider} model
 * @param {string} goal
 */
export async function readRisk(model, goal) {
  const { answers } = await model.decide({ goal }, { risky: RISKY });
  return Number(answers.risky.noul);
}

/**
 * @param {Tool} tool
 * @param {import("./spans.js").Span[]} spans
 */
function slotQuestions(tool, spans) {
  const entries = tool.slots.flatMap((slot) => {
    const options = optionsFor(slot, spans);
    const question = { type: "choice", instructions: `For ${tool.id}, pick ${slot.instruction}.` };
    // Literals alone, such as the questions to ask, are suggestions, of which any will do.
    const criteria = slot.fixed || slot.kinds || options.length < 2 ? [...options, NONE] : options;
    return options.length > 0 ? [[`arg:${slot.name}`, { ...question, criteria }]] : [];
  });
  return Object.fromEntries(entries);
}

/**
 * The first argument that took a span which an earlier one has, as a question without the spans that are taken.
 * @param {Tool} tool
 * @param {Reading} reading
 * @param {string[]} said
 */
function clashIn({ slots }, { questions, answers }, said) {
  const picks = slots.map(({ name, kinds, extra }) => {
    const choice = String(answers[`arg:${name}`]?.choice ?? NONE);
    return kinds && !extra?.includes(choice) ? choice : NONE;
  });
  // In "2 rooms for 2 nights", one span serves twice.
  const isSaidTwice = (/** @type {string} */ pick) => said.join("\n").split(pick).length > 2;
  const at = picks.findIndex((pick, i) => pick !== NONE && picks.indexOf(pick) < i && !isSaidTwice(pick));
  if (at < 0) return null;
  const id = `arg:${slots[at].name}`;
  const criteria = questions[id].criteria.filter(
    (/** @type {string} */ text) => text === NONE || !picks.slice(0, at).includes(text),
  );
  return criteria.length > 1 ? { [id]: { ...questions[id], criteria } } : null;
}

/**
 * It asks for the tool and whether the goal is met, and then for all of that tool's arguments.
 * @param {Decider} model
 * @param {Tool[]} tools
 * @param {string} goal
 * @param {Done[]} history
 * @returns {Promise<Reading>}
 */
export async function readStep(model, tools, goal, history) {
  /** @type {Reading} */
  const reading = { state: stateOf(goal, history), questions: {}, answers: {}, truncated: false, unused: "" };
  /** @param {Record<string, unknown>} questions */
  async function ask(questions) {
    if (Object.keys(questions).length === 0) return;
    const { answers, usage, source = "live", ms = 0 } = await model.decide(reading.state, questions);
    Object.assign(reading, { source, ms: (reading.ms ?? 0) + ms });
    Object.assign(reading.questions, questions);
    Object.assign(reading.answers, answers);
    reading.truncated ||= Boolean(usage?.truncated);
  }

  const criteria = Object.fromEntries(tools.map(({ id, whenToUse }) => [id, whenToUse]));
  await ask({
    next_action: { type: "choice", instructions: "Which tool should the agent use next?", criteria },
    ...(history.length > 0 && { goal_met: GOAL_MET }),
  });
  const top = tools.find(({ id }) => id === reading.answers.next_action.choice);
  if (top && !saysGoalMet(reading)) {
    await ask(slotQuestions(top, spansOf(goal, history)));
    for (const _ of top.slots) await ask(clashIn(top, reading, saidBy(goal, history)) ?? {});
  }
  reading.unused = unusedBy(propose(reading), tools, saidBy(goal, history), history);
  return reading;
}
