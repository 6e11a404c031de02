/** The events and the ledger, the newest first. */

import { element } from "../../../ui/dom.js";
import { button, tag } from "../../../ui/widgets/controls.js";
import { columns, panel } from "../../../ui/widgets/layout.js";
import { details, headline, labelOf, quotation, when, wordsOf } from "./labels.js";
import { createPagedList } from "./paged-list.js";

/** @import { MemoryEvent, Row } from "../types.js" */
/** @import { Session } from "./session.js" */

/**
 * @param {Session} session
 * @param {(eventId: string) => void} showEvent
 */
export function createHistory(session, showEvent) {
  /** @param {MemoryEvent} event */
  function drawEvent({ id, ts, type, text, source, topic, pending, verdict }) {
    const words = text
      ? button({ class: "link", dir: "auto" }, text, () => showEvent(id))
      : element("span", {}, type === "forgotten" ? wordsOf({ text }) : type);
    return [
      headline(words, pending ? "waiting" : (verdict ?? "logged")),
      details(when(ts), type !== "forgotten" && source, topic && `topic: ${topic}`),
    ];
  }

  /** @param {Row} row */
  function drawRow({ seq, ts, actor, verdict, reason, eventId, memoryId, from, change, reading, recovered }) {
    const [fact, event] = [session.state.facts.get(memoryId ?? ""), session.state.events.get(eventId ?? "")];
    const subject = fact ?? event;
    const to = change?.status ?? null;
    const move = from && to && from !== to && `${labelOf(from)} → ${labelOf(to)}`;
    const cause = fact && event && event.text !== fact.text ? wordsOf(event) : null;
    const by = reading?.source === "recorded" ? "model (recorded)" : actor;
    return [
      headline(subject ? wordsOf(subject) : reason, verdict),
      cause !== null && element("p", { class: "relation" }, "After ", quotation(cause)),
      details(`Row ${seq}`, when(ts), by, move, subject ? reason : null),
      recovered && element("div", { class: "recovered" }, tag("Finished after an interruption", "warning")),
    ];
  }

  const events = createPagedList({ id: "events", label: "Events", empty: "No event has been sent." }, drawEvent);
  const ledger = createPagedList({ id: "ledger", label: "Ledger", empty: "The ledger is empty." }, drawRow);
  session.watch((state) => {
    events.show([...state.events.values()].reverse());
    ledger.show(state.ledger.toReversed());
  });
  return columns(
    "wide-start",
    panel({ title: "Ledger", hint: "Each row is written before the change that it makes" }, ledger.element),
    panel({ title: "Events" }, events.element),
  );
}
