/** A run's inputs, checked and joined for one write to the GPU. */

import { TabshipError } from "../../errors.js";
import { evaluate, PAST, sizeNumber } from "./plan.js";
import { spansOf } from "./spans.js";
import { CALL_LENGTH, FIRST_FEED, FIRST_SIZE, feedsOf } from "./wgsl/shader.js";

/** @import { Tensor } from "../../types.js" */
/** @import { Mask, Plan } from "./plan.js" */

/**
 * @typedef {object} Packed
 * @property {Uint32Array<ArrayBuffer>} call The uniform of that name.
 * @property {Uint32Array} sizes
 * @property {Int32Array<ArrayBuffer>} words
 * @property {Map<string, number>} starts Of each feed, in `words`.
 */

/**
 * @param {Plan} plan
 * @param {Mask[]} masks
 * @param {Record<string, Tensor>} feeds
 * @param {number} past
 * @returns {Packed}
 */
export function packFeeds(plan, masks, feeds, past) {
  const call = new Uint32Array(CALL_LENGTH);
  const [sizes, wanted] = [call.subarray(FIRST_SIZE, FIRST_FEED), feedsOf(plan)];
  sizes[PAST] = past;
  for (const { name, shape } of wanted) {
    for (const [axis, length] of shape.entries()) sizes[sizeNumber(length) ?? -1] = feeds[name].dims[axis];
  }
  const given = new Map(
    wanted.map((feed) => {
      const { data } = feeds[feed.name];
      const limit = Math.min(...feed.below.map((length) => evaluate(length, sizes)));
      const words = data instanceof BigInt64Array ? Int32Array.from(data, Number) : data;
      const count = feed.shape.map((length) => evaluate(length, sizes)).reduce((a, b) => a * b, 1);
      if (words.length !== count || (feed.below.length > 0 && words.some((index) => index < 0 || index >= limit))) {
        throw new TabshipError("input", `The model cannot take this input: its ${feed.name} is out of range.`);
      }
      return [feed, new Int32Array(words.buffer, words.byteOffset, count)];
    }),
  );
  /** @param {number | null} id */
  const marks = (id) => /** @type {Int32Array} */ (given.get(/** @type {any} */ (plan.memories[id ?? -1])));
  const spans = masks.map(({ segments, positions, askers, radius }) =>
    spansOf({ segments: marks(segments), positions: marks(positions), askers: marks(askers) }, radius),
  );
  const parts = [...given.values(), ...spans];
  const words = new Int32Array(parts.reduce((total, part) => total + part.length, 0));
  let start = 0;
  for (const [index, part] of parts.entries()) {
    words.set(part, start);
    call[FIRST_FEED + index] = start;
    start += part.length;
  }
  return { call, sizes, words, starts: new Map(wanted.map(({ name }, index) => [name, call[FIRST_FEED + index]])) };
}
