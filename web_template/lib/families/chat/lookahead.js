/**
 * Reads several tokens in one wait, by letting the GPU guess each next one. The sampler still picks every token from its
 * own logits, so a wrong guess costs time and changes no reply.
 */

import { cachedFeeds } from "../cached-feeds.js";

/** @import { Cache, ExtendAhead, Picking } from "../../types.js" */

/** @typedef {Picking & {room: number}} Outlook `room` is how many more tokens the reply may have. */
/** @typedef {{logits: Float32Array, present: Cache}} Reading */

export const MAX_TOKENS_AHEAD = 16;
// Firefox waits 100 ms for a GPU however little it has to do. Much longer would make a reply stutter.
const MAX_WAIT_MS = 125;

export class Lookahead {
  /** @type {(Reading & {past: Cache, token: number})[]} */
  #readings = [];
  #count = 2;
  /** @type {number | undefined} The guess after the last of them, if they were read quickly enough to take more. */
  #lastGuess;

  /**
   * The reading of `tokens` after `past`, if that is what was guessed. If not, all later guesses are given up.
   * @param {Cache | null} past
   * @param {number[]} tokens
   * @returns {Reading | undefined}
   */
  take(past, tokens) {
    const [next] = this.#readings;
    const isSameReply = next?.past === past && tokens.length === 1;
    if (isSameReply && next.token === tokens[0]) return this.#readings.shift();
    // Each new reply starts small, since it may be short.
    if (tokens.length > 1) this.#count = 2;
    else if (next) this.#count = Math.ceil(this.#count / 4);
    else if (tokens[0] === this.#lastGuess) this.#count = Math.min(2 * this.#count, MAX_TOKENS_AHEAD);
    this.drop();
  }

  /**
   * @param {ExtendAhead} extendAhead
   * @param {Cache | null} past Of all `ids` but the last.
   * @param {number[]} ids
   * @param {Outlook} outlook
   * @returns {Promise<Reading>}
   */
  async read(extendAhead, past, ids, { room, ...picking }) {
    const [count, startedAt] = [Math.min(this.#count, room), performance.now()];
    const runs = Array.from({ length: count }, (_, index) => cachedFeeds(ids.slice(-1), ids.length - 1 + index));
    const readings = await extendAhead(past, runs, picking);
    const waitMs = performance.now() - startedAt;
    this.#lastGuess = waitMs <= MAX_WAIT_MS ? readings.at(-1)?.guess : undefined;
    if (waitMs > 2 * MAX_WAIT_MS) this.#count = Math.ceil(count / 2);
    this.#readings = readings
      .slice(1)
      .map((reading, index) => ({ ...reading, past: readings[index].present, token: readings[index].guess }));
    return readings[0];
  }

  drop() {
    this.#lastGuess = undefined;
    for (const { present } of this.#readings.splice(0)) present.dispose();
  }
}
