/** The places in a tool's call, nested as its schema nests them, and what keeps any of them from being filled. */

import { budgetOf, NO_VALUE, obstacleTo, optionsOf, Spent } from "./schema-branches.js";
import { accepts, get, isObject, itemSchemas, MAX_DEPTH, resolve, same, typesIn } from "./schema-validation.js";

/** @import { Value } from "../transcript.js" */
/** @import { Option, Spend } from "./schema-branches.js" */
/** @import { Schema } from "./schema-validation.js" */

/** @typedef {{isList: boolean, slots: Slot[]}} Form An object or a list that is filled place by place. */
/** @typedef {{label: string, cause: string}} Obstacle */

/**
 * The call's arguments as a whole, one argument, or a field or an item within one.
 * @typedef {object} Slot
 * @property {string[]} path
 * @property {string} label The path, joined with dots.
 * @property {string} name Of the nearest field. The pointer head and the extractors go by it.
 * @property {unknown} schema
 * @property {boolean} required
 * @property {Schema[]} scalars What to look for: plain schemas, each with an `enum` or one `type`.
 * @property {Schema[][]} lists The same for the items of each kind of list.
 * @property {Form[]} forms
 * @property {Value[]} fallback The value, if there is one, that a required slot takes when the text gives none.
 * @property {Obstacle | null} obstacle Why no text can fill it.
 */

/** Beyond this, a double would change the number. */
export const MAX_DIGITS = 15;
const [MAX_ARGUMENT_PARTS, MAX_TOOL_PARTS] = [5000, 50_000];
const TOO_LARGE = "its schema has too many alternatives to try";
const ENDLESS = "it holds itself without end";
const IMPLIED_TYPES = Object.entries({ properties: "object", items: "array", prefixItems: "array" });

/** @type {(path: string[], name: string, schema: unknown, required: boolean) => Slot} */
function emptySlot(path, name, schema, required) {
  const label = path.join(".");
  return { path, label, name, schema, required, scalars: [], lists: [], forms: [], fallback: [], obstacle: null };
}

/** @param {Slot} slot */
export const isNeeded = (slot) => slot.required && slot.fallback.length === 0;

/** @param {Obstacle} obstacle */
export const inWords = ({ label, cause }) => (label ? `in \`${label}\`, ${cause}` : cause);

/**
 * Whether it came from JSON unchanged.
 * @param {unknown} value
 * @returns {boolean}
 */
export function isExact(value) {
  if (typeof value === "object" && value !== null) return Object.values(value).every(isExact);
  return typeof value !== "number" || Math.abs(value) < 10 ** MAX_DIGITS;
}

/**
 * @param {Schema} schema
 * @param {string[]} args Orders the arguments.
 * @param {boolean} flat Such a shape has no forms within it, and no defaults.
 * @returns {Slot}
 */
export function shapeOf(schema, args, flat = false) {
  const whole = emptySlot([], "", schema, true);
  try {
    describer(schema, args, flat, budgetOf(MAX_TOOL_PARTS))(whole, []);
    return whole;
  } catch (error) {
    if (!(error instanceof Spent)) throw error;
    return { ...emptySlot([], "", schema, true), obstacle: { label: "", cause: TOO_LARGE } };
  }
}

/**
 * Makes the function that fills in a slot of one tool.
 * @param {Schema} root
 * @param {string[]} args
 * @param {boolean} flat
 * @param {Spend} spend
 */
