/** The pre-tokenizers of the Rust tokenizers library. Each finds its words only as they are asked for. */

import { unicodePattern } from "../unicode-pattern.js";
import { toByteLevel } from "./bytes.js";
import { unknownStep } from "./faults.js";
import { spansOf } from "./patterns.js";
import { byCharacter, prepend, slice } from "./pieces.js";
import { SCRIPTS } from "./tables.js";
import { classOf, edgesOf } from "./unicode.js";

/** @import { Compile } from "./patterns.js" */
/** @import { Piece } from "./pieces.js" */

/** @typedef {(piece: Piece) => Iterable<Piece>} PreTokenize No piece is empty. */

const BYTE_LEVEL_WORD = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const SPACE = "\\p{White_Space}";

/**
 * By behaviour, whether a span joins the one before it.
 * @type {Readonly<Record<string, (wasMatch: boolean, isMatch: boolean) => boolean>>}
 */
const JOINS = Object.freeze({
  Removed: () => false,
  Isolated: () => false,
  Contiguous: (wasMatch, isMatch) => wasMatch === isMatch,
  MergedWithPrevious: (wasMatch, isMatch) => isMatch && !wasMatch,
  MergedWithNext: (wasMatch, isMatch) => wasMatch && !isMatch,
});

/**
 * @param {RegExp} pattern
 * @param {string} behavior
 * @param {boolean} [invert] Takes what lies between the matches for the matches.
 * @returns {PreTokenize}
 */
function splitting(pattern, behavior, invert = false) {
  const joins = JOINS[behavior];
  return function* (piece) {
    let [from, to, wasMatch] = [0, 0, false];
    for (const [start, end, matches] of spansOf(piece.text, pattern)) {
      const isMatch = matches !== invert;
      if (!joins(wasMatch, isMatch)) {
        if (to > from) yield slice(piece, from, to);
        from = behavior === "Removed" && isMatch ? end : start;
      }
      [to, wasMatch] = [end, isMatch];
    }
    if (to > from) yield slice(piece, from, to);
  };
}

/** @param {string} source */
const matching = (source) => unicodePattern(source, "g");
/** @param {string} source The words. All else is dropped. */
const keeping = (source) => splitting(matching(source), "Removed", true);

/**
 * @param {PreTokenize[]} steps
 * @returns {PreTokenize}
 */
function inOrder([first, ...others]) {
  if (others.length === 0) return first ?? ((piece) => [piece]);
  const rest = inOrder(others);
  return function* (piece) {
    for (const part of first(piece)) yield* rest(part);
  };
}

/**
 * @param {{add_prefix_space: boolean, use_regex?: boolean}} config
 * @param {Compile} compile
 * @returns {PreTokenize}
 */
function byteLevel({ add_prefix_space, use_regex = true }, compile) {
  const split = inOrder(use_regex ? [splitting(compile({ Regex: BYTE_LEVEL_WORD }), "Isolated")] : []);
  const spell = byCharacter(toByteLevel);
  return function* (piece) {
    for (const word of split(add_prefix_space && piece.text[0] !== " " ? prepend(piece, " ") : piece))
      yield spell(word);
  };
}

/**
 * @param {{replacement: string, prepend_scheme?: string, split?: boolean}} config
 * @param {Compile} compile
 * @returns {PreTokenize}
 */
function metaspace({ replacement, prepend_scheme = "always", split = true }, compile) {
  const mark = byCharacter((text) => text.split(" ").join(replacement));
  const cut = inOrder(split ? [splitting(compile({ String: replacement }), "MergedWithNext")] : []);
  return (piece) => {
    const marked = mark(piece);
    const isDue = prepend_scheme === "always" || (prepend_scheme === "first" && piece.head > 0);
    return cut(isDue && !marked.text.startsWith(replacement) ? prepend(marked, replacement) : marked);
  };
}

/**
 * A word begins wherever the script changes. What has no script stays with the word before it, and is lost if there
 * is none.
 * @returns {PreTokenize}
 */
function unicodeScripts() {
  const edges = SCRIPTS.map(edgesOf);
  const scriptOf = new Uint8Array(Math.max(...edges.flat()));
  for (const [index, own] of edges.entries()) {
    for (let i = 0; i < own.length; i += 2) scriptOf.fill(index + 1, own[i], own[i + 1]);
  }
  return function* (piece) {
    let [start, at, last] = [0, 0, 0];
    for (const character of piece.text) {
      const script = scriptOf[/** @type {number} */ (character.codePointAt(0))];
      if (script && script !== last) {
        if (last) yield slice(piece, start, at);
        [start, last] = [at, script];
      }
      at += character.length;
    }
    if (last) yield slice(piece, start, at);
  };
}

/**
 * @param {any} config The step's entry in `tokenizer.json`.
 * @param {Compile} compile
 * @returns {PreTokenize}
 */
export function createPreTokenizer(config, compile) {
  switch (config?.type) {
    case undefined:
      return inOrder([]);
    case "Sequence":
      return inOrder(Array.from(config.pretokenizers, (inner) => createPreTokenizer(inner, compile)));
    case "BertPreTokenizer":
      return keeping(`[${classOf("punctuation")}]|[^${SPACE}${classOf("punctuation")}]+`);
    case "ByteLevel":
      return byteLevel(config, compile);
    case "CharDelimiterSplit":
      return splitting(compile({ String: config.delimiter }), "Removed");
    case "Digits":
      return splitting(matching(`[${classOf("numeric")}]`), config.individual_digits ? "Isolated" : "Contiguous");
    case "FixedLength":
      return keeping(`[^]{1,${config.length}}`);
    case "Metaspace":
      return metaspace(config, compile);
    case "Punctuation":
      return splitting(matching(`[${classOf("punctuation")}]`), config.behavior);
    case "Split":
      return splitting(compile(config.pattern), config.behavior, config.invert);
    case "UnicodeScripts":
      return unicodeScripts();
    case "Whitespace":
      return keeping(`[${classOf("word")}]+|[^${SPACE}${classOf("word")}]+`);
    case "WhitespaceSplit":
      return keeping(`[^${SPACE}]+`);
    default:
      throw unknownStep("pre-tokenizer", config);
  }
}
