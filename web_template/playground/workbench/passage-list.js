/** An editor of a list of passages. */

import { element, fill } from "../../ui/dom.js";
import { button } from "../../ui/widgets/controls.js";
import { createTextField } from "../../ui/widgets/fields.js";

/** @param {() => void} onEdit */
export function createPassageList(onEdit) {
  /** @type {ReturnType<typeof createTextField>[]} */
  let fields = [];
  const list = element("ol", { class: "passages" });
  const read = () => fields.map((field) => field.read());

  /** @param {string[]} texts */
  function write(texts) {
    fields = texts.map((text, index) => {
      const field = createTextField({ rows: 1, "aria-label": `Passage ${index + 1}` }, onEdit);
      field.write(text);
      return field;
    });
    fill(list, ...fields.map((field, index) => element("li", {}, field.element, removeButton(index))));
  }

  /**
   * @param {string[]} texts
   * @param {number} focused
   */
  function change(texts, focused) {
    write(texts);
    (fields[focused]?.element ?? add).focus();
    onEdit();
  }

  /** @param {number} index */
  const removeButton = (index) =>
    button({ class: "remove", "aria-label": `Remove passage ${index + 1}` }, "×", () =>
      change(read().toSpliced(index, 1), index),
    );
  const add = button({ id: "add-passage", class: "button quiet add" }, "Add passage", () =>
    change([...read(), ""], fields.length),
  );

  return { elements: [list, add], read, write, snapshot: () => write.bind(null, read()) };
}
