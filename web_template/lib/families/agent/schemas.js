/** The part of JSON Schema that a value taken from text can be held to. */

/** @import { Value } from "./framing.js" */

/** @typedef {Record<string, any>} Schema */

const MAX_DEPTH = 8;
/** @type {[string, (value: number, bound: number) => boolean][]} */
const BOUNDS = [
  ["minimum", (value, bound) => value >= bound],
  ["maximum", (value, bound) => value <= bound],
  ["exclusiveMinimum", (value, bound) => value > bound],
  ["exclusiveMaximum", (value, bound) => value < bound],
];
const NUMERIC = [...BOUNDS.map(([key]) => key), "multipleOf", "minLength", "maxLength", "minItems", "maxItems"];
const BRANCHING = ["$ref", "anyOf", "oneOf", "allOf"];
const NESTING = [...BRANCHING, "not"];
// No value is vouched for under these, so such an argument is left out or named as missing.
const BEYOND_REACH = ["if", "prefixItems", "contains", "unevaluatedItems", "$dynamicRef"];
// With a verdict between the two, `min` is "and", `max` is "or", and doubt survives a `not`.
const [NO, UNSURE, YES] = [0, 0.5, 1];
// Anchors, properties, flags and named groups that only one of the two languages reads.
const ONE_SIDED = /\\[AZzpPkNU]|\(\?(?![:=!]|<[=!])/;

/**
 * @param {unknown} value
 * @returns {value is Schema}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * A keyword's value, which may be null, or the default for a keyword that is absent.
 * @param {Schema} schema
 * @param {string} key
 * @param {unknown} fallback
 */
export function get(schema, key, fallback) {
  return Object.hasOwn(schema, key) ? schema[key] : fallback;
}

/** @type {(schema: Schema, key: string, root: Schema) => unknown[]} */
function branches(schema, key, root) {
  if (key === "$ref") return [resolve(schema[key], root)];
  return Array.isArray(schema[key]) && key !== "not" ? schema[key] : [schema[key]];
}

/** @type {(reference: unknown, root: Schema) => unknown} */
function resolve(reference, root) {
  if (typeof reference !== "string" || !reference.startsWith("#/")) return null;
  /** @type {unknown} */
  let target = root;
  for (const key of reference.split("/").slice(1)) {
    target = isObject(target) ? get(target, key.replaceAll("~1", "/").replaceAll("~0", "~"), null) : null;
  }
  return target;
}

/** @type {(schema: Schema) => unknown[]} */
const typesIn = (schema) => [get(schema, "type", "string")].flat();

/**
 * What to look for: plain schemas, each with an `enum` or one `type`. `accepts` judges what is found.
 * @param {unknown} given
 * @param {Schema} root Resolves references.
 * @returns {Schema[]}
 */
export function alternatives(given, root, depth = 0) {
  const schema = given === true ? {} : given;
  if (!isObject(schema) || depth > MAX_DEPTH) return [];
  const key = BRANCHING.find((name) => name in schema);
  if (key) {
    const rest = Object.fromEntries(Object.entries(schema).filter(([name]) => !BRANCHING.includes(name)));
    return branches(schema, key, root)
      .map((branch) => (branch === true ? {} : branch))
      .filter(isObject)
      .flatMap((branch) => alternatives({ ...rest, ...branch }, root, depth + 1));
  }
  if ("const" in schema) return [{ ...schema, enum: [schema.const] }];
  return "enum" in schema ? [schema] : typesIn(schema).map((type) => ({ ...schema, type }));
}

/**
 * Every schema that `alternatives` and `accepts` may visit, as often as they may visit it.
 * @param {unknown} schema
 * @param {Schema} root
 * @returns {Generator<unknown>}
 */
export function* reachable(schema, root, depth = 0, inArray = false) {
  yield schema;
  if (!isObject(schema) || depth > MAX_DEPTH) return;
  for (const key of NESTING.filter((name) => name in schema)) {
    for (const branch of branches(schema, key, root)) yield* reachable(branch, root, depth + 1, inArray);
  }
  if ("items" in schema && !inArray) yield* reachable(schema.items, root, 0, true);
}

/**
 * Whether a scalar, or a list of one, is certainly valid.
 * @param {unknown} schema
 * @param {Value} value
 * @param {Schema} root
 */
export function accepts(schema, value, root) {
  return verdict(schema, value, root, 0) === YES;
}

/** @type {(schema: unknown, value: Value, root: Schema, depth: number) => number} */
function verdict(schema, value, root, depth) {
  if (typeof schema === "boolean") return schema ? YES : NO;
  if (!isObject(schema) || depth > MAX_DEPTH) return UNSURE;
  if (!keepsConstraints(schema, value)) return NO;
  const verdicts = [BEYOND_REACH.some((key) => key in schema) ? UNSURE : YES];
  if (typeof value === "string" && "pattern" in schema) {
    const pattern = compile(schema.pattern);
    verdicts.push(pattern ? Number(pattern.test(value)) : UNSURE);
  }
  for (const key of NESTING.filter((name) => name in schema)) {
    const found = branches(schema, key, root).map((branch) => verdict(branch, value, root, depth + 1));
    verdicts.push(combined(key, found));
  }
  if (Array.isArray(value)) verdicts.push(...value.map((item) => verdict(get(schema, "items", true), item, root, 0)));
  return Math.min(...verdicts);
}

/** @type {(key: string, verdicts: number[]) => number} */
function combined(key, verdicts) {
  const [best = NO, second = NO] = verdicts.toSorted((a, b) => b - a);
  if (key === "allOf") return Math.min(YES, ...verdicts);
  if (key === "oneOf") return Math.min(best, YES - second);
  return key === "not" ? YES - best : best;
}

/** @param {Value} value */
function typesOf(value) {
  if (Number.isInteger(value)) return ["number", "integer"];
  if (value === null) return ["null"];
  return [Array.isArray(value) ? "array" : typeof value];
}

/** @type {(value: unknown, other: unknown) => boolean} */
function same(value, other) {
  if (!Array.isArray(value)) return value === other;
  return Array.isArray(other) && value.length === other.length && value.every((item, i) => same(item, other[i]));
}

/** @type {(schema: Schema, value: Value) => boolean} */
function keepsConstraints(schema, value) {
  if ("type" in schema && !typesOf(value).some((type) => typesIn(schema).includes(type))) return false;
  if ("const" in schema && !same(value, schema.const)) return false;
  if ("enum" in schema && !schema.enum.some((/** @type {unknown} */ member) => same(value, member))) return false;
  /** @type {(size: number, least?: number, most?: number) => boolean} */
  const fits = (size, least = 0, most = size) => least <= size && size <= most;
  if (typeof value === "string") return fits([...value].length, schema.minLength, schema.maxLength);
  if (Array.isArray(value)) return fits(value.length, schema.minItems, schema.maxItems);
  if (typeof value !== "number") return true;
  const onGrid = !("multipleOf" in schema) || isMultiple(value, schema.multipleOf);
  return onGrid && BOUNDS.every(([key, holds]) => !(key in schema) || holds(value, schema[key]));
}

/**
 * As decimals are: 19.99 is a multiple of 0.01, although the quotient of their doubles is not whole.
 * @param {number} value
 * @param {number} step
 */
function isMultiple(value, step) {
  const quotient = Math.abs(value / step);
  return Math.min(quotient % 1, 1 - (quotient % 1)) <= quotient * 2 ** -51;
}

/**
 * @param {unknown} pattern
 * @returns {RegExp | null}
 */
function compile(pattern) {
  if (typeof pattern !== "string" || ONE_SIDED.test(pattern.replace(/\\[\\(]/g, ""))) return null;
  // Unicode mode counts characters as Python does, but refuses needless escapes such as `\-`, which are common.
  for (const flags of ["u", ""]) {
    try {
      return new RegExp(pattern, flags);
    } catch {}
  }
  return null;
}

/**
 * What is wrong with one of the `reachable` schemas, such that `accepts` could not apply it.
 * @param {Schema} schema
 */
export function faultIn(schema) {
  for (const key of NUMERIC.filter((name) => name in schema)) {
    if (!Number.isFinite(schema[key]) || (key === "multipleOf" && schema[key] <= 0)) {
      return `\`${key}\` must be a ${key === "multipleOf" ? "positive " : ""}number`;
    }
  }
  const notList = ["enum", "anyOf", "oneOf", "allOf"].find((key) => !Array.isArray(get(schema, key, [])));
  if (notList) return `\`${notList}\` must be a list`;
  if (typeof get(schema, "format", "") !== "string") return "`format` must be a string";
  if (compile(get(schema, "pattern", ""))) return null;
  return "`pattern` is not a regular expression that both Python and JavaScript read";
}
