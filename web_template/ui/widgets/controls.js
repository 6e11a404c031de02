/** The small widgets that the shell and the views share. Their styles are in styles/controls.css. */

import { element, setText } from "../dom.js";
import { messageOf } from "../format.js";

/** @param {Node[]} parts A heading, and what stands beside it. */
export const sectionHead = (...parts) => element("div", { class: "section-head" }, ...parts);

/**
 * The head of an editor's section.
 * @param {string | [text: string, fieldId: string]} title With an id, it labels that field.
 * @param {string} hint
 * @param {Node[]} controls
 */
export function editorHead(title, hint, ...controls) {
  const heading = typeof title === "string" ? title : element("label", { for: title[1] }, title[0]);
  return sectionHead(element("h2", {}, heading), element("span", { class: "hint" }, hint), ...controls);
}

/**
 * @param {Record<string, string>} attributes
 * @param {string} text
 * @param {() => void} onClick
 */
export function button(attributes, text, onClick) {
  const node = element("button", { type: "button", ...attributes }, text);
  node.addEventListener("click", onClick);
  return node;
}

/**
 * @param {string} text
 * @param {"neutral" | "accent" | "good" | "warning" | "danger"} [tone]
 */
export function tag(text, tone = "neutral") {
  return element("span", { class: `tag ${tone}` }, text);
}

/**
 * @param {() => unknown} read Throws if `field` holds something wrong.
 * @param {HTMLElement} field
 * @param {HTMLElement} problem
 */
export function showProblemOf(read, field, problem) {
  try {
    read();
    setText(problem, "");
  } catch (error) {
    setText(problem, messageOf(error));
  }
  field.ariaInvalid = String(problem.textContent !== "");
}

/**
 * Escape cancels. Enter submits from a one-line field, and with Ctrl or Command from anywhere in the form.
 * @param {HTMLElement} form
 * @param {() => void} onSubmit
 * @param {() => void} onCancel
 */
export function bindFormKeys(form, onSubmit, onCancel) {
  form.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") onCancel();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement)) {
      // The page's own shortcut would run the model instead.
      event.stopPropagation();
      onSubmit();
    }
  });
}

/**
 * A row of buttons of which one is pressed. A click only asks: the owner calls `show` if the switch succeeds.
 * @template {string} Mode
 * @param {string} label
 * @param {Record<Mode, string>} modes The text of each.
 * @param {(mode: Mode) => void} onAsk
 */
export function modeSwitch(label, modes, onAsk) {
  const buttons = /** @type {Mode[]} */ (Object.keys(modes)).map((mode) =>
    button({ value: mode }, modes[mode], () => onAsk(mode)),
  );
  return {
    element: element("div", { class: "mode-switch", role: "group", "aria-label": label }, ...buttons),
    /**
     * @param {Mode} mode
     * @param {string[]} [unavailable]
     */
    show(mode, unavailable = []) {
      for (const node of buttons) {
        node.setAttribute("aria-pressed", String(node.value === mode));
        node.hidden = unavailable.includes(node.value);
      }
    },
  };
}
