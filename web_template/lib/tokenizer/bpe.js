/** The byte-pair model of the Rust tokenizers library. */

import { byteFallback } from "./bytes.js";
import { unknownId } from "./faults.js";

/**
 * @typedef {object} Config
 * @property {[string, string][]} merges
 * @property {string | null} unk_token
 * @property {string | null} continuing_subword_prefix
 * @property {string | null} end_of_word_suffix
 * @property {boolean} fuse_unk
 * @property {boolean} byte_fallback
 * @property {boolean} ignore_merges
 */

const GONE = -1;
// A word that grows longer is merged in stretches.
const STRETCH_SYMBOLS = 1024;

/** A binary heap that gives its least number first. */
class Queue {
  /** @type {number[]} */
  #items = [];

  /** @param {number} item */
  push(item) {
    const items = this.#items;
    let at = items.length;
    for (; at > 0 && items[(at - 1) >> 1] > item; at = (at - 1) >> 1) items[at] = items[(at - 1) >> 1];
    items[at] = item;
  }

  pop() {
    const items = this.#items;
    const [least, last] = [items[0], items.pop()];
    if (last === undefined || items.length === 0) return last;
    let at = 0;
    for (let child = 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && items[child + 1] < items[child]) child += 1;
      if (items[child] >= last) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = last;
    return least;
  }
}

class Merges {
  #size;
  /** @type {Map<number, number>} By pair. */
  #ranks = new Map();
  /** @type {number[]} By rank. */
  #results = [];

  /**
   * @param {Config} config
   * @param {Map<string, number>} ids
   */
  constructor({ merges, continuing_subword_prefix }, ids) {
    const idOf = (/** @type {string} */ token) => /** @type {number} */ (ids.get(token));
    this.#size = [...ids.values()].reduce((most, id) => Math.max(most, id), 0) + 1;
    for (const [left, right] of merges) {
      this.#ranks.set(idOf(left) * this.#size + idOf(right), this.#results.length);
      this.#results.push(idOf(left + right.slice(continuing_subword_prefix?.length ?? 0)));
    }
  }

  /**
   * Merges the pair of the lowest rank, the leftmost first, until none is left.
   * @param {number[]} symbols One that is merged into the one before it is left `GONE`.
   */
  apply(symbols) {
    const count = symbols.length;
    const before = new Int32Array(count).map((_, at) => at - 1);
    const after = new Int32Array(count).map((_, at) => at + 1);
    const queue = new Queue();
    const rankAt = (/** @type {number} */ at) =>
      at < 0 || symbols[at] === GONE || after[at] === count
        ? undefined
        : this.#ranks.get(symbols[at] * this.#size + symbols[after[at]]);
    const offer = (/** @type {number} */ at) => {
      const rank = rankAt(at);
      if (rank !== undefined) queue.push(rank * count + at);
    };
    for (let at = 0; at < count; at++) offer(at);
    for (let item = queue.pop(); item !== undefined; item = queue.pop()) {
      const at = item % count;
      const [result, rank] = [this.#results[(item - at) / count], rankAt(at)];
      if (rank === undefined || this.#results[rank] !== result) continue;
      symbols[at] = result;
      symbols[after[at]] = GONE;
      after[at] = after[after[at]];
      if (after[at] < count) before[after[at]] = at;
      offer(before[at]);
      offer(at);
    }
    return symbols.filter((symbol) => symbol !== GONE);
  }
}

/**
 * Every two UTF-16 units that stand side by side in some token.
 * @param {Iterable<string>} tokens
 */
function neighboursIn(tokens) {
  const pairs = new Set();
  for (const token of tokens) for (let i = 1; i < token.length; i++) pairs.add(token.slice(i - 1, i + 1));
  return pairs;
}

/**
 * @param {Config} config
 * @param {Map<string, number>} ids
 * @returns {import("../tokenizer.js").EncodeWord}
 */
export function bpeEncoder(config, ids) {
  const { unk_token, fuse_unk, byte_fallback, ignore_merges } = config;
  const [prefix, suffix] = [config.continuing_subword_prefix ?? "", config.end_of_word_suffix ?? ""];
  const merges = new Merges(config, ids);
  /** @type {Set<string> | undefined} */
  let neighbours;

  /**
   * Whether no merge can cross from the token `last` to this character, since no token has the two side by side.
   * @type {(last: string, character: string) => boolean}
   */
  function isSeam(last, character) {
    neighbours ??= neighboursIn(ids.keys());
    return !neighbours.has(last.at(-1) + character[0]);
  }

  return function* (word, spans) {
    if (ignore_merges && ids.has(word)) {
      spans?.push([0, word.length]);
      return yield/** @type {number} */ (ids.get(word));
    }
    /** @type {[number, number][]} Each symbol's, if they are wanted. */
    let places = [];
    /** @type {[number, number]} */
    let waitingPlace = [0, 0];
    /** @type {(id: number, place: [number, number]) => void} */
    const add = (id, place) => {
      symbols.push(id);
      if (spans) places.push(place);
    };
    const merged = () => {
      const found = merges.apply(symbols);
      for (const [i, [start, end]] of places.entries())
        spans?.push([symbols[i] === GONE ? (spans.pop()?.[0] ?? start) : start, end]);
      [symbols, places] = [[], []];
      return found;
    };
    /** @type {number[]} */
    let symbols = [];
    /** @type {number | null} As in Rust, an unknown waits for the next known character, and bytes overtake it. */
    let waiting = null;
    let [end, last] = [0, ""];
    for (const character of word) {
      const token = (end > 0 ? prefix : "") + character + (end + character.length === word.length ? suffix : "");
      const id = ids.get(token);
      const bytes = id === undefined && byte_fallback && byteFallback(token, ids);
      /** @type {[number, number]} */
      const place = [end, end + character.length];
      if (id !== undefined) {
        if (waiting !== null) add(waiting, waitingPlace);
        if (symbols.length >= STRETCH_SYMBOLS && last && isSeam(last, character)) yield* merged();
        add(id, place);
        waiting = null;
      } else if (bytes) {
        for (const byte of bytes) add(byte, place);
      } else if (unk_token !== null) {
        if (waiting !== null && !fuse_unk) add(waiting, waitingPlace);
        waitingPlace = waiting !== null && fuse_unk ? [waitingPlace[0], place[1]] : place;
        waiting = unknownId(ids.get(unk_token), character);
      }
      last = id === undefined ? "" : token;
      end += character.length;
    }
    if (waiting !== null) add(waiting, waitingPlace);
    yield* merged();
  };
}
