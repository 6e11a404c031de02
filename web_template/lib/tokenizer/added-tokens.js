/** Finds added tokens in a text, as the Rust tokenizers library does. */

import { unicodePattern } from "../unicode-pattern.js";
import { spansOf } from "./patterns.js";
import { slice } from "./pieces.js";
import { classOf, escapePattern } from "./unicode.js";

/** @import { Piece } from "./pieces.js" */

/**
 * @typedef {object} AddedToken
 * @property {number} id
 * @property {string} content
 * @property {boolean} normalized
 * @property {boolean} single_word
 * @property {boolean} lstrip
 * @property {boolean} rstrip
 */

const SPACE = /\p{White_Space}/u;

/**
 * Makes a function that cuts text at the leftmost, longest added tokens, whose pieces have their ids.
 * @param {AddedToken[]} tokens
 * @returns {(piece: Piece) => Generator<Piece & {id?: number}>}
 */
export function addedTokenSplitter(tokens) {
  const byContent = new Map(tokens.filter((token) => token.content).map((token) => [token.content, token]));
  const longestFirst = [...byContent.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map(escapePattern).join("|") || "(?!)", "g");
  const word = tokens.some((token) => token.single_word) ? classOf("word") : "";
  const [endsInWord, startsInWord] = [unicodePattern(`[${word}]$`), unicodePattern(`^[${word}]`)];

  return function* (piece) {
    const { text } = piece;
    let done = 0;
    for (let [start, end, isMatch] of spansOf(text, pattern)) {
      if (!isMatch) continue;
      const token = /** @type {AddedToken} */ (byContent.get(text.slice(start, end)));
      if (token.single_word) {
        const before = text.slice(Math.max(0, start - 2), start);
        if (endsInWord.test(before) || startsInWord.test(text.slice(end, end + 2))) continue;
      }
      while (token.lstrip && start > done && SPACE.test(text[start - 1])) start -= 1;
      while (token.rstrip && end < text.length && SPACE.test(text[end])) end += 1;
      if (start > done) yield slice(piece, done, start);
      // Rust loses a token that has nothing left once the one before has taken the spaces.
      if (!token.lstrip || end > done) yield { ...slice(piece, start, end), id: token.id };
      done = end;
    }
    if (done < text.length) yield slice(piece, done, text.length);
  };
}
