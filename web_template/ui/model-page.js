/** What the playground's page and the apps' pages do alike when they start. */

import { reloadIsolated } from "../lib/download/offline.js";
import { byId, setText } from "./dom.js";
import { connectLoaderPanel } from "./loader-panel.js";
import { ModelHost } from "./model-host.js";
import { linkToSharedAgent } from "./shared-agent.js";

/** @param {ConstructorParameters<typeof ModelHost>} args */
export function createPageHost(...[siteUrl, prepare, companions]) {
  let isShown = false;
  const host = new ModelHost(
    siteUrl,
    async (description) => {
      // Before anything is shown, so that the reload loses nothing.
      if (!isShown && description.host === "github-pages") await reloadIsolated(siteUrl);
      isShown = true;
      setText(byId("model-notice"), typeof description.meta.notice === "string" ? description.meta.notice : "");
      await prepare(description);
    },
    companions,
  );
  connectLoaderPanel(host);
  linkToSharedAgent();
  // `tabship check` waits on the body's state, then drives the model through `window.tabship`.
  host.addEventListener("change", () => {
    Object.assign(window, { tabship: host.model ? { model: host.model } : undefined });
    document.body.dataset.state = host.state;
  });
  return host;
}
