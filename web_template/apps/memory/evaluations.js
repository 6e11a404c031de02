/** Holds the verdict on a fact and an event to its label. */

import { transientStore } from "../retrieval/store.js";
import { parametersFor } from "../shared/evaluation/fitting.js";
import { share } from "../shared/evaluation/metrics.js";
import { Checker } from "../shared/fields.js";
import { readList } from "../shared/json.js";
import { readKind, readPair, similarities } from "./event-questions.js";
import { DEFAULT_THRESHOLDS, screen, weigh } from "./policy.js";
import { CASE } from "./records.js";

/** @import { Evaluation, Figures, Judge, Judgement } from "../shared/types.js" */
/** @import { Reading } from "./types.js" */

/** @typedef {{id: string, memory: string, memSource: string, event: string, evSource: string, expected: string}} Case */
/** @typedef {{screening: Reading, pair: Reading, sim: number}} Observation */

const CLOSING = ["superseded", "contradicted"];
const DOUBTING = [...CLOSING, "needs_review"];
const STANDING = ["confirmed", "unrelated"];

export const PARAMETERS = parametersFor(DEFAULT_THRESHOLDS, {
  stale: { label: "Staleness to close a fact" },
  review: { label: "Staleness to review it" },
  votes: { label: "Votes to close it", max: 4, step: 1 },
  confirms: { label: "Agreement to confirm it" },
  command: { label: "A command from" },
  hypothetical: { label: "A question or idea from" },
  similarity: { label: "Similarity to check a fact" },
});

/** @param {string} verdict */
const lenient = (verdict) => [DOUBTING, STANDING].find((group) => group.includes(verdict))?.[0] ?? verdict;
/** @param {Judgement} judgement */
const isLenientlyRight = ({ expected, got }) => lenient(expected) === lenient(got);
/** @param {Judgement} judgement */
const shouldStand = ({ expected }) => !DOUBTING.includes(expected);
/** @param {Judgement} judgement */
const wasClosed = ({ got }) => CLOSING.includes(got);

/** @type {Judge<Case, Observation>} */
function judge({ memory, event, expected }, { screening, pair, sim }, settings) {
  const limits = { ...DEFAULT_THRESHOLDS, ...settings };
  const { verdict: kind, p } = screen(screening, limits);
  const { verdict, stale, votes } = weigh(pair, limits);
  const pOfKind = { report: p.report, directive: p.command, hypothetical: p.question + p.proposal };
  const isWeighed = kind === "report" && sim >= limits.similarity;
  const got = isWeighed ? verdict : kind === "report" ? "unrelated" : kind;

  /** @type {Judgement["signals"]} */
  const signals = {
    Command: { score: pOfKind.directive, positive: expected === "directive" },
    "Question or proposal": { score: pOfKind.hypothetical, positive: expected === "hypothetical" },
  };
  if (CLOSING.includes(expected) || STANDING.includes(expected)) {
    const positive = CLOSING.includes(expected);
    signals["Staleness, the mean"] = { score: stale, positive };
    for (const { question, signal } of votes) signals[`Staleness by ${question}`] = { score: signal, positive };
  }
  return [
    {
      text: `${memory} → ${event}`,
      expected,
      got,
      correct: got === expected,
      confidence: Math.min(pOfKind[kind], isWeighed ? Math.max(stale, 1 - stale) : 1),
      acted: got !== "needs_review",
      signals,
      groups: { "Expected verdict": expected },
    },
  ];
}

/**
 * One fact closed by mistake outweighs every other error together, and a lenient error all the strict ones.
 * @param {Judgement[]} judgements
 */
function cost(judgements) {
  /** @type {((one: Judgement) => boolean)[]} */
  const tests = [(one) => shouldStand(one) && wasClosed(one), (one) => !isLenientlyRight(one), (one) => !one.correct];
  return tests.reduce((total, test) => total * (judgements.length + 1) + judgements.filter(test).length, 0);
}

/** @type {Figures} */
function figures(judgements) {
  /** @param {Judgement[]} among */
  const closed = (among) => `${among.filter(wasClosed).length} of ${among.length}`;
  return [
    ["Lenient accuracy", share(judgements, isLenientlyRight)],
    ["Sound facts closed", closed(judgements.filter(shouldStand))],
    ["Stale facts closed", closed(judgements.filter(({ expected }) => CLOSING.includes(expected)))],
  ];
}

/** @type {Evaluation[]} */
export const evaluations = [
  {
    id: "verdicts",
    title: "Verdicts",
    about:
      "Each case is a fact, an event and the verdict that it should get. Lenient accuracy counts superseded, " +
      "contradicted and needs review as one, and confirmed and unrelated as another. Fitting first avoids closing " +
      "a sound fact. The built-in cases are fictional and model-labelled.",
    rows: (content) => content.cases,
    readSet(file) {
      const rows = readList(file, "cases");
      const checker = new Checker();
      const cases = rows.map((row, i) => ({ ...row, ...checker.record(row, CASE, `Case ${i + 1}`) }));
      checker.finish(file.name);
      return cases;
    },
    /** Asks about the pair whatever the event's class, so that no threshold can call for a missing answer. */
    async run(/** @type {Case} */ row, models) {
      const fact = { text: row.memory, source: row.memSource };
      const event = { text: row.event, source: row.evSource };
      const [sim] = await similarities(event.text, [fact], models, transientStore());
      return { screening: await readKind(models, event), pair: await readPair(models, fact, event), sim };
    },
    parameters: PARAMETERS,
    judge,
    cost,
    figures,
    confusion: true,
  },
];
