/** Turns other people's HTML into text. No script is run, and nothing that it refers to is fetched. */

import { Readability } from "@mozilla/readability";
import { parseHTML } from "linkedom";
import { Refusal } from "./refusal.js";

// No deadline can interrupt arithmetic, and Readability's grows with both.
const MAX_ELEMENTS = 10_000;
const MAX_DEPTH = 64;
const UNREAD = "script,style,noscript,template,svg,nav";
const BLOCKS = "p,div,section,br,li,dt,dd,td,th,pre,blockquote,figcaption,h1,h2,h3,h4,h5,h6";
const PROMPT_REFRESH = /^\s*[0-5]\s*[;,]\s*url\s*=\s*['"]?([^'"]+)/i;

/**
 * HTML may leave out <html> and <body>, which this parser does not add.
 * @param {string} html
 */
function parse(html) {
  const opening = html.split(/(?=<[a-z!])/i, MAX_ELEMENTS).join("");
  return parseHTML(`<html><body>${opening}</body></html>`).document;
}

/** @param {string} html */
export const plainText = (html) => parse(html).body.textContent;

/**
 * By Cloudflare's own parser, which is quick, so that menus and scripts do not use up the limit.
 * @param {string} html
 * @returns {Promise<string>}
 */
function withoutUnread(html) {
  const { HTMLRewriter } = /** @type {any} */ (globalThis);
  const remover = { element: (/** @type {Element} */ element) => void element.remove() };
  const rewritten = new HTMLRewriter().on(UNREAD, remover).transform(new Response(html));
  return rewritten.text().catch(() => {
    throw new Refusal(424, "The page's HTML is too tangled to be read.");
  });
}

/**
 * A minified page has no space between its paragraphs, and 10<sup>8</sup> is not 108.
 * @param {Element} root
 */
function textOf(root) {
  for (const block of root.querySelectorAll(BLOCKS)) {
    block.before(" ");
    block.after(" ");
  }
  for (const raised of root.querySelectorAll("sup")) if (/^[-−+]?\d/.test(raised.textContent)) raised.before("^");
  return root.textContent;
}

/**
 * Unclosed tags can make a plain list look very deep, so what lies deeper is kept as text.
 * @param {Element} root
 */
function flatten(root) {
  let level = [root];
  for (let depth = 0; depth < MAX_DEPTH; depth++) level = level.flatMap(({ children }) => [...children]);
  for (const element of level) element.replaceChildren(textOf(element));
}

/**
 * @param {string} html
 * @returns {Promise<{title: string, text: string, movedTo?: string}>}
 */
export async function mainText(html) {
  const document = parse(await withoutUnread(html));
  const refresh = document.querySelector('meta[http-equiv="refresh" i]')?.getAttribute("content");
  const titleElement = document.querySelector("title");
  titleElement?.remove();
  flatten(document.body);
  const article = new Readability(document, { serializer: (node) => textOf(/** @type {Element} */ (node)) }).parse();
  return {
    title: titleElement?.textContent.trim() || article?.title || "",
    text: article?.content ?? "",
    movedTo: refresh?.match(PROMPT_REFRESH)?.[1].trim(),
  };
}
