/** Starts an app's page: the loader panel, the app's own views, and a decision model's evaluation view. */

import { fetchDocument } from "../../../lib/site/index.js";
import { byId, setText } from "../../../ui/dom.js";
import { connectModelMenus } from "../../../ui/model-menus.js";
import { createPageHost } from "../../../ui/model-page.js";
import { readQuery } from "../../../ui/url-options.js";
import { RECORDINGS } from "../recordings.js";
import { createContext } from "./context.js";
import { guard, showError } from "./error-bar.js";
import { createTabs } from "./tabs.js";

/** @import { Recordings } from "../recordings.js" */
/** @import { AppContent, AppPage, Evaluation } from "../types.js" */

const siteUrl = new URL("../../", location.href);
/** @param {string} path */
const ofApp = (path) => new URL(path, location.href);

const NONE = { recordings: { ...RECORDINGS, answers: {}, vectors: {} }, evaluations: [], createEvaluationView: null };

async function decisionParts() {
  /** @type {[Recordings, {evaluations: Evaluation[]}, typeof import("./evaluation/view.js")]} */
  const [recordings, { evaluations }, { createEvaluationView }] = await Promise.all([
    fetchDocument(ofApp("recordings.json"), RECORDINGS.format),
    import(ofApp("evaluations.js").href),
    import("./evaluation/view.js"),
  ]);
  return { recordings, evaluations, createEvaluationView };
}

async function start() {
  /** @type {[AppContent, AppPage]} */
  const [app, { mount, chooseModel }] = await Promise.all([
    fetchDocument(ofApp("content.json"), "tabship-app"),
    import(ofApp("page/main.js").href),
  ]);
  const [main, ...companions] = app.models;
  const { recordings, evaluations, createEvaluationView } = main.family === "decision" ? await decisionParts() : NONE;
  /** @type {Promise<void> | undefined} */
  let mounted;

  const host = createPageHost(siteUrl, () => (mounted ??= mountViews()), companions);

  async function mountViews() {
    const tabs = createTabs();
    const { context, tuning, changes } = createContext({ app, recordings, evaluations, host, tabs });
    await guard(mount)(context);
    const view = createEvaluationView?.(context, evaluations, tuning);
    if (view) {
      tabs.add("evaluation", "Evaluation", view.element, view.refresh);
      changes.addEventListener("change", view.outdate);
    }
    tabs.start();
  }

  if (!chooseModel) connectModelMenus(host, { ofOneModel: true });
  await host.configure((await chooseModel?.(host, siteUrl)) ?? { ...readQuery(), model: main.name });
}

start().catch((error) => {
  document.body.dataset.state = "error";
  setText(byId("loader-status"), "The app could not start");
  setText(byId("loader-detail"), "Reload the page to try again.");
  showError(error);
});
