/** Exact cosine search. The vectors are scaled to unit length once and packed, so a search is one pass over memory. */

import { TabshipError } from "../../lib/errors.js";
import { unitVector } from "../shared/unit-vector.js";

/** @param {number} rows */
const padded = (rows) => 4 * Math.ceil(rows / 4);

export class VectorIndex {
  #packed;
  #dimensions;

  /** @param {ArrayLike<number>[]} vectors */
  constructor(vectors) {
    this.size = vectors.length;
    this.#dimensions = vectors[0]?.length ?? 0;
    this.#packed = new Float32Array(padded(this.size) * this.#dimensions);
    for (const [row, vector] of vectors.entries()) this.#packed.set(this.#read(vector), row * this.#dimensions);
  }

  /**
   * The query's cosine with each vector, in their order.
   * @param {ArrayLike<number>} query
   */
  cosines(query) {
    const scores = new Float64Array(padded(this.size));
    if (this.size === 0) return scores;
    const direction = this.#read(query);
    const packed = this.#packed;
    const dimensions = this.#dimensions;
    // One sum waits on its own last addition. Four rows at a time keep the processor busy.
    for (let row = 0; row < scores.length; row += 4) {
      let first = 0;
      let second = 0;
      let third = 0;
      let fourth = 0;
      for (let i = 0, at = row * dimensions; i < dimensions; i++, at++) {
        const value = direction[i];
        first += value * packed[at];
        second += value * packed[at + dimensions];
        third += value * packed[at + 2 * dimensions];
        fourth += value * packed[at + 3 * dimensions];
      }
      scores[row] = first;
      scores[row + 1] = second;
      scores[row + 2] = third;
      scores[row + 3] = fourth;
    }
    return scores.subarray(0, this.size);
  }

  /** @param {ArrayLike<number>} vector */
  #read(vector) {
    if (vector.length === this.#dimensions) return unitVector(vector);
    throw new TabshipError(
      "input",
      `A vector has ${vector.length} dimensions and the index ${this.#dimensions}. Use one embedder for all of them.`,
    );
  }
}

/**
 * The rows with the highest scores, best first. Of equal scores, the earlier row wins.
 * @param {ArrayLike<number>} scores
 * @param {Iterable<number>} rows Those to choose among.
 * @param {number} k
 */
export function topRows(scores, rows, k) {
  /** @type {number[]} */
  const best = [];
  for (const row of rows) {
    let place = best.length;
    while (place > 0 && scores[best[place - 1]] < scores[row]) place--;
    if (place >= k) continue;
    best.splice(place, 0, row);
    if (best.length > k) best.pop();
  }
  return best;
}
