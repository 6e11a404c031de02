/** The small widgets that the shell and the views share. Their styles are in styles/controls.css. */

import { element } from "./dom.js";

/** @param {Node[]} parts A heading, and what stands beside it. */
export const sectionHead = (...parts) => element("div", { class: "section-head" }, ...parts);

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
 * @param {HTMLSelectElement} select
 * @param {[value: string, text: string][]} options
 * @param {string} selected
 */
export function setOptions(select, options, selected) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = selected;
}

/**
 * A row of buttons of which one is pressed. A click only asks: the owner calls `show` if the switch succeeds.
 * @template {string} Mode
 * @param {string} label
 * @param {[mode: Mode, text: string][]} modes
 * @param {(mode: Mode) => void} onAsk
 */
export function modeSwitch(label, modes, onAsk) {
  const buttons = modes.map(([mode, text]) => button({ value: mode }, text, () => onAsk(mode)));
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
