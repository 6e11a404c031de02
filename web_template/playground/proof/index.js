/** Keeps the page's Proof section true to its model, and to the path that the visitor takes. */

import { byId, element, fill, setText } from "../../ui/dom.js";
import { createDevicePanel } from "./device-panel.js";
import { measureOf } from "./figures.js";
import { verdictTable } from "./table.js";
import { standingOf } from "./visitor.js";

/** @import { PathName, Verdict } from "../../lib/types.js" */
/** @import { ModelHost } from "../../ui/model-host.js" */

const NO_GATE = "No parity gate has run on this site, so nothing here shows that its answers match PyTorch's.";

/** @param {ModelHost} host */
export function connectProof(host) {
  byId("proof").append(createDevicePanel(host));
  /** @type {unknown[]} */
  let shown = [];
  host.addEventListener("change", () => {
    const { description, model, optionsAccepted } = host;
    const current = [description, model, optionsAccepted];
    if (!description || current.every((value, index) => value === shown[index])) return;
    shown = current;
    show(description.verdicts, model?.info ?? (optionsAccepted ? description.choice : null));
  });
}

/**
 * @param {Verdict[]} verdicts
 * @param {PathName | null} taken
 */
function show(verdicts, taken) {
  const metrics = verdicts.find((verdict) => verdict.metrics)?.metrics;
  setText(byId("proof-measure"), metrics ? measureOf(metrics).meaning : "");
  if (verdicts.length === 0) return fill(byId("verdicts"), element("p", { class: "notice warning" }, NO_GATE));
  const standing = taken && standingOf(verdicts, taken, navigator.userAgent);
  fill(
    byId("verdicts"),
    standing && element("p", { id: "proof-standing", class: `notice ${standing.tone}` }, standing.text),
    ...verdictTable(verdicts, measureOf(metrics), taken),
  );
}
