/** The heads' arithmetic, in double precision. */

/** @typedef {{weight: Float64Array[], bias: Float64Array}} Affine */

/** @param {number[][]} rows */
export function toMatrix(rows) {
  return rows.map((row) => new Float64Array(row));
}

/**
 * @param {Float64Array} vector
 * @param {Float32Array | Float64Array} values
 * @param {number} [offset] Where the other vector begins in `values`.
 */
export function dot(vector, values, offset = 0) {
  let total = 0;
  for (let i = 0; i < vector.length; i++) total += vector[i] * values[offset + i];
  return total;
}

/**
 * @param {Affine} layer
 * @param {Float64Array} input
 */
export function project({ weight, bias }, input) {
  return bias.map((offset, row) => dot(weight[row], input) + offset);
}

/**
 * A zero vector stays zero.
 * @param {Float64Array} vector
 */
export function unit(vector) {
  const norm = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / norm);
}

/** @param {number[]} scores */
export function softmax(scores) {
  const top = Math.max(...scores);
  const weights = scores.map((score) => Math.exp(score - top));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => weight / total);
}
