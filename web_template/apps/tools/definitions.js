/** Tools defined in OpenAI's or MCP's form: each required value becomes a slot, and the slots become arguments again. */

import { fillShape } from "../../lib/families/agent/arguments/filling.js";
import { isNeeded, shapeOf } from "../../lib/families/agent/tools/argument-slots.js";
import { readCatalogue } from "../../lib/families/agent/tools/definitions.js";
import { accepts } from "../../lib/families/agent/tools/schema-validation.js";
import { isObject } from "../shared/fields.js";
import { shorten } from "../shared/shorten.js";
import { isNumber, readNumber } from "./numbers.js";
import { MAX_LINE_CHARACTERS, MAX_OPTIONS, MAX_SLOTS, ToolError } from "./tool.js";

/** @import { Find } from "../../lib/families/agent/arguments/filling.js" */
/** @import { Schema } from "../../lib/families/agent/tools/schema-validation.js" */
/** @import { Slot as Place } from "../../lib/families/agent/tools/argument-slots.js" */
/** @import { Declaration } from "./declared.js" */
/** @import { Arguments, Slot } from "./tool.js" */

/**
 * @typedef {object} Definition
 * @property {Schema} schema Of the tool's arguments.
 * @property {Record<string, string>} labels By a slot's name, its place in the arguments, such as `trip.city`.
 */

/** @type {[RegExp, string[]][]} */
const KINDS_BY_NAME = [
  [/(?:city|place|location|country|address)$/i, ["place", "name"]],
  [/(?:date|day)$/i, ["date"]],
  [/expression$/i, ["arithmetic"]],
  [/(?:^to|recipient|email)$/i, ["recipient", "person", "code"]],
  [/(?:text|message|body|content|note|comment)$/i, ["clause", "name", "result"]],
];
const ANY_TEXT = ["name", "code", "topic", "noun", "number"];

/**
 * Whether an entry of a file is in one of those forms, and not a declaration.
 * @param {unknown} entry
 */
export const isDefinition = (entry) =>
  isObject(entry) && !("id" in entry) && !("whenToUse" in entry) && ("name" in entry || "type" in entry);

/** @param {string} name */
const asWord = (name) =>
  name
    .replace(/\W/g, "_")
    .replace(/^[^A-Za-z]+/, "")
    .slice(0, 40);

/** @param {Place} place */
const optionsIn = ({ scalars, lists }) => (scalars.length > 0 ? scalars : (lists[0] ?? []));

/**
 * The values that a place allows, as a person would choose among them, or null if it takes any text or number.
 * @param {Place} place
 */
function choicesOf(place) {
  const options = optionsIn(place);
  if (!options.every((option) => "enum" in option || option.type === "boolean")) return null;
  const members = options.flatMap((option) => option.enum ?? [true, false]);
  return new Map(
    members.map((member) => [typeof member === "boolean" ? (member ? "yes" : "no") : String(member), member]),
  );
}

/**
 * The places that a call cannot do without, and that the schema does not settle.
 * @param {Place} place
 * @returns {Place[]} One that has no options is a choice among forms.
 */
function asked(place) {
  if (!isNeeded(place)) return [];
  if (optionsIn(place).length === 0 && place.forms.length === 1) return place.forms[0].slots.flatMap(asked);
  return choicesOf(place)?.size === 1 ? [] : [place];
}

/** @type {(place: Place, name: string) => Slot} */
function slotFor(place, name) {
  const [option] = optionsIn(place);
  const said = [Object(place.schema).description, option.description].find((text) => typeof text === "string");
  const instruction = shorten(said ?? "", MAX_LINE_CHARACTERS) || `the ${name.replaceAll("_", " ")}`;
  const choices = choicesOf(place);
  if (choices && choices.size <= MAX_OPTIONS) return { name, instruction, fixed: [...choices.keys()] };
  if (option.type === "number" || option.type === "integer") return { name, instruction, kinds: ["number"] };
  return { name, instruction, kinds: KINDS_BY_NAME.find(([names]) => names.test(place.name))?.[1] ?? ANY_TEXT };
}

/**
 * Beside its own keys, a definition may have a declaration's `request`, `table`, `reply` and `sideEffect`.
 * @param {unknown} given
 * @returns {{title: string, cause: string, declaration?: Declaration}} Without a declaration, the cause says why.
 */
export function declarationOf(given) {
  const [{ entry, title, tool, cause }] = readCatalogue([given]);
  if (!tool) return { title, cause };
  const places = asked(shapeOf(tool.schema, tool.args));
  const forked = places.find((place) => optionsIn(place).length === 0);
  if (forked) {
    const subject = forked.label ? `\`${forked.label}\` has` : "its arguments have";
    return { title, cause: `${subject} several forms, and an app asks for one set of slots` };
  }
  if (places.length > MAX_SLOTS) {
    return { title, cause: `it needs ${places.length} values, and an app asks for ${MAX_SLOTS} at most` };
  }
  const slots = places.map((place) => {
    const isAlone = places.filter(({ name }) => name === place.name).length === 1;
    return slotFor(place, asWord(isAlone && !["row", "response"].includes(place.name) ? place.name : place.label));
  });
  const labels = Object.fromEntries(slots.map(({ name }, index) => [name, places[index].label]));
  const { request, table, annotations, reply = request ? "{{response}}" : undefined } = entry;
  const { sideEffect = annotations?.readOnlyHint === false || annotations?.destructiveHint === true } = entry;
  const whenToUse = shorten(tool.description.trim().split(/\n\s*\n/)[0] || tool.name, MAX_LINE_CHARACTERS);
  const definition = { schema: tool.schema, labels };
  return {
    title,
    cause,
    declaration: { id: asWord(tool.name), whenToUse, slots, sideEffect, request, table, reply, definition },
  };
}

/**
 * The slots' texts as the arguments that the schema asks for: typed, nested and valid.
 * @param {Definition} definition
 * @param {Arguments} args
 */
export function argumentsOf({ schema, labels }, args) {
  const texts = new Map(Object.entries(labels).map(([name, label]) => [label, args[name].trim()]));
  /** @type {Find} */
  const find = (place, vital) => {
    const [text, choices] = [texts.get(place.label), choicesOf(place)];
    let values = vital && choices?.size === 1 ? [...choices.values()] : [];
    if (text !== undefined) {
      const number = isNumber(text) ? [readNumber(text).toNumber()] : [];
      values = choices?.has(text) ? [choices.get(text)] : [...number, text];
    }
    const value = [...values, ...values.map((item) => [item])].find((one) => accepts(place.schema, one, schema));
    return value === undefined ? null : { value, span: { source: 0, start: 0, end: 0 }, by: "slot" };
  };
  const { value, missing } = fillShape(shapeOf(schema, []), schema, find);
  if (missing.length === 0) return value[0];
  const faults = missing.map((label) =>
    texts.has(label) ? `“${texts.get(label)}” does not fit ${label}` : `${label} is needed`,
  );
  throw new ToolError(`The arguments are not valid: ${faults.join(", ")}.`);
}
