/** Checks the records in a person's file, and names every fault with its place. */

import { TabshipError } from "../../lib/errors.js";

/**
 * @typedef {object} Field
 * @property {string} wants What a good value is, to follow "must be".
 * @property {(value: any) => boolean} accepts
 * @property {unknown} [otherwise] Stands for a value that is absent or null. Without it, the field is required.
 */

const MOST_PROBLEMS_SHOWN = 12;

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {string} text */
export const isWebAddress = (text) => /^https?:\/\//i.test(text) && URL.canParse(text);

/** @type {(a: unknown, b: unknown) => boolean} */
export const isSameJson = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {Field} */
export const TEXT = { wants: "some text", accepts: (value) => typeof value === "string" && value.trim() !== "" };
/** @type {Field} */
export const FLAG = { wants: "true or false", accepts: (value) => typeof value === "boolean" };
/** @type {Field} */
export const OBJECT = { wants: "an object", accepts: isObject };
/** @type {Field} */
export const LIST = { wants: "a list", accepts: Array.isArray };

/**
 * @param {number} least
 * @param {number} most
 * @returns {Field}
 */
export const between = (least, most) => ({
  wants: `a number from ${least} to ${most}`,
  accepts: (value) => typeof value === "number" && value >= least && value <= most,
});

/**
 * @param {readonly unknown[]} values
 * @returns {Field}
 */
export const oneOf = (values) => ({ wants: `one of ${values.join(", ")}`, accepts: (value) => values.includes(value) });

/**
 * @param {Field} field
 * @param {unknown} [otherwise]
 * @returns {Field}
 */
export const optional = (field, otherwise = null) => ({ ...field, otherwise });

export class Checker {
  /** @type {string[]} */
  problems = [];

  /**
   * @param {unknown} value
   * @param {Record<string, Field>} fields
   * @param {string} place
   * @returns {any} Only the fields named. It can be trusted once `finish` has returned.
   */
  record(value, fields, place) {
    if (!isObject(value)) {
      this.problems.push(`${place} must be an object.`);
      return {};
    }
    const entries = Object.entries(fields).map(([name, field]) => {
      const given = value[name] ?? null;
      if (given === null && "otherwise" in field) return [name, field.otherwise];
      if (given !== null && field.accepts(given)) return [name, given];
      const found = given === null ? "is missing" : `is ${JSON.stringify(given).slice(0, 60)}`;
      this.problems.push(`${place}: "${name}" ${found}, and must be ${field.wants}.`);
      return [name, field.otherwise];
    });
    return Object.fromEntries(entries);
  }

  /**
   * @param {unknown[] | undefined} values
   * @param {Record<string, Field>} fields
   * @param {string} noun
   * @returns {any[]}
   */
  records(values, fields, noun) {
    const seen = new Set();
    return (values ?? []).map((value, i) => {
      const record = this.record(value, fields, `${noun} ${i + 1}`);
      if (record.id && seen.has(record.id)) this.problems.push(`${noun} ${i + 1}: the id "${record.id}" is taken.`);
      seen.add(record.id);
      return record;
    });
  }

  /** @param {string} subject Such as the file's name. */
  finish(subject) {
    if (this.problems.length === 0) return;
    const more = this.problems.length - MOST_PROBLEMS_SHOWN;
    const lines = [...this.problems.slice(0, MOST_PROBLEMS_SHOWN), ...(more > 0 ? [`And ${more} more.`] : [])];
    throw new TabshipError("input", [`${subject} cannot be used.`, ...lines].join("\n"));
  }
}
