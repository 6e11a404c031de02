/** The types that the agent view's modules share. This module holds no code. */

/** @typedef {import("../../lib/families/agent/planner.js").Step} Step */
/** @typedef {import("../../lib/families/agent/planner.js").PlanStep} PlanStep */
/** @typedef {import("../../lib/families/agent/planner.js").Plan} Plan */
/** @typedef {import("../../lib/families/agent/tools/definitions.js").Tool} Tool */

/**
 * @typedef {object} Example
 * @property {string} name
 * @property {string} state_json The prompt.
 * @property {Step & {plan: PlanStep[], stop: Plan["stop"]}} result Recorded from PyTorch.
 */

/**
 * The results that the person has typed, by the index of their step. Each holds only for the call that it answered.
 * @typedef {Map<number, {call: string | null, text: string}>} TypedResults
 */

/**
 * @typedef {object} Request
 * @property {string} prompt
 * @property {number} maxSteps
 */

export {};
