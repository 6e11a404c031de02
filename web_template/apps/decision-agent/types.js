/** The shapes that the agent's modules share. */

/** @import { Answer } from "../../lib/families/decision/answers.js" */
/** @import { Source } from "../shared/types.js" */
/** @import { Reply } from "../tools/tool.js" */

/**
 * A loaded decision model will do, as will the apps' `models`.
 * @typedef {object} Decider
 * @property {(state: any, questions: any) => Promise<{answers: Record<string, Answer>, usage?: any,
 *   source?: Source, ms?: number}>} decide
 */

/** @typedef {import("../tools/tool.js").Call} Call */

/** @typedef {Reply & {failed?: boolean}} Result */

/** @typedef {{call: Call, result: Result}} Done */

/**
 * All that the model said about one step. The gate needs nothing else, so thresholds can change without it.
 * @typedef {object} Reading
 * @property {Record<string, unknown>} state
 * @property {Record<string, any>} questions `next_action`, `goal_met`, and `arg:NAME` for the top tool's slots.
 * @property {Record<string, Answer>} answers
 * @property {boolean} truncated Whether the model had no room for the end of the state.
 * @property {string} unused The terms of the goal that the proposal leaves out.
 * @property {Source} [source]
 * @property {number} [ms] The model's time.
 */

/**
 * @typedef {object} Settings
 * @property {number} act The score that a tool and each of its arguments need.
 * @property {number} stop The probability that the goal is met from which the agent stops by itself.
 * @property {number} risk The probability that the goal changes something from which a read-only tool is held.
 * @property {"probability" | "margin" | "entropy"} measure
 * @property {boolean} holdAll
 */

/** @typedef {{code: string, text: string}} Reason */

/**
 * @typedef {object} Step
 * @property {Reading} reading
 * @property {Settings} settings Those that it was gated with.
 * @property {Call} proposal An argument for which the model found nothing is absent.
 * @property {Reason[]} reasons Why it was held. Empty if it was not.
 * @property {{output: string, problem: string | null}} [engine]
 * @property {"model" | "engine" | "person"} [decider]
 * @property {Call} [call]
 * @property {boolean} [repeated] The decider's call was the previous one again, and became FINISH.
 * @property {boolean} [confirmed] The person's answer about a side effect, or a first request to a host.
 * @property {Result} [result]
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} goal
 * @property {number | null} risk The probability that the goal changes something.
 * @property {Step[]} steps
 * @property {"running" | "finished" | "refused" | "stopped" | "exhausted"} status
 * @property {Reply | null} answer
 */

/** @typedef {import("../../lib/react/types.js").Engine} Engine */

export {};
