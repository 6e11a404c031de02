/** The row of examples, with one more entry that keeps the person's own edits within reach. */

import { messageOf } from "../../ui/format.js";
import { createChips } from "../../ui/widgets/chips.js";

/**
 * @template {{name: string}} Example
 * @param {() => () => void} snapshot Gives a function that brings back what is typed now.
 * @param {(example: Example | null) => void} onPick Null stands for the person's edits, which are back by then.
 */
export function createExamplePicker(snapshot, onPick) {
  /** @type {Example[]} */
  let choices = [];
  let [hasEdits, isEditing] = [false, false];
  let restoreEdits = () => {};
  const chips = createChips("Examples", (/** @type {Example | "edits"} */ picked) => {
    if (isEditing) restoreEdits = snapshot();
    isEditing = picked === "edits";
    if (isEditing) restoreEdits();
    onPick(picked === "edits" ? null : picked);
  });
  /** @param {Example | "edits"} choice */
  const labelOf = (choice) => (choice === "edits" ? "Your edits" : choice.name);
  const show = () => chips.offer(hasEdits ? ["edits", ...choices] : choices, labelOf, isEditing ? "edits" : choices[0]);

  return {
    element: chips.element,
    /** @param {Example[]} examples The first is picked, unless the edits are. */
    offer(examples) {
      choices = examples;
      show();
      onPick(isEditing ? null : examples[0]);
    },
    selectEdits() {
      if (isEditing) return;
      hasEdits = isEditing = true;
      show();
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
