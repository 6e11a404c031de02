/** Keeps the load options in the page's query string, where `tabship check` and shared links put them. */

/** @import { LoadOptions } from "../lib/types.js" */

const NAMED = /** @type {const} */ (["model", "engine", "backend", "variant", "compute", "weights"]);

/**
 * The values are passed on unchecked: the library knows which ones the site offers.
 * @returns {LoadOptions}
 */
export function readQuery() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries([
    ...NAMED.filter((name) => query.get(name)).map((name) => [name, query.get(name)]),
    ...(query.get("placement") === "1" ? [["thorough", true]] : []),
  ]);
}

/** @param {LoadOptions} options */
export function writeQuery(options) {
  const url = new URL(location.href);
  const values = [
    ...NAMED.map((name) => /** @type {const} */ ([name, options[name]])),
    /** @type {const} */ (["placement", options.thorough && "1"]),
  ];
  for (const [name, value] of values) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}
