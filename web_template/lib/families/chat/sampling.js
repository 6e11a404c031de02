/** Picks the next token from the logits. */

/** @import { Settings } from "./options.js" */

/**
 * The ids of the highest logits, in order. Of equal ones, the lower id comes first.
 * @param {Float32Array} logits
 * @param {number} count
 */
export function likeliest(logits, count) {
  if (count > 256)
    return Array.from(logits.keys())
      .sort((a, b) => logits[b] - logits[a])
      .slice(0, count);
  /** @type {number[]} */
  const best = [];
  let floor = Number.NEGATIVE_INFINITY;
  for (let id = 0; id < logits.length; id++) {
    if (!(logits[id] > floor)) continue;
    best.splice(best.findLastIndex((other) => logits[other] >= logits[id]) + 1, 0, id);
    if (best.length > count) best.pop();
    if (best.length === count) floor = logits[best[count - 1]];
  }
  return best;
}

/**
 * @param {Float32Array} logits
 * @param {number} count
 * @param {(id: number) => boolean} isAllowed
 */
function likeliestAllowed(logits, count, isAllowed) {
  const allowed = likeliest(logits, count).filter(isAllowed);
  if (allowed.length > 0) return allowed;
  // Asking about a token costs far more than ranking it, so the search ends at the first that will do.
  const first = likeliest(logits, logits.length).find(isAllowed);
  return first === undefined ? [] : [first];
}

/**
 * Numbers from 0 up to 1: a counter through an integer hash, so that neighbouring seeds share nothing.
 * @param {number} seed
 */
function randomNumbers(seed) {
  let counter = seed | 0;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/**
 * Each setting means what it does in transformers, and they apply in the same order.
 * @param {Pick<Settings, "temperature" | "topK" | "topP" | "repetitionPenalty" | "seed">} settings
 * @returns {(logits: Float32Array, seen: number[], isAllowed?: (id: number) => boolean) => number | undefined} It
 *   changes `logits`, and gives nothing if no token is allowed.
 */
export function createSampler({ temperature, topK, topP, repetitionPenalty, seed }) {
  const random = randomNumbers(seed);
  return (logits, seen, isAllowed = () => true) => {
    for (const id of repetitionPenalty === 1 ? [] : new Set(seen)) {
      logits[id] *= logits[id] > 0 ? 1 / repetitionPenalty : repetitionPenalty;
    }
    const ids = likeliestAllowed(logits, temperature > 0 ? topK : 1, isAllowed);
    if (ids.length < 2) return ids[0];
    let total = 0;
    const running = ids.map((id) => {
      total += Math.exp((logits[id] - logits[ids[0]]) / temperature);
      return total;
    });
    const drawn = random() * /** @type {number} */ (running.find((sum) => sum >= topP * total));
    return ids[running.findIndex((sum) => sum > drawn)];
  };
}
