/** How tools split text into words. */

/**
 * In lower case, and without accents.
 * @param {string} text
 * @returns {string[]}
 */
export function words(text) {
  const bare = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return bare.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}
