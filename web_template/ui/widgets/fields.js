/** Forms, and the fields in them. */

import { element } from "../dom.js";

/** @typedef {Record<string, string | number | boolean>} Attributes */
/** @typedef {(string | [value: string, text: string])[]} Options A lone string is both. */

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
 * A label with its control beside it.
 * @param {string} text
 * @param {HTMLElement} control It needs an id.
 */
export const inlineField = (text, control) =>
  element("div", { class: "field" }, element("label", { for: control.id, class: "hint" }, text), control);

/**
 * @param {HTMLSelectElement} select
 * @param {Options} options
 * @param {string} [selected] The first by default.
 */
export function setOptions(select, options, selected) {
  select.replaceChildren(
    ...options.map((each) => (Array.isArray(each) ? new Option(each[1], each[0]) : new Option(each, each))),
  );
  if (selected !== undefined) select.value = selected;
}

/**
 * @param {Attributes} attributes
 * @param {Options} options The first is selected.
 * @param {(value: string) => unknown} [onChange]
 */
export function dropdown(attributes, options, onChange) {
  const select = element("select", attributes);
  setOptions(select, options);
  select.addEventListener("change", () => onChange?.(select.value));
  return select;
}

/**
 * @param {{id: string, label: string}} names
 * @param {Options} options
 * @param {(value: string) => unknown} onChange
 */
export function menu({ id, label }, options, onChange) {
  const select = dropdown({ id }, options, onChange);
  return { element: inlineField(label, select), select };
}

/**
 * @param {{id: string, label: string, checked: boolean}} names
 * @param {(checked: boolean) => unknown} [onChange]
 */
export function toggle({ id, label, checked }, onChange) {
  const input = element("input", { id, type: "checkbox", role: "switch", checked });
  input.addEventListener("change", () => onChange?.(input.checked));
  return { input, element: element("label", { class: "toggle spread" }, element("span", {}, label), input) };
}

/**
 * @param {Attributes} attributes
 * @param {() => unknown} onSubmit
 * @param {import("../dom.js").Child[]} children
 */
export function form(attributes, onSubmit, ...children) {
  const node = element("form", attributes, ...children);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return node;
}

/**
 * A field that narrows a list.
 * @param {{id: string, label: string, placeholder: string}} names
 * @param {() => void} onEdit
 */
export function searchField({ id, label, placeholder }, onEdit) {
  const input = element("input", { id, type: "search", placeholder, "aria-label": label });
  input.addEventListener("input", onEdit);
  return input;
}

/**
 * Enter submits, and with Shift starts a new line.
 * @param {HTMLElement} field
 * @param {() => unknown} onSubmit
 */
export function submitOnEnter(field, onSubmit) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    onSubmit();
  });
}

/**
 * A field for prose that gives back exactly what was written to it.
 * @param {Attributes} attributes
 * @param {() => void} onEdit
 */
export function createTextField(attributes, onEdit) {
  // Kept beside the textarea, which would turn an example's CRLF into LF and so change its tokens.
  let text = "";
  const area = element("textarea", { dir: "auto", ...attributes });
  area.addEventListener("input", () => {
    text = area.value;
    onEdit();
  });

  /** @param {string} newText */
  function write(newText) {
    text = newText;
    area.value = text;
  }

  return { element: area, read: () => text, write, snapshot: () => write.bind(null, text) };
}

/**
 * @param {{id: string, rows: number}} attributes
 * @param {() => void} onEdit
 * @param {string} [name]
 */
export function createLabelledField(attributes, onEdit, name = "") {
  const label = element("label", { for: attributes.id, class: "hint" }, name);
  const field = createTextField(attributes, onEdit);
  return { element: element("div", { class: "text" }, label, field.element), label, field };
}
