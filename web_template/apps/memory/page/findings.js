/** Draws what the model found about an event, as the present thresholds read it. */

import { element } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { barRow } from "../../../ui/widgets/bars.js";
import { hintLine } from "../../../ui/widgets/layout.js";
import { inspectExchange, probabilityBars } from "../../shared/page/model-answers.js";
import { KIND_QUESTIONS, kindState, PAIR_QUESTIONS, pairState, screen, weigh } from "../policy.js";
import { details, headline, labelOf } from "./labels.js";

/** @import { Exchange } from "../../shared/ask-model.js" */
/** @import { Check } from "../event-questions.js" */
/** @import { Weighing } from "../policy.js" */
/** @import { MemoryEvent, Reading } from "../types.js" */
/** @import { Session } from "./session.js" */

/** @type {Record<string, string>} */
const VOTE_NAMES = {
  outdated: "It is no longer true",
  after: "It ends up outdated",
  still_correct: "It does not still hold",
  relation: "It is replaced or denied",
};

/** @type {WeakMap<Reading, HTMLElement>} So that one that is open stays open while a slider moves. */
const inspections = new WeakMap();

/**
 * @param {Session} session
 * @param {Reading} reading
 * @param {Pick<Exchange, "state" | "questions">} asked
 */
function inspection({ context }, reading, asked) {
  const node = inspections.get(reading) ?? inspectExchange({ ...reading, ...asked }, { context });
  inspections.set(reading, node);
  return node;
}

/**
 * @param {Session} session
 * @param {MemoryEvent} event
 * @param {Reading} reading
 */
export function drawScreening(session, event, reading) {
  const { kind, reason, p } = screen(reading, session.memory.thresholds);
  return element(
    "section",
    { class: "finding", "data-kind": kind },
    headline(element("h4", {}, "What kind of event is it?"), kind),
    hintLine(reason),
    probabilityBars(p, kind),
    inspection(session, reading, { state: kindState(event), questions: KIND_QUESTIONS }),
  );
}

/** @param {Weighing} weighing */
export function drawVotes({ votes, stale }) {
  const rows = votes.map(({ question, signal, stale: isAye }) => {
    const spoken = isAye && element("span", { class: "sr-only" }, " (votes stale)");
    return barRow({ fraction: signal }, isAye ? "aye" : "nay", VOTE_NAMES[question], spoken);
  });
  return element("ul", { class: "bars votes" }, ...rows, barRow({ fraction: stale }, "top", "Staleness, their mean"));
}

/**
 * @param {Session} session
 * @param {MemoryEvent} event
 * @param {Check} check
 */
export function drawCheck(session, event, { fact, sim, reading }) {
  const weighing = weigh(reading, session.memory.thresholds);
  const written = session.state.ledger.find(
    (row) => row.eventId === event.id && row.memoryId === fact.id && row.reading,
  );
  const differs = written !== undefined && written.verdict !== weighing.verdict;
  return element(
    "section",
    { class: "finding", "data-verdict": weighing.verdict },
    headline(fact.text, weighing.verdict),
    details(
      `${percent(Math.max(sim, 0))} similar`,
      differs && `At first: ${labelOf(written.verdict)}`,
      weighing.reason,
    ),
    weighing.verdict !== "unrelated" && drawVotes(weighing),
    inspection(session, reading, { state: pairState(fact, event), questions: PAIR_QUESTIONS }),
  );
}
