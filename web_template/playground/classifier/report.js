/** A classification as the output panel shows it: the verdict, and a bar for each label or a figure for each value. */

import { element } from "../../ui/dom.js";
import { count, difference, signed } from "../../ui/format.js";
import { foldedBars } from "../../ui/widgets/bars.js";
import { hintLine } from "../../ui/widgets/layout.js";
import { answerHead } from "../decision/answer-card.js";

/** @import { Report } from "../workbench/output-panel.js" */
/** @import { Classification, Meta } from "./types.js" */

/** @typedef {(result: Classification, meta: Meta) => HTMLElement} Card */

// A regression has no top answer, so it agrees when it is within this share of the recording, or of 1.
const AGREEING_VALUE_SHARE = 0.05;

/**
 * @param {Classification} result
 * @param {Classification | undefined} recorded PyTorch's result, when `result` is a live run of one of the examples.
 * @param {Meta} meta
 * @returns {Report}
 */
export function reportOf(result, recorded, meta) {
  const { input_tokens, truncated } = result.usage;
  const lost = meta.truncation_side === "left" ? "beginning" : "end";
  const notice = `Truncated: the model reads ${count(meta.max_len, "token")} at most, so the input's ${lost} was cut.`;
  const [card, match] = meta.problem === "regression" ? [valuesCard, valuesMatch] : [labelsCard, labelsMatch];
  return {
    size: count(input_tokens, "token"),
    body: [...(truncated ? [element("p", { class: "notice warning" }, notice)] : []), card(result, meta)],
    match: recorded && match(result, recorded, meta),
  };
}

/** @param {Classification} result */
const chosenIn = ({ label }) => [label ?? []].flat();

/** @type {Card} */
function labelsCard(result, { labels, problem }) {
  const chosen = chosenIn(result);
  const bars = labels.map((label) => ({ label, fraction: result.scores[label], top: chosen.includes(label) }));
  const [heading, meaning] =
    problem === "multi_label"
      ? ["Labels", "Each label is judged by itself, and applies at 50% or more."]
      : ["Label", `The most likely of ${count(labels.length, "label")}.`];
  return element(
    "article",
    { class: "answer labels" },
    answerHead(heading, chosen.join(", ") || "None applies"),
    hintLine(meaning),
    ...foldedBars(bars, "label"),
  );
}

/** @type {Card} */
function valuesCard({ scores }, { labels, activation }) {
  const scale = activation
    ? `The model's output after a ${activation}, as its own library gives it.`
    : "On the scale that the model was trained to give. It is not a probability.";
  /** @param {string} label `transformers` makes up the name LABEL_0 for an output that has none. */
  const figure = (label) =>
    element(
      "div",
      {},
      element("dt", { dir: "auto" }, labels.length === 1 && label === "LABEL_0" ? "Value" : label),
      element("dd", { class: "verdict" }, signed(String(Number(scores[label].toPrecision(5))))),
    );
  return element(
    "article",
    { class: "answer" },
    element("dl", { class: "values" }, ...labels.map(figure)),
    hintLine(scale),
  );
}

/**
 * @param {Classification} live
 * @param {Classification} recorded
 * @param {Meta} meta
 */
function widestGap(live, recorded, { labels }) {
  return Math.max(...labels.map((label) => Math.abs(live.scores[label] - recorded.scores[label])));
}

/** @type {(live: Classification, recorded: Classification, meta: Meta) => Report["match"]} */
const labelsMatch = (live, recorded, meta) => {
  const [ours, theirs] = [live, recorded].map((result) => JSON.stringify(chosenIn(result).toSorted()));
  const [same, other] =
    meta.problem === "multi_label" ? ["labels match", "labels differ from"] : ["label matches", "label differs from"];
  const gap = difference(widestGap(live, recorded, meta));
  return {
    agrees: ours === theirs,
    text: `The ${ours === theirs ? same : other} PyTorch's recording; worst Δp ${gap}.`,
  };
};

/** @type {typeof labelsMatch} */
const valuesMatch = (live, recorded, meta) => {
  const gap = widestGap(live, recorded, meta);
  const scale = Math.max(1, ...Object.values(recorded.scores).map(Math.abs));
  return {
    agrees: gap <= AGREEING_VALUE_SHARE * scale,
    text: `Differs from PyTorch's recording by ${difference(gap)}.`,
  };
};
