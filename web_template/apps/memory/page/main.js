/** Puts the memory app's views together. */

import { element } from "../../../ui/dom.js";
import { columns, stack } from "../../../ui/widgets/layout.js";
import { createEventForm } from "./event-form.js";
import { createFacts } from "./facts.js";
import { createHistory } from "./history.js";
import { createTransfer } from "./import-export.js";
import { createRecall } from "./recall.js";
import { createReport } from "./report.js";
import { createReview } from "./review.js";
import { openSession } from "./session.js";
import { createThresholds } from "./thresholds.js";

const NOT_LASTING = "This browser refuses storage, so the memory ends with this tab. Export it to keep it.";

/** @param {import("../../shared/types.js").AppContext} context */
export async function mount(context) {
  const session = await openSession(context);
  const report = createReport(session);
  const thresholds = createThresholds(session, report.show);
  const form = createEventForm(session, report);
  const [review, recall] = [createReview(session), createRecall(session)];

  /** @param {string} eventId */
  function showEvent(eventId) {
    context.showView("memory");
    report.showEvent(eventId);
    report.focus();
  }

  const sides = columns(
    "even",
    stack(form.element, report.element),
    stack(createFacts(session, showEvent), thresholds),
  );
  const warning = !session.isLasting && element("p", { id: "not-lasting", class: "notice warning" }, NOT_LASTING);
  context.addView("memory", "Facts", stack(warning, form.examples, sides));
  context.addView("review", "Review", review.element);
  context.addView("recall", "Recall", recall.element, recall.onShow);
  context.addView("ledger", "Ledger", createHistory(session, showEvent));
  context.addView("files", "Import and export", createTransfer(session));
  review.start();

  const latest = [...session.state.events.values()].findLast(({ text }) => text);
  if (latest) report.showEvent(latest.id);
  else await form.pickFirst();
}
