/** Turns a reply's tokens into text as they come. */

/** @import { Decode } from "./types.js" */

const BROKEN = "\ufffd";
const BROKEN_END = /\ufffd+$/;
// A character has at most four bytes.
const MAX_WAITING_TOKENS = 4;

/** A token may end in mid-character, and its leading space may show only after another token. */
export class Detokenizer {
  #decode;
  /** @type {number[]} The last tokens that became text. */
  #before = [];
  #beforeLength = 0;
  /** @type {number[]} */
  #waiting = [];
  /** It only ever grows. */
  text = "";

  /** @param {Decode} decode */
  constructor(decode) {
    this.#decode = decode;
  }

  /**
   * The text with this token too. A character that is still unfinished shows as one placeholder.
   * @param {number} id
   */
  with(id) {
    const piece = this.#spell([...this.#waiting, id]);
    return this.text + (this.#waiting.length + 1 < MAX_WAITING_TOKENS ? piece.replace(BROKEN_END, BROKEN) : piece);
  }

  /**
   * Whether this token would leave a character unfinished, on the way to its `tokens`.
   * @param {number} id
   * @param {number[]} tokens
   */
  begins(id, tokens) {
    const begun = [...this.#waiting, id];
    return begun.length < tokens.length && begun.every((each, at) => each === tokens[at]);
  }

  /**
   * Those of a character's tokens that hold only a part of it.
   * @param {number[]} ids
   */
  fragments(ids) {
    return ids.filter((id) => this.#decode([id]).includes(BROKEN));
  }

  /** @param {number} id */
  add(id) {
    this.#waiting.push(id);
    if (this.#waiting.length === MAX_WAITING_TOKENS || !this.#spell(this.#waiting).endsWith(BROKEN)) this.flush();
  }

  flush() {
    if (this.#waiting.length === 0) return;
    this.text += this.#spell(this.#waiting);
    this.#before = this.#waiting.splice(0);
    this.#beforeLength = this.#decode(this.#before).length;
  }

  /** @param {number[]} ids */
  #spell(ids) {
    return this.#decode([...this.#before, ...ids]).slice(this.#beforeLength);
  }
}

/**
 * How much of a reply may be shown, given the texts that end it.
 * @param {string} text
 * @param {string[]} stops
 * @returns {{length: number, isStopped: boolean}} An end that may yet grow into a stop is held back.
 */
export function beforeStops(text, stops) {
  const found = stops.map((stop) => text.indexOf(stop)).filter((place) => place >= 0);
  if (found.length > 0) return { length: Math.min(...found), isStopped: true };
  let length = Math.max(0, text.length - Math.max(0, ...stops.map((stop) => stop.length)));
  while (length < text.length && !stops.some((stop) => stop.startsWith(text.slice(length)))) length++;
  return { length, isStopped: false };
}
