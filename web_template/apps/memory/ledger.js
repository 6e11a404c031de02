/**
 * The write-ahead ledger. Rows are written first, and hold all that is needed to make their changes. A second write
 * makes the changes and marks the rows as applied. Whoever next takes the lock finishes what a dead tab left between.
 */

import { droppingOthers, VECTORS } from "../retrieval/embeddings.js";
import { put } from "../retrieval/store.js";

/** @import { Store } from "../retrieval/store.js" */
/** @import { Change, Entry, Fact, MemoryEvent, Row, State } from "./types.js" */

const [FACTS, EVENTS, LEDGER] = ["memories", "events", "ledger"];

const NO_WORDS = Object.freeze({ text: "", source: "none", kind: "fact", topic: null });

export const SCHEMA = Object.freeze({ version: 1, tables: [FACTS, EVENTS, LEDGER, VECTORS] });

/** Changes that are not yet written. `state` shows them at once, so each can build on the last. */
export class Draft {
  /** @type {Row[]} */
  rows = [];
  /** @type {Map<string, MemoryEvent>} */
  events = new Map();

  /**
   * @param {State} state
   * @param {number} now
   */
  constructor(state, now) {
    this.state = state;
    this.now = now;
  }

  /** @param {Entry} entry */
  note(entry) {
    /** @type {Row} */
    const row = {
      id: crypto.randomUUID(),
      seq: (this.state.ledger.at(-1)?.seq ?? 0) + 1,
      ts: this.now,
      eventId: null,
      memoryId: null,
      sim: null,
      votes: null,
      reading: null,
      from: null,
      pTrueBefore: null,
      change: null,
      applied: !entry.change,
      recovered: false,
      ...entry,
    };
    this.rows.push(row);
    this.state.ledger.push(row);
    applyRow(row, this.state.facts);
  }

  /**
   * @param {Fact} fact
   * @param {Change | null} change
   * @param {Entry} entry
   */
  change(fact, change, entry) {
    this.note({ ...entry, memoryId: fact.id, from: fact.status, pTrueBefore: fact.pTrue, change });
  }

  /**
   * @param {Omit<Fact, "status" | "pTrue" | "successorId" | "updatedAt">} fields
   * @param {Entry} entry
   */
  create(fields, entry) {
    /** @type {Fact} */
    const created = { ...fields, status: "active", pTrue: 1, successorId: null, updatedAt: this.now };
    this.note({ ...entry, memoryId: created.id, change: { status: "active" }, created });
    return created;
  }

  /**
   * Events are written together with the rows, so one is never marked as judged without its verdicts.
   * @param {MemoryEvent} event
   * @param {Partial<MemoryEvent>} [fields]
   */
  saveEvent(event, fields) {
    const saved = { ...event, ...this.state.events.get(event.id), ...fields };
    saved.pending &&= saved.text !== "";
    this.state.events.set(saved.id, saved);
    this.events.set(saved.id, saved);
    return saved;
  }

  /** Later than every fact and event, even within one millisecond or after the clock was put back. */
  nextTime() {
    const [fact, event] = [[...this.state.facts.values()].at(-1), [...this.state.events.values()].at(-1)];
    return Math.max(this.now, (fact?.createdAt ?? 0) + 1, (event?.ts ?? 0) + 1);
  }
}

/**
 * @param {Row} row
 * @param {State["facts"]} facts
 */
function applyRow({ memoryId, verdict, change, created, ts }, facts) {
  const fact = created ?? facts.get(memoryId ?? "");
  if (fact && change) facts.set(fact.id, { ...fact, ...change, ...(verdict === "forget" && NO_WORDS), updatedAt: ts });
}

/** @param {Pick<State, "facts" | "events">} state */
const textsOf = ({ facts, events }) => [...facts.values(), ...events.values()].map(({ text }) => text);

/** @param {Store} store */
export const storedTexts = async (store) =>
  new Set(textsOf(stateOf(await store.all(FACTS), await store.all(EVENTS), [])));

/**
 * @param {Store} store
 * @param {State} state Already shows the changes.
 * @param {Row[]} rows
 * @param {boolean} recovered
 */
async function finish(store, state, rows, recovered) {
  const writes = rows.flatMap((row) => {
    const fact = state.facts.get(row.memoryId ?? "");
    delete row.created;
    return [put(LEDGER, Object.assign(row, { applied: true, recovered })), ...(fact ? [put(FACTS, fact)] : [])];
  });
  // A vector is stored under its text.
  const forgets = rows.some(({ verdict }) => verdict === "forget");
  await store.write([...writes, ...(forgets ? await droppingOthers(textsOf(state), store) : [])]);
}

/**
 * @param {Fact[]} facts
 * @param {MemoryEvent[]} events
 * @param {Row[]} ledger
 * @returns {State}
 */
export function stateOf(facts, events, ledger) {
  return {
    facts: new Map(facts.toSorted((a, b) => a.createdAt - b.createdAt).map((fact) => [fact.id, fact])),
    events: new Map(events.toSorted((a, b) => a.ts - b.ts).map((event) => [event.id, event])),
    ledger: ledger.toSorted((a, b) => a.seq - b.seq),
  };
}

/**
 * Reads everything, and first finishes any row that was left unapplied. The caller holds the store's lock.
 * @param {Store} store
 */
export async function recover(store) {
  const state = stateOf(await store.all(FACTS), await store.all(EVENTS), await store.all(LEDGER));
  const unfinished = state.ledger.filter((row) => !row.applied);
  for (const row of unfinished) applyRow(row, state.facts);
  await finish(store, state, unfinished, true);
  return { state: stateOf([...state.facts.values()], [...state.events.values()], state.ledger), unfinished };
}

/**
 * The caller holds the store's lock.
 * @param {Store} store
 * @param {Draft} draft
 */
export async function commit(store, { state, rows, events }) {
  await store.write([...rows.map((row) => put(LEDGER, row)), ...Array.from(events.values(), (e) => put(EVENTS, e))]);
  const unapplied = rows.filter((row) => !row.applied);
  await finish(store, state, unapplied, false);
}

/**
 * Puts `state` in the place of all that is stored, in one write. The caller holds the store's lock.
 * @param {Store} store
 * @param {State} state
 */
export function replaceAll(store, { facts, events, ledger }) {
  return store.write([
    ...SCHEMA.tables.map((table) => ({ table, clear: /** @type {const} */ (true) })),
    ...Array.from(facts.values(), (fact) => put(FACTS, fact)),
    ...Array.from(events.values(), (event) => put(EVENTS, event)),
    ...ledger.map((row) => put(LEDGER, row)),
  ]);
}
