/** A schema's references and branches, multiplied out into the plain schemas that a value may follow. */

import { BEYOND_REACH, faultIn, get, isObject, MAX_DEPTH, same, typesIn } from "./schema-validation.js";

/** @import { Schema } from "./schema-validation.js" */

/**
 * One thing to look for. It may allow more than its schema does, so `accepts` judges what is found.
 * @typedef {object} Option
 * @property {Schema} schema
 * @property {string | null} obstacle Why no value can follow it.
 */

/** @typedef {() => void} Spend Takes one from a budget, and throws `Spent` if it had none left. */

export const NO_VALUE = "its schema allows no value";
const BRANCHING = ["$ref", "anyOf", "oneOf", "allOf"];
// Validators hold a string to these, and no rule finds one in text.
const UNFOUND_FORMATS = [
  ...["base64", "base64url", "byte", "json-string", "json-pointer", "relative-json-pointer", "multi-host-uri"],
  ...["4", "6", "any"].flatMap((version) => [`ipv${version}network`, `ipv${version}interface`]),
];

export class Spent extends Error {}

/**
 * A few lines of references can stand for millions of schemas.
 * @param {number} left
 * @param {Spend} [ofWhole] Of the budget that this one is a part of.
 * @returns {Spend}
 */
export const budgetOf = (left, ofWhole) => () => {
  left--;
  ofWhole?.();
  if (left < 0) throw new Spent();
};

/** @type {(obstacle: string | null) => Option[]} */
const blocked = (obstacle) => [{ schema: {}, obstacle }];

/**
 * @param {unknown} schema
 * @param {(reference: string) => unknown} resolve
 * @param {Spend} spend
 * @returns {Option[]}
 */
export function optionsOf(schema, resolve, spend, depth = 0) {
  spend();
  if (typeof schema === "boolean") return blocked(schema ? null : NO_VALUE);
  if (!isObject(schema)) return blocked('it needs a schema, such as {"type": "string"}');
  if (depth > MAX_DEPTH) return blocked(`its references and branches go more than ${MAX_DEPTH} deep`);
  const fault = faultIn(schema) ?? uncheckedIn(schema);
  if (fault) return blocked(fault);
  /** @type {unknown[][]} */
  const choices = Array.from(schema.allOf ?? [], (branch) => [branch]);
  for (const key of ["anyOf", "oneOf"]) if (key in schema) choices.push(schema[key].length > 0 ? schema[key] : [false]);
  if ("$ref" in schema) {
    const target = resolve(schema.$ref);
    if (target === null) return blocked(`\`$ref\` points at ${schema.$ref}, which is not in the tool's schema`);
    choices.push([target]);
  }
  const own = Object.fromEntries(Object.entries(schema).filter(([key]) => !BRANCHING.includes(key)));
  /** @type {Option[]} */
  let options = [{ schema: own, obstacle: null }];
  for (const branches of choices) {
    const others = branches.flatMap((branch) => optionsOf(branch, resolve, spend, depth + 1));
    options = options.flatMap((option) => others.map((other) => both(option, other, spend)));
  }
  return options;
}

/** @param {Schema} schema */
function uncheckedIn(schema) {
  const unchecked = [...BEYOND_REACH, ...(BRANCHING.some((key) => key in schema) ? ["unevaluatedProperties"] : [])];
  const keyword = unchecked.find((key) => key in schema);
  if (keyword) return `tabship cannot check a value against \`${keyword}\``;
  if (schema.not === true || same(schema.not, {})) return NO_VALUE;
  return typeof get(schema, "$ref", "") === "string" ? null : "`$ref` must be a string";
}

/** @type {(first: Option, second: Option, spend: Spend) => Option} */
function both(first, second, spend) {
  spend();
  const [one, other] = [first.schema, second.schema];
  const schema = { ...one, ...other };
  if (one.properties && other.properties) {
    const shared = Object.keys(one.properties)
      .filter((name) => Object.hasOwn(other.properties, name))
      .map((name) => [name, { allOf: [one.properties[name], other.properties[name]] }]);
    schema.properties = { ...one.properties, ...other.properties, ...Object.fromEntries(shared) };
  }
  if (one.required && other.required) schema.required = [...one.required, ...other.required];
  if ("type" in one && "type" in other) {
    const [ours, theirs] = [typesIn(one), typesIn(other)];
    schema.type = theirs.filter((name) => ours.includes(name) || (name === "integer" && ours.includes("number")));
    if (ours.includes("integer") && theirs.includes("number")) schema.type.push("integer");
  }
  return { schema, obstacle: first.obstacle ?? second.obstacle };
}

/**
 * Why no text can give a value for a plain schema of one type.
 * @param {Schema} schema
 */
export function obstacleTo(schema) {
  const { type, format } = schema;
  if (type === "integer" || type === "number") return hasRoom(schema) ? null : "no number lies within its bounds";
  if (type === "string" || type === "array") {
    const unit = type === "string" ? "Length" : "Items";
    if (Math.max(schema[`min${unit}`] ?? 1, 1) > (schema[`max${unit}`] ?? Infinity)) {
      return `\`max${unit}\` leaves no room for a value`;
    }
  }
  if (type === "string" && UNFOUND_FORMATS.includes(format) && !("pattern" in schema)) {
    return `tabship cannot find a value of the format ${format} in text`;
  }
  return ["string", "array", "object", "boolean", "null"].includes(type) ? null : "its `type` is none of JSON Schema's";
}

/** @param {Schema} schema */
function hasRoom(schema) {
  const { minimum: least = -Infinity, maximum: most = Infinity } = schema;
  const { exclusiveMinimum: above = -Infinity, exclusiveMaximum: below = Infinity } = schema;
  let low = Math.max(least, above);
  if (schema.type === "integer") low = above >= least ? Math.floor(above) + 1 : Math.ceil(least);
  return low <= most && low < below && above < most;
}
