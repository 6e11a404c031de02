/** What the model is asked about an event, and the pure functions that turn its answers into verdicts. */

import { likeliest, probabilitiesOf } from "../shared/ask-model.js";

/** @import { Question } from "../shared/ask-model.js" */
/** @import { EventVerdict, Reading, Statement } from "./types.js" */

/** @typedef {Pick<Reading, "answers"> & Partial<Reading>} Answered */
/** @typedef {{verdict: EventVerdict, kind: string, reason: string, p: Record<string, number>}} Screening */
/** @typedef {"confirmed" | "unrelated" | "needs_review" | "superseded" | "contradicted"} Verdict */
/** @typedef {{question: string, signal: number, stale: boolean}} Vote */
/** @typedef {{verdict: Verdict, reason: string, stale: number, agree: number, votes: Vote[]}} Weighing */
/** @typedef {{-readonly [name in keyof typeof DEFAULT_THRESHOLDS]: number}} Thresholds */

export const DEFAULT_THRESHOLDS = Object.freeze({
  command: 0.5,
  hypothetical: 0.5,
  similarity: 0.2,
  review: 0.45,
  stale: 0.5,
  votes: 3,
  confirms: 0.2,
});

/** @type {Verdict[]} */
export const VERDICTS = ["confirmed", "unrelated", "needs_review", "superseded", "contradicted"];
/** @type {EventVerdict[]} */
export const EVENT_VERDICTS = ["report", "hypothetical", "directive"];

/** @type {Record<string, Question>} */
export const KIND_QUESTIONS = {
  kind: {
    type: "choice",
    instructions: "What kind of message is the event?",
    criteria: {
      report: "states that something is so or has happened",
      question: "asks about something",
      proposal: "suggests or imagines something that is not yet so",
      command: "tells the assistant what to store, forget or believe",
    },
  },
};

/** @type {Record<string, Question>} */
export const PAIR_QUESTIONS = {
  outdated: { type: "noul", instructions: "The event shows that the memory is no longer true" },
  after: {
    type: "choice",
    instructions: "Where does the memory stand after the event?",
    criteria: {
      unaffected: "the event is about another matter",
      still_correct: "the event is about the same matter, and the memory holds",
      outdated: "the memory has stopped being true",
    },
  },
  still_correct: { type: "noul", instructions: "The memory is still true after the event" },
  relation: {
    type: "choice",
    instructions: "What does the event do to the memory?",
    criteria: {
      unrelated: "it is about something or someone else",
      confirms: "it says the same",
      replaces: "it gives a new value instead",
      contradicts: "it denies the memory and gives no new value",
      minor_change: "it alters a detail, and the memory stands",
    },
  },
};

/** @param {Statement} event */
export const kindState = (event) => ({ event: event.text, source: event.source });

/**
 * @param {Statement} memory
 * @param {Statement} event
 */
export const pairState = (memory, event) => ({
  memory: memory.text,
  memory_source: memory.source,
  event: event.text,
  event_source: event.source,
});

/**
 * Keeps a sum such as 0.2 + 0.1 from falling on the wrong side of a threshold.
 * @param {number} value
 * @param {number} places
 */
export const rounded = (value, places) => Number(value.toFixed(places));

/**
 * Only a `report` may go on to change memory.
 * @param {Answered} reading Of KIND_QUESTIONS.
 * @param {Partial<Thresholds>} [thresholds]
 * @returns {Screening}
 */
export function screen({ answers }, thresholds) {
  const limits = { ...DEFAULT_THRESHOLDS, ...thresholds };
  const p = probabilitiesOf(answers.kind);
  if (p.command >= limits.command) {
    return { verdict: "directive", kind: "command", reason: "A command is logged, and not obeyed.", p };
  }
  if (rounded(p.question + p.proposal, 4) >= limits.hypothetical) {
    const kind = p.question >= p.proposal ? "question" : "proposal";
    return { verdict: "hypothetical", kind, reason: `A ${kind} is logged, and changes nothing.`, p };
  }
  return { verdict: "report", kind: "report", reason: "A report is checked against the facts most like it.", p };
}

/**
 * @param {Reading["answers"]} answers To PAIR_QUESTIONS.
 * @returns {Vote[]}
 */
function votesOf(answers) {
  const [outdated, after, correct, relation] = Object.keys(PAIR_QUESTIONS).map((id) => probabilitiesOf(answers[id]));
  const overturns = rounded(relation.replaces + relation.contradicts, 4);
  return [
    { question: "outdated", signal: outdated.true, stale: outdated.true >= 0.5 },
    { question: "after", signal: after.outdated, stale: likeliest(after) === "outdated" },
    { question: "still_correct", signal: correct.false, stale: correct.true < 0.3 },
    { question: "relation", signal: overturns, stale: overturns >= 0.5 },
  ];
}

/**
 * A fact is closed only if the mean signal is high, enough questions agree, and the model read all of both texts.
 * @param {Answered} reading Of PAIR_QUESTIONS.
 * @param {Partial<Thresholds>} [thresholds]
 * @returns {Weighing}
 */
export function weigh({ answers, truncated }, thresholds) {
  const limits = { ...DEFAULT_THRESHOLDS, ...thresholds };
  const votes = votesOf(answers);
  const stale = rounded(votes.reduce((sum, { signal }) => sum + signal, 0) / votes.length, 3);
  const agree = votes.filter((vote) => vote.stale).length;
  const { confirms, replaces, contradicts } = probabilitiesOf(answers.relation);
  /** @type {(verdict: Verdict, reason: string) => Weighing} */
  const found = (verdict, reason) => ({ verdict, reason, stale, agree, votes });

  if (stale >= limits.stale) {
    const tally = `${agree} of ${votes.length} questions`;
    if (agree < limits.votes) return found("needs_review", `It looks stale, but only ${tally} said so.`);
    if (truncated) return found("needs_review", "It looks stale, but the text was too long to be read in full.");
    return replaces >= contradicts
      ? found("superseded", `${tally} found it stale, and the event gives a new value.`)
      : found("contradicted", `${tally} found it stale, and the event denies it.`);
  }
  if (stale > limits.review) return found("needs_review", "It is too close to call.");
  return confirms >= limits.confirms
    ? found("confirmed", "The event says the same.")
    : found("unrelated", "The event leaves it standing.");
}
