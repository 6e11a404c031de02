/** The workflows page. */

import { stack } from "../../../ui/widgets/layout.js";
import { createAnalyticsView } from "./analytics-view.js";
import { createEditorView } from "./editor-view.js";
import { createExportView } from "./export-view.js";
import { createRunView } from "./run-view.js";
import { Session } from "./session.js";
import { workflowChips } from "./widgets.js";

/** @import { AppContext, Settings } from "../../shared/types.js" */

/** @param {AppContext} context */
export async function mount(context) {
  const session = new Session(context);
  // There is one threshold. Either evaluation can fit it, and each one's slider follows the other.
  const sliders = ["outcomes", "decisions"].map((id) => context.thresholds(id, follow));

  /** @param {Settings} settings */
  function follow({ threshold }) {
    if (threshold === session.threshold) return;
    session.setThreshold(threshold);
    for (const slider of sliders) if (slider.values.threshold !== threshold) slider.set({ threshold });
  }

  const views = Object.entries({
    Run: createRunView(context, session, sliders[0].element),
    Analytics: createAnalyticsView(context, session, sliders[1].element),
    Editor: createEditorView(context, session),
    Export: createExportView(session),
  });
  await session.refresh();
  follow(sliders[0].values);

  for (const [label, view] of views) {
    context.addView(label.toLowerCase(), label, stack(workflowChips(session), view.element), view.show);
    session.addEventListener("change", () => view.element.checkVisibility() && view.show());
  }
  // A view that is out of sight must not go on holding what was removed.
  session.addEventListener("removal", () => {
    for (const [, view] of views) view.show();
  });
}
