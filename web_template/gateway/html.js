/** Turns other people's HTML into text. No script is run, and nothing that it refers to is fetched. */

import { Readability } from "@mozilla/readability";
import { parseHTML } from "linkedom";
import { Refusal } from "./refusal.js";

// No deadline can interrupt arithmetic, and Readability's grows with both.
const MAX_TAGS = 10_000;
const MAX_DEPTH = 100;
const BLOCKS = "p,div,section,br,li,dt,dd,td,th,pre,blockquote,figcaption,h1,h2,h3,h4,h5,h6";

/**
 * HTML may leave out <html> and <body>, which this parser does not add.
 * @param {string} html
 */
function parse(html) {
  const opening = html.split(/(?=<[a-z/!])/i, MAX_TAGS).join("");
  return parseHTML(`<html><body>${opening}</body></html>`).document;
}

/** @param {string} html */
export const plainText = (html) => parse(html).body.textContent;

/** @param {Element} root */
function requireShallow(root) {
  let level = [root];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_DEPTH) throw new Refusal(424, `The page's elements are nested more than ${MAX_DEPTH} deep.`);
    level = level.flatMap(({ children }) => [...children]);
  }
}

/** @param {string} html */
export function mainText(html) {
  const document = parse(html);
  requireShallow(document.body);
  const titleElement = document.querySelector("title");
  titleElement?.remove();
  const article = new Readability(document, { serializer: (node) => /** @type {Element} */ (node) }).parse();
  // A minified page has no space between its paragraphs.
  for (const block of article?.content?.querySelectorAll(BLOCKS) ?? []) {
    block.before(" ");
    block.after(" ");
  }
  return { title: titleElement?.textContent.trim() || article?.title || "", text: article?.content?.textContent ?? "" };
}
