/** The pieces that several views show. */

import { createChips } from "../../../ui/widgets/chips.js";
import { tag } from "../../../ui/widgets/controls.js";

/** @import { Run, Workflow } from "../types.js" */
/** @import { Session } from "./session.js" */

export const ENDINGS = /** @type {const} */ ({
  auto: { label: "Automated", tone: "good" },
  human: { label: "To a person", tone: "warning" },
  block: { label: "Blocked", tone: "danger" },
  unanswered: { label: "Unfinished", tone: "neutral" },
});

/** @param {Run} run */
export function endingTag({ outcome }) {
  const { label, tone } = ENDINGS[outcome?.disposition ?? "unanswered"];
  return tag(label, tone);
}

/** @param {number} fraction A setting, which needs no trailing zero. */
export const settingPercent = (fraction) => `${Number((fraction * 100).toFixed(2))}%`;

/** @param {Session} session */
export function workflowChips(session) {
  const chips = createChips("Workflow", (/** @type {Workflow} */ { id }) => session.select(id));
  /** @type {unknown} */
  let offered;
  function show() {
    // Offering them again would take the focus from the one just chosen.
    if (offered !== session.workflows) chips.offer(session.workflows, ({ name }) => name);
    offered = session.workflows;
    chips.select(session.workflow);
  }
  session.addEventListener("change", show);
  show();
  return chips.element;
}
