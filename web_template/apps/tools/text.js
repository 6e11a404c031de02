/** How tools split text into words and spell numbers. */

const PLAIN = new Intl.NumberFormat("en", { useGrouping: false, maximumFractionDigits: 20 });

/**
 * In lower case, and without accents.
 * @param {string} text
 * @returns {string[]}
 */
export function words(text) {
  const bare = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return bare.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/**
 * Without separators, so that the next tool can read it back, and without the noise of binary fractions.
 * @param {number} value
 * @param {number} digits How many are significant. A whole number keeps all of its own.
 */
export function spellNumber(value, digits) {
  if (Number.isSafeInteger(value)) return String(value);
  const size = Math.abs(value);
  if (size >= 1e15 || size < 1e-6) return Number(value.toPrecision(digits)).toExponential();
  return PLAIN.format(Number(value.toPrecision(Math.max(digits, Math.ceil(Math.log10(size))))));
}

/** The source of a pattern for an unsigned number, in which a comma can only separate thousands. */
export const NUMBER = String.raw`(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?`;

/** @param {string} text A match of `NUMBER`, with or without a sign. */
export function readNumber(text) {
  return Number(text.replaceAll(",", "").replace("−", "-"));
}
