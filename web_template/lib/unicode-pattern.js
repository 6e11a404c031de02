/**
 * Patterns with the `u` flag that are right in Safari too. For a year WebKit's compiler of patterns took some pairs of
 * ordinary characters, such as a ligature before a full-width comma, for one: https://bugs.webkit.org/show_bug.cgi?id=319651
 */

const JOINS_STRANGERS = "\uf900\uff0c".match(/[^a]/gu)?.length !== 2;

/**
 * A look-behind leaves the pattern to WebKit's interpreter, which takes about twice as long.
 * @param {string | RegExp} pattern
 * @param {string} [flags] Beside `u`, for a pattern that is a string.
 */
export function unicodePattern(pattern, flags = "") {
  const given = typeof pattern === "string" ? new RegExp(pattern, `${flags}u`) : pattern;
  return JOINS_STRANGERS ? new RegExp(`(?<=)(?:${given.source})`, given.flags) : given;
}
