/** A result as the output panel shows it: the passages from nearest to farthest, and then the vectors. */

import { sum } from "../../lib/families/decision/probability.js";
import { cosine } from "../../lib/tabship.js";
import { element } from "../../ui/dom.js";
import { closeness, count, signed } from "../../ui/format.js";
import { track } from "../../ui/widgets/bars.js";
import { tag } from "../../ui/widgets/controls.js";
import { vectorPlot } from "./vector-plot.js";

/** @import { Meta, Request, Result } from "./types.js" */
/** @typedef {{index: number, score: number}} Ranked */

// Rounding may swap two passages whose cosines lie this close.
const NEAR_TIE = 0.02;
const LEAST_AGREEING_COSINE = 0.99;

/**
 * sentence-transformers' measures. It negates a distance, so that higher is always nearer.
 * @type {Readonly<Record<NonNullable<Meta["similarity"]>, {name: string, of: (a: number[], b: number[]) => number}>>}
 */
const MEASURES = Object.freeze({
  cosine: { name: "cosine", of: cosine },
  dot: { name: "dot product", of: (a, b) => sum(a.map((x, i) => x * b[i])) },
  euclidean: { name: "negated Euclidean distance", of: (a, b) => -Math.sqrt(sum(a.map((x, i) => (x - b[i]) ** 2))) },
  manhattan: { name: "negated Manhattan distance", of: (a, b) => -sum(a.map((x, i) => Math.abs(x - b[i]))) },
});

/** @param {Meta} meta */
const measureOf = ({ similarity = "cosine" }) => MEASURES[similarity];

/**
 * @param {Request} request
 * @param {Result} result
 * @param {Result | undefined} recorded PyTorch's result, when `result` is a live run of one of the examples.
 * @param {Meta} meta
 * @returns {import("../workbench/output-panel.js").Report}
 */
export function reportOf(request, result, recorded, meta) {
  const all = [result.query, ...result.passages];
  const tokens = all.reduce((total, { usage }) => total + usage.input_tokens, 0);
  const cut = all.filter(({ usage }) => usage.truncated).length;
  const ranking = rank(result, meta);
  const { name } = measureOf(meta);
  const which = cut === 1 && result.query.usage.truncated ? "the query" : count(cut, "text");
  const notice = `Truncated: the model reads ${count(meta.max_len, "token")} at most, which cut ${which}.`;
  /** @type {[string, number[]][]} */
  const nearest = ranking.slice(0, 1).map(({ index }) => ["Nearest passage", result.passages[index].embedding]);
  const scale = scaleOf(scoresOf(result, meta), meta);
  const rows = ranking.map((ranked) => row(ranked, name, scale, request, result));
  return {
    size: `${count(all.length, "text")}, ${count(tokens, "token")}`,
    body: [
      ...(cut > 0 ? [element("p", { class: "notice warning" }, notice)] : []),
      rows.length > 0
        ? element("ol", { class: "ranking", "aria-label": `Passages, by ${name} with the query` }, ...rows)
        : element("p", { class: "unranked hint" }, `Add passages to rank them by their ${name} with the query.`),
      vectorPlot([["Query", result.query.embedding], ...nearest]),
    ],
    match: recorded && match(result, recorded, meta),
  };
}

/**
 * @param {Result} result
 * @param {Meta} meta
 */
const scoresOf = ({ query, passages }, meta) =>
  passages.map(({ embedding }) => measureOf(meta).of(query.embedding, embedding));

/**
 * Only a cosine has a range of its own.
 * @param {number[]} scores
 * @param {Meta} meta
 */
const scaleOf = (scores, meta) => (measureOf(meta) === MEASURES.cosine ? 1 : Math.max(0, ...scores.map(Math.abs)) || 1);

/**
 * @param {Result} result
 * @param {Meta} meta
 * @returns {Ranked[]}
 */
function rank(result, meta) {
  return scoresOf(result, meta)
    .map((score, index) => ({ index, score }))
    .sort((a, b) => b.score - a.score);
}

/**
 * @param {Ranked} ranked
 * @param {string} measure
 * @param {number} scale
 * @param {Request} request
 * @param {Result} result
 */
function row({ index, score }, measure, scale, request, result) {
  return element(
    "li",
    {},
    element("p", { class: "passage", dir: "auto" }, request.passages[index]),
    element("span", { class: "amount", title: `The ${measure} with the query` }, signed(score.toFixed(3))),
    track(Math.max(0, score) / scale),
    result.passages[index].usage.truncated && tag("Truncated", "warning"),
  );
}

/**
 * @param {Result} live
 * @param {Result} recorded
 * @param {Meta} meta
 */
function match(live, recorded, meta) {
  const [ours, theirs] = [live, recorded].map(({ query, passages }) => [query, ...passages]);
  const lowest = Math.min(...ours.map(({ embedding }, i) => cosine(embedding, theirs[i].embedding)));
  const scores = scoresOf(recorded, meta);
  const inLiveOrder = rank(live, meta).map(({ index }) => scores[index] / scaleOf(scores, meta));
  const widestSwap = Math.max(0, ...inLiveOrder.map((score, i) => Math.max(...inLiveOrder.slice(i)) - score));
  const verb = widestSwap > NEAR_TIE ? "differs from" : "matches";
  const ties = widestSwap > 0 && widestSwap <= NEAR_TIE ? " but for near ties" : "";
  const text =
    scores.length > 1
      ? `The order ${verb} PyTorch's recording${ties}; worst cosine ${closeness(lowest)}.`
      : `Worst cosine with PyTorch's recording: ${closeness(lowest)}.`;
  return { agrees: widestSwap <= NEAR_TIE && lowest >= LEAST_AGREEING_COSINE, text };
}
