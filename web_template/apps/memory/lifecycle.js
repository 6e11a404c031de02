/** How a fact's standing moves: by a verdict, by a person, or with time. */

import { rounded } from "./policy.js";

/** @import { Weighing } from "./policy.js" */
/** @import { Change, Fact, MemoryEvent, Standing, Status } from "./types.js" */

/** @typedef {keyof typeof ACTIONS} Action */

/** @type {Status[]} Only these are moved by events, or expire. */
const OPEN = ["active", "needs_review"];
/** @type {Status[]} */
const CLOSED = ["superseded", "contradicted", "expired", "withdrawn"];
/** @type {Status[]} */
export const STATUSES = [...OPEN, "frozen", ...CLOSED, "deleted"];

/** @satisfies {Record<string, {from: Status[], change: Change, reason: string}>} */
export const ACTIONS = {
  keep: { from: ["needs_review"], change: { status: "active", pTrue: 1 }, reason: "Kept as true." },
  stale: { from: OPEN, change: { status: "contradicted", pTrue: 0 }, reason: "Marked as stale." },
  freeze: { from: OPEN, change: { status: "frozen", pTrue: 1 }, reason: "Frozen against events and expiry." },
  unfreeze: { from: ["frozen"], change: { status: "active" }, reason: "Opened to events again." },
  restore: {
    from: [...CLOSED, "deleted"],
    change: { status: "active", pTrue: 1, successorId: null },
    reason: "Restored as true.",
  },
  // In version 1 a forgotten fact kept its words, so it can be restored, or forgotten again.
  forget: { from: STATUSES, change: { status: "deleted" }, reason: "Forgotten." },
};

/** @param {{status: Status}} fact */
export const isOpen = ({ status }) => OPEN.includes(status);

/** @param {{status: Status}} fact Whether it is held to be true, if only until its review. */
export const stands = (fact) => isOpen(fact) || fact.status === "frozen";

/** @param {Fact} fact */
export const actionsFor = ({ status, text }) =>
  /** @type {Action[]} */ (text ? Object.keys(ACTIONS) : []).filter((name) =>
    ACTIONS[name].from.some((from) => from === status),
  );

/** @param {Fact} fact */
export const expiryOf = ({ createdAt, ttl }) => (ttl === null ? Infinity : createdAt + ttl * 1000);

/**
 * The same in every tab, so that an event's text is stored only once.
 * @param {MemoryEvent} event
 */
export const successorIdOf = (event) => event.successorId ?? `${event.id}-fact`;

/** @type {(event: {topic: string | null}, fact: {topic: string | null}) => boolean} */
export const isOnTopic = ({ topic }, fact) =>
  topic === null || topic.trim().toLowerCase() === fact.topic?.trim().toLowerCase();

/**
 * Whether the event may be judged against the fact at all.
 * @param {MemoryEvent} event
 * @param {Fact} fact
 */
export function concerns(event, fact) {
  return isOpen(fact) && isOnTopic(event, fact) && fact.createdAt <= event.ts && fact.id !== event.successorId;
}

/**
 * @param {Standing} fact
 * @param {Pick<Weighing, "verdict" | "stale">} weighing
 * @param {MemoryEvent} event
 * @returns {Change | null}
 */
export function transition(fact, { verdict, stale }, event) {
  if (!isOpen(fact) || verdict === "unrelated") return null;
  const pTrue = rounded(1 - stale, 3);
  if (verdict === "confirmed") return { status: "active", pTrue: Math.max(fact.pTrue, pTrue) };
  if (verdict === "needs_review") return { status: verdict, pTrue };
  // A forgotten event has no words left to take the fact's place.
  if (!event.text && !event.successorId) return { status: "contradicted", pTrue, successorId: null };
  const isStored = verdict === "superseded" || event.remember;
  return { status: verdict, pTrue, successorId: isStored ? successorIdOf(event) : null };
}
