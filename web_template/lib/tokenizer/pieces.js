/** The stretches of text that pass from one step of a tokenizer to the next. */

/**
 * @typedef {object} Piece
 * @property {string} text
 * @property {number} head How much of `text` stems from the very first character of the input. `Metaspace` can be set
 *   to mark only a piece that has some.
 */

/**
 * @param {Piece} piece
 * @param {number} start
 * @param {number} end
 * @returns {Piece}
 */
export const slice = ({ text, head }, start, end) => ({
  text: text.slice(start, end),
  head: Math.max(0, Math.min(head, end) - start),
});

/**
 * @param {Piece} piece
 * @param {string} prefix
 * @returns {Piece}
 */
export const prepend = ({ text, head }, prefix) => ({
  text: text && prefix + text,
  head: head && prefix.length + head,
});

/**
 * @param {(text: string) => string} change It works on a character at a time.
 * @returns {(piece: Piece) => Piece}
 */
export const byCharacter =
  (change) =>
  ({ text, head }) => ({ text: change(text), head: head && change(text.slice(0, head)).length });
