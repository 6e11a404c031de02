/** Radio buttons that look like pills, as for picking an example. */

import { element, fill } from "../dom.js";

let chipGroups = 0;

/**
 * @param {{name: string, value?: string}} attributes
 * @param {() => unknown} onPick
 * @param {import("../dom.js").Child[]} children
 */
export function chip(attributes, onPick, ...children) {
  const input = element("input", { type: "radio", ...attributes });
  input.addEventListener("change", onPick);
  return { input, element: element("label", { class: "chip" }, input, element("span", { dir: "auto" }, ...children)) };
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
  /** @type {(ReturnType<typeof chip> & {value: Value})[]} */
  let chips = [];

  /** @param {Value | null} [wanted] */
  function select(wanted) {
    for (const { input, value } of chips) input.checked = value === wanted;
    revealSelected();
  }

  /** On a narrow screen the row scrolls sideways. `scrollIntoView` would move the page too. */
  function revealSelected() {
    const box = row.querySelector(":checked")?.getBoundingClientRect();
    const { left, right } = row.getBoundingClientRect();
    if (box && (box.left < left || box.right > right)) row.scrollLeft += (box.left + box.right - left - right) / 2;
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
     * @param {Value[]} values
     * @param {(value: Value) => string} labelOf
     * @param {Value | null} [selected]
     */
    offer(values, labelOf, selected) {
      chips = values.map((value) => ({ value, ...chip({ name }, () => onPick(value), labelOf(value)) }));
      fill(row, ...chips.map((each) => each.element));
      select(selected);
    },
  };
}
