/** Takes a fact's words out of the memory, and puts them back. The ledger keeps only that something was forgotten. */

import { TabshipError } from "../../lib/errors.js";
import { ACTIONS, stands } from "./lifecycle.js";

/** @import { Draft } from "./ledger.js" */
/** @import { Change, Fact, MemoryEvent } from "./types.js" */

/** @typedef {{fact: Fact, events: MemoryEvent[]}} Forgotten As they were. It is stored nowhere. */

/** @param {string} text */
const bare = (text) => text.toLowerCase().replace(/[\s.!]+$/, "");

/**
 * The events that said the same go with it, unless one is the text of another fact.
 * @param {Draft} draft
 * @param {Fact} fact
 * @returns {Forgotten}
 */
export function forget(draft, fact) {
  const { events, facts, ledger } = draft.state;
  const confirming = ledger.filter(({ memoryId, verdict }) => memoryId === fact.id && verdict === "confirmed");
  const saying = [...events.values()].filter(({ id, text, successorId }) => {
    if (successorId === fact.id) return true;
    if (!text || facts.get(successorId ?? "")?.text) return false;
    return ` ${bare(text)}`.includes(` ${bare(fact.text)}`) || confirming.some(({ eventId }) => eventId === id);
  });
  for (const event of saying)
    draft.saveEvent(event, { type: "forgotten", text: "", source: "none", topic: null, detail: null });
  draft.change(fact, ACTIONS.forget.change, { actor: "person", verdict: "forget", reason: ACTIONS.forget.reason });
  return { fact, events: saying };
}

/**
 * @param {Draft} draft
 * @param {Forgotten} forgotten
 */
export function bringBack(draft, { fact, events }) {
  const blank = draft.state.facts.get(fact.id);
  if (blank?.text !== "") throw new TabshipError("input", "The memory has been replaced since that was forgotten.");
  for (const event of events) draft.saveEvent(event, event);
  // The fact that it had replaced may have been restored since.
  const rival = draft.state.facts.get(fact.predecessorId ?? "");
  const wasRestored = draft.state.ledger.some(
    ({ memoryId, verdict, ts }) => memoryId === rival?.id && verdict === "restore" && ts >= blank.updatedAt,
  );
  /** @type {Change} */
  const change =
    rival && wasRestored && stands(rival) && stands(fact)
      ? { status: "superseded", pTrue: 0, successorId: rival.id }
      : { status: fact.status };
  draft.change(blank, change, { actor: "person", verdict: "restore", reason: "Brought back.", created: fact });
}
