/** @import { Usage } from "./encoding.js" */

/**
 * A result that is a list. Its `usage` is not enumerable, so that it compares and prints as a plain one.
 * @template Item
 * @param {Item[]} items
 * @param {Usage} usage
 */
export const withUsage = (items, usage) =>
  /** @type {Item[] & {usage: Usage}} */ (Object.defineProperty(items, "usage", { value: usage }));
