/** The normalizers of the Rust tokenizers library. */

import { unicodePattern } from "../unicode-pattern.js";
import { toByteLevel } from "./bytes.js";
import { charsmapNormalizer } from "./charsmap.js";
import { unknownStep } from "./faults.js";
import { formTrace, replacementTrace } from "./origins.js";
import { isPairAt, replaced, spansOf } from "./patterns.js";
import { byCharacter, prepend, slice } from "./pieces.js";
import { classOf, formNormalizer, lowerCaser } from "./unicode.js";

/** @import { Compile } from "./patterns.js" */
/** @import { Piece } from "./pieces.js" */

/** @typedef {(piece: Piece) => Piece} Normalize */

// JavaScript's \s and trim() take U+FEFF and leave U+0085; Rust does the opposite.
const SPACE = /\p{White_Space}/u;
const OTHER_SPACE = unicodePattern(/[^\P{White_Space} ]/gu);
// The gap before 2b920 is Rust's own.
const CHINESE = unicodePattern(
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu,
);
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what this step removes
const NMT_CONTROL = /[\x01-\x08\v\x0e-\x1f\x7f\x8f\x9f]/g;
const NMT_SPACE = /[\t\n\f\r\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd]/g;

/**
 * @param {RegExp} pattern One character.
 * @param {string} replacement
 */
const replacing = (pattern, replacement) => byCharacter((text) => text.replace(pattern, replacement));
/** @param {string} table */
const removing = (table) => replacing(unicodePattern(`[${classOf(table)}]`, "g"), "");

/** @param {string} form */
function toForm(form) {
  const normalize = formNormalizer(form);
  return byCharacter(normalize, formTrace(normalize));
}

/**
 * @param {(Normalize | false)[]} steps
 * @returns {Normalize}
 */
function inOrder(steps) {
  return (piece) => steps.reduce((result, step) => (step ? step(result) : result), piece);
}

/**
 * @param {{strip_left: boolean, strip_right: boolean}} config
 * @returns {Normalize}
 */
function stripping({ strip_left, strip_right }) {
  return (piece) => {
    let [start, end] = [0, piece.text.length];
    while (strip_left && start < end && SPACE.test(piece.text[start])) start += 1;
    while (strip_right && start < end && SPACE.test(piece.text[end - 1])) end -= 1;
    return slice(piece, start, end);
  };
}

/**
 * @param {RegExp} pattern
 * @param {string} content It stems from the last character that it replaces.
 * @returns {Normalize}
 */
function replacingMatches(pattern, content) {
  return ({ text, head, origins }) => {
    let newHead = 0;
    for (const [start, end, isMatch] of head ? spansOf(text, pattern) : []) {
      if (!isMatch) newHead += Math.min(end, head) - start;
      else if (end <= head) newHead += content.length;
      if (end > head) break;
    }
    /** @type {(span: [number, number, boolean]) => number[]} */
    const trace = ([start, end, isMatch]) =>
      isMatch ? Array(content.length).fill(origins?.[Math.max(end - 1, 0)]) : (origins?.slice(start, end) ?? []);
    return {
      text: replaced(text, pattern, content),
      head: newHead,
      origins: origins && [...spansOf(text, pattern)].flatMap(trace),
    };
  };
}

/**
 * @param {string} charsmap
 * @returns {Normalize}
 */
function precompiled(charsmap) {
  const { normalize, replacements } = charsmapNormalizer(charsmap);
  const step = byCharacter(normalize, replacementTrace(replacements));
  return (piece) => {
    const { text, head, origins } = step(piece);
    // Rust forgets that it removed the first character, and takes the next for it.
    return { text, head: piece.head && !head ? (isPairAt(text, 0) ? 2 : 1) : head, origins };
  };
}

/**
 * @param {any} config The step's entry in `tokenizer.json`.
 * @param {Compile} compile
 * @returns {Normalize}
 */
export function createNormalizer(config, compile) {
  switch (config?.type) {
    case undefined:
      return inOrder([]);
    case "Sequence":
      return inOrder(Array.from(config.normalizers, (inner) => createNormalizer(inner, compile)));
    case "BertNormalizer":
      return inOrder([
        config.clean_text && inOrder([removing("control"), replacing(OTHER_SPACE, " ")]),
        config.handle_chinese_chars && replacing(CHINESE, " $& "),
        (config.strip_accents ?? config.lowercase) && inOrder([toForm("NFD"), removing("accent")]),
        config.lowercase && byCharacter(lowerCaser()),
      ]);
    case "ByteLevel":
      return byCharacter(toByteLevel);
    case "Lowercase":
      return byCharacter(lowerCaser());
    case "NFC":
    case "NFD":
    case "NFKC":
    case "NFKD":
      return toForm(config.type);
    case "Nmt":
      return inOrder([replacing(NMT_CONTROL, ""), replacing(NMT_SPACE, " ")]);
    case "Precompiled":
      return config.precompiled_charsmap ? precompiled(config.precompiled_charsmap) : inOrder([]);
    case "Prepend":
      return (piece) => prepend(piece, config.prepend);
    case "Replace":
      return replacingMatches(compile(config.pattern), config.content);
    case "Strip":
      return stripping(config);
    case "StripAccents":
      return removing("mark");
    default:
      throw unknownStep("normalizer", config);
  }
}
