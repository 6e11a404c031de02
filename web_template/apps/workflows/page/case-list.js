/** A workflow's examples and the person's own runs, each with how it ends at the present threshold. */

import { element, fill } from "../../../ui/dom.js";
import { endingTag } from "./widgets.js";

/** @import { Session } from "./session.js" */

/** @typedef {ReturnType<Session["inputsOf"]>[number]} Entry */

const MOST_CHARACTERS_SHOWN = 120;

/** @param {(key: string) => void} onPick */
export function createCaseList(onPick) {
  const list = element("div", { id: "cases", class: "case-list", role: "radiogroup", "aria-label": "Cases" });
  /** @type {{key: string, radio: HTMLInputElement, ending: HTMLElement, label: HTMLElement}[]} */
  let rows = [];

  /** @param {Entry} entry */
  function rowOf({ key, input, isExample }) {
    const radio = element("input", { type: "radio", name: "case", class: "sr-only" });
    radio.addEventListener("change", () => onPick(key));
    const opening = (input.subject || input.text).slice(0, MOST_CHARACTERS_SHOWN);
    const name = element("span", { class: "one-line", dir: "auto" }, opening);
    const ending = element("span");
    return { key, radio, ending, label: element("label", { class: !isExample && "own" }, radio, name, ending) };
  }

  return {
    element: list,
    /**
     * @param {Entry[]} entries
     * @param {string | null} selectedKey
     */
    show(entries, selectedKey) {
      // The rows stay when they can, and so does the focus.
      if (entries.length !== rows.length || entries.some(({ key }, i) => key !== rows[i].key)) {
        rows = entries.map(rowOf);
        fill(list, ...rows.map(({ label }) => label));
      }
      for (const [i, { key, run }] of entries.entries()) {
        rows[i].radio.checked = key === selectedKey;
        fill(rows[i].ending, run ? endingTag(run) : element("span", { class: "hint" }, "Not run"));
      }
    },
  };
}
