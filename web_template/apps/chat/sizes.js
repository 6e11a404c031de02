/** The ways in which a site's chat models can be loaded, what each needs, and which one suits a device. */

/** @import { Backend, Weights } from "../../lib/types.js" */

/**
 * @typedef {object} Size
 * @property {string} model
 * @property {string} variant
 * @property {Weights} weights
 * @property {Backend} backend
 * @property {boolean} failed Whether the variant failed the site's gate.
 * @property {number} downloadBytes
 * @property {number} loadedBytes The memory that it holds before any text.
 * @property {number} bytesPerToken Of a KV cache.
 * @property {number} maxTokens
 */

// Four bits cost a small model much of its sense, and more than eight gain it little for their download.
const VARIANTS_BEST_FIRST = ["int8", "fp16", "fp32", "int6", "int4"];
const SHORTER_CONTEXTS = [2048, 1024];

/**
 * A model keeps caches of up to `maxTokens` in all, and a step copies the one that it extends.
 * @param {Size} size
 * @param {number} contextTokens
 */
export const neededBytes = ({ loadedBytes, bytesPerToken, maxTokens }, contextTokens) =>
  loadedBytes + bytesPerToken * (maxTokens + contextTokens);

/**
 * The longest conversation that fits, or else the shortest that is of any use.
 * @param {Size} size
 * @param {number} allowedBytes
 */
export function contextFor(size, allowedBytes) {
  const lengths = [size.maxTokens, ...SHORTER_CONTEXTS.filter((tokens) => tokens < size.maxTokens)];
  return lengths.find((tokens) => neededBytes(size, tokens) <= allowedBytes) ?? Math.min(...lengths);
}

/**
 * @param {Size} size
 * @param {number} allowedBytes
 */
export const fits = (size, allowedBytes) => neededBytes(size, contextFor(size, allowedBytes)) <= allowedBytes;

/**
 * The site's order of models comes first, so its owner can put a larger one before a smaller.
 * @param {Size[]} sizes
 */
export function bestFirst(sizes) {
  const models = sizes.map(({ model }) => model);
  return sizes.toSorted(
    (a, b) =>
      Number(a.failed) - Number(b.failed) ||
      models.indexOf(a.model) - models.indexOf(b.model) ||
      VARIANTS_BEST_FIRST.indexOf(a.variant) - VARIANTS_BEST_FIRST.indexOf(b.variant) ||
      b.loadedBytes - a.loadedBytes,
  );
}

/**
 * The best size that fits and is below any that has ended this device's tab, or else the smallest.
 * @param {Size[]} sizes
 * @param {number} allowedBytes
 * @param {number} [fatalBytes] The `loadedBytes` of the smallest load that ended the tab.
 */
export function pickSize(sizes, allowedBytes, fatalBytes = Infinity) {
  const sound = sizes.every(({ failed }) => failed) ? sizes : sizes.filter(({ failed }) => !failed);
  const safe = sound.filter(({ loadedBytes }) => loadedBytes < fatalBytes);
  const pool = bestFirst(safe.length > 0 ? safe : sound);
  const [smallest] = pool.toSorted((a, b) => a.loadedBytes - b.loadedBytes);
  return (safe.length > 0 && pool.find((size) => fits(size, allowedBytes))) || smallest;
}
