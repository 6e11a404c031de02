/** The shapes of laya's results and of the site's examples, as far as this view reads them. This module holds no code. */

/** @typedef {number | Record<string, number> | null} MinConfidence One threshold, one per bucket, or no gate. */

/**
 * @typedef {object} Answer
 * @property {"choice" | "score" | "noul"} type
 * @property {unknown} [choice]
 * @property {number} [score] The expected level.
 * @property {number} [noul] The probability of yes.
 * @property {Record<string, number>} [probabilities]
 * @property {Record<string, string>} [legend]
 * @property {number} confidence
 * @property {number} answer_confidence
 * @property {"passed" | "abstained" | "unevaluated"} [abstention]
 * @property {number} [abstention_threshold]
 * @property {{index: number, count: number, token_start: number, token_end: number}} [window]
 */

/**
 * @typedef {object} Usage
 * @property {number} input_tokens
 * @property {number} state_tokens
 * @property {number} state_tokens_dropped
 * @property {boolean | number} truncated After a scan, the number of windows that were cut.
 * @property {string[]} truncated_questions
 * @property {Record<string, {total: number, distinct: number}>} [options]
 * @property {number} [windows]
 */

/** @typedef {{answers: Record<string, Answer>, usage: Usage}} Result */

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
