/** The prompt, measured against the room that the model has for it, and the limit on a plan's steps. */

import { element, setText } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { editorHead } from "../../ui/widgets/controls.js";
import { createTextField, dropdown, inlineField } from "../../ui/widgets/fields.js";

/** @import { Request } from "./types.js" */

export const DEFAULT_STEPS = 4;
/** @type {[string, string][]} */
const STEP_LIMITS = [1, 2, 3, 4, 6, 8].map((steps) => [String(steps), count(steps, "step")]);

/** @param {string} text */
const bytesIn = (text) => new TextEncoder().encode(text).length;

/** @param {() => void} onEdit */
export function createPromptEditor(onEdit) {
  let roomBytes = 0;
  /** @type {string[]} */
  let markers = [];

  const field = createTextField({ id: "prompt", rows: 3, "aria-describedby": "prompt-size prompt-problem" }, () => {
    measure();
    onEdit();
  });
  const area = field.element;
  const size = element("span", { id: "prompt-size", class: "hint" });
  const problem = element("p", { id: "prompt-problem", class: "problem" });
  const markerNote = element("p", { id: "marker-note", class: "hint" });
  const limit = dropdown({ id: "max-steps" }, STEP_LIMITS, onEdit);
  limit.value = String(DEFAULT_STEPS);

  function measure() {
    const prompt = field.read();
    const bytes = bytesIn(prompt);
    const excess = bytes - roomBytes;
    const marker = markers.find((text) => prompt.includes(text));
    setText(size, `${bytes.toLocaleString("en")} of ${count(roomBytes, "byte")}`);
    setText(
      problem,
      excess > 0 ? `The prompt is too long for this model. Shorten it by ${count(excess, "byte")}.` : "",
    );
    setText(markerNote, marker ? `${marker} is read as plain text, not as one of the model's markers.` : "");
    area.ariaInvalid = String(excess > 0);
  }

  return {
    element: element(
      "section",
      {},
      editorHead(["Prompt", "prompt"], "What you want done"),
      area,
      problem,
      markerNote,
      element("div", { class: "prompt-foot spread" }, size, inlineField("Stop after", limit)),
    ),
    /** @returns {Request} */
    read: () => ({ prompt: field.read(), maxSteps: Number(limit.value) }),
    /** Throws unless the model can take the prompt. */
    validate() {
      if (problem.textContent) throw new Error(problem.textContent);
      if (field.read().trim() === "") throw new Error("Type a prompt first.");
    },
    /** @param {Request} request */
    write(request) {
      field.write(request.prompt);
      limit.value = String(request.maxSteps);
      measure();
    },
    focus: () => area.focus(),
    /** @param {{max_seq_len: number, markers: Record<string, {text: string}>}} meta */
    fitTo(meta) {
      roomBytes = meta.max_seq_len - bytesIn(meta.markers.user.text + meta.markers.assistant.text);
      markers = Object.values(meta.markers).map(({ text }) => text);
      measure();
    },
  };
}
