/** The types of the workflows app. A `definition` is the JSON as written; a `Workflow` is that, checked and indexed. */

/** @import { Answer } from "../../lib/families/decision/answers.js" */
/** @import { Source } from "../shared/types.js" */

/** @typedef {"auto" | "human" | "block"} Disposition */
/** @typedef {{type: "choice" | "score" | "noul", instructions: unknown, criteria?: any}} Question */
/** @typedef {{subject?: string, text: string}} Input */
/** @typedef {{outcome?: string, answers?: Record<string, string | number | boolean>}} Labels */
/** @typedef {{level: "error" | "warning", at: string, message: string}} Problem `at` is a path in the JSON. */

/** @typedef {{key: string, label: string, route: string}} Option */

/**
 * @typedef {object} DecisionNode
 * @property {"decision"} type
 * @property {string} id
 * @property {string} label
 * @property {Question} question
 * @property {Option[]} options
 * @property {Map<string, string>} routes From a route's key to its target, in the order of the options.
 * @property {string | null} onLowConfidence
 * @property {number | null} minConfidence
 * @property {number | null} cutoff
 */

/** @typedef {{type: "task", id: string, label: string, next: string, channel: string, template: string}} TaskNode */
/** @typedef {{type: "outcome", id: string, label: string, disposition: Disposition, detail: string}} OutcomeNode */
/** @typedef {DecisionNode | TaskNode | OutcomeNode} WorkflowNode */
/** @typedef {{from: string, to: string, kind: "route" | "escalation" | "next", key: string}} Edge */

/**
 * @typedef {object} Workflow
 * @property {any} definition
 * @property {string} id
 * @property {string} name
 * @property {string} description
 * @property {string} domain
 * @property {string} entity
 * @property {string} start
 * @property {string | null} stateKey What holds the subject and text in the state. Null if the state is bare text.
 * @property {Map<string, WorkflowNode>} nodes A Map, since an id may be any text, such as `__proto__`.
 * @property {(Input & Labels)[]} examples
 */

/**
 * One input with all that the model said of it. It is plain JSON, and can be routed at any threshold.
 * @typedef {object} Case
 * @property {string} id
 * @property {string} workflowId
 * @property {Input} input
 * @property {unknown} state
 * @property {Record<string, Question>} questions By node.
 * @property {Record<string, Answer>} answers
 * @property {Source} source
 * @property {boolean} truncated Whether the model saw only part of the state.
 * @property {number} calls
 * @property {number} ms
 * @property {string} at
 */

/**
 * @typedef {object} DecisionStep
 * @property {"decision"} type
 * @property {string} node
 * @property {string} label
 * @property {Record<string, number>} probabilities By option.
 * @property {Record<string, number>} masses By route.
 * @property {string} selected An option's key.
 * @property {string} route The key of that option's route.
 * @property {number} branchProbability
 * @property {number} threshold The one that applied at this node.
 * @property {boolean} lowConfidence
 * @property {boolean} escalated
 * @property {string} to
 */

/** @typedef {{type: "task", node: string, label: string, channel: string, text: string, to: string}} TaskStep */
/** @typedef {{type: "outcome", node: string, label: string, disposition: Disposition, detail: string}} OutcomeStep */
/** @typedef {DecisionStep | TaskStep | OutcomeStep} Step */

/**
 * @typedef {object} Path
 * @property {number} threshold
 * @property {Step[]} steps
 * @property {TaskStep[]} effects
 * @property {OutcomeStep | null} outcome Null if the path met a decision that has no answer.
 * @property {string | null} unanswered That decision.
 * @property {number} lowestProbability Of the branches selected.
 */

/** @typedef {Case & Path} Run */

export {};
