/**
 * A JSON Schema as a grammar of compact JSON, which can say of any beginning whether it may still become valid.
 * A keyword that it could not enforce is refused, so whatever it accepts fits the whole schema.
 */

import { TabshipError } from "../../errors.js";
import { unicodePattern } from "../../unicode-pattern.js";

/**
 * @typedef {object} Grammar
 * @property {string} shortest A text that it accepts.
 * @property {(text: string, start: number) => Way[]} read
 * @property {string[]} [wideCharacters] Those of several bytes that its fixed texts may hold.
 */
/** @typedef {number | string} Way Where a match ends; or, if the text ran out inside it, what would finish it. */

const MAX_DEPTH = 16;
const MAX_LENGTH = 10_000;
const FILLER = ".";
const NOTES = ["$schema", "title", "description", "default", "examples"];
/** @type {Readonly<Record<string, string[]>>} */
const KEYWORDS = Object.freeze({
  const: ["const", "type"],
  enum: ["enum", "type"],
  anyOf: ["anyOf"],
  object: ["type", "properties", "required", "additionalProperties"],
  string: ["type", "minLength", "maxLength"],
  integer: ["type"],
  number: ["type"],
  boolean: ["type"],
  null: ["type"],
});

/**
 * @param {string} fixed
 * @returns {Grammar}
 */
const literal = (fixed) => ({
  shortest: fixed,
  read(text, start) {
    if (text.startsWith(fixed, start)) return [start + fixed.length];
    return fixed.startsWith(text.slice(start)) ? [fixed.slice(text.length - start)] : [];
  },
});

/**
 * @param {Grammar[]} options
 * @returns {Grammar}
 */
const either = (options) => ({
  shortest: options.reduce((best, option) => (option.shortest.length < best.shortest.length ? option : best)).shortest,
  read: (text, start) => [...new Set(options.flatMap((option) => option.read(text, start)))],
});

/**
 * @param {Grammar[]} parts
 * @returns {Grammar}
 */
const sequence = (parts) => ({
  shortest: parts.map(({ shortest }) => shortest).join(""),
  read: (text, start) =>
    parts.reduce(
      (ways, part) => ways.flatMap((way) => (typeof way === "string" ? way + part.shortest : part.read(text, way))),
      /** @type {Way[]} */ ([start]),
    ),
});

// Of the escapes, \u is left out: any character can be written as itself.
const STRING = unicodePattern(/"((?:[^"\\\p{Cc}]|\\["\\/nt])*)("|\\?$)/uy);

/**
 * @param {number} minLength From 1 up, the string cannot begin with white space, and so cannot be blank.
 * @param {number} maxLength
 * @returns {Grammar}
 */
function string(minLength, maxLength) {
  const shortest = `"${FILLER.repeat(minLength)}"`;
  return {
    shortest,
    read(text, start) {
      if (start === text.length) return [shortest];
      STRING.lastIndex = start;
      const [whole, body, ending] = STRING.exec(text) ?? [];
      if (whole === undefined) return [];
      const escaping = ending === "\\" ? "\\" : "";
      const value = JSON.parse(`"${body}${escaping.repeat(2)}"`);
      const length = [...value].length;
      if (length > maxLength || (minLength > 0 && /^\s/.test(value))) return [];
      if (ending === '"') return length < minLength ? [] : [start + whole.length];
      return [`${escaping}${FILLER.repeat(Math.max(0, minLength - length))}"`];
    },
  };
}

/**
 * @param {RegExp} beginning Matches as much as may begin a number. Fifteen digits are what a double keeps.
 * @returns {Grammar}
 */
const numeral = (beginning) => ({
  shortest: "0",
  read(text, start) {
    const written = beginning.exec(text.slice(start))?.[0] ?? "";
    const [end, isWhole] = [start + written.length, /\d$/.test(written)];
    if (end < text.length) return isWhole ? [end] : [];
    return isWhole ? [end, ""] : ["0"];
  },
});

/** @param {unknown[]} values */
const oneOf = (values) => either(values.map((value) => literal(JSON.stringify(value))));

/**
 * @param {any} schema
 * @param {string} path
 * @returns {Grammar}
 */
function compile(schema, path, depth = 0) {
  /** @param {string} fault */
  const refused = (fault) => new TabshipError("input", `${path} ${fault}.`);
  if (depth > MAX_DEPTH) throw refused(`is nested more than ${MAX_DEPTH} deep`);
  const kind = ["const", "enum", "anyOf"].find((key) => Object.hasOwn(Object(schema), key)) ?? schema?.type;
  if (!Object.keys(KEYWORDS).includes(kind)) throw refused(`must be one of: ${Object.keys(KEYWORDS).join(", ")}`);
  const foreign = Object.keys(schema).find((key) => !KEYWORDS[kind].includes(key) && !NOTES.includes(key));
  if (foreign) throw refused(`has "${foreign}", which decoding cannot enforce`);
  if (["enum", "anyOf"].includes(kind) && !(Array.isArray(schema[kind]) && schema[kind].length > 0)) {
    throw refused(`needs an array of at least one item as its "${kind}"`);
  }
  switch (kind) {
    case "const":
      return oneOf([schema.const]);
    case "enum":
      return oneOf(schema.enum);
    case "anyOf":
      return either(Array.from(schema.anyOf, (option, n) => compile(option, `${path}.anyOf[${n}]`, depth + 1)));
    case "object": {
      const { properties = {}, required = [] } = schema;
      const lacking = [required].flat().find((name) => !Object.keys(Object(properties)).includes(name));
      if (lacking !== undefined)
        throw refused(`requires ${JSON.stringify(lacking)}, which is not among its properties`);
      const members = Object.entries(Object(properties)).flatMap(([name, inner], index) => [
        literal(`${index > 0 ? "," : ""}${JSON.stringify(name)}:`),
        compile(inner, `${path}.properties.${name}`, depth + 1),
      ]);
      return sequence([literal("{"), ...members, literal("}")]);
    }
    case "string": {
      const { minLength = 0, maxLength = MAX_LENGTH } = schema;
      const areWhole = Number.isInteger(minLength) && Number.isInteger(maxLength);
      if (areWhole && minLength >= 0 && minLength <= Math.min(maxLength, MAX_LENGTH))
        return string(minLength, maxLength);
      throw refused(`needs whole numbers with 0 <= minLength <= maxLength, and minLength at most ${MAX_LENGTH}`);
    }
    case "integer":
      return numeral(/^-?(0|[1-9]\d{0,14})?/);
    case "number":
      return numeral(/^-?((0|[1-9]\d{0,14})(\.\d{0,15})?)?/);
    default:
      return oneOf(kind === "null" ? [null] : [true, false]);
  }
}

/**
 * @param {unknown} schema
 * @returns {Grammar}
 */
export function compileSchema(schema) {
  const grammar = compile(schema, "The schema");
  return { ...grammar, wideCharacters: [...new Set(JSON.stringify(schema).match(unicodePattern(/\P{ASCII}/gu)))] };
}

/**
 * @param {Grammar} grammar
 * @param {string} text
 * @returns {{missing: string, isClosed: boolean} | null} The least that would make `text` valid, and whether nothing
 *   more may follow it. Null if it cannot become valid.
 */
export function outlook(grammar, text) {
  const ways = grammar.read(text, 0).filter((way) => typeof way === "string" || way === text.length);
  if (ways.length === 0) return null;
  const endings = ways.map((way) => (typeof way === "string" ? way : ""));
  return {
    missing: endings.reduce((best, ending) => (ending.length < best.length ? ending : best)),
    isClosed: ways.every((way) => typeof way === "number"),
  };
}
