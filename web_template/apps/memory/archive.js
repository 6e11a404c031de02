/** A whole memory as one JSON document. It holds no vectors, since they belong to one embedder and are made again. */

import { TabshipError } from "../../lib/errors.js";
import { probabilitiesOf } from "../shared/ask-model.js";
import { between, Checker, FLAG, isObject, LIST, OBJECT, oneOf, optional, TEXT } from "../shared/fields.js";
import { stateOf } from "./ledger.js";
import { expiryOf, isOpen, STATUSES } from "./lifecycle.js";
import { EVENT_VERDICTS, KIND_QUESTIONS, PAIR_QUESTIONS } from "./policy.js";
import { MOST_FACTS, NEW_EVENT, NEW_FACT, STATEMENT, TTL } from "./records.js";

/** @import { Field } from "../shared/fields.js" */
/** @import { Fact, MemoryEvent, Row, State } from "./types.js" */

const FORMAT = "tabship-memory";
// From version 2, a forgotten fact has no text.
const VERSION = 2;
/** That of layaForMemory. Its records have the same fields, but its ledger keeps votes and not whole answers. */
const PUBLISHED_FORMAT = "laya-memory/1";

const TIME = { ...between(0, Date.UTC(9999, 0)), wants: "a time, in milliseconds since 1970" };
const PROBABILITY = between(0, 1);
const LINK = optional(TEXT);
/** @type {Field} */
const ANYTHING = { wants: "any value", accepts: () => true, otherwise: null };

const STANDING = { status: oneOf(STATUSES), pTrue: optional(PROBABILITY, 1), successorId: LINK };
const TEXT_OR_NONE = {
  ...STATEMENT,
  accepts: (/** @type {unknown} */ value) => value === "" || STATEMENT.accepts(value),
};
const FACT = {
  id: TEXT,
  ...NEW_FACT,
  text: TEXT_OR_NONE,
  ...STANDING,
  createdAt: TIME,
  updatedAt: optional(TIME),
  predecessorId: LINK,
};
const EVENT = {
  id: TEXT,
  ts: TIME,
  type: optional(TEXT, "message"),
  ...NEW_EVENT,
  text: optional(TEXT_OR_NONE, ""),
  detail: ANYTHING,
  kind: optional(TEXT),
  pending: optional(FLAG, false),
  verdict: optional(oneOf(EVENT_VERDICTS)),
  successorId: LINK,
};
const ROW = {
  id: TEXT,
  ts: TIME,
  actor: oneOf(["model", "laya", "person", "system"]),
  verdict: TEXT,
  reason: optional(TEXT, "No reason was given."),
  eventId: LINK,
  memoryId: LINK,
  sim: optional(between(-1.001, 1.001)),
  votes: optional(OBJECT),
  reading: optional(OBJECT),
  from: optional(oneOf(STATUSES)),
  pTrueBefore: optional(PROBABILITY),
  change: optional(OBJECT),
  applied: optional(FLAG, true),
  recovered: optional(FLAG, false),
};
const READING = {
  answers: OBJECT,
  truncated: optional(FLAG, false),
  source: oneOf(["recorded", "live"]),
  ms: optional(between(0, Number.MAX_SAFE_INTEGER), 0),
};

/**
 * @param {State} state
 * @param {number} now
 */
export function writeArchive({ facts, events, ledger }, now) {
  return {
    format: FORMAT,
    version: VERSION,
    exportedAt: new Date(now).toISOString(),
    memories: [...facts.values()],
    events: [...events.values()],
    ledger,
  };
}

/** @param {unknown} value Parsed JSON. */
export const isArchive = (value) => isObject(value) && ("format" in value || "ledger" in value);

/**
 * Names every fault that it finds.
 * @param {unknown} archive Parsed JSON.
 * @param {string} name
 * @returns {State}
 */
export function readArchive(archive, name) {
  requireKnownFormat(archive, name);
  const checker = new Checker();
  const parts = checker.record(archive, { memories: LIST, events: optional(LIST), ledger: optional(LIST) }, "The file");
  // A full memory goes on storing successors, and its export has to come back.
  const learned = new Set(parts.events?.map((/** @type {any} */ event) => event?.successorId).filter(Boolean));
  const given = (parts.memories?.length ?? 0) - learned.size;
  if (given > MOST_FACTS) {
    throw new TabshipError("input", `${name} holds ${given} facts that no event stored. The limit is ${MOST_FACTS}.`);
  }
  /** @type {Fact[]} */
  const facts = checker
    .records(parts.memories, FACT, "Memory")
    .map((fact) => ({ ...fact, ttl: fact.ttl || null, updatedAt: fact.updatedAt ?? fact.createdAt }));
  for (const [i, { text, status }] of facts.entries()) {
    if (text === "" && status !== "deleted")
      checker.problems.push(`Memory ${i + 1}: "text" must be ${STATEMENT.wants}.`);
  }
  /** @type {Row[]} */
  const ledger = checker.records(parts.ledger, ROW, "Ledger row").map((row, i) => {
    const place = `Ledger row ${i + 1}`;
    return {
      ...row,
      seq: i + 1,
      actor: row.actor === "laya" ? "model" : row.actor,
      change: row.change && readChange(row.change, checker, `${place}'s change`),
      reading: row.reading && readReading(row, checker, `${place}'s reading`),
    };
  });
  const classes = classesIn(ledger);
  /** @type {MemoryEvent[]} */
  const events = checker.records(parts.events, EVENT, "Event").map((event) => ({
    ...event,
    pending: event.pending && event.text !== "",
    verdict: event.verdict ?? classes.get(event.id) ?? null,
  }));
  checker.finish(name);
  requireLinks({ facts, events, ledger }, name);
  return stateOf(facts, events, ledger);
}

