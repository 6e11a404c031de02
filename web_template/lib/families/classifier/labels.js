/** Turns a classifier's logits into its labels and scores, as `transformers` does for each kind of problem. */

import { argmax, softmax } from "../decision/probability.js";
import { usageOf } from "../text/encoding.js";

/** @import { Decision } from "../../types.js" */
/** @import { Encoded, Usage } from "../text/encoding.js" */
/** @import { TextMeta } from "../text/meta.js" */

/** @typedef {{entailment: number, contradiction: number}} Nli Indices into `labels`. */

/**
 * @typedef {object} OwnMeta
 * @property {string[]} labels
 * @property {"single_label" | "multi_label" | "regression"} problem
 * @property {boolean} pairs Whether it was probably trained on pairs of texts.
 * @property {Nli | null} nli
 * @property {"sigmoid" | "tanh" | null} [activation] What a regression's outputs go through to become its scores.
 * @property {boolean} [whole_hypothesis] Whether a question's pair that is too long loses only from its premise.
 * @property {boolean} [ranks_by_sigmoid] Whether `rank` takes a sigmoid in place of `activation`.
 */

/** @typedef {TextMeta & OwnMeta} Meta */
/** @typedef {string | [text: string, pair: string]} TextOrPair */

/**
 * @typedef {object} Classification
 * @property {string | string[] | null} label The likeliest; for multi-label, all at 0.5 or more; for regression, null.
 * @property {Record<string, number>} scores By label: its probability, or a regression's value.
 * @property {Usage} usage
 */

/**
 * @typedef {object} Problem
 * @property {(logits: number[]) => number[]} scores
 * @property {(logits: number[], labels: string[]) => Classification["label"]} label
 * @property {(logits: number[], labels: string[]) => Pick<Decision, "name" | "logits" | "probabilities">[]} decisions
 */

/** @param {number} logit */
const againstZero = (logit) => softmax([0, logit]);

/** @type {Readonly<Record<NonNullable<Meta["activation"]>, (logit: number) => number>>} */
export const ACTIVATIONS = Object.freeze({ sigmoid: (logit) => againstZero(logit)[1], tanh: Math.tanh });

/** @type {Readonly<Record<Meta["problem"], Problem>>} */
const PROBLEMS = Object.freeze({
  single_label: {
    scores: (logits) => softmax(logits),
    label: (logits, labels) => labels[argmax(logits)],
    decisions: (logits) => [{ name: "label", logits, probabilities: softmax(logits) }],
  },
  multi_label: {
    scores: (logits) => logits.map((logit) => againstZero(logit)[1]),
    label: (logits, labels) => labels.filter((_, i) => logits[i] >= 0),
    decisions: (logits, labels) =>
      logits.map((logit, i) => ({ name: labels[i], logits: [0, logit], probabilities: againstZero(logit) })),
  },
  regression: {
    scores: (logits) => logits,
    label: () => null,
    decisions: (logits) => [{ name: "value", logits, probabilities: [] }],
  },
});

/**
 * @param {Encoded} text
 * @param {number[]} logits
 * @param {Meta} meta
 * @returns {Classification}
 */
export function toClassification(text, logits, { problem, labels, activation }) {
  const { scores, label } = PROBLEMS[problem];
  const values = activation ? logits.map(ACTIVATIONS[activation]) : scores(logits);
  return {
    label: label(logits, labels),
    scores: Object.fromEntries(values.map((score, i) => [labels[i], score])),
    usage: usageOf([text]),
  };
}

/**
 * @param {Encoded} text
 * @param {number[]} logits
 * @param {Meta} meta
 * @returns {Decision[]}
 */
export function toDecisions({ tokens }, logits, { problem, labels }) {
  return PROBLEMS[problem].decisions(logits, labels).map((decision) => ({ ...decision, tokens, extras: {} }));
}
