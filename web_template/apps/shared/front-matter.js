/** The block of settings that may open a Markdown file, and is no part of its text. */

const FRONT_MATTER = /^\s*---[ \t]*\n(?=[\w-]+:)(.*?)\n---[ \t]*(?:\n|$)/s;

/** @param {string} text With `\n` for line ends. */
export function splitFrontMatter(text) {
  const [whole = "", settings = ""] = FRONT_MATTER.exec(text) ?? [];
  return { settings, body: text.slice(whole.length) };
}
