/** The blocks that views are made of. Their styles are in styles/layout.css. */

import { element } from "../dom.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {{title: string, hint?: string, actions?: Child[], id?: string}} head
 * @param {Child[]} children
 */
export function panel({ title, hint, actions = [], id }, ...children) {
  const head = element(
    "header",
    { class: "card-head row spread" },
    element("h3", { dir: "auto" }, title),
    actions.length > 0 && element("div", { class: "row" }, ...actions),
    hint ? element("p", { class: "hint", dir: "auto" }, hint) : null,
  );
  return element("section", { class: "panel card stack", id: id ?? false }, head, ...children);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} label
 */
export function table(headings, rows, label) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col", dir: "auto" }, text)));
  const body = rows.map((row) =>
    element("tr", {}, ...row.map((cell, at) => element("td", { dir: "auto", "data-heading": headings[at] }, cell))),
  );
  const grid = element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
  return element("div", { class: "data-table", role: "region", "aria-label": label, tabindex: 0 }, grid);
}

/**
 * A table of long texts. On a narrow screen each row becomes a card.
 * @type {typeof table}
 */
export function wideTable(headings, rows, label) {
  const node = table(headings, rows, label);
  node.classList.add("wide");
  return node;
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

/**
 * @param {string} summary
 * @param {Child[]} children
 */
export function disclosure(summary, ...children) {
  const body = element("div", { class: "stack" }, ...children);
  return element("details", { class: "disclosure" }, element("summary", {}, element("span", {}, summary)), body);
}
