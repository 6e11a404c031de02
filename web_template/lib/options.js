/** The options that stay on the caller's side of the worker, and the refusal of unknown ones. */

import { TabshipError } from "./errors.js";

/** @import { BatchOptions } from "./types.js" */

/** @type {(name: unknown, known: readonly string[]) => TabshipError} */
export const unknownOption = (name, known) =>
  new TabshipError("input", `There is no option ${JSON.stringify(name)}; this call takes ${known.join(", ")}.`);

/**
 * Parts `signal` and some callbacks from the options that the worker reads.
 * @param {any} options
 * @param {string[]} [callbacks]
 * @returns {[BatchOptions & Record<string, any>, any]}
 */
export function splitOptions(options, callbacks = []) {
  if (typeof options !== "object" || options === null || Array.isArray(options) || options instanceof Map) {
    return [{}, options];
  }
  const entries = Object.entries(options);
  const isOwn = (/** @type {string} */ name) => name === "signal" || callbacks.includes(name);
  const own = Object.fromEntries(entries.filter(([name, value]) => isOwn(name) && (value ?? null) !== null));
  if (own.signal && typeof own.signal.throwIfAborted !== "function") {
    throw new TabshipError("input", "signal must be an AbortSignal, such as an AbortController's `signal`.");
  }
  for (const name of callbacks.filter((name) => name in own && typeof own[name] !== "function")) {
    throw new TabshipError("input", `${name} must be a function.`);
  }
  return [own, Object.fromEntries(entries.filter(([name]) => !isOwn(name)))];
}

/**
 * For options that no worker reads.
 * @param {unknown} options
 * @param {readonly string[]} known
 * @param {string[]} [callbacks]
 */
export function requireKnown(options, known, callbacks = []) {
  const [own, rest] = splitOptions(options ?? {}, callbacks);
  const all = [...known, ...callbacks, "signal"];
  if (Object.getPrototypeOf(Object(rest)) !== Object.prototype) {
    throw new TabshipError("input", `The options must be an object with any of these keys: ${all.join(", ")}.`);
  }
  const unknown = Object.keys(rest).find((name) => !known.includes(name));
  if (unknown !== undefined) throw unknownOption(unknown, all);
  return own;
}

/**
 * A copy for the worker would leave out a function, and with it the name of a misspelt callback.
 * @param {any} options
 */
export function withoutFunctions(options) {
  if (Object.getPrototypeOf(options ?? 0) !== Object.prototype) return options;
  return Object.fromEntries(
    Object.entries(options).map(([name, value]) => [name, typeof value === "function" ? {} : value]),
  );
}
