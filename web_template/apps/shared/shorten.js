/**
 * One line of at most `limit` characters.
 * @param {string} text
 * @param {number} limit
 */
export function shorten(text, limit) {
  const line = text.replace(/\s+/g, " ").trim();
  if (line.length <= limit) return line;
  return `${line.slice(0, limit - 1).replace(/\s*[\ud800-\udbff]?$/, "")}…`;
}
