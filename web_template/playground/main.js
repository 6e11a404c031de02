/** Starts the playground: connects the shell to the model host, and mounts the view for the model's family. */

import { reloadIsolated } from "../lib/download/offline.js";
import { byId, element, fill, setText } from "../ui/dom.js";
import { connectLoaderPanel } from "../ui/loader-panel.js";
import { ModelHost } from "../ui/model-host.js";
import { connectSelectors } from "../ui/model-menus.js";
import { readQuery } from "../ui/url-options.js";
import { showFooter } from "./footer.js";
import { showProof } from "./proof.js";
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

const siteUrl = new URL(".", location.href);
const host = new ModelHost(siteUrl, async (description) => {
  // Before anything is shown, so that the reload loses nothing.
  if (!shown && description.host === "github-pages") await reloadIsolated(siteUrl);
  if (shown?.name === description.name) return;
  setText(byId("model-notice"), typeof description.meta.notice === "string" ? description.meta.notice : "");
  showProof(description.verdicts);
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

connectLoaderPanel(host);
connectSelectors(host);
byId("proof").after(createSpeedPanel(host));

// `tabship check` waits on the body's state, then drives the model through `window.tabship`.
host.addEventListener("change", () => {
  Object.assign(window, { tabship: host.model ? { model: host.model } : undefined });
  document.body.dataset.state = host.state;
});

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
  location.replace(chat.href + location.search + location.hash);
} else {
  host.configure(readQuery());
}
