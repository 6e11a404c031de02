/** The main figures of a comparison with PyTorch, for the page to show. Only `tabship check` gives a verdict. */

import { cosine } from "../../lib/cosine.js";

/** @import { Metrics } from "../../lib/types.js" */

/**
 * @typedef {object} Decision
 * @property {string} name
 * @property {number[]} tokens
 * @property {number[]} [logits]
 * @property {number[]} [probabilities]
 * @property {number[]} [vector]
 */
/** @typedef {{decisions: Decision[], texts?: Record<string, string>, is_too_long?: boolean}} Outcome */

// Options with the same tokens have the same probability but for fp32's last bit.
const EQUAL_PROBABILITY = 1e-6;

/** @param {number[]} numbers */
const topOf = (numbers) => numbers.indexOf(Math.max(...numbers));
/** @type {(a: number[], b: number[]) => number} */
const largestGap = (a, b) => Math.max(...a.map((value, index) => Math.abs(value - b[index])));
/** @param {Decision} decision */
const numbersOf = ({ vector, probabilities, logits }) =>
  [vector, probabilities, logits].find((row) => row?.length) ?? [];

export class Agreement {
  #counts = { decisions: 0, not_finite: 0, other_tokens: 0, changed_tops: 0, unexplained: 0 };
  /** @type {Record<string, number>} */
  #sameTexts = {};
  /** @type {number[]} For each decision: its Δp, its Δvalue, or 1 − cosine. */
  #errors = [];
  #widestLead = 0;
  /** @type {Decision | undefined} All are of one kind. */
  #first;

  /** @type {(expected: Outcome, found: Outcome) => void} */
  add(expected, found) {
    if (found.is_too_long) return;
    // Once a decision has gone another way, those that follow may be about something else.
    let hasParted = false;
    let isOffCourse = expected.decisions.length !== found.decisions.length;
    for (const [index, wanted] of expected.decisions.entries()) {
      const got = found.decisions[index];
      const isSame = got?.name === wanted.name && numbersOf(got).length === numbersOf(wanted).length;
      isOffCourse ||= !isSame;
      if (!isSame || (hasParted && String(got.tokens) !== String(wanted.tokens))) break;
      hasParted = this.#compare(wanted, got) || hasParted;
    }
    for (const [kind, text] of Object.entries(expected.texts ?? {})) {
      this.#sameTexts[kind] = (this.#sameTexts[kind] ?? 0) + Number(found.texts?.[kind] === text);
      isOffCourse ||= found.texts?.[kind] !== text;
    }
    this.#counts.unexplained += Number(isOffCourse && !hasParted);
  }

  /** @returns {Metrics} */
  get metrics() {
    const [counts, errors] = [this.#counts, this.#errors];
    const mean = errors.reduce((total, error) => total + error, 0) / Math.max(errors.length, 1);
    const worst = errors.reduce((most, error) => Math.max(most, error), 0);
    const shared = { ...counts, same_texts: this.#sameTexts, relative_errors: {} };
    if (this.#first?.vector?.length) {
      return { ...shared, embeddings: { mean_cosine: 1 - mean, worst_cosine: 1 - worst, ranked: 0, same_nearest: 0 } };
    }
    if (!this.#first?.probabilities?.length) return { ...shared, values: { mean_diff: mean, worst_diff: worst } };
    const agreement = (errors.length - counts.changed_tops) / counts.decisions;
    return { ...shared, agreement, mean_dp: mean, worst_dp: worst, largest_overturned_lead: this.#widestLead };
  }

  /** @type {(wanted: Decision, got: Decision) => boolean} Whether it went another way. */
  #compare(wanted, got) {
    const [expected, found] = [numbersOf(wanted), numbersOf(got)];
    this.#first ??= wanted;
    this.#counts.decisions++;
    this.#counts.other_tokens += Number(String(wanted.tokens) !== String(got.tokens));
    if (!found.every(Number.isFinite)) {
      this.#counts.not_finite++;
      return true;
    }
    this.#errors.push(wanted.vector?.length ? Math.max(1 - cosine(expected, found), 0) : largestGap(expected, found));
    if (!wanted.probabilities?.length) return false;
    const [top, runnerUp = 0] = expected.toSorted((a, b) => b - a);
    if (top - expected[topOf(found)] > EQUAL_PROBABILITY) {
      this.#counts.changed_tops++;
      this.#widestLead = Math.max(this.#widestLead, top - runnerUp);
    }
    return topOf(found) !== topOf(expected);
  }
}
