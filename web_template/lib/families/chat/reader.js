/** Puts a sequence to the graph. It keeps a few caches on the device, and reads only what none of them holds. */

import { int64 } from "../batches.js";
import { cachedFeeds } from "../cached-feeds.js";
import { Lookahead } from "./lookahead.js";
import { sharedLength } from "./prompt.js";

/** @import { Cache, FamilyContext, Tensor } from "../../types.js" */

/** @import { Outlook, Reading } from "./lookahead.js" */

/** @typedef {{ids: number[], cache: Cache, lasting: boolean}} Kept One that is not lasting gives way to its successor. */

// Bounds both attention's memory and the wait of a call that is cancelled.
const CHUNK_TOKENS = 256;
// Enough for two conversations to alternate, as a planner's and a speaker's do.
const MAX_KEPT = 5;
// A shorter beginning is read again sooner than a run of its own would take.
const MIN_LASTING_TOKENS = 32;

/**
 * @param {number[]} ids
 * @param {number} start
 * @returns {Record<string, Tensor>}
 */
function portableFeeds(ids, start) {
  const positions = ids.map((_, index) => start + index);
  return { input_ids: int64(ids, [1, ids.length]), position_ids: int64(positions, [1, ids.length]) };
}

export class Reader {
  #context;
  /** @type {Kept[]} The least recently used first. */
  #kept = [];
  #lookahead = new Lookahead();

  /** @param {Pick<FamilyContext, "meta" | "target" | "extend" | "ahead">} context */
  constructor(context) {
    this.#context = context;
  }

  /**
   * How many of `ids` need no reading.
   * @param {number[]} ids
   */
  known(ids) {
    return this.#longestBefore(ids)?.ids.length ?? 0;
  }

  /**
   * One run of the graph.
   * @param {number[]} ids The whole sequence.
   * @param {number} [lasting] So many of them are likely to begin later sequences too.
   * @param {() => Outlook} [outlook] Lets the engine go on to the tokens that are likely to follow.
   * @returns {Promise<Float32Array | null>} The logits after the last, or null if there is more to read.
   */
  async readOn(ids, lasting = 0, outlook) {
    const { meta } = this.#context;
    const earlier = this.#longestBefore(ids);
    const start = earlier?.ids.length ?? 0;
    const pause = lasting >= start + MIN_LASTING_TOKENS ? lasting : ids.length;
    // A chunk leaves enough of a lasting beginning for the next to pause at its end.
    const most = pause === lasting ? pause - MIN_LASTING_TOKENS : pause;
    const end = pause - start <= CHUNK_TOKENS ? pause : Math.min(start + CHUNK_TOKENS, most);
    const { logits, present } = await this.#run(earlier?.cache ?? null, ids.slice(0, end), start, outlook);
    this.#keep({ ids: ids.slice(0, end), cache: present, lasting: end === lasting }, earlier);
    return end < ids.length ? null : logits.subarray(0, meta.token_count);
  }

  /**
   * @param {number[]} ids
   * @param {number} [lasting]
   * @returns {Promise<Float32Array>}
   */
  async read(ids, lasting) {
    return (await this.readOn(ids, lasting)) ?? this.read(ids, lasting);
  }

  forget() {
    this.#lookahead.drop();
    for (const { cache } of this.#kept.splice(0)) cache.dispose();
  }

  /** @type {(past: Cache | null, ids: number[], start: number, outlook?: () => Outlook) => Promise<Reading>} */
  async #run(past, ids, start, outlook) {
    const { target, extend, ahead } = this.#context;
    const [fresh, extendAhead] = [ids.slice(start), ahead()];
    const guessed = this.#lookahead.take(past, fresh);
    if (guessed) return guessed;
    if (outlook && extendAhead && fresh.length === 1) return this.#lookahead.read(extendAhead, past, ids, outlook());
    const feeds = (target === "web" ? cachedFeeds : portableFeeds)(fresh, start);
    const { outputs, present } = await extend(past, feeds, ["logits"]);
    return { logits: /** @type {Float32Array} */ (outputs.logits.data), present };
  }

  /** @param {number[]} ids */
  #longestBefore(ids) {
    const before = this.#kept.filter(
      (kept) => kept.ids.length < ids.length && sharedLength(kept.ids, ids) === kept.ids.length,
    );
    return before.sort((a, b) => a.ids.length - b.ids.length).at(-1);
  }

  /**
   * @param {Kept} newest
   * @param {Kept} [earlier] What it was read on from.
   */
  #keep(newest, earlier) {
    const kept = this.#kept.filter((other) => other !== earlier);
    if (earlier?.lasting) kept.push(earlier);
    else earlier?.cache.dispose();
    if (kept.length === MAX_KEPT) kept.shift()?.cache.dispose();
    const room = this.#context.meta.max_seq_len - newest.ids.length;
    while (kept.reduce((total, { ids }) => total + ids.length, 0) > room) {
      const passing = kept.findIndex(({ lasting }) => !lasting);
      kept.splice(Math.max(passing, 0), 1)[0].cache.dispose();
    }
    this.#kept = [...kept, newest];
  }
}
