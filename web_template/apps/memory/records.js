/** The fields of what people give to a memory, for `Checker`. */

import { between, Checker, FLAG, oneOf, optional, TEXT } from "../shared/fields.js";
import { VERDICTS } from "./policy.js";

/** @import { Field } from "../shared/fields.js" */
/** @import { MemoryEvent, NewEvent, NewFact } from "./types.js" */

export const LONGEST_TEXT = 4000;
export const MOST_FACTS = 5000;
const CENTURY_SECONDS = 100 * 365 * 24 * 3600;

/** @type {Field} */
export const STATEMENT = {
  wants: `some text, of at most ${LONGEST_TEXT} characters`,
  accepts: (value) => TEXT.accepts(value) && value.length <= LONGEST_TEXT,
};
export const TTL = optional({ ...between(0, CENTURY_SECONDS), wants: "a number of seconds, up to 100 years" });

export const NEW_FACT = {
  text: STATEMENT,
  source: optional(STATEMENT, "notes"),
  kind: optional(TEXT, "fact"),
  topic: optional(TEXT),
  ttl: TTL,
};

export const NEW_EVENT = {
  text: STATEMENT,
  source: optional(STATEMENT, "chat"),
  topic: optional(TEXT),
  remember: optional(FLAG, false),
};

export const CASE = {
  memory: STATEMENT,
  memSource: NEW_FACT.source,
  event: STATEMENT,
  evSource: NEW_EVENT.source,
  expected: oneOf([...VERDICTS, "hypothetical", "directive"]),
};

/**
 * @param {NewFact[]} facts
 * @returns {Required<NewFact>[]}
 */
export function checkedFacts(facts) {
  const checker = new Checker();
  const checked = checker.records(facts, NEW_FACT, "Fact");
  checker.finish(facts.length === 1 ? "The fact" : "The facts");
  return checked.map((fact) => ({ ...fact, text: fact.text.trim(), ttl: fact.ttl || null }));
}

/**
 * @param {NewEvent} given
 * @param {number} ts
 * @returns {MemoryEvent}
 */
export function newEvent(given, ts) {
  const checker = new Checker();
  const event = checker.record(given, NEW_EVENT, "Event");
  checker.finish("The event");
  const unjudged = { pending: true, verdict: null, successorId: null };
  const rest = { type: "message", detail: null, kind: null };
  return { id: crypto.randomUUID(), ts, ...event, text: event.text.trim(), ...rest, ...unjudged };
}
