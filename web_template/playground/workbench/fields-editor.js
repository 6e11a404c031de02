/** An editor of a few texts. */

import { element } from "../../ui/dom.js";
import { editorHead } from "../../ui/widgets/controls.js";
import { createTextField } from "../../ui/widgets/fields.js";
import { snapshotOf } from "./request-view.js";

/**
 * @param {{id: string, title: string, hint: string, rows: number}[]} fields
 * @returns {import("./request-view.js").CreateEditor<string[]>}
 */
export const fieldsEditor = (fields) => (onEdit) => {
  const editors = fields.map(({ id, rows }) => createTextField({ id, rows }, onEdit));
  return {
    sections: fields.map(({ id, title, hint }, i) =>
      element("section", { class: "texts" }, editorHead([title, id], hint), editors[i].element),
    ),
    read: () => editors.map((editor) => editor.read()),
    write(texts) {
      for (const [i, editor] of editors.entries()) editor.write(texts[i]);
    },
    snapshot: () => snapshotOf(editors),
    fitTo() {},
  };
};
