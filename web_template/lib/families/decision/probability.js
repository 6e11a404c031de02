/** Arithmetic on probabilities. It rounds to float32 where NumPy does, so that the fourth decimal agrees. */

const { fround } = Math;

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * The index of the largest value; the earliest wins a tie.
 * @param {number[]} values
 */
export function argmax(values) {
  return values.reduce((best, value, i) => (value > values[best] ? i : best), 0);
}

/**
 * @param {number[]} logits
 * @param {number} [temperature]
 */
export function softmax(logits, temperature = 1) {
  const scaled = logits.map((logit) => fround(logit / fround(temperature)));
  const top = Math.max(...scaled);
  const weights = scaled.map((value) => fround(Math.exp(fround(value - top))));
  const total = fround(sum(weights));
  return weights.map((weight) => fround(weight / total));
}

/**
 * One minus the entropy, as a share of the most that so many options can have.
 * @param {number[]} probabilities
 */
export function concentration(probabilities) {
  if (probabilities.length < 2) return 1;
  const entropy = -fround(sum(probabilities.map((p) => fround(p * fround(Math.log(Math.max(p, 1e-12)))))));
  return Math.min(1, Math.max(0, 1 - entropy / Math.log(probabilities.length)));
}

/**
 * Python's `round(value, 4)`.
 * @param {number} value
 */
export function round4(value) {
  // toFixed also works on the exact value, but sends ties up. In binary, only odd multiples of 1/32 are ties.
  if (Math.abs((value * 32) % 2) === 1) return (2 * Math.round(value * 5000)) / 10000;
  return Number(value.toFixed(4));
}
