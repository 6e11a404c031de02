/** The facts that the model was unsure of, each with the event that put it in doubt. */

import { element } from "../../../ui/dom.js";
import { columns, panel, row, stack } from "../../../ui/widgets/layout.js";
import { sourceBadge } from "../../shared/page/model-answers.js";
import { keptFindings } from "../event-questions.js";
import { causeOf } from "../ledger-rows.js";
import { weigh } from "../policy.js";
import { drawVotes } from "./findings.js";
import { details, quotation, wordsOf } from "./labels.js";
import { createPagedList } from "./paged-list.js";

/** @import { Action } from "../lifecycle.js" */
/** @import { Fact } from "../types.js" */
/** @import { Session } from "./session.js" */

/** @param {Session} session */
export function createReview(session) {
  const { context, memory } = session;

  /** @param {Fact} fact */
  function draw(fact) {
    const { row: cause, event } = causeOf(session.state, fact);
    const check = event && keptFindings(session.state, event).checks.find((one) => one.fact.id === fact.id);
    /** @type {(label: string, action: Action, eventId?: string) => HTMLElement} */
    const choice = (label, action, eventId) =>
      context.button({ class: "button secondary" }, label, () => memory.act(fact.id, action, { eventId }));
    const question = stack(
      element("p", { class: "words", dir: "auto" }, fact.text),
      !!event && element("p", { class: "relation" }, `Put in doubt by ${event.source}: `, quotation(wordsOf(event))),
      row(!!check && sourceBadge(check.reading.source), details(cause?.reason ?? null)),
      row(
        choice("Still true", "keep"),
        !!event?.text && choice("Replace with the event", "stale", event.id),
        choice("No longer true", "stale"),
      ),
    );
    return [columns("even", question, !!check && drawVotes(weigh(check.reading)))];
  }

  const empty = "Nothing needs review. A fact comes here when the model's answers are close, or disagree.";
  const list = createPagedList({ id: "queue", label: "Facts to review", empty }, draw);
  return {
    element: panel({ title: "Review queue", hint: "Recall leaves these out until you decide" }, list.element),
    start() {
      session.watch(({ facts }) => {
        const queue = [...facts.values()].filter(({ status }) => status === "needs_review");
        list.show(queue);
        context.setViewCount("review", queue.length);
      });
    },
  };
}
