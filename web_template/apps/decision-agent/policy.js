/** What the model's answers propose, and whether the agent may act on that alone. Nothing here calls the model. */

import { TabshipError } from "../../lib/errors.js";
import { ASK_USER, FINISH } from "../tools/conversation.js";

/** @import { Answer } from "../../lib/families/decision/answers.js" */
/** @import { Tool } from "../tools/tool.js" */
/** @import { Call, Done, Reading, Reason, Result, Settings, Step } from "./types.js" */

/** @type {Readonly<Settings>} */
export const DEFAULT_SETTINGS = Object.freeze({
  act: 0.65,
  stop: 0.7,
  risk: 0.2,
  measure: "probability",
  holdAll: false,
});
export const NONE = "NONE";
const MEASURES = /** @type {const} */ (["probability", "margin", "entropy"]);
const GOAL_MET_FROM = 0.5;

/**
 * A threshold that is no number would compare as passed, and so open the gate.
 * @param {Partial<Settings>} [given]
 * @returns {Settings}
 */
export function readSettings(given) {
  const settings = { ...DEFAULT_SETTINGS, ...given };
  for (const name of /** @type {const} */ (["act", "stop", "risk"])) {
    if (!(Number.isFinite(settings[name]) && settings[name] >= 0 && settings[name] <= 1)) {
      throw new TabshipError("input", `The setting ${name} must be a number from 0 to 1.`);
    }
  }
  if (!MEASURES.includes(settings.measure)) {
    throw new TabshipError("input", `The setting measure must be one of ${MEASURES.join(", ")}.`);
  }
  return settings;
}

/** @param {Call} call */
export function spellCall({ tool, args }) {
  return `${tool}(${Object.values(args).join(", ")})`;
}

/** @param {Result} result */
export function observationOf({ text, failed }) {
  return failed ? `Error: ${text}` : text;
}

/**
 * @param {Step[]} steps
 * @returns {Done[]}
 */
export function historyOf(steps) {
  return steps.flatMap(({ call, result }) => (call && result ? { call, result } : []));
}

/** @param {Reading} reading */
export function saysGoalMet({ answers }) {
  return (answers.goal_met?.noul ?? 0) >= GOAL_MET_FROM;
}

/**
 * @param {Answer} answer To a choice.
 * @param {Settings["measure"]} measure
 */
export function scoreOf({ probabilities = {} }, measure) {
  const shares = Object.values(probabilities).toSorted((a, b) => b - a);
  if (measure === "probability" || shares.length < 2) return shares[0];
  if (measure === "margin") return shares[0] - shares[1];
  const entropy = shares.reduce((sum, p) => sum - (p > 0 ? p * Math.log(p) : 0), 0);
  return Math.max(0, 1 - entropy / Math.log(shares.length));
}

/**
 * @param {Reading} reading
 * @returns {Call}
 */
export function propose(reading) {
  if (saysGoalMet(reading)) return { tool: FINISH, args: {} };
  const args = Object.entries(reading.answers)
    .filter(([id, { choice }]) => id.startsWith("arg:") && choice !== NONE)
    .map(([id, { choice }]) => [id.slice("arg:".length), String(choice)]);
  return { tool: String(reading.answers.next_action.choice), args: Object.fromEntries(args) };
}

/**
 * Rounds down, so that a score which misses its threshold never reads as equal to it.
 * @param {number} score
 */
function spell(score) {
  return (Math.floor(score * 100 + 1e-9) / 100).toFixed(2);
}

/**
 * @typedef {object} Situation
 * @property {Tool[]} tools
 * @property {number} risk
 * @property {Call} [previous]
 */

/**
 * @param {Reading} reading
 * @param {Situation} situation
 * @param {Settings} settings
 * @returns {{reasons: Reason[], score: number}} Every reason to hold the step, and the lowest of its scores.
 */
export function gate(reading, { tools, risk, previous }, { act, stop, risk: riskLimit, measure, holdAll }) {
  /** @type {Reason[]} */
  const reasons = [];
  /** @type {(code: string, text: string) => unknown} */
  const hold = (code, text) => reasons.push({ code, text });
  const { answers } = reading;
  if (holdAll) hold("every-step", "You asked to see every step.");
  // An argument that is missing is reason enough, and the clearer one.
  const { tool: proposed, args } = propose(reading);
  const isWhole = tools.find(({ id }) => id === proposed)?.slots.every(({ name }) => name in args);
  if (reading.unused && isWhole) hold("unused", `It leaves ${reading.unused} of the goal unused.`);

  if (saysGoalMet(reading)) {
    const score = Number(answers.goal_met.noul);
    if (score < stop) hold("unsure-stop", `That the goal is met scores ${spell(score)}, under ${spell(stop)}.`);
    return { reasons, score };
  }

  const id = String(answers.next_action.choice);
  const tool = tools.find((known) => known.id === id);
  const scores = [scoreOf(answers.next_action, measure)];
  if (scores[0] < act) hold("unsure-tool", `The tool ${id} scores ${spell(scores[0])}, under ${spell(act)}.`);
  for (const { name } of tool?.slots ?? []) {
    const answer = answers[`arg:${name}`];
    if (!answer) hold("no-spans", `Nothing in the text could be “${name}”.`);
    else if (answer.choice === NONE) hold("none", `The model found no fitting “${name}”.`);
    else {
      const score = scoreOf(answer, measure);
      scores.push(score);
      if (score < act) hold("unsure-argument", `The argument “${name}” scores ${spell(score)}, under ${spell(act)}.`);
    }
  }
  if (id === FINISH) {
    hold(
      "early-finish",
      previous ? "It would finish, though the goal does not seem met." : "It would finish before doing anything.",
    );
  } else if (risk >= riskLimit && id !== ASK_USER && !tool?.sideEffect) {
    hold("risk", `The goal may change something (${spell(risk)}), but ${id} only reads.`);
  }
  if (id === previous?.tool) hold("same-tool", `The previous step used ${id} too.`);
  return { reasons, score: Math.min(...scores) };
}

/**
 * @param {Call} call
 * @param {Call} [previous]
 */
export function isRepeat({ tool, args }, previous) {
  return tool === previous?.tool && Object.entries(previous.args).every(([name, value]) => args[name] === value);
}

/**
 * The reasons for which each step of a run would be held under other settings.
 * @param {import("./types.js").Run} run
 * @param {Tool[]} tools
 * @param {Settings} settings
 */
export function regate({ steps, risk }, tools, settings) {
  return steps.map(
    ({ reading }, i) => gate(reading, { tools, risk: risk ?? 0, previous: steps[i - 1]?.call }, settings).reasons,
  );
}
