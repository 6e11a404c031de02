/**
 * The Oniguruma patterns of a `tokenizer.json`, as JavaScript's. `@huggingface/tokenizers` 0.2.0 translates the syntax.
 * It drops atomic groups and possessive quantifiers, folds only ASCII, and takes its classes from the browser.
 */

import { unicodePattern } from "../unicode-pattern.js";
import { classOf, escapePattern } from "./unicode.js";

/** @typedef {typeof import("@huggingface/tokenizers")} Library */
/** @typedef {(pattern: {Regex: string} | {String: string}) => RegExp} Compile */

// As in tabship/core/tokenizer_patterns.py.
const PIECE = new RegExp(
  [
    /\\[pPx]\{[^}]*\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\./,
    /\[\^?\]?(?:\\.|\[\^?\]?(?:\\.|[^\\[\]])*\]|[^\\[\]])*\]/,
    /\((?:\?(?:[:=!>]|<[=!]|i:))?/,
    /[?*+][?+]?|./,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gsu",
);
/** The letters outside ASCII that Unicode folds into it. */
const FOLDED = Object.entries({ s: "\u017f", k: "\u212a" });

/** @param {string} piece A character or a set, where case is ignored. */
function withFolds(piece) {
  if (!/^[sk]$|^\[/i.test(piece)) return piece;
  const inside = piece.replace(/^\[|\]$/g, "");
  const others = FOLDED.filter(([letter]) => new RegExp(`[${inside}]`, "i").test(letter)).map(([, other]) => other);
  return `[${others.join("")}${inside}]`;
}

/**
 * The same pattern, without what the library would get wrong.
 * @param {string} pattern
 */
function simplified(pattern) {
  /** @type {string[]} */
  const done = [];
  /** @type {number[]} */
  const openings = [];
  let atomicCount = 0;
  // JavaScript never goes back into a look-ahead.
  const atomic = (/** @type {string} */ inner) => `(?:(?=(?<a${++atomicCount}>${inner}))\\k<a${atomicCount}>)`;
  for (const [piece] of pattern.matchAll(PIECE)) {
    if (piece[0] === "(") {
      openings.push(done.push(piece) - 1);
    } else if (piece === ")") {
      const [opening, ...inner] = done.splice(/** @type {number} */ (openings.pop()));
      done.push(opening === "(?>" ? atomic(inner.join("")) : `${opening}${inner.join("")})`);
    } else if (/^[?*+]\+$/.test(piece)) {
      done.push(atomic(done.pop() + piece[0]));
    } else if (piece === "^") {
      // No line begins after the last line break.
      done.push("^(?!\\z)");
    } else {
      done.push(openings.some((at) => done[at] === "(?i:") ? withFolds(piece) : piece);
    }
  }
  return done.join("");
}

/** @param {string} source */
function withRustClasses(source) {
  let isInSet = false;
  return source.replace(/\\([pP])\{(?:Script=)?(\w+)\}|\\.|[[\]]/gs, (piece, sign, name) => {
    if (piece.length === 1) isInSet = piece === "[";
    if (!name) return piece;
    const inside = classOf(name, sign === "P");
    return isInSet ? inside : `[${inside}]`;
  });
}

/**
 * @param {Library} library
 * @returns {Compile}
 */
export function patternCompiler(library) {
  return (pattern) => {
    if ("String" in pattern) return unicodePattern(escapePattern(pattern.String), "g");
    const step = new library.SplitPreTokenizer(/** @type {any} */ ({ pattern: { Regex: simplified(pattern.Regex) } }));
    return unicodePattern(withRustClasses(/** @type {RegExp} */ (step.pattern).source), "g");
  };
}

/** @type {(text: string, at: number) => boolean} Whether a character of two units begins there. */
export const isPairAt = (text, at) => (text.codePointAt(at) ?? 0) > 0xffff;

/**
 * Cuts a text into the matches of a global pattern and what lies between them.
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {Generator<[start: number, end: number, isMatch: boolean]>}
 */
export function* spansOf(text, pattern) {
  let done = 0;
  let hasMatched = false;
  // `matchAll` would copy the pattern, at a cost that grows with its source.
  for (let from = 0; text && from <= text.length; ) {
    pattern.lastIndex = from;
    const match = pattern.exec(text);
    if (!match) break;
    const end = match.index + match[0].length;
    from = match[0] ? end : end + (isPairAt(text, end) ? 2 : 1);
    // Rust passes over an empty match that touches the match before it. V8 can find one inside a character.
    if ((hasMatched && end === done) || isPairAt(text, end - 1)) continue;
    if (match.index > done) yield [done, match.index, false];
    yield [match.index, end, true];
    [done, hasMatched] = [end, true];
  }
  if (done < text.length) yield [done, text.length, false];
}

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @param {string} content
 */
export function replaced(text, pattern, content) {
  const parts = [];
  for (const [start, end, isMatch] of spansOf(text, pattern)) parts.push(isMatch ? content : text.slice(start, end));
  return parts.join("");
}
