/** Holding a value to a JSON Schema, as Python does. */

import { unicodePattern } from "../../../unicode-pattern.js";

/** @typedef {Record<string, any>} Schema */

export const MAX_DEPTH = 8;
/** @type {[string, (value: number, bound: number) => boolean][]} */
const BOUNDS = [
  ["minimum", (value, bound) => value >= bound],
  ["maximum", (value, bound) => value <= bound],
  ["exclusiveMinimum", (value, bound) => value > bound],
  ["exclusiveMaximum", (value, bound) => value < bound],
];
const SIZES = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
const NUMERIC = [...BOUNDS.map(([key]) => key), "multipleOf", ...SIZES];
const DEPENDENCIES = ["dependencies", "dependentRequired", "dependentSchemas"];
/** No value is vouched for under these. */
export const BEYOND_REACH = ["contains", "unevaluatedItems", "$dynamicRef", "$recursiveRef"];
// With a verdict between the two, `min` is "and", `max` is "or", and doubt survives a `not`.
const [NO, UNSURE, YES] = [0, 0.5, 1];
// A few lines of references can stand for millions of schemas.
const MAX_VISITS = 20_000;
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

/** @param {string} step */
function unquoted(step) {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}

/**
 * What a `$ref` points at within `root`, or null.
 * @param {unknown} reference
 * @param {Schema} root
 */
export function resolve(reference, root, intoLists = true) {
  if (typeof reference !== "string" || reference.split("/")[0] !== "#") return null;
  /** @type {unknown} */
  let target = root;
  for (const step of reference.split("/").slice(1)) {
    if (Array.isArray(target) && intoLists) target = { ...target };
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    target = isObject(target) ? get(target, key, get(target, unquoted(key), null)) : null;
  }
  return target;
}

/** @type {(schema: Schema) => unknown[]} */
export const typesIn = (schema) => [schema.type].flat();

/**
 * Those of a tuple's places, and that of every further item. Before 2020, a tuple was a list under `items`.
 * @param {Schema} schema
 * @returns {[unknown[], unknown]}
 */
export function itemSchemas(schema) {
  const items = get(schema, "items", true);
  return Array.isArray(items) ? [items, get(schema, "additionalItems", true)] : [get(schema, "prefixItems", []), items];
}

/**
 * Whether a value is certainly valid.
 * @param {unknown} schema
 * @param {unknown} value
 * @param {Schema} root Resolves references.
 */
export function accepts(schema, value, root) {
  let visits = 0;

  /** @type {(schema: unknown, value: unknown, depth?: number) => number} */
  function verdict(schema, value, depth = 0) {
    visits++;
    if (typeof schema === "boolean") return schema ? YES : NO;
    if (!isObject(schema) || depth > MAX_DEPTH || visits > MAX_VISITS || faultIn(schema)) return UNSURE;
    if (!keepsConstraints(schema, value)) return NO;
    const verdicts = [...ofBranches(schema, value, depth + 1), ...ofParts(schema, value, depth + 1)];
    return verdicts.reduce((a, b) => Math.min(a, b), BEYOND_REACH.some((key) => key in schema) ? UNSURE : YES);
  }

  /** @type {(schema: Schema, value: unknown, depth: number) => Generator<number>} */
  function* ofBranches(schema, value, depth) {
    /** @param {unknown} branch */
    const of = (branch) => verdict(branch, value, depth);
    if ("$ref" in schema) yield of(resolve(schema.$ref, root));
    yield* (schema.allOf ?? []).map(of);
    for (const key of ["anyOf", "oneOf"].filter((name) => name in schema)) {
      const [best = NO, second = NO] = Array.from(schema[key], of).sort((a, b) => b - a);
      yield key === "anyOf" ? best : Math.min(best, YES - second);
    }
    if ("not" in schema) yield YES - of(schema.not);
    if ("if" in schema) {
      const holds = of(schema.if);
      yield Math.max(YES - holds, of(get(schema, "then", true)));
      yield Math.max(holds, of(get(schema, "else", true)));
    }
  }

  /** @type {(schema: Schema, whole: unknown, depth: number) => Generator<number>} */
  function* ofParts(schema, whole, depth) {
    if (Array.isArray(whole)) {
      const [places, rest] = itemSchemas(schema);
      yield* whole.map((item, n) => verdict(n < places.length ? places[n] : rest, item));
    }
    if (!isObject(whole)) return;
    const { properties = {}, patternProperties = {} } = schema;
    for (const [name, value] of Object.entries(whole)) {
      const own = Object.hasOwn(properties, name) ? [properties[name]] : [];
      for (const [pattern, rule] of Object.entries(patternProperties)) if (compile(pattern)?.test(name)) own.push(rule);
      if (own.length === 0) {
        if (!("additionalProperties" in schema) && "unevaluatedProperties" in schema) yield UNSURE;
        own.push(get(schema, "additionalProperties", true));
      }
      yield* own.map((rule) => verdict(rule, value));
      yield verdict(get(schema, "propertyNames", true), name);
      for (const key of DEPENDENCIES.filter((key) => Object.hasOwn(schema[key] ?? {}, name))) {
        const rule = schema[key][name];
        yield verdict(Array.isArray(rule) ? { required: rule } : rule, whole, depth);
      }
    }
  }

  return verdict(schema, value) === YES && visits <= MAX_VISITS;
}

