/**
 * A template's values, which behave as Python's do.
 *
 * They are those of python-json.js, and three more: `undefined` is Jinja's Undefined, a frozen array is a tuple, and a
 * function takes its arguments as an array and a map.
 */

import { dumps, float, isScalar, keyText } from "../../../python-json.js";
import { unicodePattern } from "../../../unicode-pattern.js";

/** @typedef {any} Value */
/** @typedef {(positional: Value[], named: Map<string, Value>) => Value} Callable */

/** What `namespace()` makes. */
export class Namespace {
  /** @param {Map<Value, Value>} members */
  constructor(members) {
    this.members = members;
  }
}

/** @type {Record<string, string>} */
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\" };

/** @type {(problem: string) => never} */
export const fail = (problem) => {
  throw new Error(problem);
};

/** @param {Value[]} items */
export const tuple = (items) => Object.freeze(items);

/** @param {Value} value */
export const isFloat = (value) => value instanceof Number || (typeof value === "number" && !Number.isInteger(value));

/** @param {Value} value */
export const isNumeric = (value) => value !== null && isScalar(value) && typeof value !== "string";

/**
 * Gives a function Python's named arguments.
 * @param {string} names Its parameters, with spaces between.
 * @param {(...values: any[]) => Value} body
 * @returns {Callable}
 */
export function signed(names, body) {
  const order = names.split(" ").filter(Boolean);
  return (positional, named) => {
    if (positional.length > order.length || [...named.keys()].some((name) => !order.includes(name))) {
      fail(`a call takes only ${order.join(", ") || "empty brackets"} in a page`);
    }
    return body(...order.map((name, index) => (index < positional.length ? positional[index] : named.get(name))));
  };
}

/** @param {Value} value */
export function isTrue(value) {
  if (Array.isArray(value) || value instanceof Map) return items(value).length > 0;
  return isNumeric(value) ? Number(value) !== 0 : Boolean(value);
}

/**
 * What a loop goes over.
 * @param {Value} value
 * @returns {Value[]}
 */
export function items(value) {
  if (value instanceof Map) return [...value.keys()];
  if (Array.isArray(value) || typeof value === "string") return [...value];
  return value === undefined ? [] : fail(`${repr(value)} has no items`);
}

/** @type {(a: Value, b: Value) => boolean} */
export function areEqual(a, b) {
  if (isNumeric(a) && isNumeric(b)) return Number(a) === Number(b);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => areEqual(item, b[index]));
  }
  if (a instanceof Map && b instanceof Map) {
    return a.size === b.size && [...a].every(([key, item]) => b.has(key) && areEqual(item, b.get(key)));
  }
  return a === b;
}

/** @type {(a: Value, b: Value) => number} Below 0 if `a` comes first. */
export function compare(a, b) {
  if (isNumeric(a) && isNumeric(b)) return Number(a) - Number(b);
  if (typeof a === "string" && typeof b === "string") {
    const [some, others] = [a, b].map((text) => Array.from(text, (character) => character.codePointAt(0)));
    return compare(some, others);
  }
  if (!Array.isArray(a) || !Array.isArray(b)) fail(`${repr(a)} and ${repr(b)} have no order`);
  const parting = a.findIndex((item, index) => index < b.length && !areEqual(item, b[index]));
  return parting < 0 ? a.length - b.length : compare(a[parting], b[parting]);
}

/** @type {(whole: Value, part: Value) => boolean} */
export function contains(whole, part) {
  const isChangeable = part instanceof Map || (Array.isArray(part) && !Object.isFrozen(part));
  if (whole instanceof Map && isChangeable) fail(`${repr(part)} cannot be a key`);
  if (typeof whole !== "string") return items(whole).some((item) => areEqual(item, part));
  return typeof part === "string" ? whole.includes(part) : fail(`${repr(part)} cannot be sought in text`);
}

/** @type {Record<string, (a: number, b: number) => number>} */
const ARITHMETIC = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "//": (a, b) => Math.floor(a / b),
  "%": (a, b) => a - b * Math.floor(a / b),
  "**": (a, b) => a ** b,
};

