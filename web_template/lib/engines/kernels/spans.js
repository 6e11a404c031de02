/** Which keys a few neighbouring queries may see at most, so that attention need visit no others. */

export const SPAN_QUERIES = 4;

/**
 * @param {{segments: Int32Array, positions?: Int32Array, askers?: Int32Array}} marks As in a plan's `Mask`.
 * @param {number} radius
 * @returns {Int32Array} For each `SPAN_QUERIES` queries, the first key and the one past the last.
 */
export function spansOf({ segments, positions, askers }, radius) {
  const count = segments.length;
  /** @type {Map<number, {first: number, last: number}>} */
  const extents = new Map();
  // Positions may repeat within a segment. The highest so far and the lowest from here on never fall, so can be searched.
  const [highest, lowest] = [0, 0].map(() => (positions ? positions.slice() : new Int32Array(count)));
  for (let token = 0; token < count; token++) {
    const extent = extents.get(segments[token]);
    if (extent) extent.last = token;
    else extents.set(segments[token], { first: token, last: token });
  }
  const isInRuns = [...extents.values()].reduce((total, { first, last }) => total + last + 1 - first, 0) === count;
  for (let token = 1, back = count - 2; token < count; token++, back--) {
    if (segments[token] === segments[token - 1]) highest[token] = Math.max(highest[token], highest[token - 1]);
    if (segments[back] === segments[back + 1]) lowest[back] = Math.min(lowest[back], lowest[back + 1]);
  }

  const queries = askers?.length ?? count;
  const spans = new Int32Array(2 * Math.ceil(queries / SPAN_QUERIES)).map((_, index) => (index % 2 ? 0 : count));
  for (let query = 0; query < queries; query++) {
    const [token, at] = [askers?.[query] ?? query, 2 * Math.floor(query / SPAN_QUERIES)];
    let { first, last: end } = /** @type {{first: number, last: number}} */ (extents.get(segments[token]));
    end++;
    if (positions && isInRuns) {
      first = firstAbove(highest, positions[token] - radius - 1, first, token);
      end = firstAbove(lowest, positions[token] + radius, token, end);
    }
    spans[at] = Math.min(spans[at], first);
    spans[at + 1] = Math.max(spans[at + 1], end);
  }
  return spans;
}

/** @type {(rising: Int32Array, bound: number, from: number, to: number) => number} Or `to`, if none is. */
function firstAbove(rising, bound, from, to) {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rising[middle] > bound) high = middle;
    else low = middle + 1;
  }
  return low;
}
