/** Offers to take back each removal. What was removed is held by this page alone, and goes when it closes. */

import { byId, element } from "../../../ui/dom.js";
import { button } from "../../../ui/widgets/controls.js";
import { guardedButton } from "./error-bar.js";

/**
 * @param {string} done What has just happened, as a sentence.
 * @param {() => unknown} undo If it fails, it stays on offer.
 */
export function offerUndo(done, undo) {
  const accept = guardedButton({ class: "button quiet undo" }, "Undo", async () => {
    await undo();
    offer.remove();
  });
  const dismiss = button({ class: "remove", "aria-label": "Dismiss" }, "×", () => offer.remove());
  const offer = element("li", {}, element("span", { dir: "auto" }, done), accept, dismiss);
  byId("undos").prepend(offer);
  // The button that did it has often gone with what it removed.
  if (!document.activeElement?.checkVisibility() || document.activeElement === document.body) accept.focus();
}
