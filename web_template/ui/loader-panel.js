/** The panel that says what would be loaded, how far the load has got, and what is really running. */

import { byId, element, fill, setText } from "./dom.js";
import { BACKEND_NAMES, choiceSummary, megabytes, milliseconds, runtimeSummary } from "./format.js";
import { readQuery } from "./url-options.js";

/** @import { ModelHost } from "./model-host.js" */

const STAGES = Object.freeze({
  download: "Fetching the model…",
  start: "Starting the runtime…",
  probe: "Checking its answers on this device…",
});
const OFFLINE_NOTE = "The site cannot be reached, so this is the copy that your browser kept.";
const UNCACHED_NOTE = "Your browser's storage is full or turned off, so the next visit will download the model again.";

/** @param {ModelHost} host */
export function connectLoaderPanel(host) {
  const loadButton = byId("load");
  loadButton.addEventListener("click", () => {
    if (loadButton.ariaDisabled === "true") return;
    // The host reports a failed load through its `error`.
    if (host.optionsAccepted) host.use(async () => {}).catch(() => {});
    else host.configure(host.options);
  });

  host.addEventListener("change", () => {
    const { status, detail, action, notes } = wordsFor(host);
    setText(byId("loader-status"), status);
    setText(byId("loader-detail"), detail);
    setText(loadButton, action);
    // Unlike `disabled`, this keeps the keyboard's focus on the button.
    loadButton.ariaDisabled = String(host.state !== "idle" && host.state !== "error");
    const allNotes = host.description?.offline ? [OFFLINE_NOTE, ...notes] : notes;
    fill(byId("loader-notes"), ...allNotes.map((note) => element("li", {}, note)));
    setText(byId("error"), host.error);
    showProgress(host);
  });
}

/**
 * @param {ModelHost} host
 * @returns {{status: string, detail: string, action: string, notes: string[]}}
 */
function wordsFor(host) {
  const { state, description, model, progress } = host;
  if (model) {
    const { info } = model;
    const all = [model, ...host.companions].map((each) => each.info);
    const downloadedBytes = all.reduce((sum, each) => sum + each.downloadedBytes, 0);
    const loadMs = all.reduce((sum, each) => sum + each.loadMs, 0);
    const cached = all.every((each) => each.cached);
    const origin = downloadedBytes > 0 ? `${megabytes(downloadedBytes)} downloaded` : "from the cache";
    // What embeds a new tool's description is fetched only when it is needed.
    const exception = info.family === "agent" ? ", but for adding a first tool" : "";
    const offline = cached && host.pageKept ? ` · works offline${exception}` : "";
    return {
      status: `Ready on ${BACKEND_NAMES[info.backend]}`,
      detail: `${runtimeSummary(info)} · loaded in ${milliseconds(loadMs)}, ${origin}${offline}`,
      action: "Loaded",
      notes: cached ? info.notes : [...info.notes, UNCACHED_NOTE],
    };
  }
  if (state === "error" && !host.optionsAccepted) {
    return { status: "The model is not available", detail: "", action: "Try again", notes: [] };
  }
  if (state === "starting" || !description) {
    return { status: "Starting…", detail: "Finding out what this device can run.", action: "Load model", notes: [] };
  }
  const { choice, notes } = description;
  if (state === "loading") {
    const amount = progress ? `${megabytes(progress.loadedBytes)} of ${megabytes(progress.totalBytes)} · ` : "";
    return {
      status: STAGES[progress?.stage ?? "download"],
      detail: amount + choiceSummary(progress?.choice ?? choice),
      action: "Loading…",
      notes,
    };
  }
  const size = host.missingBytes > 0 ? `${megabytes(host.missingBytes)} download` : "cached";
  // An app may pick a variant by itself, but only the person's choices are in the address.
  const asked = readQuery();
  const reason = asked.backend || asked.variant ? "as you asked" : "the first choice for this device";
  const fault = host.lost ? "The model has stopped" : "The model did not load";
  return {
    status: state === "error" ? fault : "The model is not loaded yet",
    detail: `Will use ${choiceSummary(choice)}, ${reason}.`,
    action: `${state === "error" ? "Try again" : "Load model"} (${size})`,
    notes,
  };
}

/** @param {ModelHost} host */
function showProgress({ state, progress }) {
  const bar = byId("progress");
  bar.hidden = state !== "loading";
  if (progress?.stage === "download" && progress.totalBytes > 0) {
    bar.setAttribute("value", String(progress.loadedBytes / progress.totalBytes));
  } else {
    bar.removeAttribute("value");
  }
}
