/** The agent's page. */

import { createHistoryView } from "./history-view.js";
import { createRunView } from "./run-view.js";
import { createToolsView } from "./tools-view.js";
import { openUserData } from "./user-data.js";

/** @param {import("../../shared/types.js").AppContext} context */
export async function mount(context) {
  const userData = await openUserData(context);
  const run = createRunView(context, userData);
  const tools = createToolsView(context, userData);
  const history = createHistoryView(run.session);
  context.addView("run", "Run", run.element);
  context.addView("tools", "Tools and notes", tools.element, tools.refresh);
  context.addView("history", "History", history.element, history.refresh);
}
