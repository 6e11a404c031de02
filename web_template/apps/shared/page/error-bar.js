/** The bar at the foot of the window, which shows an error wherever the page is scrolled to. */

import { TabshipError } from "../../../lib/errors.js";
import { byId, element, setText } from "../../../ui/dom.js";
import { messageOf } from "../../../ui/format.js";

const ACTIONS = "button, [role=button], [type=radio], [type=file]";

export const clearError = () => setText(byId("app-error"), "");

// An error stays while the person mends its cause, and goes before their next try.
addEventListener("click", ({ target }) => target instanceof Element && target.closest(ACTIONS) && clearError(), true);

/** @param {unknown} error */
export function showError(error) {
  // Anything else is a fault in the page, whose stack is worth having.
  if (!(error instanceof TabshipError)) console.error(error);
  setText(byId("app-error"), messageOf(error));
}

/**
 * @template {any[]} Args
 * @param {(...args: Args) => unknown} task
 * @returns {(...args: Args) => Promise<void>}
 */
export function guard(task) {
  return async (...args) => {
    try {
      await task(...args);
    } catch (error) {
      showError(error);
    }
  };
}

/**
 * As `guard`, but a call is ignored while the last one runs.
 * @param {() => unknown} task
 */
export function oneAtATime(task) {
  let isRunning = false;
  return async () => {
    if (isRunning) return;
    isRunning = true;
    await guard(task)();
    isRunning = false;
  };
}

/**
 * The second click of a double click does nothing, even on a button that has just taken another's place.
 * @param {Record<string, string>} attributes
 * @param {string} text
 * @param {() => unknown} task
 */
export function guardedButton(attributes, text, task) {
  const [node, press] = [element("button", { type: "button", ...attributes }, text), oneAtATime(task)];
  node.addEventListener("click", ({ detail }) => detail < 2 && press());
  return node;
}
