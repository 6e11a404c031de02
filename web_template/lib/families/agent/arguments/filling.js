/** Putting what is found for each slot together, into arguments that are valid or name what they lack. */

import { isNeeded } from "../tools/argument-slots.js";
import { accepts, same } from "../tools/schema-validation.js";

/** @import { Value } from "../transcript.js" */
/** @import { Schema } from "../tools/schema-validation.js" */
/** @import { Form, Slot } from "../tools/argument-slots.js" */

/** @typedef {{source: number, start: number, end: number}} Span Source 0 is the prompt, and n step n's result. */
/** @typedef {{value: Value, span: Span | null, by: string}} Candidate `by` is the pointer head, or an extractor. */
/** @typedef {Candidate & {slot: Slot}} Found */

/**
 * A valid scalar or list of scalars, given whether the call cannot do without it, and what is taken already.
 * @typedef {(slot: Slot, vital: boolean, taken: Found[]) => Candidate | null} Find
 */

/** @typedef {{value: Value[], found: Found[], missing: string[]}} Filled `value` is empty if there is none. */
/** @typedef {Filled & {slot: Slot}} Part */

/** @type {(missing: string[]) => Filled} */
const lacking = (missing) => ({ value: [], found: [], missing });

/**
 * Whether any of it came from the text. An item or an optional object with none would be invented.
 * @param {Filled} filled
 */
const hasText = ({ found }) => found.some(({ span }) => span);

/**
 * How well the text bears out a form. A named member counts most, since that is how a union is told apart.
 * @param {Filled} filled
 */
function evidence({ found, missing }) {
  const finders = found.filter(({ span }) => span).map(({ by }) => by);
  /** @param {string} finder */
  const count = (finder) => finders.filter((by) => by === finder).length;
  return [Number(missing.length === 0), count("enum"), finders.length - count("tail"), finders.length];
}

/** @type {(one: Filled, other: Filled) => number} */
function lead(one, other) {
  const theirs = evidence(other);
  return evidence(one).reduce((decided, ours, index) => decided || ours - theirs[index], 0);
}

/**
 * The first of those that the text bears out best.
 * @param {Filled[]} attempts
 */
export const bestOf = (attempts) => attempts.reduce((best, next) => (lead(next, best) > 0 ? next : best));

/** @type {(form: Form, parts: Part[]) => Filled} */
function joined({ isList }, parts) {
  const present = parts.filter(({ value }) => value.length > 0);
  const fields = present.map(({ slot, value }) => [slot.path.at(-1), value[0]]);
  return {
    value: [isList ? present.map(({ value }) => value[0]) : Object.fromEntries(fields)],
    found: parts.flatMap(({ found }) => found),
    missing: parts.flatMap(({ missing }) => missing),
  };
}

/**
 * @param {Slot} shape
 * @param {Schema} root
 * @param {Find} find
 */
export function fillShape(shape, root, find) {
  /**
   * @param {Slot} slot
   * @param {boolean} withinVital False within an object that the call can do without.
   * @param {Found[]} taken
   * @returns {Filled}
   */
  function fill(slot, withinVital = true, taken = []) {
    const vital = withinVital && isNeeded(slot);
    const candidate = find(slot, vital, taken);
    if (candidate) return { value: [candidate.value], found: [{ ...candidate, slot }], missing: [] };
    const best = bestForm(slot, vital, taken);
    if (best && (isNeeded(slot) || (best.missing.length === 0 && hasText(best)))) return best;
    if (!slot.required || isNeeded(slot)) return lacking(slot.required ? [slot.label] : []);
    // A copy, since the slot outlives the call.
    const value = structuredClone(slot.fallback[0]);
    return { value: [value], found: [{ value, span: null, by: "schema", slot }], missing: [] };
  }

  /** @type {(slot: Slot, vital: boolean, taken: Found[]) => Filled | null} */
  function bestForm(slot, vital, taken) {
    const tried = slot.forms.map((form) => fillForm(slot, form, vital, taken));
    if (tried.length === 0) return null;
    const best = bestOf(tried);
    // Forms that fit equally well may differ in a constant, such as "create" or "delete". That is never guessed.
    const rivals = tried.filter((filled) => lead(filled, best) === 0).flatMap(({ found }) => found);
    /** @type {(ours: Found) => boolean} */
    const isDisputed = ({ slot: { path }, span, value }) =>
      !span && rivals.some((rival) => same(rival.slot.path, path) && !same(rival.value, value));
    const disputed = best.found.filter(isDisputed).map((found) => found.slot.label);
    return disputed.length > 0 ? lacking([...disputed, ...best.missing]) : best;
  }

  /** @type {(slot: Slot, form: Form, vital: boolean, taken: Found[]) => Filled} */
  function fillForm(slot, form, vital, taken) {
    /** @type {Part[]} */
    const parts = [];
    for (const inner of form.slots) {
      parts.push({ ...fill(inner, vital, [...taken, ...parts.flatMap(({ found }) => found)]), slot: inner });
    }
    const whole = joined(form, parts);
    // An item's place in a list has a meaning, so a list with a gap is no value.
    if (whole.missing.length > 0) return whole.found.length > 0 && !form.isList ? whole : lacking(whole.missing);
    if (form.isList && form.slots.every(({ forms }) => forms.length > 0) && !hasText(whole))
      return lacking([slot.label]);
    // Rules that tie fields together, such as `oneOf`, may be kept by leaving out what is optional.
    const required = parts.filter((part) => part.slot.required);
    const valid = [whole, joined(form, required)].find(({ value }) => accepts(slot.schema, value[0], root));
    if (valid) return valid;
    const unfound = parts.filter(({ value }) => value.length === 0).map((part) => part.slot);
    return lacking(([unfound, form.slots].find((slots) => slots.length > 0) ?? [slot]).map(({ label }) => label));
  }

  return fill(shape);
}
