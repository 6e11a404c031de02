/** A small cache for work on short texts, which recur. */

const MAX_ENTRIES = 20_000;
// V8 copies a part of a string only up to this length. A longer key would keep the whole input alive.
export const MAX_KEY_LENGTH = 12;

/**
 * @template T
 * @param {(text: string) => T} work
 * @returns {(text: string) => T}
 */
export function remembering(work) {
  /** @type {Map<string, T>} */
  const results = new Map();
  return (text) => {
    if (text.length > MAX_KEY_LENGTH) return work(text);
    let result = results.get(text);
    if (result === undefined) {
      if (results.size === MAX_ENTRIES) results.clear();
      result = work(text);
      results.set(text, result);
    }
    return result;
  };
}
