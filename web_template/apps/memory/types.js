/** The records that a memory keeps. Times are milliseconds since 1970. */

/** @import { Exchange } from "../shared/ask-model.js" */

/**
 * @typedef {"active" | "needs_review" | "superseded" | "contradicted" | "expired" | "frozen" | "deleted" | "withdrawn"}
 *   Status A fact is `withdrawn` when the verdict that stored it has been taken back.
 */

/** @typedef {{text: string, source: string}} Statement */
/** @typedef {{status: Status, pTrue: number, successorId: string | null}} Standing */
/** @typedef {Partial<Standing & {ttl: number | null}>} Change All that can change of a fact. Its text can only go. */

/**
 * @typedef {Statement & Standing & {
 *   id: string, kind: string, topic: string | null, ttl: number | null, createdAt: number, updatedAt: number,
 *   predecessorId: string | null,
 * }} Fact `ttl` is in seconds from `createdAt`.
 */

/** @typedef {{text: string, source?: string, kind?: string, topic?: string | null, ttl?: number | null}} NewFact */
/** @typedef {{text: string, source?: string, topic?: string | null, remember?: boolean}} NewEvent */
/** @typedef {"report" | "directive" | "hypothetical"} EventVerdict */

/**
 * @typedef {object} MemoryEvent
 * @property {string} id
 * @property {number} ts
 * @property {string} type
 * @property {string} source
 * @property {string} text Empty for an action that is only logged, and once it is forgotten.
 * @property {unknown} detail
 * @property {string | null} topic It is judged only against facts on this topic.
 * @property {boolean} remember If it is a report, it becomes a fact even when it supersedes none.
 * @property {string | null} kind Of that fact.
 * @property {boolean} pending
 * @property {EventVerdict | null} verdict
 * @property {string | null} successorId The fact that holds its text.
 */

/** @typedef {Pick<Exchange, "answers" | "truncated" | "source" | "ms">} Reading The model's whole reply. */

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {number} seq Its place in the ledger, which clocks cannot be trusted to give.
 * @property {number} ts
 * @property {"model" | "person" | "system"} actor
 * @property {string} verdict
 * @property {string} reason
 * @property {string | null} eventId
 * @property {string | null} memoryId
 * @property {number | null} sim
 * @property {Record<string, unknown> | null} votes
 * @property {Reading | null} reading
 * @property {Status | null} from
 * @property {number | null} pTrueBefore
 * @property {Change | null} change
 * @property {Fact | null} [created] A new fact, held here until it is stored.
 * @property {boolean} applied
 * @property {boolean} recovered Whether it was applied only after an interruption.
 */

/** @typedef {Pick<Row, "actor" | "verdict" | "reason"> & Partial<Row>} Entry */

/**
 * Each part is in the order in which it was written.
 * @typedef {{facts: Map<string, Fact>, events: Map<string, MemoryEvent>, ledger: Row[]}} State
 */

export {};
