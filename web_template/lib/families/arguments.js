/** Checks the arguments that several families' calls have in common. */

import { TabshipError } from "../errors.js";
import { unknownOption } from "../options.js";
import { dumps, toData } from "../python-json.js";

/** @import { Data } from "../python-json.js" */

const QUOTED_CHARS = 60;

/**
 * @param {string} subject
 * @param {unknown} value
 * @param {string} remedy
 */
export function refusal(subject, value, remedy) {
  const text = dumps(toData(value, subject));
  const quoted = text.length > QUOTED_CHARS ? `${text.slice(0, QUOTED_CHARS)}…` : text;
  return new TabshipError("input", `${subject} ${text === "null" ? "is missing" : `cannot be ${quoted}`}; ${remedy}.`);
}

/**
 * With objects for maps, and plain numbers.
 * @param {Data} data
 * @returns {any}
 */
export function plain(data) {
  if (data instanceof Map) return Object.fromEntries(Array.from(data, ([key, value]) => [key, plain(value)]));
  if (Array.isArray(data)) return data.map(plain);
  return data instanceof Number || typeof data === "bigint" ? Number(data) : data;
}

/**
 * @template Item
 * @param {unknown} list
 * @param {string} single The call that takes one item.
 * @param {(item: unknown, subject: string) => Item} readItem
 */
export function readList(list, single, readItem) {
  if (!Array.isArray(list)) throw refusal("The list of texts", list, `pass an array, or call ${single}() for one text`);
  return Array.from(list, (item, index) => readItem(item, `The text at index ${index}`));
}

/**
 * @param {unknown} options
 * @param {string[]} known The options that this call takes.
 * @returns {(name: string) => Data} Null stands for an option that was not given.
 */
export function optionReader(options, known) {
  const given = knownOptions(toData(options, "The options argument") ?? new Map(), known);
  return (name) => given.get(name) ?? null;
}

/**
 * @param {unknown} given A Map, unless the caller gave something other than an object.
 * @param {string[]} known
 */
export function knownOptions(given, known) {
  const offer = [...known, "signal"];
  if (!(given instanceof Map)) {
    throw new TabshipError("input", `The options must be an object with any of these keys: ${offer.join(", ")}.`);
  }
  for (const name of given.keys()) {
    if (!known.includes(name)) throw unknownOption(name, offer);
  }
  return given;
}
