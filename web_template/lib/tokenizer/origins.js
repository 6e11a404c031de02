/** Where a normalizer's characters stem from when it joins or parts some, as the Rust tokenizers library has it. */

/** @import { Trace } from "./pieces.js" */

// Unicode's own bound for the marks on one letter.
const MOST_MARKS = 30;
const MARK = /\p{M}/u;

/**
 * One for each character, in place of one for each unit.
 * @type {(text: string, origins: number[]) => number[]}
 */
function byCodePoint(text, origins) {
  return origins.filter((_, at) => (text.codePointAt(at - 1) ?? 0) <= 0xffff);
}

/** @type {(text: string, origins: number[]) => number[]} The other way. */
function byUnit(text, origins) {
  return [...text].flatMap((character, i) => Array(character.length).fill(origins[Math.min(i, origins.length - 1)]));
}

/**
 * A letter that is composed of several stems from the first of them.
 * @param {(text: string) => string} normalize
 * @returns {Trace}
 */
export function formTrace(normalize) {
  const count = (/** @type {string} */ text) => [...normalize(text)].length;
  return (text, origins) => {
    const sources = byCodePoint(text, origins);
    /** @type {number[]} */
    const traced = [];
    let [cluster, start] = ["", 0];
    for (const [i, character] of [...text].entries()) {
      const alone = count(character);
      const added =
        character < "\u0300" || cluster.length > MOST_MARKS ? null : count(cluster + character) - count(cluster);
      if (added === null || (added === alone && !MARK.test(character))) [cluster, start] = ["", traced.length];
      cluster += character;
      for (let n = 0; n < (added ?? alone); n++) traced.push(sources[i]);
      // The marks that stay after a composed letter take the last places.
      if (added === 0 && traced.length > start + 1)
        traced.splice(start + 1, Infinity, ...traced.slice(start + 2), sources[i]);
    }
    return byUnit(normalize(text), traced);
  };
}

/**
 * A replacement's characters take the places of those that it replaces, in turn, and any further ones the last, unless a
 * removal just after them leaves a place free.
 * @param {(text: string) => Iterable<[old: string, replacement: string]>} replacements They cover the whole text.
 * @returns {Trace}
 */
export function replacementTrace(replacements) {
  return (text, origins) => {
    const sources = byCodePoint(text, origins);
    /** @type {number[]} */
    const traced = [];
    let at = 0;
    /** The units of the last character, if it had no place of its own. */
    let placeless = 0;
    for (const [old, replacement] of replacements(text)) {
      const count = [...old].length;
      if (replacement === "") traced.fill(sources[at], traced.length - placeless);
      placeless = 0;
      for (const [i, { length }] of [...replacement].entries()) {
        placeless = i < count ? 0 : length;
        traced.push(...Array(length).fill(sources[at + Math.min(i, count - 1)]));
      }
      // Rust forgets what it removes from the very start, and so takes each later character for an earlier one.
      if (traced.length > 0) at += count;
    }
    return traced;
  };
}
