/** The stretches of text that pass from one step of a tokenizer to the next. */

/**
 * @typedef {object} Piece
 * @property {string} text
 * @property {number} head How much of `text` stems from the very first character of the input. `Metaspace` can be set
 *   to mark only a piece that has some.
 * @property {number[]} [origins] For each unit of `text`, the input's character that it stems from, counted in code
 *   points. They are kept only where offsets are wanted.
 */

/**
 * @param {Piece} piece
 * @param {number} start
 * @param {number} end
 * @returns {Piece}
 */
export const slice = ({ text, head, origins }, start, end) => ({
  text: text.slice(start, end),
  head: Math.max(0, Math.min(head, end) - start),
  origins: origins?.slice(start, end),
});

/**
 * @param {Piece} piece
 * @param {string} prefix
 * @returns {Piece}
 */
export const prepend = ({ text, head, origins }, prefix) => ({
  text: text && prefix + text,
  head: head && prefix.length + head,
  origins: text ? origins && Array(prefix.length).fill(origins[0]).concat(origins) : origins,
});

/** @typedef {(text: string, origins: number[]) => number[]} Trace Gives the origins of what a change makes of a text. */

/**
 * @param {(text: string) => string} change
 * @returns {Trace} For a change that takes no notice of a character's neighbours.
 */
const eachAlone = (change) => (text, origins) => {
  const traced = [];
  let at = 0;
  for (const character of text) {
    for (let units = change(character).length; units > 0; units--) traced.push(origins[at]);
    at += character.length;
  }
  return traced;
};

/**
 * @param {(text: string) => string} change It works on a character at a time, or on a few that belong together.
 * @param {Trace} [trace]
 * @returns {(piece: Piece) => Piece}
 */
export const byCharacter =
  (change, trace = eachAlone(change)) =>
  ({ text, head, origins }) => {
    const changed = change(text);
    return {
      text: changed,
      head: head && change(text.slice(0, head)).length,
      origins: changed === text ? origins : origins && trace(text, origins),
    };
  };
