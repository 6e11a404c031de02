/** Fills the `{{dotted.path}}` placeholders of a task's template or an outcome's detail. */

import { asText } from "./options.js";

const PLACEHOLDER = /\{\{([^{}]+)\}\}/g;

/**
 * One pass, so that a value which looks like a placeholder stays as it is. An unknown path becomes empty.
 * @param {string} template
 * @param {object} values
 */
export function fillTemplate(template, values) {
  return template.replace(PLACEHOLDER, (_, path) => asText(path.trim().split(".").reduce(own, values) ?? ""));
}

/**
 * Never what an object inherits, such as `constructor`.
 * @template Value
 * @param {Record<string, Value> | null | undefined} holder
 * @param {string} key
 * @returns {Value | undefined}
 */
export function own(holder, key) {
  return holder && Object.hasOwn(holder, key) ? holder[key] : undefined;
}
