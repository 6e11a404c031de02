/**
 * JSON as Python reads and writes it.
 *
 * A model sees structured input as the text that Python's `json.dumps` made of it in training, so key order and the
 * difference between `149` and `149.0` change its tokens. `JSON.parse` and `JSON.stringify` keep neither.
 */

import { TabshipError } from "./errors.js";

/** @typedef {InstanceType<NumberConstructor>} Float A boxed number, which is written as a float even when whole. */
/** @typedef {null | boolean | string | number | bigint | Float} Scalar */
/** @typedef {Scalar | DataList | DataMap} Data */
/** @typedef {Data[]} DataList */
/** @typedef {Map<Scalar, Data>} DataMap */

const MAX_DEPTH = 100;
const MAX_INLINE_LIST_CHARS = 60;

const SPACE = /[ \t\n\r]*/y;
const WORD = /null|true|false|NaN|-?Infinity/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these inside a string.
const PLAIN_CHARS = /[^"\\\x00-\x1f]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;

/**
 * Marks a number as a float, so that `float(149)` is written `149.0`. The mark survives a trip to a worker.
 * @param {number} n
 * @returns {Float}
 */
export function float(n) {
  return Object(Number(n));
}

/**
 * Parses like Python's `json.loads`. Objects become Maps, whole floats become `float(n)` and integers that a number
 * cannot hold become BigInts.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text) {
  let at = 0;

  /** @type {(problem: string) => never} */
  const fail = (problem) => {
    const lines = text.slice(0, at).split("\n");
    const column = [...lines[lines.length - 1]].length + 1;
    throw new TabshipError("input", `Invalid JSON at line ${lines.length}, column ${column}: ${problem}.`);
  };

  /** @param {RegExp} pattern */
  function take(pattern) {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0] ?? "";
    at += found.length;
    return found;
  }

  /** @param {string} mark */
  function accept(mark) {
    take(SPACE);
    if (text[at] !== mark) return false;
    at += 1;
    return true;
  }

  /** @returns {string} */
  function restOfString() {
    const start = at - 1;
    do take(PLAIN_CHARS);
    while (take(ESCAPE));
    if (at === text.length) fail("the string has no closing quote");
    if (text[at] === "\\") fail("unknown escape; write a backslash as \\\\");
    if (text[at] !== '"') fail("a string cannot hold a line break or control character; close it, or escape it as \\n");
    at += 1;
    return JSON.parse(text.slice(start, at));
  }

  /** @returns {Scalar} */
  function literal() {
    const word = take(WORD);
    if (word) return /NaN|Infinity/.test(word) ? Number(word) : JSON.parse(word);
    const digits = take(NUMBER) || fail("expected a value");
    const n = Number(digits);
    if (/[.eE]/.test(digits)) return Number.isInteger(n) ? float(n) : n;
    // Python's integers have no negative zero.
    return Number.isSafeInteger(n) ? n || 0 : BigInt(digits);
  }

  /** @param {number} depth */
  function restOfList(depth) {
    /** @type {DataList} */
    const list = [];
    if (accept("]")) return list;
    do list.push(value(depth));
    while (accept(","));
    return accept("]") ? list : fail("expected a comma or ]");
  }

  /** @param {number} depth */
  function restOfMap(depth) {
    /** @type {DataMap} */
    const map = new Map();
    if (accept("}")) return map;
    do {
      if (!accept('"')) fail("expected a key in double quotes");
      const key = restOfString();
      if (!accept(":")) fail("expected a colon");
      map.set(key, value(depth));
    } while (accept(","));
    return accept("}") ? map : fail("expected a comma or }");
  }

  /**
   * @param {number} depth
   * @returns {Data}
   */
  function value(depth) {
    if (accept('"')) return restOfString();
    if (depth === MAX_DEPTH && (text[at] === "[" || text[at] === "{")) fail(`more than ${MAX_DEPTH} levels of nesting`);
    if (accept("[")) return restOfList(depth + 1);
    return accept("{") ? restOfMap(depth + 1) : literal();
  }

  const parsed = value(0);
  take(SPACE);
  return at === text.length ? parsed : fail("unexpected text after the value");
}

/**
 * @param {unknown} value
 * @returns {value is Scalar}
 */
