/** Spellings of OpenAPI 3.0, of old drafts and of one language's patterns, rewritten as both languages read them. */

import { isObject, typesIn } from "./schema-validation.js";

/** @import { Schema } from "./schema-validation.js" */

const HOLD_SCHEMAS = [
  ...["items", "prefixItems", "additionalItems", "additionalProperties", "propertyNames"],
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else"],
];
const NAME_SCHEMAS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const EXCLUSIVE = Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" });
// An escape is matched too, so that its second character starts nothing.
const ESCAPE_OR_GROUP = /\\[^\n]|\(\?P?<[A-Za-z_][A-Za-z0-9_]*>/g;
/** @type {Record<string, string>} */
const ANCHORS = { "\\A": "^", "\\Z": "$", "\\z": "$" };

/**
 * Whether it holds no infinity or NaN, which Python writes into JSON and a browser cannot read.
 * @param {unknown} value
 * @returns {boolean}
 */
export function isAllFinite(value) {
  if (typeof value === "object" && value !== null) return Object.values(value).every(isAllFinite);
  return typeof value !== "number" || Number.isFinite(value);
}

/**
 * A schema that allows the same values.
 * @param {unknown} given
 * @returns {any}
 */
export function modernised(given) {
  if (Array.isArray(given)) return given.map(modernised);
  if (!isObject(given)) return given;
  const schema = { ...given };
  for (const [key, value] of Object.entries(given)) {
    if (["default", "examples"].includes(key) && !isAllFinite(value)) delete schema[key];
    if (HOLD_SCHEMAS.includes(key)) schema[key] = modernised(value);
    if (NAME_SCHEMAS.includes(key) && isObject(value)) {
      schema[key] = Object.fromEntries(Object.entries(value).map(([name, branch]) => [name, modernised(branch)]));
    }
  }
  for (const [exclusive, inclusive] of EXCLUSIVE.filter(([key]) => typeof schema[key] === "boolean")) {
    const applies = schema[exclusive] && inclusive in schema;
    if (applies) schema[exclusive] = schema[inclusive];
    delete schema[applies ? inclusive : exclusive];
  }
  if (typeof schema.pattern === "string") schema.pattern = schema.pattern.replace(ESCAPE_OR_GROUP, plainSyntax);
  // Draft 3 marked a field so. Later drafts read only its object's list, as validators do.
  if (typeof schema.required === "boolean") delete schema.required;
  return schema.nullable === true ? withNull(schema) : schema;
}

/** @param {string} match */
const plainSyntax = (match) => (match.startsWith("(") ? "(" : (ANCHORS[match] ?? match));

/** @param {Schema} nullable */
function withNull({ nullable: _, ...schema }) {
  if (!("type" in schema) || ["enum", "const", "$ref", "anyOf", "oneOf", "allOf"].some((key) => key in schema)) {
    return { anyOf: [schema, { type: "null" }] };
  }
  return { ...schema, type: [...typesIn(schema).filter((name) => name !== "null"), "null"] };
}
