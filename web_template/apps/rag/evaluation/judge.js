/** Holds the judge to labelled claims. Each way of asking has its own evaluation, since it needs its own thresholds. */

import { parametersFor } from "../../shared/evaluation/fitting.js";
import { share } from "../../shared/evaluation/metrics.js";
import { readRows } from "../import-files.js";
import { DEFAULT_THRESHOLDS, gate, judge, PRESET_NAMES } from "../judge.js";
import { libraryOf } from "../library.js";
import { holdEvidence } from "../search.js";
import { knownShares } from "./shares.js";

/** @import { Evaluation, Figures, Judgement, Models, Settings } from "../../shared/types.js" */
/** @import { ClaimRow, Corpus } from "../corpus.js" */
/** @import { Preset } from "../judge.js" */

const PARAMETERS = parametersFor(DEFAULT_THRESHOLDS, {
  support: { label: "Supported from", hint: "The probability at which the verdict turns.", min: 0.05, max: 0.95 },
  confidence: { label: "Confidence needed", hint: "With less, the claim is held for a person." },
});

/**
 * @param {Preset} preset
 * @returns {Evaluation}
 */
export const judgeEvaluation = (preset) => ({
  id: `judge-${preset}`,
  kind: "claims",
  title: `Judge: ${PRESET_NAMES[preset].toLowerCase()}`,
  about:
    "A verdict is right if it is on the label's side of supported. The gate acts unless it says HOLD. A row has a " +
    '"claim" and a "label", and may have "docId" or "text", "evidence", "kind" and "split".',
  rows: (content) => libraryOf(content).corpus.claims,
  readSet: (file, content) => readRows(file, "claims", libraryOf(content).corpus),
  run: (row, models, content) => observe(row, preset, models, content),
  parameters: PARAMETERS,
  judge: (row, observation, settings) => [score(row, observation, settings)],
  figures,
  confusion: true,
});

/**
 * @param {ClaimRow} row
 * @param {Preset} preset
 * @param {Models} models
 * @param {Corpus} content
 */
async function observe({ claim, docId, text, evidence }, preset, models, content) {
  const library = libraryOf(content);
  const { k } = library.options;
  const { answers, hits } = await judge(claim, await library.index(models, { docId, text }), models, { preset, k });
  const everywhere = evidence && !text ? await (await library.index(models)).search(claim, models, { k }) : null;
  return {
    answers,
    dataset: docId ? library.documents({ docId })[0].dataset : null,
    recalled: evidence ? holdEvidence(hits, evidence) : null,
    recalledEverywhere: evidence && everywhere ? holdEvidence(everywhere, evidence) : null,
  };
}

/**
 * @param {ClaimRow} row
 * @param {Awaited<ReturnType<typeof observe>>} observation
 * @param {Settings} settings
 * @returns {Judgement}
 */
function score({ claim, label, kind }, { answers, dataset, recalled, recalledEverywhere }, settings) {
  const { action, verdict, supported, p, confidence } = gate({ answers }, settings);
  const positive = label === "supported";
  return {
    text: claim,
    expected: positive ? label : "not_supported",
    got: supported ? verdict : "not_supported",
    correct: supported === positive,
    confidence,
    acted: action !== "HOLD",
    signals: { "p(supported)": { score: p, positive } },
    groups: { ...(dataset && { "Knowledge base": dataset }), ...(kind && { Kind: kind }) },
    reasonRight: isReason(label) && isReason(verdict) ? label === verdict : null,
    recalled,
    recalledEverywhere,
  };
}

/** @param {string} label */
const isReason = (label) => label === "contradicted" || label === "not_mentioned";

/** @type {Figures} */
function figures(judgements) {
  const sides = ["supported", "not_supported"].map((side) => judgements.filter(({ expected }) => expected === side));
  const recalls = sides.map((side) => side.filter(({ correct }) => correct).length / side.length);
  const balanced = (recalls[0] + recalls[1]) / 2;
  return [
    ["Balanced accuracy", Number.isNaN(balanced) ? "no cases" : `${(100 * balanced).toFixed(1)}%`],
    ["False verification", share(sides[1], ({ correct }) => !correct)],
    ["Unsupported, yet AUTO", share(sides[1], ({ correct, acted }) => acted && !correct)],
    ...knownShares(judgements, {
      reasonRight: "Right reason for refusing",
      recalled: "Evidence recall",
      recalledEverywhere: "Recall over all documents",
    }),
  ];
}
