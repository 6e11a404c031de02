/** Chooses what a claim is checked against: everything, a knowledge base, a document, or pasted text. */

import { TabshipError } from "../../../lib/errors.js";
import { element, fill } from "../../../ui/dom.js";
import { dropdown, labelled } from "../../../ui/widgets/fields.js";
import { basesOf } from "../corpus.js";

/** @import { Scope } from "../corpus.js" */
/** @import { Library } from "../library.js" */

const ALL = "all";
const PASTED = "pasted";

/**
 * @param {Library} library
 * @param {{onPick: () => void, onEdit: () => void}} listeners
 */
export function createScopeMenu(library, { onPick, onEdit }) {
  const select = dropdown({ id: "judge-scope" }, [], (value) => {
    choose(value);
    onPick();
  });
  const area = element("textarea", { id: "judge-pasted", dir: "auto", rows: 5 });
  const pasted = labelled("Pasted text", area, "It is searched like a document, and not kept.");

  /** @param {string} value */
  function choose(value) {
    select.value = value;
    if (select.selectedIndex < 0) select.value = ALL;
    pasted.hidden = select.value !== PASTED;
  }

  function offer() {
    const { value } = select;
    const bases = new Map(basesOf(library.corpus).map(({ dataset, name }) => [dataset, name]));
    const groups = [...bases].map(([dataset, name]) => {
      const options = library.documents({ dataset }).map(({ id, title }) => new Option(title, `docId ${id}`));
      return element("optgroup", { label: name }, new Option(`All of ${name}`, `dataset ${dataset}`), ...options);
    });
    fill(select, new Option("All documents", ALL), new Option("Text that I paste", PASTED), ...groups);
    choose(value);
  }

  /** @returns {Scope} */
  function read() {
    if (select.value === PASTED) return { text: area.value };
    const [, field, value] = /^(\w+) (.*)$/s.exec(select.value) ?? [];
    return field ? { [field]: value } : {};
  }

  area.addEventListener("input", onEdit);
  library.addEventListener("change", offer);
  offer();

  return {
    elements: [labelled("Check it against", select), pasted],
    read,
    /** @param {Scope} scope */
    write({ docId, text }) {
      if (text) area.value = text;
      choose(text ? PASTED : docId ? `docId ${docId}` : ALL);
    },
    check() {
      if (library.documents(read()).some(({ text }) => text.trim() !== "")) return;
      const remedy = select.value === PASTED ? "Paste some." : "Add some under Documents.";
      throw new TabshipError("input", `There is no text to check the claim against. ${remedy}`);
    },
  };
}
