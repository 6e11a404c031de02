/** What a decoder's graph for the web target takes besides its cache. */

/**
 * @param {ArrayLike<number>} ids The new tokens.
 * @param {number} start The first one's position.
 * @returns {Record<string, import("../types.js").Tensor>}
 */
export function cachedFeeds(ids, start) {
  const positions = Array.from(ids, (_, index) => start + index);
  const [dims, end] = [[1, ids.length], start + ids.length];
  return {
    input_ids: { data: Int32Array.from(ids), dims },
    rotary_positions: { data: BigInt64Array.from(positions, BigInt), dims },
    positions: { data: Float32Array.from(positions), dims },
    last_position: { data: Int32Array.of(end - 1), dims: [1] },
    total_length: { data: Int32Array.of(end), dims: [1] },
  };
}
