/** The row of examples, with further entries that keep the person's own edits within reach. */

import { messageOf } from "../../ui/format.js";
import { createChips } from "../../ui/widgets/chips.js";

/**
 * @template {{name: string}} Example
 * @param {() => () => void} snapshot Gives a function that brings back what is typed now.
 * @param {(example: Example | null) => void} onPick Null stands for the person's edits, which are back by then.
 */
export function createExamplePicker(snapshot, onPick) {
  /** @typedef {{name: string, restore: () => void}} Edits */
  /** @type {Example[]} */
  let choices = [];
  /** @type {Edits[]} Editing an example starts new ones, so that it overwrites none. */
  const kept = [];
  /** @type {Edits | undefined} */
  let editing;
  const chips = createChips("Examples", (/** @type {Example | Edits} */ picked) => {
    if (editing) editing.restore = snapshot();
    editing = kept.find((edits) => edits === picked);
    editing?.restore();
    onPick(editing ? null : /** @type {Example} */ (picked));
  });
  const show = () => chips.offer([...kept, ...choices], ({ name }) => name, editing ?? choices[0]);

  return {
    element: chips.element,
    /** @param {Example[]} examples The first is picked, unless some edits are. */
    offer(examples) {
      choices = examples;
      show();
      onPick(editing ? null : examples[0]);
    },
    selectEdits() {
      if (editing) return;
      editing = { name: kept.length === 0 ? "Your edits" : `Edits ${kept.length + 1}`, restore() {} };
      kept.push(editing);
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
