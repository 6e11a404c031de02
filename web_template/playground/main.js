/** Starts the playground: connects the shell to the model host, and mounts the view for the model's family. */

import { byId, element, fill } from "../ui/dom.js";
import { connectModelMenus } from "../ui/model-menus.js";
import { createPageHost } from "../ui/model-page.js";
import { readQuery } from "../ui/url-options.js";
import { showFooter } from "./footer.js";
import { connectProof } from "./proof/index.js";
import { createSpeedPanel } from "./speed-panel.js";

/** @import { Description } from "../lib/types.js" */

/**
 * What `createView(host)` in `<family>/view.js` returns. Its styles are in `<family>/view.css`.
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {string} usage An example call for the footer's snippet.
 * @property {(description: Description) => Promise<void>} showModel Called for each model that the person turns to.
 * @property {() => void} run
 */

/** @type {Map<string, View>} */
const viewsByFamily = new Map();
/** @type {{name: string, view: View} | null} */
let shown = null;

const host = createPageHost(new URL(".", location.href), async (description) => {
  if (shown?.name === description.name) return;
  const view = viewsByFamily.get(description.family) ?? (await importView(description.family));
  await view.showModel(description);
  fill(byId("view"), view.element);
  showFooter(description, view.usage);
  shown = { name: description.name, view };
});

/**
 * @param {string} family
 * @returns {Promise<View>}
 */
async function importView(family) {
  const sheet = element("link", { rel: "stylesheet", href: new URL(`./${family}/view.css`, import.meta.url).href });
  const styled = new Promise((resolve) => {
    sheet.addEventListener("load", resolve);
    sheet.addEventListener("error", resolve);
  });
  document.head.append(sheet);
  const [{ createView }] = await Promise.all([import(`./${family}/view.js`), styled]);
  const view = createView(host);
  viewsByFamily.set(family, view);
  return view;
}

connectModelMenus(host);
connectProof(host);
byId("proof").after(createSpeedPanel(host));

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
  // On a link, the same keys open a new tab.
  if (event.target instanceof HTMLAnchorElement) return;
  event.preventDefault();
  shown?.view.run();
});

// A Space opens this page whatever was shared, and hands it the fragment.
const chat = document.querySelector('a.site-page[href^="apps/chat/"]');
if (chat instanceof HTMLAnchorElement && location.hash.startsWith("#agent=")) {
  location.replace(chat.href.split("#")[0] + location.search + location.hash);
} else {
  // The browser looked for the fragment's section before the view above it was there.
  host.configure(readQuery()).then(() => document.querySelector(":target")?.scrollIntoView());
}
