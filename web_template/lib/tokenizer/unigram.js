/** SentencePiece's Unigram model. */

import { byteFallback } from "./bytes.js";
import { unknownId } from "./faults.js";

const UNKNOWN_PENALTY = 10;
const SLOTS = 2 ** 18;

/** @type {(text: string, at: number) => number} */
const slotAt = (text, at) => (text.charCodeAt(at) * 499 + text.charCodeAt(at + 1)) & (SLOTS - 1);

/**
 * @param {{vocab: [string, number][], unk_id: number | null, byte_fallback?: boolean}} config
 * @param {Map<string, number>} ids
 * @returns {import("../tokenizer.js").EncodeWord}
 */
export function unigramEncoder({ vocab, unk_id, byte_fallback }, ids) {
  // The longest piece that begins with two given units, which spares most of the look-ups.
  const longest = new Uint32Array(SLOTS).fill(1);
  for (const [piece] of vocab) longest[slotAt(piece, 0)] = Math.max(longest[slotAt(piece, 0)], piece.length);
  const unknownScore = vocab.reduce((least, [, score]) => Math.min(least, score), Infinity) - UNKNOWN_PENALTY;

  /**
   * Where each token of the likeliest path ends. A stretch is settled as soon as no piece reaches past it.
   * @param {string} word
   * @returns {Generator<[end: number, id: number]>}
   */
  function* bestPath(word) {
    // By distance from `settled`: the best path to there, as its score and its last token's start and id.
    let [settled, scores, starts, lastIds] = [0, [0], [0], [0]];
    /** @type {(start: number, end: number, score: number) => boolean} */
    const improves = (start, end, score) => {
      const total = scores[start - settled] + score;
      if (total <= scores[end - settled]) return false;
      scores[end - settled] = total;
      starts[end - settled] = start;
      return true;
    };
    let start = 0;
    for (const character of word) {
      const next = start + character.length;
      for (let end = next; end <= Math.min(word.length, start + longest[slotAt(word, start)]); end++) {
        const id = ids.get(word.slice(start, end));
        if (id !== undefined && improves(start, end, vocab[id][1])) lastIds[end - settled] = id;
      }
      if (!ids.has(character) && improves(start, next, unknownScore)) {
        lastIds[next - settled] = unknownId(unk_id, character);
      }
      start = next;
      if (scores.length - 1 > next - settled) continue;
      const ends = [];
      for (let end = next; end > settled; end = starts[end - settled]) ends.push(end);
      for (const end of ends.reverse()) yield [end, lastIds[end - settled]];
      // The score carries on, since its rounding can decide a tie.
      [settled, scores, starts, lastIds] = [next, [scores[next - settled]], [0], [0]];
    }
  }

  /** @param {string} text A run of unknown characters, which counts as one. */
  function unknown(text) {
    const id = ids.get(text);
    return id === undefined ? (byte_fallback && byteFallback(text, ids)) || [unknownId(unk_id, text)] : [id];
  }

  return function* (word, spans) {
    let [done, start] = [0, 0];
    const waiting = () => {
      const found = unknown(word.slice(done, start));
      for (const _ of found) spans?.push([done, start]);
      return found;
    };
    for (const [end, id] of bestPath(word)) {
      if (id !== unk_id) {
        if (done < start) yield* waiting();
        spans?.push([start, end]);
        yield id;
        done = end;
      }
      start = end;
    }
    if (done < start) yield* waiting();
  };
}
