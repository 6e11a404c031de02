/** The blocks that the apps' views are made of. Their styles are in styles/widgets.css. */

import { setOptions } from "../../../ui/controls.js";
import { element, fill } from "../../../ui/dom.js";

/** @import { Child } from "../../../ui/dom.js" */

let chipGroups = 0;

/**
 * @param {{title: string, hint?: string, actions?: Child[], id?: string}} head
 * @param {Child[]} children
 */
export function panel({ title, hint, actions = [], id }, ...children) {
  const head = element(
    "header",
    { class: "card-head" },
    element("h3", { dir: "auto" }, title),
    actions.length > 0 && element("div", { class: "row" }, ...actions),
    hint ? element("p", { class: "hint", dir: "auto" }, hint) : null,
  );
  return element("section", { class: "panel card stack", id: id ?? false }, head, ...children);
}

/**
 * @param {string} text
 * @param {HTMLElement} control It needs an id.
 * @param {string} [hint]
 */
export function labelled(text, control, hint) {
  const note = hint ? element("p", { id: `${control.id}-hint`, class: "hint" }, hint) : null;
  if (note) control.setAttribute("aria-describedby", note.id);
  return element("div", { class: "labelled" }, element("label", { for: control.id }, text), control, note);
}

/**
 * @param {{id: string, label: string}} names
 * @param {[value: string, text: string][]} options The first is selected.
 * @param {(value: string) => unknown} onChange
 */
export function menu({ id, label }, options, onChange) {
  const select = element("select", { id });
  setOptions(select, options, options[0]?.[0] ?? "");
  select.addEventListener("change", () => onChange(select.value));
  return { element: element("div", { class: "field" }, element("label", { for: id }, label), select), select };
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

/**
 * A row of choices, of which one or none is selected.
 * @template Value
 * @param {string} label
 * @param {(value: Value) => unknown} onPick
 */
export function createChips(label, onPick) {
  const name = `chips-${++chipGroups}`;
  const row = element("div", { class: "chips" });
  /** @type {{input: HTMLInputElement, value: Value}[]} */
  let chips = [];

  /** @param {Value | null} [wanted] */
  function select(wanted) {
    for (const { input, value } of chips) input.checked = value === wanted;
    revealSelected();
  }

  /** On a narrow screen the row scrolls sideways. `scrollIntoView` would move the page too. */
  function revealSelected() {
    const chip = row.querySelector(":checked")?.getBoundingClientRect();
    const { left, right } = row.getBoundingClientRect();
    if (chip && (chip.left < left || chip.right > right)) row.scrollLeft += (chip.left + chip.right - left - right) / 2;
  }

  new ResizeObserver(revealSelected).observe(row);

  return {
    element: element(
      "div",
      { class: "examples", role: "radiogroup", "aria-labelledby": name },
      element("span", { id: name, class: "hint" }, label),
      row,
    ),
    select,
    /**
     * @param {{label: string, value: Value}[]} choices
     * @param {Value | null} [selected]
     */
    offer(choices, selected) {
      chips = choices.map(({ value }) => ({ input: element("input", { type: "radio", name }), value }));
      const labels = chips.map(({ input, value }, at) => {
        input.addEventListener("change", () => onPick(value));
        return element("label", { class: "chip" }, input, element("span", { dir: "auto" }, choices[at].label));
      });
      fill(row, ...labels);
      select(selected);
    },
  };
}
