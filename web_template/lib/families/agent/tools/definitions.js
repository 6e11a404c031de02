/** Tools' definitions, in LocalAgent's form, OpenAI's or MCP's. */

import { TabshipError } from "../../../errors.js";
import { keyText, toData } from "../../../python-json.js";
import { inWords, shapeOf } from "./argument-slots.js";
import { isAllFinite, modernised } from "./schema-dialects.js";
import { faultIn, get, isObject } from "./schema-validation.js";

/** @import { Data } from "../../../python-json.js" */
/** @import { Schema } from "./schema-validation.js" */
/** @import { Slot } from "./argument-slots.js" */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {string[]} args Every argument's name, in the order in which they are filled.
 * @property {Schema & {properties: Record<string, Schema | boolean>, required: string[]}} schema
 * @property {string[]} examples Sample requests. They join the name and the description in the tool's vector.
 * @property {boolean} [flat] An export without this key stored answers in which each argument is one scalar, and it
 *   keeps those rules.
 */

/** @typedef {Map<object, string[]>} KeyOrders Each object's keys as given, since an object moves "1" to the front. */

export const MAX_TOOLS = 1000;
const SCHEMA_KEYS = [
  ...["schema", "parameters", "inputSchema", "input_schema", "args_schema"],
  ...["parameters_json_schema", "parametersJsonSchema", "params_json_schema"],
];
const OF_RESULTS = /output|return|response|result/i;

/** Why one tool can never be called. */
class Unusable extends Error {}

/** @type {WeakMap<Tool, Slot>} */
const shapes = new WeakMap();

/** @param {Tool} tool */
export function shapeOfTool(tool) {
  const shape = shapes.get(tool) ?? shapeOf(tool.schema, tool.args, tool.flat ?? true);
  shapes.set(tool, shape);
  return shape;
}

/** @type {(data: Data, keyOrders: KeyOrders) => unknown} */
function toPlain(data, keyOrders) {
  if (Array.isArray(data)) return data.map((item) => toPlain(item, keyOrders));
  if (!(data instanceof Map)) return data instanceof Number || typeof data === "bigint" ? Number(data) : data;
  const plain = Object.fromEntries(Array.from(data, ([key, item]) => [keyText(key), toPlain(item, keyOrders)]));
  keyOrders.set(plain, [...new Set(Array.from(data.keys(), keyText))]);
  return plain;
}

/**
 * OpenAI's Chat Completions put a definition under the name of its type.
 * @param {unknown} entry
 */
function unwrapped(entry) {
  if (!isObject(entry)) return entry;
  const type = ["function", "custom"].find((key) => isObject(entry[key]));
  return type ? { ...entry, type, ...entry[type] } : entry;
}

/** @type {(value: unknown, key: string) => string[]} */
function readStrings(value, key) {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
  throw new Unusable(`\`${key}\` must be a list of strings`);
}

/** @type {(entry: Schema, keyOrders: KeyOrders) => {schema: Tool["schema"], declared: string[]}} */
function readSchema(entry, keyOrders) {
  const given = SCHEMA_KEYS.map((key) => entry[key]).find((value) => value !== undefined && value !== null);
  if (given === undefined) {
    if ((entry.type ?? "function") !== "function") {
      throw new Unusable("its `type` is not function, and it has no schema of arguments");
    }
    for (const [key, value] of Object.entries(entry)) {
      if (isObject(value) && "properties" in value && !OF_RESULTS.test(key)) {
        throw new Unusable(`its schema is under \`${key}\`, and belongs under \`parameters\``);
      }
    }
    // LocalAgent's first meta.json had names alone, each a required string.
    const required = readStrings(get(entry, "args", []), "args");
    const properties = Object.fromEntries(required.map((name) => [name, { type: "string" }]));
    return { schema: { type: "object", properties, required }, declared: [...new Set(required)] };
  }
  if (!isObject(given)) throw new Unusable("its schema must be a JSON object");
  const { nullable: _, ...own } = given;
  const schema = { type: "object", properties: {}, required: [], ...modernised(own) };
  if (schema.type !== "object") throw new Unusable("the schema's `type` must be object");
  const fault = isAllFinite(schema) ? faultIn(schema) : "its schema holds a number that is not finite";
  if (fault) throw new Unusable(fault);
  return { schema, declared: keyOrders.get(given.properties) ?? [] };
}

