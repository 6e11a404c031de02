/** The row of examples, with one more entry that keeps the person's own edits within reach. */

import { messageOf } from "../../ui/format.js";
import { createChips } from "../../ui/widgets/chips.js";

/**
 * @template {{name: string}} Example
 * @param {(example: Example | null) => void} onPick Null stands for the person's edits.
 */
export function createExamplePicker(onPick) {
  const chips = createChips("Examples", (/** @type {Example | "edits"} */ picked) => {
    isEditing = picked === "edits";
    onPick(picked === "edits" ? null : picked);
  });
  /** @type {Example[]} */
  let offered = [];
  let [hasEdits, isEditing] = [false, false];

  /** @param {Example[]} examples The first is selected, unless the edits are. */
  function offer(examples) {
    offered = examples;
    const edits = hasEdits ? [{ label: "Your edits", value: /** @type {const} */ ("edits") }] : [];
    chips.offer(
      [...edits, ...examples.map((value) => ({ label: value.name, value }))],
      isEditing ? "edits" : examples[0],
    );
  }

  return {
    element: chips.element,
    offer,
    selectEdits() {
      if (isEditing) return;
      hasEdits = isEditing = true;
      offer(offered);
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
