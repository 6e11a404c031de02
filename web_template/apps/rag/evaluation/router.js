/** Holds the router to labelled questions, from the choice of a knowledge base to the passages served. */

import { parametersFor } from "../../shared/evaluation/fitting.js";
import { readRows } from "../import-files.js";
import { libraryOf } from "../library.js";
import { DEFAULT_THRESHOLDS, explore, NONE, route } from "../router.js";
import { holdEvidence } from "../search.js";
import { knownShares } from "./shares.js";

/** @import { Evaluation, Judgement, Models, Settings } from "../../shared/types.js" */
/** @import { Corpus, QuestionRow } from "../corpus.js" */
/** @import { Check } from "../router.js" */

const NOT_FOUND = "not found";

const PARAMETERS = parametersFor(DEFAULT_THRESHOLDS, {
  skip: { label: "Skip retrieval from", hint: "The probability that no search is needed." },
  lead: { label: "Search one base from", hint: "With a smaller share, the runner-up is searched too." },
  answered: { label: "Answered from", hint: "The probability that the passages hold the answer." },
});

/** @type {Evaluation} */
export const routerEvaluation = {
  id: "router",
  title: "Router",
  about:
    "A row is right if an answerable question is served its evidence from the right base, an unanswerable one is not " +
    'found, or small talk is served nothing. A row has a "question" and a "route", and may have "answerable", ' +
    '"evidence" and "split".',
  rows: (content) => libraryOf(content).corpus.questions,
  readSet: (file, content) => readRows(file, "questions", libraryOf(content).corpus),
  run: observe,
  parameters: PARAMETERS,
  judge: (row, observation, settings) => [score(row, observation, settings)],
  cost: (judgements) => judgements.filter(({ correct }) => !correct).length,
  figures,
  confusion: true,
};

/**
 * @param {QuestionRow} row
 * @param {Models} models
 * @param {Corpus} content
 */
async function observe({ question, route: wanted, answerable, evidence }, models, content) {
  const library = libraryOf(content);
  const exploration = await explore(question, library.routes, await library.index(models), models);
  const inRightBase = exploration.checks.find((check) => check.route === wanted);
  const holdsAnswer = !!inRightBase && answerable && (!evidence || holdEvidence(inRightBase.hits, evidence));
  return { exploration, holdsAnswer };
}

/**
 * @param {QuestionRow} row
 * @param {Awaited<ReturnType<typeof observe>>} observation
 * @param {Settings} settings
 * @returns {Judgement}
 */
function score({ question, route: wanted, answerable }, { exploration, holdsAnswer }, settings) {
  const { outcome, pNone, searched, served } = route(exploration, settings);
  const isSmallTalk = wanted === NONE;
  const check = exploration.checks.find((each) => each.route === wanted);
  let correct = outcome === "not_found";
  if (isSmallTalk) correct = !served;
  else if (answerable) correct = served?.route === wanted && holdsAnswer;
  return {
    text: question,
    expected: isSmallTalk || answerable ? wanted : NOT_FOUND,
    got: served?.route ?? (outcome === "skipped" ? NONE : NOT_FOUND),
    correct,
    confidence: confidenceOf(pNone, searched, served),
    acted: true,
    signals: {
      "Small talk": { score: pNone, positive: isSmallTalk },
      ...(check && { "Answer check": { score: check.answered, positive: holdsAnswer } }),
    },
    groups: { Route: wanted, Kind: isSmallTalk ? "small talk" : answerable ? "answerable" : "unanswerable" },
    rightBase: isSmallTalk ? null : exploration.checks[0].route === wanted,
    checkRight: check ? check.answered >= settings.answered === holdsAnswer : null,
    recalled: check && answerable ? holdsAnswer : null,
    skipped: isSmallTalk ? outcome === "skipped" : null,
  };
}

/**
 * The probability behind the last decision that was taken.
 * @param {number} pNone
 * @param {Check[]} searched
 * @param {Check | null} served
 */
function confidenceOf(pNone, searched, served) {
  if (searched.length === 0) return pNone;
  return served ? served.answered : 1 - Math.max(...searched.map(({ answered }) => answered));
}

/** @param {Judgement[]} judgements */
function figures(judgements) {
  return knownShares(judgements, {
    rightBase: "Right base leads",
    recalled: "Evidence recall",
    checkRight: "Answer check right",
    skipped: "Small talk skipped",
  });
}
