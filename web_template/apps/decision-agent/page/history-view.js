/** All the runs of this visit: who decided their steps, where they went, and their export. */

import { element, fill } from "../../../ui/dom.js";
import { emptyNote, figureList, panel, table } from "../../../ui/widgets/layout.js";
import { sourceBadge } from "../../shared/page/model-answers.js";
import { tally, toolTaken } from "../trace.js";
import { exportButtons } from "./export-buttons.js";
import { mergedGraph } from "./graphs.js";
import { endOf } from "./wording.js";

/** @param {import("../types.js").Step} step */
function spellStep(step) {
  return toolTaken(step) ?? (step.call ? `${step.call.tool} (not run)` : `${step.proposal.tool} (held)`);
}

/** @param {import("./session.js").Session} session */
export function createHistoryView(session) {
  const view = element("div", { id: "history", class: "stack" });
  const exports = exportButtons("runs", session.runs);

  function refresh() {
    const runs = session.runs();
    if (runs.length === 0) return fill(view, emptyNote("No runs yet. Pick an example, or run a goal of your own."));
    const { model, engine, person, allowed, refused } = tally(runs);
    const figures = Object.entries({
      "Decided by the model": model,
      ...(engine > 0 && { "Decided by the engine": engine }),
      "Decided by you": person,
      "Calls allowed": allowed,
      "Calls refused": refused,
    });
    const rows = runs
      .toReversed()
      .map((run) => [
        run.goal,
        run.steps.map(spellStep).join(" → "),
        run.answer?.text ?? endOf(run),
        sourceBadge(run.steps[0].reading.source ?? "live"),
      ]);
    const paths = runs.some(({ steps }) => steps.some(toolTaken)) && mergedGraph(runs);
    fill(
      view,
      panel(
        { title: "Steps", hint: "Over all the runs below." },
        figureList(figures.map(([label, n]) => [label, String(n)])),
        paths,
      ),
      panel(
        { title: "Runs", hint: "The last 100 are kept until this page closes.", actions: [exports] },
        table(["Goal", "Steps", "End", "Answers"], rows, "Runs", "wide"),
      ),
    );
  }

  session.changes.addEventListener("change", () => (view.checkVisibility() ? refresh() : fill(view)));
  return { element: view, refresh };
}