function describer(root, args, flat, spend) {
  /**
   * @param {Slot} slot
   * @param {unknown[]} trail What each enclosing form is made of.
   */
  function describe(slot, trail) {
    const options = plainOptions(slot.schema);
    const obstacles = options.flatMap((option) => take(slot, option, trail) ?? []);
    if (slot.lists.length + slot.forms.length === 0 && slot.scalars.every(({ type }) => type === "null")) {
      slot.obstacle = obstacles[0] ?? null;
    }
    const schemas = flat ? [] : [slot.schema, ...options.map(({ schema }) => schema)].filter(isObject);
    const spare = schemas.filter((schema) => "default" in schema && isExact(schema.default)).map((s) => s.default);
    // OpenAI's strict mode spells an optional argument as a required one that may be null.
    if (slot.scalars.some((option) => option.enum?.includes(null) ?? option.type === "null")) spare.push(null);
    if (!flat && obstacles.some(({ cause }) => cause === ENDLESS || cause.startsWith("`maxItems`"))) {
      spare.push([]);
    }
    if (slot.path.length > 0) slot.fallback = spare.filter((v) => accepts(slot.schema, v, root)).slice(0, 1);
  }

  /**
   * @param {unknown} given
   * @returns {Option[]} Each has an obstacle, an `enum` or one `type`.
   */
  function plainOptions(given) {
    /** @param {string} reference */
    const follow = (reference) => resolve(reference, root, !flat);
    return optionsOf(given, follow, spend).flatMap(({ schema, obstacle }) => {
      if ("const" in schema) return [{ schema: { ...schema, enum: [schema.const] }, obstacle }];
      if (obstacle || "enum" in schema) return [{ schema, obstacle }];
      const implied = IMPLIED_TYPES.find(([key]) => key in schema && !flat)?.[1] ?? "string";
      const typed = ("type" in schema ? typesIn(schema) : [implied]).map((type) => ({ ...schema, type }));
      if (typed.length === 0) return [{ schema: {}, obstacle: NO_VALUE }];
      return typed.map((one) => ({ schema: one, obstacle: flat ? null : obstacleTo(one) }));
    });
  }

  /**
   * Adds to the slot what an option offers, or says why it offers nothing.
   * @type {(slot: Slot, option: Option, trail: unknown[]) => Obstacle | null}
   */
  function take(slot, { schema, obstacle }, trail) {
    const { label, path } = slot;
    const kind = "enum" in schema ? null : schema.type;
    if (obstacle) return { label, cause: obstacle };
    if (kind === "array") return takeList(slot, schema, trail);
    if (kind === "object" && !(flat && path.length > 0)) return takeObject(slot, schema, trail);
    if ("enum" in schema && !flat && !Array.from(schema.enum).some((member) => canBeNamed(slot, member))) {
      return { label, cause: "none of its values can be named in a prompt" };
    }
    if (path.length === 0) return { label, cause: "the arguments must be an object" };
    slot.scalars.push(schema);
    return null;
  }

  /** @type {(slot: Slot, member: unknown) => boolean} */
  function canBeNamed(slot, member) {
    spend();
    const isScalar = (member === null || typeof member !== "object") && isExact(member);
    return isScalar && accepts(slot.schema, member, root);
  }

  /** @type {(slot: Slot, schema: Schema, trail: unknown[]) => Obstacle | null} */
  function takeList(slot, schema, trail) {
    const [places, rest] = itemSchemas(schema);
    if (flat) {
      const items = plainOptions(rest).filter((item) => !item.obstacle && item.schema.type !== "array");
      slot.lists.push(items.map((item) => item.schema));
      return null;
    }
    const least = Math.max(Math.ceil(schema.minItems ?? places.length), 1);
    /**
     * A list's first item stands for the others, unless there must be more.
     * @returns {Generator<Slot>}
     */
    function* items() {
      for (let n = 0; n < least; n++) {
        yield emptySlot([...slot.path, String(n)], slot.name, n < places.length ? places[n] : rest, true);
      }
    }
    const found = form(slot, true, items(), [places, rest], trail);
    if ("cause" in found) return found;
    const [first] = found.slots;
    if (first.scalars.length > 0 && places.length === 0) slot.lists.push(first.scalars);
    if (places.length + first.forms.length + first.lists.length > 0 || least > 1) slot.forms.push(found);
    return null;
  }

  /** @type {(slot: Slot, schema: Schema, trail: unknown[]) => Obstacle | null} */
  function takeObject(slot, schema, trail) {
    const { label, path } = slot;
    /** @type {{properties?: Schema, required?: string[]}} */
    const { properties: declared = {}, required = [] } = schema;
    const others = get(schema, "additionalProperties", true);
    let names = Object.keys({ ...declared, ...Object.fromEntries(required.map((name) => [name, true])) });
    if (path.length === 0) names = [...new Set([...args.filter((name) => names.includes(name)), ...names])];
    const undeclared = names.find((name) => !Object.hasOwn(declared, name));
    if (undeclared !== undefined && !isObject(others)) {
      return { label, cause: `\`${undeclared}\` is required, but is not among the properties` };
    }
    if (names.length === 0 && path.length > 0 && others !== false) {
      return { label, cause: "the object names no fields, so there is nothing to look for" };
    }
    if (new Set(required).size > (schema.maxProperties ?? Infinity) || (schema.minProperties ?? 0) > names.length) {
      return { label, cause: "its fields cannot meet `minProperties` and `maxProperties`" };
    }
    const fields = names.map((key) =>
      emptySlot([...path, key], key, get(declared, key, others), required.includes(key)),
    );
    const found = form(slot, false, fields, Object.keys(declared).length > 0 ? declared : schema, trail);
    if ("cause" in found) return found;
    slot.forms.push(found);
    return null;
  }

  /** @type {(slot: Slot, isList: boolean, parts: Iterable<Slot>, make: unknown, trail: unknown[]) => Form | Obstacle} */
  function form({ label }, isList, parts, make, trail) {
    if (trail.some((outer) => same(make, outer))) return { label, cause: ENDLESS };
    if (trail.length > MAX_DEPTH) return { label, cause: `it lies more than ${MAX_DEPTH} levels deep` };
    const slots = [];
    for (const part of parts) {
      const inner = described(part, [...trail, make]);
      // A flat shape keeps such a form, and its calls name what they lack.
      if (inner.obstacle && (isNeeded(inner) || isList) && !flat) return inner.obstacle;
      slots.push(inner);
    }
    return { isList, slots };
  }

  /**
   * Each argument has a budget of its own, so that a vast optional one does not cost the tool.
   * @type {(slot: Slot, trail: unknown[]) => Slot}
   */
  function described(slot, trail) {
    const { path, label, name, schema, required } = slot;
    if (path.length > 1) {
      describe(slot, trail);
      return slot;
    }
    try {
      describer(root, args, flat, budgetOf(MAX_ARGUMENT_PARTS, spend))(slot, trail);
      return slot;
    } catch (error) {
      if (!(error instanceof Spent)) throw error;
      spend();
      const fallback = accepts(schema, null, root) ? [null] : [];
      return { ...emptySlot(path, name, schema, required), fallback, obstacle: { label, cause: TOO_LARGE } };
    }
  }

  return describe;
}
