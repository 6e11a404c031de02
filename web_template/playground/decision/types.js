/** The types that the decision view's modules share. This module holds no code. */

/** @typedef {number | Record<string, number> | null} MinConfidence One threshold, one per bucket, or no gate. */
/** @typedef {import("../../lib/families/decision/answers.js").Answer} Answer */
/** @typedef {import("../../lib/families/decision/answers.js").Usage} Usage */
/** @typedef {import("../../lib/families/decision/answers.js").Result} Result */

/**
 * @typedef {object} Example
 * @property {string} name
 * @property {string} state_json
 * @property {string} questions_json
 * @property {MinConfidence} min_confidence
 * @property {Result} result Recorded from PyTorch.
 */

/**
 * @typedef {object} Request
 * @property {any} state
 * @property {Map<string, any>} questions
 * @property {MinConfidence} minConfidence
 * @property {boolean} scan Whether a long state is read window by window instead of being truncated.
 */

export {};
