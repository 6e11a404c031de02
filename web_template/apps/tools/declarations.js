/** Finds everything that is wrong with a declared tool. */

import { isObject } from "../shared/fields.js";
import { PLACEHOLDER } from "./declared.js";
import { MAX_LINE_CHARACTERS, MAX_OPTIONS, MAX_SLOTS, SPAN_KINDS } from "./tool.js";

const NAME = /^[A-Za-z][A-Za-z0-9_]{0,39}$/;
const TOOL_FIELDS = ["id", "whenToUse", "slots", "sideEffect", "reply", "table", "request"];
const SLOT_FIELDS = ["name", "instruction", "fixed", "kinds", "extra"];
const RESERVED_SLOT_NAMES = ["row", "response"];
const MAX_ROWS = 10_000;

/** @param {unknown} value */
function isLine(value) {
  return typeof value === "string" && value.trim() !== "" && value.length <= MAX_LINE_CHARACTERS;
}

/** @param {unknown} value */
function isOptionList(value) {
  const isDistinct = Array.isArray(value) && value.every(isLine) && new Set([...value, "NONE"]).size > value.length;
  return isDistinct && value.length > 0 && value.length <= MAX_OPTIONS;
}

/**
 * @param {Record<string, unknown>} record
 * @param {string[]} fields
 */
function* foreignFields(record, fields) {
  for (const key of Object.keys(record).filter((key) => !fields.includes(key))) {
    yield `"${key}" is not a field; the fields are ${fields.join(", ")}`;
  }
}

/** @param {Record<string, any>} slot */
function* slotProblems(slot) {
  yield* foreignFields(slot, SLOT_FIELDS);
  const { name, instruction, fixed, kinds, extra } = slot;
  if (typeof name !== "string" || !NAME.test(name) || RESERVED_SLOT_NAMES.includes(name)) {
    yield '"name" must be a word of letters, digits and _, other than "row" and "response"';
  }
  if (!isLine(instruction)) yield '"instruction" must name the argument in a few words, such as "the order number"';
  if (Boolean(fixed) === Boolean(kinds || extra)) yield 'give either "fixed", or "kinds" and "extra"';
  for (const field of ["fixed", "extra"]) {
    if (slot[field] !== undefined && !isOptionList(slot[field])) {
      yield `"${field}" must list 1 to ${MAX_OPTIONS} different texts, other than "NONE"`;
    }
  }
  if (
    kinds !== undefined &&
    !(Array.isArray(kinds) && kinds.length > 0 && kinds.every((kind) => SPAN_KINDS.includes(kind)))
  ) {
    yield `"kinds" must list some of ${SPAN_KINDS.join(", ")}`;
  }
}

/**
 * @param {string} field
 * @param {string} template
 * @param {(path: string) => boolean} isKnown
 */
function* templateProblems(field, template, isKnown) {
  for (const [placeholder, path] of template.matchAll(PLACEHOLDER)) {
    if (!isKnown(path))
      yield `"${field}" has ${placeholder}, which is no slot, row.COLUMN or response.PATH of this tool`;
  }
}

/**
 * @param {unknown} request
 * @param {string[]} names Of the slots.
 * @returns {Generator<string>}
 */
function* requestProblems(request, names) {
  if (!isObject(request) || typeof request.url !== "string") return yield '"request" must be an object with a "url"';
  yield* foreignFields(request, ["url", "method"]);
  if (!["GET", "POST", undefined].includes(request.method)) yield '"method" must be "GET" or "POST"';
  // The host goes into the page's Content-Security-Policy, and no argument may change it.
  const isPlain = /^(?:https:\/\/[a-z0-9.-]+|http:\/\/(?:localhost|127\.0\.0\.1))(?::\d+)?(?:[/?]|$)/i.test(
    request.url,
  );
  if (!isPlain || !URL.canParse(request.url)) {
    yield '"url" must start with https:// and a fixed host, with no password (or with http://localhost)';
  }
  yield* templateProblems("url", request.url, (path) => names.includes(path));
}

/**
 * @param {unknown} declaration
 * @returns {Generator<string>}
 */
export function* declarationProblems(declaration) {
  if (!isObject(declaration)) return yield "it must be an object";
  yield* foreignFields(declaration, TOOL_FIELDS);
  const { id, whenToUse, slots = [], sideEffect = false, reply, table, request } = declaration;
  if (typeof id !== "string" || !NAME.test(id)) yield '"id" must be a word of up to 40 letters, digits and _';
  if (!isLine(whenToUse)) yield `"whenToUse" must be a text of up to ${MAX_LINE_CHARACTERS} characters`;
  if (typeof sideEffect !== "boolean") yield '"sideEffect" must be true or false';

  const hasSlots = Array.isArray(slots) && slots.length <= MAX_SLOTS && slots.every(isObject);
  if (!hasSlots) yield `"slots" must list up to ${MAX_SLOTS} objects`;
  const names = hasSlots ? slots.map(({ name }) => name) : [];
  for (const [i, slot] of (hasSlots ? slots : []).entries()) {
    for (const problem of slotProblems(slot)) yield `slot ${i + 1}: ${problem}`;
    if (slot.name && names.indexOf(slot.name) < i) yield `slot ${i + 1}: the name "${slot.name}" is taken`;
  }

  const hasRows = Array.isArray(table) && table.length > 0 && table.length <= MAX_ROWS && table.every(isObject);
  const columns = new Set(hasRows ? table.flatMap(Object.keys) : []);
  if (table !== undefined && request !== undefined) yield 'give "table" or "request", not both';
  if (table !== undefined && !hasRows) yield `"table" must list 1 to ${MAX_ROWS} objects`;
  if (hasRows && !names.some((name) => columns.has(name))) yield '"table" needs a column named as one of the slots';
  if (request !== undefined) yield* requestProblems(request, names);

  if (typeof reply !== "string" || !reply.trim()) return yield '"reply" must be the text that the tool answers with';
  yield* templateProblems("reply", reply, (path) => {
    const [root, column] = path.split(".");
    return names.includes(path) || (root === "row" && columns.has(column)) || (root === "response" && Boolean(request));
  });
}
