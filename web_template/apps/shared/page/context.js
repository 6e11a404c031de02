/** Makes the `AppContext` that an app's page is written against. */

import { createModelButton } from "../../../ui/model-button.js";
import { liveModels } from "../live.js";
import { modelsOver, NotRecorded, replaying } from "../recordings.js";
import { clearError, guard, guardedButton } from "./error-bar.js";
import { openStored } from "./local-storage.js";
import { createTuning } from "./thresholds.js";
import { offerUndo } from "./undo-bar.js";

/** @import { ModelHost } from "../../../ui/model-host.js" */
/** @import { Recordings } from "../recordings.js" */
/** @import { AppContent, AppContext, Evaluation, Models } from "../types.js" */
/** @import { Tabs } from "./tabs.js" */

/** @param {{app: AppContent, recordings: Recordings, evaluations: Evaluation[], host: ModelHost, tabs: Tabs}} parts */
export function createContext({ app, recordings, evaluations, host, tabs }) {
  const storageKey = `tabship ${new URL(".", location.href).pathname}`;
  const embedderId = app.models.find(({ family }) => family === "embedder")?.id ?? "";
  const recorded = modelsOver(replaying(recordings), embedderId);
  const loaded = hostedModels(host, embedderId);
  const tuning = createTuning(evaluations, `${storageKey} thresholds ${app.models[0].id}`);

  const changes = new EventTarget();

  /** @type {AppContext} */
  const context = {
    content: app.content,
    hosts: app.hosts,
    storageKey,
    host,
    get isLoaded() {
      return host.state === "ready";
    },
    addView: tabs.add,
    showView: tabs.show,
    setViewCount: tabs.setCount,
    async playback(task) {
      try {
        return await task(recorded);
      } catch (error) {
        if (error instanceof NotRecorded) return null;
        throw error;
      }
    },
    attempt: (task) => (context.isLoaded ? task(loaded) : context.playback(task)),
    live: (task) => host.use(async () => {}).then(() => task(loaded)),
    modelButton(names, task) {
      const press = guard(async () => {
        clearError();
        const checked = await names.check?.();
        await context.live((models) => task(models, checked));
      });
      return createModelButton(host, names, press);
    },
    button: guardedButton,
    guard,
    thresholds: tuning.sliders,
    stored: (name, version) => openStored(`${storageKey} ${name}`, version),
    draft: (name) => context.stored(`draft ${name}`, 1),
    offerUndo,
    contentChanged: () => changes.dispatchEvent(new Event("change")),
    shareChanges(reread) {
      const otherTabs = new BroadcastChannel(storageKey);
      otherTabs.addEventListener("message", guard(reread));
      // A tab that was frozen, or died in the middle of a change, has heard or told nothing.
      document.addEventListener("visibilitychange", guard(reread));
      return () => otherTabs.postMessage("change");
    },
  };
  return { context, tuning, changes };
}

/**
 * Each call takes its own turn at the host, so that a long task holds up neither another nor a change of backend.
 * @param {ModelHost} host
 * @param {string} embedderId
 * @returns {Models}
 */
function hostedModels(host, embedderId) {
  /** @type {<Result>(call: (models: Models) => Promise<Result>) => Promise<Result>} */
  const inTurn = (call) => host.use((model) => call(liveModels(model, host.companions[0], embedderId)));
  return {
    source: "live",
    embedderId,
    decide: (state, questions) => inTurn((models) => models.decide(state, questions)),
    embed: (texts) => inTurn((models) => models.embed(texts)),
    tokensOf: (state, questions) => inTurn((models) => models.tokensOf(state, questions)),
  };
}
