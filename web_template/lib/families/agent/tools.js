/** A tool's definition, in LocalAgent's form, OpenAI's or MCP's. */

import { TabshipError } from "../../errors.js";
import { keyText, toData } from "../../python-json.js";
import { faultIn, get, isObject, reachable } from "./schemas.js";

/** @import { Data } from "../../python-json.js" */
/** @import { Schema } from "./schemas.js" */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {string[]} args Every argument's name, in the order in which they are filled.
 * @property {Schema & {properties: Record<string, Schema | boolean>, required: string[]}} schema
 * @property {string[]} examples Sample requests. They join the name and the description in the tool's vector.
 */

// Of one argument's schema, with its references followed. A few lines of them can stand for millions.
const MAX_ALTERNATIVES = 1000;
const SCHEMA_KEYS = ["schema", "parameters", "inputSchema", "input_schema"];
// Rules that tie arguments to one another. Grounding fills each on its own, so it could not keep them.
const ACROSS_ARGUMENTS = [
  ...["$ref", "allOf", "anyOf", "oneOf", "not", "if", "enum", "const", "patternProperties", "propertyNames"],
  ...["dependencies", "dependentRequired", "dependentSchemas", "minProperties", "maxProperties"],
];

/** @type {(problem: string) => never} */
const refuse = (problem) => {
  const remedy = "Give it a name, a description and a JSON Schema of its arguments.";
  throw new TabshipError("input", `The tool cannot be read: ${problem}. ${remedy}`);
};

/** @type {(value: unknown, key: string) => string[]} */
function readStrings(value, key) {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
  return refuse(`\`${key}\` must be a list of strings`);
}

/**
 * @param {Data} data
 * @param {Map<object, string[]>} keyOrders Receives each object's keys as given, since an object moves "1" to the front.
 * @returns {unknown}
 */
function toPlain(data, keyOrders) {
  if (Array.isArray(data)) return data.map((item) => toPlain(item, keyOrders));
  if (!(data instanceof Map)) return data instanceof Number || typeof data === "bigint" ? Number(data) : data;
  const plain = Object.fromEntries(Array.from(data, ([key, item]) => [keyText(key), toPlain(item, keyOrders)]));
  keyOrders.set(plain, [...new Set(Array.from(data.keys(), keyText))]);
  return plain;
}

/**
 * @param {Schema} entry
 * @param {Map<object, string[]>} keyOrders
 * @returns {Pick<Tool, "args" | "schema">}
 */
function readArguments(entry, keyOrders) {
  const schema = SCHEMA_KEYS.map((key) => entry[key]).find((value) => value !== undefined && value !== null);
  if (schema === undefined) {
    // LocalAgent's first meta.json had names alone, each a required string.
    const required = readStrings(get(entry, "args", []), "args");
    const properties = Object.fromEntries(required.map((name) => [name, { type: "string" }]));
    return { args: [...new Set(required)], schema: { type: "object", properties, required } };
  }
  if (!isObject(schema)) refuse("its schema must be a JSON object");
  const properties = get(schema, "properties", {});
  if (!isObject(properties)) refuse("`properties` must be a JSON object");
  const args = keyOrders.get(properties) ?? [];
  const odd = args.find((name) => !isObject(properties[name]) && typeof properties[name] !== "boolean");
  if (odd !== undefined) refuse(`\`properties.${odd}\` must be a schema, such as {"type": "string"}`);
  const required = readStrings(get(schema, "required", []), "required");
  return { args, schema: { type: "object", ...schema, properties, required } };
}

/** @param {Tool} tool */
function faultInTool({ args, schema }) {
  if (schema.type !== "object") return "the schema's `type` must be object";
  const keyword = ACROSS_ARGUMENTS.find((key) => key in schema);
  if (keyword) return `\`${keyword}\` ties arguments together, and they are filled one at a time`;
  const undeclared = schema.required.find((name) => !args.includes(name));
  if (undeclared !== undefined) return `\`${undeclared}\` is required, but is not among the properties`;
  for (const name of args) {
    const parts = [];
    for (const part of reachable(schema.properties[name], schema)) {
      if (parts.push(part) <= MAX_ALTERNATIVES) continue;
      return `\`${name}\` has more than ${MAX_ALTERNATIVES.toLocaleString("en")} alternatives`;
    }
    const fault = parts.filter(isObject).map(faultIn).find(Boolean);
    if (fault) return `in \`${name}\`, ${fault}`;
  }
  return null;
}

/**
 * @param {unknown} definition
 * @returns {Tool}
 */
export function readTool(definition) {
  const keyOrders = new Map();
  const given = toPlain(toData(definition, "The tool"), keyOrders);
  const entry = isObject(given) && isObject(given.function) ? given.function : given;
  if (!isObject(entry)) refuse("expected a JSON object");
  const { args, schema } = readArguments(entry, keyOrders);
  const { name } = entry;
  const description = entry.description ?? "";
  if (typeof name !== "string" || !name) refuse("`name` must be a string that is not empty");
  if (typeof description !== "string") refuse("`description` must be a string");
  const tool = { name, description, args, schema, examples: readStrings(get(entry, "examples", []), "examples") };
  const fault = faultInTool(tool);
  if (fault) throw new TabshipError("input", `The tool (${name}): ${fault}. Correct its schema.`);
  return tool;
}
