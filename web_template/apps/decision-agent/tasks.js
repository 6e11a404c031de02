/** Labelled tasks: a goal, and the steps that reach it, with each tool's reply frozen. */

import { TabshipError } from "../../lib/errors.js";
import { isObject } from "../shared/fields.js";
import { FINISH } from "../tools/conversation.js";
import { inDigits } from "../tools/numbers.js";
import { checkCall } from "../tools/tool.js";
import { readGoal } from "./step-questions.js";

/** @import { Tool } from "../tools/tool.js" */
/** @import { Call, Done } from "./types.js" */

/** @typedef {{action: string, args?: Record<string, string | string[]>}} Move An argument may list alternatives. */
/** @typedef {Move & {alt?: Move[], observation?: string}} LabelledStep */
/** @typedef {{id: string, split?: "dev" | "test", category?: string, goal: string, steps: LabelledStep[]}} Task */

const MAX_STEPS = 16;
const ERROR_PREFIX = "Error: ";

/**
 * @param {Move} move
 * @returns {Call} With the first of each argument's alternatives.
 */
export function callOf({ action, args = {} }) {
  return {
    tool: action,
    args: Object.fromEntries(Object.entries(args).map(([name, value]) => [name, [value].flat()[0]])),
  };
}

/**
 * @param {LabelledStep} step
 * @returns {Done}
 */
export function doneOf(step) {
  const text = step.observation ?? "";
  const result = text.startsWith(ERROR_PREFIX) ? { text: text.slice(ERROR_PREFIX.length), failed: true } : { text };
  return { call: callOf(step), result };
}

/**
 * Case, spacing, an article, a last full stop and a number in words make no difference.
 * @param {string} text
 * @param {string | string[]} accepted
 */
export function isAccepted(text, accepted) {
  const plain = (/** @type {string} */ value) =>
    inDigits(value)
      .toLowerCase()
      .replace(/^(?:the|an?|my) |[.?!]$|\s/g, "");
  return [accepted].flat().some((value) => plain(value) === plain(text));
}

/**
 * @param {Call} call
 * @param {LabelledStep} step
 */
export function matchesStep(call, step) {
  return [step, ...(step.alt ?? [])].some(
    ({ action, args = {} }) =>
      action === call.tool &&
      Object.entries(args).every(([name, accepted]) => isAccepted(call.args[name] ?? "", accepted)),
  );
}

/**
 * @param {unknown} given A move, or only a tool's id, which then accepts any arguments.
 * @param {Tool[]} tools
 * @param {string} where
 * @returns {Move}
 */
function readMove(given, tools, where) {
  if (tools.some(({ id }) => id === given)) return { action: String(given) };
  if (!isObject(given) || !isObject(given.args ?? {})) {
    throw new TabshipError("input", `${where} must be {"action": TOOL, "args": {…}}.`);
  }
  const lists = Object.entries(given.args ?? {}).map(([name, value]) => ({ name, values: [value].flat() }));
  const nested = lists.find(({ values }) => values.some((value) => value === Object(value)));
  if (nested) throw new TabshipError("input", `${where}: "${nested.name}" must be text, or a list of texts.`);
  const args = Object.fromEntries(lists.map(({ name, values }) => [name, values.map(String)]));
  const { call, problem } = checkCall(callOf({ action: given.action, args }), tools);
  if (!call) throw new TabshipError("input", `${where}: ${problem}`);
  return { action: call.tool, args: Object.fromEntries(Object.keys(call.args).map((name) => [name, args[name]])) };
}

/**
 * @param {any} row
 * @param {Tool[]} tools
 * @returns {Task} It ends with FINISH, whether the row did or not.
 */
export function readTask(row, tools) {
  const goal = readGoal(row?.goal);
  if (
    !Array.isArray(row.steps) ||
    row.steps.length === 0 ||
    row.steps.length > MAX_STEPS ||
    !row.steps.every(isObject)
  ) {
    throw new TabshipError(
      "input",
      `"steps" must list 1 to ${MAX_STEPS} objects, each with "action", "args" and "observation".`,
    );
  }
  /** @type {LabelledStep[]} */
  const steps = row.steps.map((/** @type {Record<string, any>} */ step, /** @type {number} */ i) => {
    const where = `Step ${i + 1}`;
    const move = readMove(step, tools, where);
    if (move.action === FINISH && i < row.steps.length - 1)
      throw new TabshipError("input", `${where}: FINISH must come last.`);
    if (move.action !== FINISH && typeof step.observation !== "string") {
      throw new TabshipError("input", `${where} needs the tool's reply, as text in "observation".`);
    }
    const alt = [step.alt ?? []].flat().map((other) => readMove(other, tools, `${where}'s "alt"`));
    return { ...move, alt, observation: step.observation };
  });
  if (steps.at(-1)?.action !== FINISH) steps.push({ action: FINISH });
  return { ...row, goal, steps };
}
