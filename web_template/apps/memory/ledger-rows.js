/** Turns findings, a person's actions and the passing of time into ledger rows. */

import { TabshipError } from "../../lib/errors.js";
import { forget } from "./forgetting.js";
import { ACTIONS, actionsFor, concerns, expiryOf, isOpen, stands, successorIdOf, transition } from "./lifecycle.js";
import { screen, weigh } from "./policy.js";

/** @import { Findings } from "./event-questions.js" */
/** @import { Draft } from "./ledger.js" */
/** @import { Action } from "./lifecycle.js" */
/** @import { Thresholds } from "./policy.js" */
/** @import { Change, Entry, Fact, MemoryEvent, State } from "./types.js" */

/** @type {Entry} */
export const LEARNED = { actor: "model", verdict: "learned", reason: "The event's own words, stored as a fact." };

/**
 * Stores the event's text as a fact, once.
 * @param {Draft} draft
 * @param {MemoryEvent} event
 * @param {Fact | undefined} predecessor
 * @param {Entry} entry
 */
export function storeSuccessor(draft, event, predecessor, entry) {
  const id = successorIdOf(event);
  const stored = draft.state.facts.get(id);
  if (stored && stored.status !== "withdrawn") return;
  const cause = { ...entry, eventId: event.id };
  if (stored) draft.change(stored, { status: "active", pTrue: 1, successorId: null }, cause);
  else {
    const kind = event.kind ?? predecessor?.kind ?? "fact";
    const [topic, predecessorId] = [event.topic ?? predecessor?.topic ?? null, predecessor?.id ?? null];
    const { text, source, ts: createdAt } = event;
    draft.create({ id, text, source, kind, topic, ttl: null, createdAt, predecessorId }, cause);
    draft.saveEvent(event, { successorId: id });
  }
  reopenLaterEvents(draft, id);
}

/**
 * A fact that appears late has missed the reports that came after it, so they wait to be judged again.
 * @param {Draft} draft
 * @param {string} factId
 */
export function reopenLaterEvents(draft, factId) {
  const { facts, events, ledger } = draft.state;
  const fact = facts.get(factId);
  const judged = new Set(ledger.filter((row) => row.memoryId === factId).map((row) => row.eventId));
  for (const event of events.values()) {
    const missed = fact && event.verdict === "report" && !judged.has(event.id) && concerns(event, fact);
    if (missed) draft.saveEvent(event, { pending: true });
  }
}

/**
 * @param {Draft} draft
 * @param {Findings} findings
 * @param {Thresholds} limits
 * @param {boolean} isWhole Whether every fact that the event concerns was considered.
 */
export function rule(draft, { event, screening, checks }, limits, isWhole) {
  let verdict = event.verdict;
  if (screening) {
    const screened = screen(screening, limits);
    verdict = screened.verdict;
    draft.note({ actor: "model", verdict, reason: screened.reason, eventId: event.id, reading: screening });
  }
  draft.saveEvent(event, { verdict, pending: verdict === "report" && !isWhole });
  if (verdict !== "report") return;

  /** @type {Fact | undefined} */
  let predecessor;
  for (const { fact: examined, sim, reading } of checks) {
    const fact = draft.state.facts.get(examined.id) ?? examined;
    const { verdict, reason, stale, agree } = weigh(reading, limits);
    const change = transition(fact, { verdict, stale }, event);
    const votes = { stale, agree };
    draft.change(fact, change, { actor: "model", verdict, reason, eventId: event.id, sim, votes, reading });
    if (change?.successorId) predecessor ??= fact;
  }
  if (predecessor || event.remember) storeSuccessor(draft, event, predecessor, LEARNED);
}

/**
 * The ledger row that gave a fact its present status, and the event behind it.
 * @param {State} state
 * @param {Fact} fact
 */
export function causeOf({ events, ledger }, fact) {
  const row = ledger.findLast(({ memoryId, change }) => memoryId === fact.id && change?.status === fact.status);
  return { row, event: events.get(row?.eventId ?? "") };
}

/**
 * @param {Draft} draft
 * @param {string} factId
 * @param {Action} action
 * @param {string} [eventId] With `stale`, the event whose text takes the fact's place.
 */
export function act(draft, factId, action, eventId) {
  const fact = draft.state.facts.get(factId);
  const event = draft.state.events.get(eventId ?? "");
  if (!fact) throw new TabshipError("input", `There is no fact with the id "${factId}".`);
  if (eventId && !event?.text) throw new TabshipError("input", `There is no event with text and the id "${eventId}".`);
  if (!fact.text) throw new TabshipError("input", "That fact was forgotten, and its words are gone.");
  const possible = actionsFor(fact);
  if (!possible.includes(action)) {
    const choices = possible.join(", ");
    throw new TabshipError("input", `“${fact.text}” is ${fact.status}, and takes ${choices} but not ${action}.`);
  }
  if (action === "forget") return forget(draft, fact);
  if (action === "restore") retireSuccessor(draft, fact);
  /** @type {Change} */
  const change = { ...ACTIONS[action].change };
  // Otherwise it would expire again at once.
  if (action === "restore" && expiryOf(fact) <= draft.now) change.ttl = null;
  const replacement = action === "stale" ? event : undefined;
  if (replacement?.successorId === fact.id) throw new TabshipError("input", "A fact cannot take its own place.");
  if (replacement) Object.assign(change, { status: "superseded", successorId: successorIdOf(replacement) });
  const { reason } = ACTIONS[action];
  draft.change(fact, change, { actor: "person", verdict: action, reason, eventId: replacement?.id ?? null });
  if (replacement) storeSuccessor(draft, replacement, fact, { ...LEARNED, actor: "person", verdict: "remembered" });
  return null;
}

/**
 * Two facts of one line cannot both hold.
 * @param {Draft} draft
 * @param {Fact} restored
 */
function retireSuccessor(draft, restored) {
  const line = new Set([restored]);
  for (const fact of line) {
    const next = draft.state.facts.get(fact.successorId ?? "");
    if (next) line.add(next);
  }
  for (const fact of [...line].filter(stands)) {
    const entry = { verdict: "superseded", reason: "The fact that it had replaced was restored." };
    draft.change(fact, { status: "superseded", pTrue: 0, successorId: restored.id }, { actor: "person", ...entry });
  }
}

/** @param {Draft} draft */
export function expire(draft) {
  for (const fact of draft.state.facts.values()) {
    if (!isOpen(fact) || expiryOf(fact) > draft.now) continue;
    draft.change(fact, { status: "expired" }, { actor: "system", verdict: "expired", reason: "Its time ran out." });
  }
}
