/** Puts a transcript to the graph. On the web target, bytes that the last call read are not read again. */

import { cachedFeeds } from "../cached-feeds.js";

/** @import { Cache, FamilyContext, Tensor } from "../../types.js" */

/** @typedef {{hidden: Float32Array, logits: Float32Array | null}} Reading A row for each byte. */
/** @typedef {(ids: Uint8Array, withLogits: boolean) => Promise<Reading>} Read */
/** @typedef {Reading & {ids: Uint8Array, cache: Cache}} Remembered */

/** @param {boolean} withLogits */
const outputNames = (withLogits) => (withLogits ? ["hidden", "logits"] : ["hidden"]);

/** @param {Tensor} tensor */
const floats = (tensor) => /** @type {Float32Array} */ (tensor.data);

/**
 * @param {Float32Array | null | undefined} earlier
 * @param {Tensor} later
 */
function joined(earlier, later) {
  const rows = new Float32Array((earlier?.length ?? 0) + later.data.length);
  rows.set(earlier ?? []);
  rows.set(floats(later), earlier?.length ?? 0);
  return rows;
}

/**
 * @param {FamilyContext} context
 * @returns {Read}
 */
export function createReader(context) {
  if (context.target === "web") return cachedReader(context);
  return async (ids, withLogits) => {
    const feeds = { input_ids: { data: BigInt64Array.from(ids, BigInt), dims: [1, ids.length] } };
    const { hidden, logits } = await context.run(feeds, outputNames(withLogits));
    return { hidden: floats(hidden), logits: withLogits ? floats(logits) : null };
  };
}

/**
 * @param {FamilyContext} context
 * @returns {Read}
 */
function cachedReader(context) {
  /** @type {Remembered | undefined} The marker with which every transcript opens. */
  let opening;
  /** @type {Remembered | undefined} */
  let latest;

  /**
   * @param {Remembered | null} earlier
   * @param {Uint8Array} ids
   * @param {boolean} withLogits
   * @returns {Promise<Remembered>}
   */
  async function readOn(earlier, ids, withLogits) {
    const start = earlier?.ids.length ?? 0;
    const feeds = cachedFeeds(ids.subarray(start), start);
    const { outputs, present } = await context.extend(earlier?.cache ?? null, feeds, outputNames(withLogits));
    const logits = withLogits ? joined(earlier?.logits, outputs.logits) : null;
    return { ids, cache: present, hidden: joined(earlier?.hidden, outputs.hidden), logits };
  }

  return async (ids, withLogits) => {
    opening ??= await readOn(null, Uint8Array.from(context.meta.markers.user.ids), true);
    const previous = latest;
    const continues =
      previous !== undefined &&
      previous.ids.length < ids.length &&
      (previous.logits !== null || !withLogits) &&
      previous.ids.every((id, position) => id === ids[position]);
    // Before the run if it can be, so that the run may take over its memory.
    if (!continues) {
      previous?.cache.dispose();
      latest = undefined;
    }
    latest = await readOn(continues ? previous : opening, ids, withLogits);
    previous?.cache.dispose();
    return { hidden: latest.hidden, logits: latest.logits };
  };
}
