/** A field for prose that gives back exactly what was written to it. */

import { element } from "./dom.js";

/**
 * @param {Record<string, string | number>} attributes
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
