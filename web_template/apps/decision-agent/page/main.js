/** The agent's page. */

import { createHistoryView } from "./history-view.js";
import { createRunView } from "./run-view.js";
import { createToolsView } from "./tools-view.js";
import { openBelongings } from "./user-data.js";

/** @param {import("../../shared/types.js").AppContext} context */
export async function mount(context) {
  const belongings = await openBelongings(context);
  const run = createRunView(context, belongings);
  const tools = createToolsView(context, belongings);
  const history = createHistoryView(run.session);
  context.addView("run", "Run", run.element);
  context.addView("tools", "Tools and notes", tools.element, tools.refresh);
  context.addView("history", "History", history.element, history.refresh);
}
