/** The row of examples, with one more entry that keeps the person's own edits within reach. */

import { element, fill } from "../../ui/dom.js";
import { messageOf } from "../../ui/format.js";

/**
 * @template {{name: string}} Example
 * @param {(example: Example | null) => void} onPick Null stands for the person's edits.
 */
export function createExamplePicker(onPick) {
  /**
   * @param {string} name
   * @param {Example | null} example
   */
  function chip(name, example) {
    const input = element("input", { type: "radio", name: "example" });
    input.addEventListener("change", () => onPick(example));
    return { input, label: element("label", { class: "chip" }, input, element("span", { dir: "auto" }, name)) };
  }

  const edits = chip("Your edits", null);
  edits.label.hidden = true;
  const row = element("div", { class: "chips" });

  return {
    element: element(
      "div",
      { class: "examples", role: "radiogroup", "aria-labelledby": "examples-label" },
      element("span", { id: "examples-label", class: "hint" }, "Examples"),
      row,
    ),
    /** @param {Example[]} examples The first is selected, unless the edits are. */
    offer(examples) {
      const chips = examples.map((example) => chip(example.name, example));
      if (!edits.input.checked) chips[0].input.checked = true;
      fill(row, edits.label, ...chips.map(({ label }) => label));
    },
    selectEdits() {
      edits.label.hidden = false;
      edits.input.checked = true;
    },
  };
}

/**
 * @param {string} url
 * @returns {Promise<any[]>} At least one, in the form that the model's family records.
 */
export async function fetchExamples(url) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const { examples } = await response.json();
    if (!examples?.length) throw new Error("it lists none");
    return examples;
  } catch (error) {
    throw new Error(`The examples could not be read from ${url} (${messageOf(error)}).`, { cause: error });
  }
}
