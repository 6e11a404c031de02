/** Picks the next token from the logits. */

/** @import { Settings } from "./options.js" */

/** @typedef {Pick<Settings, "temperature" | "topK" | "topP" | "cutoffs">} Sampling */
/** @typedef {{id: number, p: number}[]} Odds The likeliest first. */

// transformers looks no further for `top_h`.
const TOP_H_TOKENS = 100;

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
 * From 0 up to 1: a counter through an integer hash, so that neighbouring seeds share nothing.
 * @type {(seed: number, index: number) => number}
 */
function randomNumber(seed, index) {
  const counter = ((seed | 0) + Math.imul(index + 1, 0x9e3779b9)) | 0;
  let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** @type {(odds: Odds) => Odds} So that they add up to 1. */
function rescaled(odds) {
  const total = odds.reduce((sum, { p }) => sum + p, 0);
  return odds.map(({ id, p }) => ({ id, p: p / total }));
}

/** @param {number} p */
const surprise = (p) => (p > 0 ? -p * Math.log(p) : 0);

/** @param {Odds} odds */
const entropyOf = (odds) => odds.reduce((sum, { p }) => sum + surprise(p), 0);

/** @type {(odds: Odds, isEnough: (sum: number) => boolean, share?: (p: number) => number) => number} */
function countUntil(odds, isEnough, share = Number) {
  let sum = 0;
  const last = odds.findIndex(({ p }) => {
    sum += share(p);
    return isEnough(sum);
  });
  return last < 0 ? odds.length : last;
}

/** @type {(odds: Odds, least: number) => Odds} */
const above = (odds, least) => rescaled(odds.filter(({ p }) => p >= Math.min(least, odds[0].p)));

/**
 * The tokens that may be drawn. Each setting means what it does in transformers, and they apply in the same order.
 * @param {Float32Array} scores
 * @param {Sampling} sampling
 * @param {(id: number) => boolean} [isAllowed]
 * @returns {Odds}
 */
export function oddsOf(scores, { temperature, topK, topP, cutoffs }, isAllowed = () => true) {
  const { top_h: topH, min_p: minP, typical_p: mass = 1, epsilon_cutoff: epsilon = 0, eta_cutoff: eta = 0 } = cutoffs;
  const ids = likeliestAllowed(scores, temperature > 0 ? (topH ? TOP_H_TOKENS : topK) : 1, isAllowed);
  if (ids.length < 2) return ids.map((id) => ({ id, p: 1 }));
  let odds = rescaled(ids.map((id) => ({ id, p: Math.exp((scores[id] - scores[ids[0]]) / temperature) })));
  if (topH) {
    const most = topH * entropyOf(odds);
    odds = rescaled(odds.slice(0, Math.min(countUntil(odds, (sum) => sum > most, surprise) || 1, topK)));
  }
  if (topP < 1) odds = rescaled(odds.slice(0, countUntil(odds, (sum) => sum >= topP) + 1));
  if (minP) odds = above(odds, minP * odds[0].p);
  if (mass < 1) {
    const entropy = entropyOf(odds);
    /** @param {{p: number}} token */
    const oddity = ({ p }) => Math.abs(-Math.log(p) - entropy);
    const typical = odds.toSorted((a, b) => oddity(a) - oddity(b));
    const edge = typical[countUntil(typical, (sum) => sum >= mass)] ?? typical[typical.length - 1];
    odds = rescaled(odds.filter((token) => oddity(token) <= oddity(edge)));
  }
  if (epsilon > 0 && epsilon < 1) odds = above(odds, epsilon);
  if (eta > 0 && eta < 1) odds = above(odds, Math.min(eta, Math.sqrt(eta) * Math.exp(-entropyOf(odds))));
  return odds;
}

/** @param {Sampling & {seed: number}} settings */
export function createSampler(settings) {
  let draws = 0;
  return {
    /** @type {(scores: Float32Array, isAllowed?: (id: number) => boolean) => number | undefined} If any is allowed. */
    sample(scores, isAllowed) {
      const odds = oddsOf(scores, settings, isAllowed);
      if (odds.length < 2) return odds[0]?.id;
      const drawn = randomNumber(settings.seed, draws++);
      return (odds[countUntil(odds, (sum) => sum > drawn)] ?? odds[0]).id;
    },

    /** @param {number} count */
    nextDraws: (count) => Array.from({ length: count }, (_, index) => randomNumber(settings.seed, draws + index)),
  };
}
