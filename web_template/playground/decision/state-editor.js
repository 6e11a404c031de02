/** The editor for the state, as plain text or as JSON. */

import { parseJson, pretty } from "../../lib/tabship.js";
import { element } from "../../ui/dom.js";
import { messageOf } from "../../ui/format.js";
import { editorHead, modeSwitch, showProblemOf } from "../../ui/widgets/controls.js";
import { createTextField } from "../../ui/widgets/fields.js";

/** @typedef {"text" | "json"} Mode */

/** @param {() => void} onEdit */
export function createStateEditor(onEdit) {
  /** @type {Mode} */
  let mode = "text";

  const field = createTextField({ id: "state", rows: 6, "aria-describedby": "state-problem" }, () => {
    validate();
    onEdit();
  });
  const area = field.element;
  const problem = element("p", { id: "state-problem", class: "problem" });
  const modes = modeSwitch("State format", { text: "Text", json: "JSON" }, (wanted) => {
    if (wanted === mode) return;
    show(wanted, convert(field.read(), wanted));
    onEdit();
  });

  /**
   * @param {Mode} newMode
   * @param {string} newText
   */
  function show(newMode, newText) {
    mode = newMode;
    field.write(newText);
    area.dir = mode === "json" ? "ltr" : "auto";
    area.classList.toggle("code", mode === "json");
    modes.show(mode);
    validate();
  }

  function read() {
    try {
      return mode === "json" ? parseJson(field.read()) : field.read();
    } catch (error) {
      throw new Error(`State: ${messageOf(error)}`, { cause: error });
    }
  }

  function validate() {
    showProblemOf(read, area, problem);
  }

  return {
    element: element(
      "section",
      {},
      editorHead(["State", "state"], "What the model reads", modes.element),
      area,
      problem,
    ),
    read,
    /** Null when the state is being edited as JSON. */
    prose: () => (mode === "text" ? field.read() : null),
    /** @param {unknown} state */
    write: (state) => (typeof state === "string" ? show("text", state) : show("json", pretty(state))),
    /** Returns a function that brings back what is in the editor now, valid or not. */
    snapshot: () => show.bind(null, mode, field.read()),
  };
}

/**
 * Prose gains or loses its quotes, so that it stays the same state. Anything that looks like JSON is left as typed.
 * @param {string} text
 * @param {Mode} mode The mode being entered.
 */
function convert(text, mode) {
  if (mode === "json") return /^\s*([[{]|$)/.test(text) ? text : pretty(text);
  try {
    const value = parseJson(text);
    return typeof value === "string" ? value : text;
  } catch {
    return text;
  }
}
