/** Says whether a backend's numbers for the stored probe are right but for rounding. */

/** @import { Compute } from "../types.js" */

/** @typedef {(expected: number[], found: number[], compute: Compute) => {miss: number, allowed: number}} Measure */
/** @typedef {{subject: string, measure: Measure}} ProbeRule */

// Rounding stays well inside these shares. A faulty kernel misses by about the whole.
const SHARE_OF_SPREAD = Object.freeze({ fp32: 0.02, fp16: 0.2 });
const SHARE_OF_LENGTH = Object.freeze({ fp32: 0.01, fp16: 0.1 });
// A value can lie near zero by chance, while the terms that were rounded on the way to it did not.
const SMALLEST_VALUE = 0.1;

/**
 * @param {number} smallestLength
 * @returns {Measure}
 */
const byDistance = (smallestLength) => (expected, found, compute) => ({
  miss: Math.hypot(...expected.map((value, i) => value - found[i])),
  allowed: SHARE_OF_LENGTH[compute] * Math.max(smallestLength, Math.hypot(...expected)),
});

/** @type {ProbeRule} Only the differences between logits matter, so a miss is set against their spread, or 1. */
export const LOGITS = {
  subject: "logits",
  measure: (expected, found, compute) => ({
    miss: Math.max(...expected.map((logit, i) => Math.abs(logit - found[i]))),
    allowed: SHARE_OF_SPREAD[compute] * Math.max(1, Math.max(...expected) - Math.min(...expected)),
  }),
};

/** @type {ProbeRule} Outputs that each mean something alone, and of which there may be one, have no spread. */
export const VALUES = { subject: "output", measure: byDistance(SMALLEST_VALUE) };

/** @type {ProbeRule} Each component of a long unit vector is small, even when the vector points elsewhere. */
export const VECTOR = { subject: "embedding", measure: byDistance(0) };

/**
 * @param {ProbeRule} rule
 * @param {number[]} expected
 * @param {number[]} found
 * @param {Compute} compute
 * @returns {string | null} What is wrong, if anything is.
 */
export function probeFault({ subject, measure }, expected, found, compute) {
  const { miss, allowed } = measure(expected, found, compute);
  if (miss <= allowed) return null;
  return `its ${subject} missed the stored probe by ${miss.toPrecision(2)}, where ${allowed.toPrecision(2)} is allowed.`;
}