/**
 * @param {unknown} archive
 * @param {string} name
 */
function requireKnownFormat(archive, name) {
  const { format, version } = isObject(archive) ? archive : { format: null, version: null };
  if (format === PUBLISHED_FORMAT || (format === FORMAT && [1, VERSION].includes(version))) return;
  const isNewer =
    format === FORMAT
      ? Number.isInteger(version) && version > VERSION
      : typeof format === "string" && /^laya-memory\/([2-9]|\d{2,})$/.test(format);
  const problem = isNewer ? "is in a newer format than this app reads" : "is not an exported memory";
  const formats = `"format": "${FORMAT}" with "version": 1 or ${VERSION}, or "format": "${PUBLISHED_FORMAT}"`;
  throw new TabshipError("input", `${name} ${problem}. It must have ${formats}.`);
}

/**
 * A row may change only a fact's standing, so no archive can edit a text through its ledger.
 * @param {Record<string, unknown>} change
 * @param {Checker} checker
 * @param {string} place
 */
function readChange(change, checker, place) {
  const fields = Object.entries({ ...STANDING, ttl: TTL }).filter(([field]) => field in change);
  if (fields.length < Object.keys(change).length) {
    checker.problems.push(`${place} may hold only status, pTrue, successorId and ttl.`);
  }
  return checker.record(change, Object.fromEntries(fields), place);
}

/**
 * @param {Row} row
 * @param {Checker} checker
 * @param {string} place
 */
function readReading({ reading, memoryId }, checker, place) {
  const read = checker.record(reading, READING, place);
  for (const [id, { criteria }] of Object.entries(memoryId ? PAIR_QUESTIONS : KIND_QUESTIONS)) {
    const p = probabilitiesOf(read.answers?.[id] ?? {});
    if (!Object.keys(criteria ?? { true: "" }).every((option) => PROBABILITY.accepts(p[option]))) {
      checker.problems.push(`${place} lacks a probability for an option of "${id}".`);
    }
  }
  return read;
}

/**
 * The published format keeps an event's class only in the ledger, and a report's only by implication.
 * @param {Row[]} ledger
 */
function classesIn(ledger) {
  const rows = ledger.filter(({ actor }) => actor === "model");
  return new Map(rows.map(({ eventId, verdict }) => [eventId, EVENT_VERDICTS.find((v) => v === verdict) ?? "report"]));
}

/**
 * @param {{facts: Fact[], events: MemoryEvent[], ledger: Row[]}} records
 * @param {string} name
 */
function requireLinks({ facts, events, ledger }, name) {
  const checker = new Checker();
  const [factIds, eventIds] = [facts, events].map((records) => new Set(records.map(({ id }) => id)));
  /** @type {(place: string, known: Set<string>, ...links: (string | null | undefined)[]) => void} */
  const follow = (place, known, ...links) => {
    for (const link of links) {
      if (link && !known.has(link)) checker.problems.push(`${place} links to "${link}", which is not in the file.`);
    }
  };
  for (const [i, fact] of facts.entries()) follow(`Memory ${i + 1}`, factIds, fact.successorId, fact.predecessorId);
  for (const [i, event] of events.entries()) follow(`Event ${i + 1}`, factIds, event.successorId);
  for (const [i, row] of ledger.entries()) {
    follow(`Ledger row ${i + 1}`, factIds, row.memoryId, row.change?.successorId);
    follow(`Ledger row ${i + 1}`, eventIds, row.eventId);
  }
  checker.finish(name);
}

/**
 * The believed facts of another memory, for `remember`. A text that is here already stays as it stands, closed or not.
 * @param {State} other
 * @param {State} present
 * @param {number} now
 */
export function factsToAdd(other, present, now) {
  const known = new Set(Array.from(present.facts.values(), ({ text }) => text));
  return [...other.facts.values()].flatMap((fact) => {
    const { text, source, kind, topic, status } = fact;
    const secondsLeft = isOpen(fact) ? (expiryOf(fact) - now) / 1000 : Infinity;
    if (!["active", "frozen"].includes(status) || secondsLeft <= 0 || known.has(text)) return [];
    known.add(text);
    return { text, source, kind, topic, ttl: secondsLeft < Infinity ? secondsLeft : null };
  });
}
