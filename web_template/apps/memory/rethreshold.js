/** Judges the kept answers again under other thresholds. No model is called, and no row is rewritten. */

import { LEARNED, reopenLaterEvents, storeSuccessor } from "./ledger-rows.js";
import { isOpen, successorIdOf, transition } from "./lifecycle.js";
import { DEFAULT_THRESHOLDS, screen, weigh } from "./policy.js";

/** @import { Draft } from "./ledger.js" */
/** @import { Screening, Thresholds } from "./policy.js" */
/** @import { MemoryEvent, Row, Standing, State } from "./types.js" */

/**
 * @typedef {object} Revision
 * @property {{event: MemoryEvent, screening: Screening}[]} events Those that fall in another class.
 * @property {{id: string, text: string, to: Standing, event: MemoryEvent | undefined}[]} facts Those that would stand
 *   otherwise, and any that would be stored. `event` is the last to move each.
 */

const REJUDGED = "rejudged";

/** @param {Row} row Whether it follows from kept answers, and so may turn out otherwise. */
const isRevisable = ({ reading, verdict }) => reading !== null || verdict === LEARNED.verdict || verdict === REJUDGED;

/**
 * The standing of each fact before the rows that may be revised. Whatever a person, the clock or another program did
 * to a fact settles all that came before.
 * @param {Row[]} ledger
 */
function startingPoints(ledger) {
  /** @type {Map<string, {seq: number, standing: Standing}>} */
  const starts = new Map();
  for (const row of ledger) {
    if (row.memoryId === null) continue;
    if (!isRevisable(row)) starts.delete(row.memoryId);
    else if (!starts.has(row.memoryId)) {
      const standing = { status: row.from ?? "withdrawn", pTrue: row.pTrueBefore ?? 1, successorId: null };
      starts.set(row.memoryId, { seq: row.seq, standing });
    }
  }
  return starts;
}

/**
 * The ids of the events whose text had replaced a fact when that was settled. No threshold withdraws those texts.
 * @param {Row[]} ledger
 */
function settledSuccessions(ledger) {
  /** @type {Map<string | null, string | null>} */
  const replacedBy = new Map();
  const settled = new Set();
  for (const row of ledger) {
    const { memoryId, eventId, change } = row;
    if (change?.successorId) replacedBy.set(memoryId, eventId);
    if (!isRevisable(row)) settled.add(replacedBy.get(memoryId));
    if (change?.successorId === null) replacedBy.delete(memoryId);
  }
  return settled;
}

/**
 * What would be different, had these thresholds always been in force.
 * @param {State} state
 * @param {Partial<Thresholds>} [thresholds]
 * @returns {Revision}
 */
export function revise({ facts, events, ledger }, thresholds) {
  const limits = { ...DEFAULT_THRESHOLDS, ...thresholds };
  const starts = startingPoints(ledger);
  const standings = new Map(Array.from(starts, ([id, { standing }]) => [id, standing]));
  /** @type {Map<string, Screening>} */
  const screenings = new Map();
  /** @type {Map<string, MemoryEvent>} */
  const movers = new Map();

  /** @param {MemoryEvent} event */
  function store(event) {
    const id = successorIdOf(event);
    if (!event.text && !facts.has(id)) return;
    if (facts.has(id) && standings.get(id)?.status !== "withdrawn") return;
    standings.set(id, { status: "active", pTrue: 1, successorId: null });
    movers.set(id, event);
  }

  const settled = settledSuccessions(ledger);
  for (const event of events.values()) if (event.successorId && settled.has(event.id)) store(event);

  for (const { seq, eventId, memoryId, reading, sim } of ledger) {
    const event = events.get(eventId ?? "");
    if (!event) continue;
    if (memoryId === null) {
      if (!reading) continue;
      const screening = screen(reading, limits);
      screenings.set(event.id, screening);
      if (screening.verdict === "report" && event.remember) store(event);
      continue;
    }
    const standing = standings.get(memoryId);
    if (!standing || seq < (starts.get(memoryId)?.seq ?? 0)) continue;
    const isReport = (screenings.get(event.id) ?? event).verdict === "report";
    if (!reading || !isReport || (sim ?? 1) < limits.similarity) continue;
    const moved = transition(standing, weigh(reading, limits), event);
    if (!moved) continue;
    standings.set(memoryId, { ...standing, ...moved });
    movers.set(memoryId, event);
    if (moved.successorId) store(event);
  }

  return {
    events: [...events.values()].flatMap((event) => {
      const screening = screenings.get(event.id);
      return event.text && screening && screening.verdict !== event.verdict ? [{ event, screening }] : [];
    }),
    facts: [...standings].flatMap(([id, to]) => {
      const [fact, event] = [facts.get(id), movers.get(id)];
      const isSame = fact?.status === to.status && fact.pTrue === to.pTrue && fact.successorId === to.successorId;
      return isSame ? [] : [{ id, text: fact?.text ?? event?.text ?? "", to, event }];
    }),
  };
}

/**
 * An event that now needs answers that it was never asked for is left waiting.
 * @param {Draft} draft
 * @param {Revision} revision
 */
export function applyRevision(draft, { events, facts }) {
  const entry = { actor: /** @type {const} */ ("person"), verdict: REJUDGED };
  for (const { event, screening } of events) {
    draft.note({ ...entry, reason: `With the new thresholds it is a ${screening.kind}.`, eventId: event.id });
    draft.saveEvent(event, { verdict: screening.verdict, pending: screening.verdict === "report" });
  }
  const reason = "The kept answers were judged again, with new thresholds.";
  for (const { id, to, event } of facts) {
    const fact = draft.state.facts.get(id);
    if (fact) draft.change(fact, to, { ...entry, reason, eventId: event?.id ?? null });
    else if (event) {
      const predecessor = draft.state.facts.get(facts.find((other) => other.to.successorId === id)?.id ?? "");
      storeSuccessor(draft, event, predecessor, { ...entry, reason });
    }
    if (fact && !isOpen(fact)) reopenLaterEvents(draft, id);
  }
}
