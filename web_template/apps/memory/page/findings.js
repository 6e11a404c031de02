/** Draws what the model found about an event, as the present thresholds read it. */

import { element } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { track } from "../../../ui/widgets/bars.js";
import { inspectExchange, probabilityBars } from "../../shared/page/model-answers.js";
import { KIND_QUESTIONS, kindState, PAIR_QUESTIONS, pairState, screen, weigh } from "../policy.js";
import { details, labelOf, tagOf } from "./labels.js";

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
    element("div", { class: "headline spread" }, element("h4", {}, "What kind of event is it?"), tagOf(kind)),
    element("p", { class: "hint" }, reason),
    probabilityBars(p, kind),
    inspection(session, reading, { state: kindState(event), questions: KIND_QUESTIONS }),
  );
}

/** @param {Weighing} weighing */
export function drawVotes({ votes, stale }) {
  /** @type {(name: string, fraction: number, mark: string) => HTMLElement} */
  const bar = (name, fraction, mark) =>
    element(
      "li",
      { class: mark },
      element("span", {}, name, mark === "aye" && element("span", { class: "sr-only" }, " (votes stale)")),
      track(fraction),
      element("span", { class: "amount" }, percent(fraction)),
    );
  return element(
    "ul",
    { class: "bars votes" },
    ...votes.map((vote) => bar(VOTE_NAMES[vote.question], vote.signal, vote.stale ? "aye" : "nay")),
    bar("Staleness, their mean", stale, "top"),
  );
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
  const words = element("span", { class: "words", dir: "auto" }, fact.text);
  return element(
    "section",
    { class: "finding", "data-verdict": weighing.verdict },
    element("div", { class: "headline spread" }, words, tagOf(weighing.verdict)),
    details(
      `${percent(Math.max(sim, 0))} similar`,
      differs && `At first: ${labelOf(written.verdict)}`,
      weighing.reason,
    ),
    weighing.verdict !== "unrelated" && drawVotes(weighing),
    inspection(session, reading, { state: pairState(fact, event), questions: PAIR_QUESTIONS }),
  );
}
