/** The page's views, one at a time. The URL's fragment names the one on show, unless it holds an app's `key=value`. */

import { byId, element, setText } from "../../../ui/dom.js";
import { button } from "../../../ui/widgets/controls.js";
import { guard } from "./error-bar.js";

/** @typedef {ReturnType<typeof createTabs>} Tabs */

export function createTabs() {
  /** @type {Map<string, {tab: HTMLElement, count: HTMLElement, panel: HTMLElement, onShow?: () => unknown}>} */
  const views = new Map();
  let shown = "";

  /** @param {string} id */
  function reveal(id) {
    shown = id;
    for (const [other, { tab, panel }] of views) {
      tab.ariaSelected = String(other === id);
      tab.tabIndex = other === id ? 0 : -1;
      panel.hidden = other !== id;
    }
    guard(() => views.get(id)?.onShow?.())();
  }

  /** @param {string} id */
  function show(id) {
    if (!location.hash.includes("=")) history.replaceState(null, "", `#${id}`);
    reveal(id);
  }

  byId("tabs").addEventListener("keydown", (event) => {
    const ids = [...views.keys()];
    const at = ids.indexOf(shown);
    const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % ids.length, Home: 0, End: -1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    show(ids.at(next) ?? shown);
    views.get(shown)?.tab.focus();
  });

  return {
    show,
    /**
     * @param {string} id
     * @param {string} label
     * @param {HTMLElement} content
     * @param {() => unknown} [onShow]
     */
    add(id, label, content, onShow) {
      const tab = button({ id: `tab-${id}`, role: "tab", "aria-controls": `view-${id}` }, label, () => show(id));
      const count = element("span", { class: "tag warning", hidden: true });
      tab.append(count);
      const attributes = { id: `view-${id}`, role: "tabpanel", "aria-labelledby": tab.id, hidden: views.size > 0 };
      const panel = element("div", attributes, content);
      views.set(id, { tab, count, panel, onShow });
      byId("tabs").append(tab);
      byId("views").append(panel);
    },
    /**
     * @param {string} id
     * @param {number} amount
     */
    setCount(id, amount) {
      const count = views.get(id)?.count;
      if (!count) return;
      setText(count, String(amount));
      count.hidden = amount === 0;
    },
    /** Call it once all the views are there. */
    start() {
      const asked = () => (views.has(location.hash.slice(1)) ? location.hash.slice(1) : null);
      reveal(asked() ?? [...views.keys()][0]);
      addEventListener("hashchange", () => reveal(asked() ?? shown));
    },
  };
}
