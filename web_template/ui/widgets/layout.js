/** The blocks that views are made of. Their styles are in styles/layout.css. */

import { element } from "../dom.js";

/** @import { Child } from "../dom.js" */

/** @param {Child[]} children One above another. */
export const stack = (...children) => element("div", { class: "stack" }, ...children);

/** @param {Child[]} children Side by side, for as long as they fit. */
export const row = (...children) => element("div", { class: "row" }, ...children);

/**
 * Two columns, where there is room.
 * @param {string} widths A class: `even`, `wide-start`, `wide-end`, or an app's own.
 * @param {Child[]} children
 */
export const columns = (widths, ...children) => element("div", { class: `columns ${widths}` }, ...children);

/** @param {Child[]} words */
export const hintLine = (...words) => element("p", { class: "hint" }, ...words);

/**
 * @param {{title: string, hint?: string, actions?: Child[], id?: string}} head
 * @param {Child[]} children
 */
export function panel({ title, hint, actions = [], id }, ...children) {
  const head = element(
    "header",
    { class: "card-head row spread" },
    element("h3", { dir: "auto" }, title),
    actions.length > 0 && row(...actions),
    hint ? element("p", { class: "hint", dir: "auto" }, hint) : null,
  );
  return element("section", { class: "panel card stack", id: id ?? false }, head, ...children);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} label
 * @param {"wide" | "paired" | ""} [kind] A wide one holds long texts, and on a narrow screen each row becomes a card.
 */
export function table(headings, rows, label, kind = "") {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col", dir: "auto" }, text)));
  const body = rows.map((cells) =>
    element("tr", {}, ...cells.map((cell, at) => element("td", { dir: "auto", "data-heading": headings[at] }, cell))),
  );
  const grid = element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
  return element("div", { class: `data-table ${kind}`, role: "region", "aria-label": label, tabindex: 0 }, grid);
}

/** @param {(readonly [label: string, value: string])[]} figures A value's " of 12" is set in smaller type. */
export function figureList(figures) {
  const tiles = figures.map(([label, value]) => {
    const [, main, rest] = /^(.*?)( of [\d,]+)?$/s.exec(value) ?? [];
    const amount = element("dd", {}, main, rest ? element("small", {}, rest) : null);
    return element("div", {}, element("dt", {}, label), amount);
  });
  return element("dl", { class: "figure-list" }, ...tiles);
}

/** @param {string} text */
export const emptyNote = (text) => element("p", { class: "empty-note" }, text);

/** @param {string} text It is cut to one line. */
export const summaryLine = (text) => element("summary", {}, element("span", {}, text));

/**
 * @param {string} summary
 * @param {Child[]} children
 */
export function disclosure(summary, ...children) {
  return element("details", { class: "disclosure" }, summaryLine(summary), stack(...children));
}