/** @type {(entry: unknown, keyOrders: KeyOrders) => Tool} */
function parseTool(entry, keyOrders) {
  if (!isObject(entry)) throw new Unusable("expected a JSON object");
  const { schema, declared } = readSchema(entry, keyOrders);
  const { name } = entry;
  const description = entry.description ?? "";
  if (typeof name !== "string" || !name) throw new Unusable("`name` must be a string that is not empty");
  if (typeof description !== "string") throw new Unusable("`description` must be a string");
  const examples = readStrings(get(entry, "examples", []), "examples");
  const { forms, obstacle } = shapeOf(schema, declared);
  if (obstacle) throw new Unusable(inWords(obstacle));
  const args = [...new Set([...declared, ...forms.flatMap(({ slots }) => slots.map((slot) => slot.name))])];
  return { name, description, args, schema, examples, flat: false };
}

/**
 * @typedef {object} Reading One entry of a catalogue.
 * @property {any} entry
 * @property {string} title Its name in brackets, after a space, if it has one.
 * @property {Tool | null} tool
 * @property {string} cause Why it can never be called, if there is no tool.
 */

/** @type {(given: unknown, keyOrders: KeyOrders) => Reading} */
function readEntry(given, keyOrders) {
  const entry = unwrapped(given);
  const name = isObject(entry) ? get(entry, "name", entry.type) : null;
  const title = typeof name === "string" ? ` (${name})` : "";
  try {
    return { entry, title, tool: parseTool(entry, keyOrders), cause: "" };
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
    return { entry, title, tool: null, cause: error.message };
  }
}

/**
 * @param {unknown} definition
 * @returns {Tool}
 */
export function readTool(definition) {
  const keyOrders = new Map();
  const { title, tool, cause } = readEntry(toPlain(toData(definition, "The tool"), keyOrders), keyOrders);
  if (!tool) throw new TabshipError("input", `The tool${title} can never be called: ${cause}. Correct its definition.`);
  return tool;
}

/**
 * The key under which an envelope, a page of a list or a namespace holds its tools.
 * @param {unknown} document
 */
function wrappedIn(document) {
  if (!isObject(document) || SCHEMA_KEYS.some((key) => key in document)) return undefined;
  return ["result", "tools", "functions"].find((key) => typeof document[key] === "object" && document[key] !== null);
}

/**
 * @param {any} document
 * @returns {unknown[]} Anything that is no list and no envelope is one entry.
 */
export function entriesOf(document) {
  if (Array.isArray(document)) return document.flatMap((item) => (isObject(item) ? entriesOf(item) : [item]));
  const key = wrappedIn(document);
  if (key) return entriesOf(document[key]);
  if (isObject(document?.error) && !("name" in document)) {
    const said = String(document.error.message).slice(0, 200);
    throw new TabshipError("input", `This is the server's error (${said}), not its tools. Ask for them again.`);
  }
  return [document];
}

/**
 * Reads one definition, a list of them, or a server's whole reply.
 * @param {unknown} document
 * @returns {Reading[]}
 */
export function readCatalogue(document) {
  const keyOrders = new Map();
  const entries = entriesOf(toPlain(toData(document, "The catalogue"), keyOrders));
  if (entries.length === 0 || entries.length > MAX_TOOLS) {
    throw new TabshipError("input", `The catalogue has ${entries.length} tools. Give from 1 to ${MAX_TOOLS}.`);
  }
  return entries.map((entry) => readEntry(entry, keyOrders));
}
