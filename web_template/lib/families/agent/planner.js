/** The loop from a prompt to a plan. It runs in the caller's thread, so that the caller's tools can run between steps. */

import { TabshipError } from "../../errors.js";
import { dumps } from "../../python-json.js";
import { knownOptions } from "../arguments.js";
import { simulatedResult } from "./transcript.js";

/** @import { Span } from "./arguments/filling.js" */
/** @import { Value } from "./transcript.js" */

/**
 * @typedef {object} Step
 * @property {string} route `text` is an abstention. The others do not restrict the choice of tool.
 * @property {string | null} tool
 * @property {Record<string, Value>} arguments
 * @property {string[]} missing The required arguments for which no valid value was found. One within an object
 *   or a list goes by its path, such as `trip.stops.0.city`, here and in `spans`.
 * @property {string | null} call In the canonical form; null unless there is a tool and nothing is missing.
 * @property {Record<string, Span & {by: string}>} spans Where each argument stands, in UTF-16 units, and what found it.
 * @property {Record<string, number>} routes Probabilities.
 * @property {{name: string, score: number}[]} tools The best five. A score is a cosine, not a probability.
 */

/** @typedef {Step & {result: string | null}} PlanStep The result is null when the call is incomplete. */

/**
 * @typedef {object} Plan
 * @property {PlanStep[]} steps
 * @property {"done" | "limit" | "length" | "incomplete"} stop
 * @property {Step | null} last The abstention that ended the plan, if one did.
 */

/**
 * @typedef {object} PlanOptions
 * @property {number} [maxSteps] Four by default.
 * @property {(step: Step, index: number) => unknown} [execute] Carries out a complete call, and gives its result or
 *   a promise of it: a string as it is, `undefined` for the simulated result, and anything else as JSON.
 */

const MAX_STEPS = 4;

/** @param {unknown} value */
function kindOf(value) {
  if (value === null || value === undefined) return String(value);
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

/** @param {unknown} prompt */
export function readPrompt(prompt) {
  if (typeof prompt === "string") return prompt;
  throw new TabshipError("input", `The prompt must be a string, not ${kindOf(prompt)}.`);
}

/**
 * @param {unknown} options An object or a Map, in which null stands for an option that was not given.
 * @param {(keyof PlanOptions)[]} known The options that this call takes.
 * @returns {PlanOptions & {maxSteps: number}}
 */
export function readOptions(options, known) {
  const isRecord = typeof (options ?? {}) === "object" && !Array.isArray(options) && !(options instanceof Map);
  const given = knownOptions(isRecord ? new Map(Object.entries(options ?? {})) : options, known);
  const maxSteps = given.get("maxSteps") ?? MAX_STEPS;
  if (!Number.isInteger(maxSteps) || maxSteps < 1) {
    const shown = typeof maxSteps === "number" ? maxSteps : kindOf(maxSteps);
    throw new TabshipError("input", `maxSteps cannot be ${shown}; give a whole number of 1 or more.`);
  }
  const execute = given.get("execute") ?? undefined;
  if (execute !== undefined && typeof execute !== "function") {
    throw new TabshipError("input", `execute cannot be ${kindOf(execute)}; give a function of the step.`);
  }
  return { maxSteps, execute };
}

/**
 * @param {(history: PlanStep[]) => Promise<Step | null>} takeStep Null when the history has outgrown the model.
 * @param {PlanOptions & {maxSteps: number}} options
 * @returns {Promise<Plan>}
 */
export async function rollOut(takeStep, { maxSteps, execute }) {
  /** @type {PlanStep[]} */
  const steps = [];
  while (steps.length < maxSteps) {
    const step = await takeStep(steps);
    if (step === null) return { steps, stop: "length", last: null };
    if (step.tool === null) return { steps, stop: "done", last: step };
    if (step.call === null) return { steps: [...steps, { ...step, result: null }], stop: "incomplete", last: null };
    // A copy, because the later steps are framed from this one.
    let result = await execute?.(structuredClone(step), steps.length);
    if (result === undefined) result = simulatedResult(step.tool, step.arguments);
    steps.push({ ...step, result: typeof result === "string" ? result : dumps(result) });
  }
  return { steps, stop: "limit", last: null };
}
