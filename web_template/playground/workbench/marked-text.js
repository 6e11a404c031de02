/** A text with some spans of it highlighted. */

import { element } from "../../ui/dom.js";

/** @typedef {{start: number, end: number, label?: string, hint?: string, hue?: number}} Mark */

/**
 * @param {string} text
 * @param {Mark[]} marks In order, by UTF-16 units.
 */
export function markedText(text, marks) {
  const paragraph = element("p", { class: "marked", dir: "auto" });
  let done = 0;
  for (const { start, end, label, hint = "", hue } of marks) {
    // Two tokens may share a character, such as an emoji's bytes.
    if (end <= done) continue;
    const mark = element("mark", { title: hint }, text.slice(Math.max(start, done), end));
    if (label) mark.append(element("small", {}, label));
    if (hue !== undefined) mark.style.setProperty("--hue", String(hue));
    paragraph.append(text.slice(done, start), mark);
    done = end;
  }
  paragraph.append(text.slice(done));
  return paragraph;
}