export function isScalar(value) {
  return value === null || value instanceof Number || ["boolean", "string", "number", "bigint"].includes(typeof value);
}

/**
 * Copies a value into the form that `parseJson` returns, honouring `toJSON` and dropping what `JSON.stringify` drops.
 * The copy can be sent to a worker.
 * @param {unknown} value
 * @param {string} [subject] What an error calls the value.
 * @returns {Data} Null when the value itself is one that gets dropped.
 */
export function toData(value, subject = "The value") {
  /** @type {Set<object>} */
  const parents = new Set();

  /** @type {(problem: string) => never} */
  const fail = (problem) => {
    throw new TabshipError("input", `${subject} ${problem}.`);
  };

  /**
   * @param {any} source
   * @param {unknown} name
   * @returns {Data | undefined}
   */
  function copy(source, name) {
    const item = typeof source?.toJSON === "function" ? source.toJSON(String(name)) : source;
    if (isScalar(item)) return item;
    if (typeof item !== "object") return undefined;
    if (item instanceof String || item instanceof Boolean) return item.valueOf();
    if (parents.has(item)) fail("contains itself, which JSON cannot express; remove the circular reference");
    if (parents.size === MAX_DEPTH) fail(`has more than ${MAX_DEPTH} levels of nesting; flatten it`);
    parents.add(item);
    const copied = Array.isArray(item) ? Array.from(item, (member, i) => copy(member, i) ?? null) : copyMembers(item);
    parents.delete(item);
    return copied;
  }

  /** @param {object} item */
  function copyMembers(item) {
    // JSON.stringify would write a Set as {}, and the model would answer without having seen its contents.
    if (!(item instanceof Map) && Symbol.iterator in item) {
      fail(`holds a collection of type ${item.constructor?.name}; convert it with Array.from`);
    }
    /** @type {DataMap} */
    const map = new Map();
    for (const [key, member] of item instanceof Map ? item : Object.entries(item)) {
      if (!isScalar(key)) fail("has a Map key that is not a string, number, boolean or null; use a string");
      const copied = copy(member, key);
      if (copied !== undefined) map.set(key, copied);
    }
    return map;
  }

  return copy(value, "") ?? null;
}

/**
 * Python's `repr` of a float. Both languages print the same shortest digits, but lay them out differently.
 * @param {number} n
 */
function spellFloat(n) {
  if (!Number.isFinite(n)) return String(n);
  if (Object.is(n, -0)) return "-0.0";
  const [digits, exponent] = n.toExponential().split("e");
  if (Number(exponent) < -4 || Number(exponent) >= 16) {
    return `${digits}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
  }
  return Number.isInteger(n) ? `${n}.0` : String(n);
}

/** @param {Scalar} value */
function spell(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof Number) return spellFloat(value.valueOf());
  // From 1e21 up, JavaScript writes an exponent, and Python would read that as a float.
  if (typeof value === "number" && !(Number.isInteger(value) && Math.abs(value) < 1e21)) return spellFloat(value);
  return String(value);
}

/**
 * The string that stands for a scalar when it is a key in JSON.
 * @param {Scalar} key
 */
export function keyText(key) {
  return typeof key === "string" ? key : spell(key);
}

/**
 * @param {Data} data
 * @param {string | null} indent Null puts everything on one line.
 * @returns {string}
 */
function write(data, indent) {
  if (isScalar(data)) return spell(data);
  const inner = indent === null ? null : `${indent}  `;
  const isList = Array.isArray(data);
  const [open, close] = isList ? "[]" : "{}";
  const parts = isList
    ? data.map((member) => write(member, inner))
    : Array.from(data, ([key, member]) => `${spell(keyText(key))}: ${write(member, inner)}`);
  const line = `${open}${parts.join(", ")}${close}`;
  if (inner === null || parts.length === 0) return line;
  if (isList && line.length <= MAX_INLINE_LIST_CHARS && data.every(isScalar)) return line;
  return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}

/**
 * Writes what Python's `json.dumps(value, ensure_ascii=False)` writes.
 * @param {unknown} value
 */
export function dumps(value) {
  return write(toData(value), null);
}

/**
 * Writes indented JSON for a person to edit. `parseJson` reads it back without loss.
 * @param {unknown} value
 */
export function pretty(value) {
  return write(toData(value), "");
}
