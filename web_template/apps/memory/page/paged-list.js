/** A list that shows a page at a time, and keeps the keyboard's place when it is drawn again. */

import { element, fill, setText } from "../../../ui/dom.js";
import { button } from "../../../ui/widgets/controls.js";
import { emptyNote } from "../../../ui/widgets/layout.js";

const PAGE_SIZE = 20;

/**
 * @template {{id: string}} Item
 * @param {{id: string, label: string, empty: string}} names
 * @param {(item: Item) => import("../../../ui/dom.js").Child[]} draw
 */
export function createPagedList({ id, label, empty }, draw) {
  /** @type {Item[]} */
  let items = [];
  let page = 0;
  const list = element("ul", { id, class: "records", "aria-label": label, tabindex: -1 });
  const note = emptyNote(empty);
  const place = element("span", { class: "hint", role: "status" });
  const pager = element(
    "div",
    { class: "row pager" },
    button({ class: "button quiet" }, "Previous", () => turnTo(page - 1)),
    place,
    button({ class: "button quiet" }, "Next", () => turnTo(page + 1)),
  );

  /** @param {string | undefined} itemId */
  const nodeOf = (itemId) => [...list.querySelectorAll("li")].find((node) => node.dataset.id === itemId);

  /** @param {number} wanted */
  function turnTo(wanted) {
    page = Math.max(0, Math.min(wanted, Math.ceil(items.length / PAGE_SIZE) - 1));
    const first = page * PAGE_SIZE;
    const shown = items.slice(first, first + PAGE_SIZE);
    const focused = [...list.children].find((node) => node.contains(document.activeElement));
    fill(list, ...shown.map((item) => element("li", { "data-id": item.id, tabindex: -1 }, ...draw(item))));
    if (focused) (nodeOf(focused.getAttribute("data-id") ?? "") ?? list).focus({ preventScroll: true });
    setText(place, `${first + 1} to ${first + shown.length} of ${items.length.toLocaleString("en")}`);
    pager.hidden = items.length <= PAGE_SIZE;
    note.hidden = items.length > 0;
  }

  return {
    element: element("div", {}, list, note, pager),
    /** @param {Item[]} all */
    show(all) {
      items = all;
      turnTo(page);
    },
    /** @param {string} itemId */
    reveal(itemId) {
      turnTo(Math.floor(items.findIndex((item) => item.id === itemId) / PAGE_SIZE));
      nodeOf(itemId)?.focus();
    },
  };
}
