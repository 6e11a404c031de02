/** The bar at the foot of the window, which shows an error wherever the page is scrolled to. */

import { TabshipError } from "../../../lib/errors.js";
import { byId, setText } from "../../../ui/dom.js";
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
