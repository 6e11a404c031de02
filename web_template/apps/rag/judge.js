/** Judges a claim against retrieved passages. `judge` asks the model; `gate` is a pure function of what it said. */

import { TabshipError } from "../../lib/errors.js";
import { ask, probabilitiesOf } from "../shared/ask-model.js";

/** @import { Exchange, Question } from "../shared/ask-model.js" */
/** @import { Models } from "../shared/types.js" */
/** @import { Hit, PassageIndex, Search } from "./search.js" */

/** @typedef {keyof typeof PRESETS} Preset */
/** @typedef {Exchange & {claim: string, hits: Hit[]}} Judgment */
/** @typedef {{support: number, confidence: number}} Thresholds */

/** @type {Readonly<Thresholds>} */
export const DEFAULT_THRESHOLDS = Object.freeze({ support: 0.5, confidence: 0.1 });

const INSTRUCTIONS = "Going by the evidence alone, is the claim supported?";
const SUPPORTED = "the evidence states the claim or clearly implies it";

/** @type {Record<Preset, string>} */
export const PRESET_NAMES = { two: "Two options", three: "Three options", noul: "Yes or no" };

/** @satisfies {Record<string, Question>} */
export const PRESETS = {
  two: {
    type: "choice",
    instructions: INSTRUCTIONS,
    criteria: { supported: SUPPORTED, not_supported: "the evidence disagrees with the claim or does not cover it" },
  },
  three: {
    type: "choice",
    instructions: INSTRUCTIONS,
    criteria: {
      supported: SUPPORTED,
      contradicted: "the evidence says something different",
      not_mentioned: "the evidence does not cover it",
    },
  },
  noul: { type: "noul", instructions: "The evidence supports every part of the claim" },
};

/**
 * @param {string} claim
 * @param {PassageIndex} index
 * @param {Models} models
 * @param {Search & {preset?: Preset}} [options]
 * @returns {Promise<Judgment>}
 */
export async function judge(claim, index, models, { preset = "two", ...search } = {}) {
  if (!claim.trim()) throw new TabshipError("input", "The claim is empty. Write a statement to check.");
  if (!Object.hasOwn(PRESETS, preset)) {
    throw new TabshipError("input", `There is no preset "${preset}". Choose from ${Object.keys(PRESETS).join(", ")}.`);
  }
  const hits = await index.search(claim, models, search);
  if (hits.length === 0) throw new TabshipError("input", "There is no text to check the claim against. Add some.");
  const state = { claim, evidence: hits.map(({ text }) => text) };
  return { claim, hits, ...(await ask(models, state, { verdict: PRESETS[preset] })) };
}

/**
 * One minus the binary entropy in bits: 0 for a toss-up, and 1 for a certainty either way. The odds are taken relative
 * to the support threshold's, so that the toss-up is always where the verdict turns.
 * @param {number} p
 * @param {number} [support]
 */
export function confidenceOf(p, support = DEFAULT_THRESHOLDS.support) {
  const q = (p * (1 - support)) / (p * (1 - support) + (1 - p) * support);
  return q > 0 && q < 1 ? Math.max(0, 1 + q * Math.log2(q) + (1 - q) * Math.log2(1 - q)) : 1;
}

/**
 * The probabilities between which the gate holds a claim.
 * @param {Partial<Thresholds>} thresholds
 * @returns {[low: number, high: number]}
 */
export function heldBetween(thresholds) {
  const { support, confidence } = { ...DEFAULT_THRESHOLDS, ...thresholds };
  /** @param {number} sure */
  function edge(sure) {
    let unsure = support;
    for (let step = 0; step < 20; step++) {
      const middle = (sure + unsure) / 2;
      if (confidenceOf(middle, support) < confidence) unsure = middle;
      else sure = middle;
    }
    return unsure;
  }
  return [edge(0), edge(1)];
}

/**
 * @param {Pick<Judgment, "answers">} judgment
 * @param {Partial<Thresholds>} [thresholds]
 * @returns {{action: "AUTO" | "BLOCK" | "HOLD", verdict: string, supported: boolean, p: number, confidence: number}}
 */
export function gate({ answers }, thresholds) {
  const limits = { ...DEFAULT_THRESHOLDS, ...thresholds };
  const options = probabilitiesOf(answers.verdict);
  const p = options.supported ?? options.true;
  const [supported, confidence] = [p >= limits.support, confidenceOf(p, limits.support)];
  let verdict = supported ? "supported" : "not_supported";
  if (!supported && "contradicted" in options) {
    verdict = options.contradicted >= options.not_mentioned ? "contradicted" : "not_mentioned";
  }
  const action = confidence < limits.confidence ? "HOLD" : supported ? "AUTO" : "BLOCK";
  return { action, verdict, supported, p, confidence };
}
