/** Reads people's JSON, with errors that name the file and the place. */

import { TabshipError } from "../../lib/errors.js";
import { parseJson } from "../../lib/python-json.js";
import { isObject } from "./fields.js";

/** @import { UserFile } from "./types.js" */

/** The name of text that came from no file. */
export const PASTED = "The pasted text";

const STRING = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"/g;
const KEY_OR_BRACE = new RegExp(`(${STRING.source})(\\s*:)?|[{}]`, "g");

/** @type {[outsideStrings: RegExp, remedy: string][]} */
const COMMON_SLIPS = [
  [/^[ \t]*```/m, "Leave out the ``` lines around it."],
  [/[“”]|[{[,]\s*'/, 'Write its quotes as straight double ones (").'],
  [/^[ \t]*#|\/[/*]/m, "JSON has no comments."],
  [/^\s*[^\s{[]/, "It must be JSON, which opens with { or [. CSV and YAML are not read."],
  [/,\s*[}\]]/, "JSON has no comma before } or ]."],
];

/**
 * @param {UserFile} file
 * @returns {any}
 */
export function readJson({ name, text }) {
  const bare = text.replace(/^\ufeff/, "");
  if (bare.trim() === "") throw new TabshipError("input", `${name} is empty.`);
  let value;
  try {
    // Unlike `JSON.parse`, this words a fault the same way in every browser, and limits the nesting.
    parseJson(bare);
    value = JSON.parse(bare);
  } catch (error) {
    const cause = error instanceof TabshipError ? error.message : "JSON has no NaN or Infinity.";
    const outsideStrings = bare.replace(STRING, '""');
    const remedy = COMMON_SLIPS.find(([slip]) => slip.test(outsideStrings))?.[1] ?? "";
    throw new TabshipError("input", `${name}: ${cause} ${remedy}`.trim());
  }
  requireDistinctKeys(bare, name);
  return value;
}

/**
 * A parser keeps the last of two, so a node or a document that was copied and not renamed would replace the first.
 * @param {string} json
 * @param {string} name
 * @param {number} [linesBefore]
 */
function requireDistinctKeys(json, name, linesBefore = 0) {
  /** @type {Set<string>[]} */
  const open = [];
  for (const { 0: token, 1: key, 2: colon, index } of json.matchAll(KEY_OR_BRACE)) {
    if (token === "{") open.push(new Set());
    if (token === "}") open.pop();
    if (!colon) continue;
    const keys = open[open.length - 1];
    if (keys.has(key)) {
      const line = linesBefore + json.slice(0, index).split("\n").length;
      throw new TabshipError(
        "input",
        `${name}, line ${line}: ${key} occurs twice in one object. Rename or remove one.`,
      );
    }
    keys.add(key);
  }
}

/**
 * Takes a list, an object with a list under `key`, a single record, or JSON Lines.
 * @param {UserFile} file
 * @param {string} [key]
 * @returns {any[]}
 */
export function readList({ name, text }, key = "rows") {
  const lines = text.split("\n").flatMap((line, at) => (line.trim() ? [{ line: line.trim(), at }] : []));
  if (lines.length > 1 && /^\{.*\}$/s.test(lines[0].line)) {
    return lines.map(({ line, at }) => readLine(name, line, at));
  }
  const value = readJson({ name, text });
  if (Array.isArray(value)) return value;
  return isObject(value) && Array.isArray(value[key]) ? value[key] : [value];
}

/**
 * @param {string} name
 * @param {string} line
 * @param {number} at
 */
function readLine(name, line, at) {
  let value;
  try {
    value = JSON.parse(line);
  } catch {
    // The blank lines make the error give the line's place in the file.
    return readJson({ name, text: "\n".repeat(at) + line });
  }
  requireDistinctKeys(line, name, at);
  return value;
}

/**
 * @param {any} document
 * @param {{format: string, version: number}} newest
 * @param {string} name
 */
export function requireFormat(document, { format, version }, name) {
  if (document?.format !== format || !Number.isInteger(document.version)) {
    throw new TabshipError("input", `${name} is not a ${format} file, which has that "format" and a "version".`);
  }
  if (document.version > version) {
    const versions = `is version ${document.version} of ${format}, and this page reads up to version ${version}`;
    throw new TabshipError("input", `${name} ${versions}. Open it in a site made with a newer tabship.`);
  }
}

/**
 * A folder of JSON files may well have a README. If there is nothing else, it is kept, to be refused by name.
 * @param {UserFile[]} files
 */
export function withoutProse(files) {
  const others = files.filter(({ name }) => !/\.(?:md|markdown)$|^(?:readme|licen[cs]e)\.txt$/i.test(name));
  return others.length > 0 ? others : files;
}

/** @param {unknown} value */
export const jsonText = (value) => `${JSON.stringify(value, null, 2)}\n`;
