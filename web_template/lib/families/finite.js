/** Finds an output that is not a number, and words the error for it. */

import { TabshipError } from "../errors.js";

/** @param {string} subject What the output was for, such as "question 3". */
export function notFinite(subject) {
  return new TabshipError(
    "backend",
    `The model gave NaN or an infinity for ${subject}. This usually means that 16-bit arithmetic overflowed; ` +
      'load it with compute: "fp32" or backend: "wasm".',
  );
}

/**
 * @param {number[][]} rows One for each of a call's texts.
 * @returns {number[][]} The same.
 */
export function requireFinite(rows) {
  const broken = rows.findIndex((row) => !row.every(Number.isFinite));
  if (broken < 0) return rows;
  throw notFinite(rows.length === 1 ? "this text" : `the text at index ${broken}`);
}

/** @param {Float32Array} values */
export function areFinite(values) {
  let sum = 0;
  // A plain loop, since `every` would take a millisecond for each token of a reply.
  for (let i = 0; i < values.length; i++) sum += values[i];
  return Number.isFinite(sum);
}
