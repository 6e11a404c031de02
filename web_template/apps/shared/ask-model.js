/** Asks the decision model, and keeps the whole exchange, so that a policy can be applied again without the model. */

/** @import { Answer } from "../../lib/families/decision/answers.js" */
/** @import { Models } from "./types.js" */

/** @typedef {{type: string, instructions: string, criteria?: any}} Question */

/**
 * @typedef {object} Exchange
 * @property {any} state
 * @property {Record<string, Question>} questions
 * @property {Record<string, Answer>} answers
 * @property {boolean} truncated Whether the model saw only part of the state.
 * @property {Models["source"]} source
 * @property {number} ms
 */

/**
 * @param {Models} models
 * @param {unknown} state
 * @param {Record<string, Question>} questions
 * @returns {Promise<Exchange>}
 */
export async function ask(models, state, questions) {
  const { answers, usage, source, ms } = await models.decide(state, questions);
  return { state, questions, answers, truncated: Boolean(usage?.truncated), source, ms };
}

/**
 * A noul's are under "true" and "false".
 * @param {Answer} answer
 * @returns {Record<string, number>}
 */
export function probabilitiesOf({ noul, probabilities }) {
  return noul === undefined ? (probabilities ?? {}) : { true: noul, false: 1 - noul };
}

/**
 * The likeliest label. Of equals, the first.
 * @param {Record<string, number>} probabilities
 */
export const likeliest = (probabilities) =>
  Object.keys(probabilities).reduce((best, label) => (probabilities[label] > probabilities[best] ? label : best));