/** @type {Record<string, (a: Value, b: Value) => boolean>} */
export const RELATIONS = {
  "==": areEqual,
  "!=": (a, b) => !areEqual(a, b),
  "<": (a, b) => compare(a, b) < 0,
  ">": (a, b) => compare(a, b) > 0,
  "<=": (a, b) => compare(a, b) <= 0,
  ">=": (a, b) => compare(a, b) >= 0,
  in: (a, b) => contains(b, a),
  "not in": (a, b) => !contains(b, a),
};

/** @type {(operator: string, a: Value, b: Value) => Value} */
export function operate(operator, a, b) {
  if (operator in RELATIONS) return RELATIONS[operator](a, b);
  if (operator === "~") return str(a) + str(b);
  if (isNumeric(a) && isNumeric(b)) {
    const result = ARITHMETIC[operator](Number(a), Number(b));
    if (!Number.isFinite(result)) fail(`${repr(a)} ${operator} ${repr(b)} is no number`);
    return operator === "/" || isFloat(a) || isFloat(b) ? float(result) : result + 0;
  }
  if (operator === "+" && typeof a === "string" && typeof b === "string") return a + b;
  if (operator === "+" && Array.isArray(a) && Array.isArray(b)) return [...a, ...b];
  if (operator === "*" && typeof a === "string" && Number.isInteger(b)) return a.repeat(Math.max(b, 0));
  if (operator === "*" && typeof b === "string" && Number.isInteger(a)) return b.repeat(Math.max(a, 0));
  return fail(`it cannot work out ${repr(a).slice(0, 40)} ${operator} ${repr(b).slice(0, 40)}`);
}

/**
 * What `{{ value }}` prints.
 * @type {(value: Value) => string}
 */
export const str = (value) => (typeof value === "string" ? value : value === undefined ? "" : repr(value));

/** @type {(value: Value) => string} */
function repr(value) {
  if (typeof value === "string") return quoted(value);
  if (value === null || value === undefined) return value === null ? "None" : "Undefined";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (isNumeric(value)) return dumps(value).replace("NaN", "nan").replace("Infinity", "inf");
  if (value instanceof Map) return `{${Array.from(value, (pair) => pair.map(repr).join(": ")).join(", ")}}`;
  if (!Array.isArray(value)) fail("it prints a function or a namespace");
  const inside = value.map(repr).join(", ");
  return Object.isFrozen(value) ? `(${inside}${value.length === 1 ? "," : ""})` : `[${inside}]`;
}

/** @param {string} text */
function quoted(text) {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const inside = text.replace(unicodePattern(/(?! )[\p{C}\p{Z}\\]/gu), (character) => {
    const digits = Number(character.codePointAt(0)).toString(16);
    const [letter, width] = digits.length <= 2 ? ["x", 2] : digits.length <= 4 ? ["u", 4] : ["U", 8];
    return ESCAPES[character] ?? `\\${letter}${digits.padStart(width, "0")}`;
  });
  return quote + inside.replaceAll(quote, `\\${quote}`) + quote;
}

/**
 * Python's `json.dumps`.
 * @param {Value} whole
 * @param {{ascii?: Value, indent?: Value, separators?: Value, sorted?: Value}} style
 */
export function toJson(whole, { ascii, indent = null, separators, sorted }) {
  const step = typeof indent === "number" ? " ".repeat(Math.max(indent, 0)) : indent;
  const [comma, colon] = separators ?? [step === null ? ", " : ",", ": "];

  /** @param {Value} value */
  function scalar(value) {
    const json = dumps(value);
    if (!isTrue(ascii)) return json;
    return json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  }

  /** @type {(value: Value, margin: string) => string} */
  function write(value, margin) {
    if (isScalar(value)) return scalar(value);
    const isList = Array.isArray(value);
    if (!isList && !(value instanceof Map)) fail(`${repr(value)} cannot be written as JSON`);
    const [inner, members] = [margin + (step ?? ""), items(value)];
    if (!isList && isTrue(sorted)) members.sort(compare);
    const parts = members.map((item) =>
      isList ? write(item, inner) : scalar(keyText(item)) + colon + write(value.get(item), inner),
    );
    const [open, close] = isList ? "[]" : "{}";
    return parts.length === 0 ? open + close : open + inner + parts.join(comma + inner) + margin + close;
  }

  return write(whole, step === null ? "" : "\n");
}
