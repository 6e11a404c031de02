/** A run's figures beside their limits, and the answers that were not PyTorch's. */

import { closeness, count, difference, percent } from "../../ui/format.js";

/** @import { Limits, Metrics } from "../../lib/types.js" */

/**
 * @typedef {object} Figure
 * @property {string} name
 * @property {string} text
 * @property {string} limit Empty if it has none.
 * @property {boolean} isBeyond
 */

/**
 * @typedef {object} Measure How one kind of output is shown.
 * @property {string} meaning
 * @property {string[]} columns The names of the figures that every run shows.
 */

/** @type {Measure} */
const PROBABILITIES = {
  meaning: "Δp is the difference between their probabilities.",
  columns: ["Top answer", "Mean Δp", "Worst Δp"],
};
/** @type {Measure} */
const VALUES = {
  meaning: "The error is the difference between their values.",
  columns: ["Relative error", "Mean error", "Worst error"],
};
/** @type {Measure} */
const EMBEDDINGS = {
  meaning: "A cosine of 1 between their vectors means that both point the same way.",
  columns: ["Nearest text", "Mean cosine", "Worst cosine"],
};

/** @param {Metrics | null | undefined} metrics */
export const measureOf = (metrics) => (metrics?.embeddings ? EMBEDDINGS : metrics?.values ? VALUES : PROBABILITIES);

/** @type {(name: string, value?: number, limit?: number | null) => Figure[]} */
function atMost(name, value, limit = null) {
  if (value === undefined) return [];
  const isBeyond = limit !== null && value > limit;
  return [{ name, text: difference(value), limit: limit === null ? "" : `limit ${limit}`, isBeyond }];
}

/** @type {(name: string, value: number, spell: (value: number) => string, limit?: number | null) => Figure} */
function atLeast(name, value, spell, limit = null) {
  const isBeyond = limit !== null && value < limit;
  return { name, text: spell(value), limit: limit === null ? "" : `at least ${spell(limit)}`, isBeyond };
}

/**
 * Those of the measure's columns, and any other that has a limit.
 * @param {Metrics} metrics
 * @param {Limits} limits
 * @returns {Figure[]}
 */
export function figuresOf(metrics, limits) {
  const { agreement = 0, embeddings, values, relative_errors } = metrics;
  const agreeing = (/** @type {string} */ name) => {
    const figure = atLeast(name, agreement, percent, limits.min_agreement);
    return { ...figure, text: `${figure.text} agree` };
  };
  const errors = Object.values(relative_errors);
  const relative = errors.length > 0 ? atMost("Relative error", Math.max(...errors), limits.max_relative_error) : [];
  const all = [
    ...(embeddings
      ? [
          ...(embeddings.ranked ? [agreeing("Nearest text")] : []),
          atLeast("Mean cosine", embeddings.mean_cosine, closeness),
          atLeast("Worst cosine", embeddings.worst_cosine, closeness, limits.min_cosine),
        ]
      : values
        ? [
            ...atMost("Mean error", values.mean_diff),
            ...atMost("Worst error", values.worst_diff, limits.max_logit_diff),
          ]
        : [
            agreeing("Top answer"),
            ...atMost("Mean Δp", metrics.mean_dp, limits.max_mean_dp),
            ...atMost("Worst Δp", metrics.worst_dp, limits.max_worst_dp),
            ...atMost("Worst Δlogit", metrics.max_logit_diff, limits.max_logit_diff),
          ]),
    ...relative,
  ];
  const lead = metrics.largest_overturned_lead || embeddings?.largest_overturned_gap;
  if (lead) all.push(...atMost("Widest tie overturned", lead, limits.tie_margin));
  return all.filter(({ name, limit }) => limit || measureOf(metrics).columns.includes(name));
}

/**
 * A run can pass with some, where they were near ties.
 * @param {Metrics} metrics
 * @param {number} cases
 * @returns {string[]} Sentences.
 */
export function differencesOf({ same_texts = {}, changed_tops = 0, decisions, embeddings, ...faults }, cases) {
  /** @type {(readonly [what: string, amount: number, total: number, noun: string])[]} */
  const counts = [
    ...Object.entries(same_texts).map(([kind, same]) => /** @type {const} */ ([kind, cases - same, cases, "case"])),
    ["top answer", changed_tops, decisions, "decision"],
    ["nearest text", (embeddings?.ranked ?? 0) - (embeddings?.same_nearest ?? 0), embeddings?.ranked ?? 0, "text"],
    ["tokenizer", faults.other_tokens ?? 0, decisions, "decision"],
    ["result", (faults.unexplained ?? 0) + (faults.other_results ?? 0), cases, "case"],
  ];
  const sentences = counts
    .filter(([, amount]) => amount > 0)
    .map(([what, amount, total, noun]) => `The ${what} differed from PyTorch's in ${amount} of ${count(total, noun)}.`);
  return faults.not_finite ? [...sentences, `${count(faults.not_finite, "answer")} held NaN or infinity.`] : sentences;
}
