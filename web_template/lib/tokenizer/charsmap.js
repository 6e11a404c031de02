/** SentencePiece's precompiled normalizer: a double-array trie from UTF-8 to replacement strings. */

import { unicodePattern } from "../unicode-pattern.js";
import { remembering } from "./memoize.js";

const UNIT_BYTES = 4;
// Rust looks a grapheme up as a whole only when it is shorter than this.
const WHOLE_GRAPHEME_BYTES = 6;
// In V8, each step through a string's segments can cost as much as the string is long.
const WINDOW_CHARS = 256;
// Two units are in one grapheme only if one of them is among these.
const JOINER = unicodePattern(
  /[\r\p{M}\p{Cf}\p{Cs}\p{Grapheme_Extend}\u0d4e\u0e33\u0eb3\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff]/u,
);
const [UNSEEN, KEPT, CHANGED, JOINING] = [0, 1, 2, 3];

/** @param {number} unit */
const offsetOf = (unit) => (unit >>> 10) << ((unit & 0x200) >>> 6);
/** @param {number} unit */
const labelOf = (unit) => unit & 0x800000ff;
/** @param {number} unit */
const hasLeaf = (unit) => (unit & 0x100) !== 0;

/**
 * @param {Intl.Segmenter} segmenter
 * @param {string} text
 */
function* graphemes(segmenter, text) {
  for (let start = 0, size = WINDOW_CHARS; start < text.length; ) {
    const found = Array.from(segmenter.segment(text.slice(start, start + size)), ({ segment }) => segment);
    // The window may have ended within the last grapheme, or within a surrogate pair that extends the one before.
    const sure = start + size < text.length ? found.slice(0, -2) : found;
    yield* sure;
    start += sure.join("").length;
    size = sure.length > 0 ? WINDOW_CHARS : 2 * size;
  }
}

/**
 * @param {string} charsmap Base64 of the trie's size in bytes, the trie, and the strings, each of which a NUL ends.
 */
export function charsmapNormalizer(charsmap) {
  const bytes = Uint8Array.from(atob(charsmap), (character) => character.charCodeAt(0));
  const view = new DataView(bytes.buffer);
  const trieBytes = view.getUint32(0, true);
  const units = Uint32Array.from({ length: trieBytes / UNIT_BYTES }, (_, i) =>
    view.getUint32(UNIT_BYTES * (i + 1), true),
  );
  const strings = bytes.subarray(UNIT_BYTES + trieBytes);
  const encoder = new TextEncoder();
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const segmenter = new Intl.Segmenter("en", { granularity: "grapheme" });

  /**
   * As in Rust, the shortest prefix that has a replacement stands for the whole key.
   * @param {Uint8Array} key
   */
  function replacement(key) {
    let node = offsetOf(units[0]);
    for (const byte of key) {
      const unit = units[node ^ byte];
      if (byte === 0 || labelOf(unit) !== byte) break;
      node ^= byte ^ offsetOf(unit);
      if (!hasLeaf(unit)) continue;
      const start = units[node] & 0x7fffffff;
      return decoder.decode(strings.subarray(start, strings.indexOf(0, start)));
    }
    return null;
  }

  /** @type {(grapheme: string) => [old: string, replacement: string][]} */
  function replacementsIn(grapheme) {
    const key = encoder.encode(grapheme);
    const whole = key.length < WHOLE_GRAPHEME_BYTES ? replacement(key) : null;
    if (whole !== null) return [[grapheme, whole]];
    return Array.from(grapheme, (character) => [character, replacement(encoder.encode(character)) ?? character]);
  }

  /** @param {string} grapheme */
  const replace = (grapheme) =>
    replacementsIn(grapheme)
      .map(([, text]) => text)
      .join("");
  const replaceStretch = remembering((stretch) => Array.from(graphemes(segmenter, stretch), replace).join(""));
  const kinds = new Uint8Array(0x10000);

  /** @param {number} unit */
  function kindOf(unit) {
    if (kinds[unit] === UNSEEN) {
      const character = String.fromCharCode(unit);
      if (JOINER.test(character)) kinds[unit] = JOINING;
      else kinds[unit] = replace(character) === character ? KEPT : CHANGED;
    }
    return kinds[unit];
  }

  /**
   * Finding graphemes is slow, so it is done only about the characters that can join.
   * @param {string} text
   */
  function normalize(text) {
    const kindAt = (/** @type {number} */ at) => kindOf(text.charCodeAt(at));
    const parts = [];
    let done = 0;
    for (let start = 0, end = 1; start < text.length; start = end++) {
      while (end < text.length && (kindAt(end - 1) === JOINING || kindAt(end) === JOINING)) end += 1;
      if (end === start + 1 && kindAt(start) === KEPT) continue;
      parts.push(text.slice(done, start), replaceStretch(text.slice(start, end)));
      done = end;
    }
    return parts.join("") + text.slice(done);
  }

  const remembered = remembering(replacementsIn);
  /** @param {string} text */
  const replacements = (text) => [...graphemes(segmenter, text)].flatMap(remembered);
  return { normalize, replacements };
}