/** @param {unknown} value */
function typesOf(value) {
  if (Number.isInteger(value)) return ["number", "integer"];
  if (value === null) return ["null"];
  return [Array.isArray(value) ? "array" : typeof value];
}

/**
 * Equal as JSON.
 * @type {(value: unknown, other: unknown) => boolean}
 */
export function same(value, other) {
  if (Array.isArray(value)) {
    return Array.isArray(other) && value.length === other.length && value.every((item, i) => same(item, other[i]));
  }
  if (!isObject(value) || !isObject(other)) return value === other;
  const keys = Object.keys(value);
  if (keys.length !== Object.keys(other).length) return false;
  return keys.every((key) => Object.hasOwn(other, key) && same(value[key], other[key]));
}

/** @type {(schema: Schema, value: unknown) => boolean} */
function keepsConstraints(schema, value) {
  /** @type {(unit: string, size: number) => boolean} */
  const fits = (unit, size) => (schema[`min${unit}`] ?? 0) <= size && size <= (schema[`max${unit}`] ?? size);
  if ("type" in schema && !typesOf(value).some((type) => typesIn(schema).includes(type))) return false;
  if ("const" in schema && !same(value, schema.const)) return false;
  if ("enum" in schema && !schema.enum.some((/** @type {unknown} */ member) => same(value, member))) return false;
  if (typeof value === "string") {
    return fits("Length", [...value].length) && Boolean(compile(schema.pattern ?? "")?.test(value));
  }
  if (Array.isArray(value)) {
    const repeats = () => value.some((item, n) => value.slice(0, n).some((earlier) => same(item, earlier)));
    return fits("Items", value.length) && !(schema.uniqueItems === true && repeats());
  }
  if (isObject(value)) {
    const has = (/** @type {string} */ name) => Object.hasOwn(value, name);
    return fits("Properties", Object.keys(value).length) && (schema.required ?? []).every(has);
  }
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
  for (const make of [unicodePattern, RegExp]) {
    try {
      return make(pattern);
    } catch {}
  }
  return null;
}

/**
 * What is wrong with a schema's own keywords, such that `accepts` could not apply it.
 * @param {Schema} schema
 */
export function faultIn(schema) {
  for (const key of NUMERIC.filter((name) => name in schema)) {
    if (!Number.isFinite(schema[key]) || (key === "multipleOf" && schema[key] <= 0)) {
      return `\`${key}\` must be a ${key === "multipleOf" ? "positive " : ""}number`;
    }
  }
  const notList = ["enum", "anyOf", "oneOf", "allOf", "prefixItems"].find((k) => !Array.isArray(get(schema, k, [])));
  if (notList) return `\`${notList}\` must be a list`;
  const notObject = ["properties", "patternProperties", ...DEPENDENCIES].find((k) => !isObject(get(schema, k, {})));
  if (notObject) return `\`${notObject}\` must be a JSON object`;
  const required = get(schema, "required", []);
  if (!Array.isArray(required) || required.some((name) => typeof name !== "string")) {
    return "`required` must be a list of strings";
  }
  if (typeof get(schema, "format", "") !== "string") return "`format` must be a string";
  if ([get(schema, "pattern", ""), ...Object.keys(schema.patternProperties ?? {})].every(compile)) return null;
  return "`pattern` is not a regular expression that both Python and JavaScript read";
}
