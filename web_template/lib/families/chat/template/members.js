/** What follows a dot or stands in square brackets: keys, items, slices and Python's methods. */

import { escapePattern } from "../../../tokenizer/unicode.js";
import { unicodePattern } from "../../../unicode-pattern.js";
import { fail, items, Namespace, signed, str, tuple } from "./values.js";

/** @import { Callable, Value } from "./values.js" */

// Python's white space, which has no byte-order mark and has five controls that JavaScript's lacks.
const SPACE = "\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const IS_SPACE = new RegExp(`[${SPACE}]`);
const WORDS = new RegExp(`[^${SPACE}]+`, "g");

/** @type {(text: string, characters: string | null | undefined, sides: string) => string} */
function strip(text, characters, sides) {
  const [all, shed] = [[...text], typeof characters === "string" ? new Set(characters) : null];
  /** @param {string} character */
  const stays = (character) => !(shed ? shed.has(character) : IS_SPACE.test(character));
  const first = all.findIndex(stays);
  if (first < 0) return "";
  return all
    .slice(sides.includes("l") ? first : 0, sides.includes("r") ? all.findLastIndex(stays) + 1 : undefined)
    .join("");
}

/** @type {(text: string, separator: string | null | undefined, most?: number) => string[]} */
function split(text, separator, most = -1) {
  if (typeof separator === "string") {
    const parts = text.split(separator || fail("it splits text at an empty separator"));
    return most < 0 || parts.length <= most ? parts : [...parts.slice(0, most), parts.slice(most).join(separator)];
  }
  const words = [...text.matchAll(WORDS)];
  const rest = most >= 0 && words.length > most ? [text.slice(words[most].index)] : [];
  return [...words.slice(0, most < 0 ? undefined : most).map(([word]) => word), ...rest];
}

/** @param {string} text */
const backwards = (text) => [...text].reverse().join("");

/** @param {string} text */
export function capitalized(text) {
  const [first = ""] = text;
  return first.toUpperCase() + text.slice(first.length).toLowerCase();
}

/** @type {(text: string, index: number) => number} Python counts characters, not halves of them. */
const position = (text, index) => (index < 0 ? -1 : [...text.slice(0, index)].length);

/** @type {Record<string, (text: string) => Callable>} */
export const OF_TEXT = {
  upper: (text) => signed("", () => text.toUpperCase()),
  lower: (text) => signed("", () => text.toLowerCase()),
  capitalize: (text) => signed("", () => capitalized(text)),
  title: (text) => signed("", () => text.replace(unicodePattern(/\p{Cased}+/gu), capitalized)),
  strip: (text) => signed("chars", (characters) => strip(text, characters, "lr")),
  lstrip: (text) => signed("chars", (characters) => strip(text, characters, "l")),
  rstrip: (text) => signed("chars", (characters) => strip(text, characters, "r")),
  startswith: (text) => signed("prefix", (starts) => [starts].flat().some((start) => text.startsWith(start))),
  endswith: (text) => signed("suffix", (ends) => [ends].flat().some((end) => text.endsWith(end))),
  find: (text) => signed("sub", (part) => position(text, text.indexOf(part))),
  rfind: (text) => signed("sub", (part) => position(text, text.lastIndexOf(part))),
  count: (text) => signed("sub", (part) => split(text, part).length - 1),
  join: (text) => signed("iterable", (parts) => items(parts).map(str).join(text)),
  split: (text) => signed("sep maxsplit", (separator, most) => split(text, separator, most)),
  rsplit: (text) =>
    signed("sep maxsplit", (separator, most) =>
      split(backwards(text), separator && backwards(separator), most)
        .map(backwards)
        .reverse(),
    ),
  replace: (text) =>
    signed("old new count", (old, replacement, count) => {
      let left = count ?? -1;
      return text.replace(unicodePattern(escapePattern(old), "g"), (found) => (left && left-- ? replacement : found));
    }),
};

/** @type {Record<string, (map: Map<Value, Value>) => Callable>} */
const OF_MAP = {
  get: (map) => signed("key default", (key, otherwise = null) => (map.has(key) ? map.get(key) : otherwise)),
  items: (map) => signed("", () => Array.from(map, tuple)),
  keys: (map) => signed("", () => [...map.keys()]),
  values: (map) => signed("", () => [...map.values()]),
};

/** @type {(owner: Value, name: Value) => Value} */
function methodOf(owner, name) {
  const methods = typeof owner === "string" ? OF_TEXT : owner instanceof Map ? OF_MAP : {};
  return typeof name === "string" && Object.hasOwn(methods, name) ? methods[name](owner) : undefined;
}

/** @type {(owner: Value, key: Value) => Value} */
function stored(owner, key) {
  if (owner === undefined) fail(`it asks for \`${str(key)}\` of something that is not there`);
  if (owner instanceof Namespace) return owner.members.get(key);
  if (owner instanceof Map) return owner.get(key);
  const isSequence = Array.isArray(owner) || typeof owner === "string";
  const isIndex = Number.isInteger(key) || typeof key === "boolean";
  return isSequence && isIndex ? (Array.isArray(owner) ? owner : [...owner]).at(key) : undefined;
}

/** @type {(owner: Value, name: Value) => Value} After a dot a method comes first, even for a schema's `items`. */
export const attribute = (owner, name) => methodOf(owner, name) ?? stored(owner, name);

/** @type {(owner: Value, key: Value) => Value} */
export function item(owner, key) {
  const found = stored(owner, key);
  return found === undefined ? methodOf(owner, key) : found;
}

/** @type {(owner: Value, start?: Value, stop?: Value, step?: Value) => Value} */
export function slice(owner, start, stop, step) {
  if (!Array.isArray(owner) && typeof owner !== "string") fail("it slices what is neither a list nor text");
  const [all, stride] = [items(owner), (step ?? 1) || fail("it slices in steps of 0")];
  const [least, most] = stride > 0 ? [0, all.length] : [-1, all.length - 1];
  /** @type {(bound: Value, otherwise: number) => number} */
  const clamp = (bound, otherwise) =>
    bound === null || bound === undefined
      ? otherwise
      : Math.min(Math.max(bound < 0 ? bound + all.length : bound, least), most);
  const [first, end] = [clamp(start, stride > 0 ? least : most), clamp(stop, stride > 0 ? most : least)];
  const taken = Array.from(
    { length: Math.max(Math.ceil((end - first) / stride), 0) },
    (_, n) => all[first + n * stride],
  );
  return typeof owner === "string" ? taken.join("") : taken;
}
