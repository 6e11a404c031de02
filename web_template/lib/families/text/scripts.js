/** Flags text that a model's `--scripts` leaves out. Such text gets other tokens than in PyTorch. */

/**
 * @param {unknown} value A text, or data with texts in it.
 * @param {number[]} edges The code points at which the covered ranges begin and end, in turn.
 * @returns {boolean}
 */
function isCovered(value, edges) {
  if (value instanceof Map || Array.isArray(value)) return [...value].every((part) => isCovered(part, edges));
  if (typeof value !== "string") return true;
  return [...new Set(value)].every((character) => {
    const point = /** @type {number} */ (character.codePointAt(0));
    return edges.findIndex((edge) => edge > point) % 2 === 1;
  });
}

/**
 * @template {{usage: object} | null} Result
 * @param {Result} result
 * @param {{scripts?: {edges: number[]} | null}} meta
 * @param {unknown[]} inputs
 * @returns {Result}
 */
export function flagged(result, { scripts }, ...inputs) {
  if (!result || !scripts) return result;
  return { ...result, usage: { ...result.usage, other_scripts: !isCovered(inputs, scripts.edges) } };
}
