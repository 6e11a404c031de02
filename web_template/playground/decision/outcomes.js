/** Reads the three types of answer as one shape, a list of outcomes, and compares two results by it. */

import { difference } from "../../ui/format.js";
import { textOf } from "./question-draft.js";

/** @import { Answer, Result } from "./types.js" */
/** @typedef {{label: string, probability: number, top: boolean}} Outcome */

/**
 * @param {Answer} answer
 * @param {unknown} [criteria] The question's. A plain object lists integer-like labels first; this restores the order.
 * @returns {Outcome[]} Exactly one of them is `top`.
 */
export function outcomesOf(answer, criteria) {
  const pairs = labelledProbabilities(answer, criteria);
  const highest = Math.max(...pairs.map(([, probability]) => probability));
  const leaders = pairs.filter(([, probability]) => probability === highest);
  // Rounding can produce a tie that the model did not have.
  const top = leaders.find(([label]) => label === String(answer.choice)) ?? leaders[0];
  return pairs.map((pair) => ({ label: pair[0], probability: pair[1], top: pair === top }));
}

/**
 * @param {Answer} answer
 * @param {unknown} criteria
 * @returns {[string, number][]}
 */
function labelledProbabilities({ type, noul = 0, probabilities = {}, legend = {} }, criteria) {
  if (type === "noul") return Object.entries({ Yes: noul, No: 1 - noul });
  const pairs = Object.entries(probabilities);
  if (type === "score") return pairs.map(([level, probability]) => [`${level} · ${legend[level]}`, probability]);
  const labels = criteria instanceof Map ? [...criteria.keys()] : Array.isArray(criteria) ? criteria.map(textOf) : [];
  return pairs.sort(([a], [b]) => labels.indexOf(a) - labels.indexOf(b));
}

/**
 * @param {Result} live
 * @param {Result} recorded For the same request.
 */
export function matchOf(live, recorded) {
  let agreeing = 0;
  let worstDp = 0;
  for (const [id, answer] of Object.entries(recorded.answers)) {
    const expected = outcomesOf(answer);
    const actual = outcomesOf(live.answers[id]);
    if (actual.findIndex(({ top }) => top) === expected.findIndex(({ top }) => top)) agreeing += 1;
    worstDp = Math.max(
      worstDp,
      ...expected.map(({ probability }, at) => Math.abs(probability - actual[at].probability)),
    );
  }
  const total = Object.keys(recorded.answers).length;
  const text = `${agreeing} of ${total} top answers match PyTorch's recording; worst Δp ${difference(worstDp)}.`;
  return { agrees: agreeing === total, text };
}
