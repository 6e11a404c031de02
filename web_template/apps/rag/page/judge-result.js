/** A judged claim: the gate's action, where its probability lies between BLOCK and AUTO, and the evidence. */

import { element, fill } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { hintLine, stack } from "../../../ui/widgets/layout.js";
import { probabilitiesOf } from "../../shared/ask-model.js";
import { inspectExchange, probabilityBars } from "../../shared/page/model-answers.js";
import { gate, heldBetween } from "../judge.js";
import { createOutcome, heading } from "./result-head.js";

/** @import { AppContext, Settings } from "../../shared/types.js" */
/** @import { Judgment } from "../judge.js" */

const TONES = /** @type {const} */ ({ BLOCK: "danger", HOLD: "warning", AUTO: "good" });

/** @type {Record<string, string>} */
const FINDINGS = {
  supported: "the evidence supports the claim",
  not_supported: "the evidence does not support the claim",
  contradicted: "the evidence contradicts the claim",
  not_mentioned: "the evidence does not mention this",
};

/**
 * @param {Judgment} judgment
 * @param {HTMLElement} evidence
 * @param {Settings} thresholds Kept up to date by their sliders.
 * @param {AppContext} context
 * @returns {import("./query-form.js").Result}
 */
export function createVerdict(judgment, evidence, thresholds, context) {
  const outcome = createOutcome(judgment.claim, [judgment]);
  const gauge = element("div", { class: "gauge" });
  const options = Object.entries(probabilitiesOf(judgment.answers.verdict));
  const root = stack(
    ...outcome.elements,
    gauge,
    probabilityBars(Object.fromEntries(options.map(([label, p]) => [label.replace("_", " "), p]))),
    heading("The evidence that it read"),
    evidence,
    inspectExchange(judgment, { context }),
  );

  function regate() {
    const { action, verdict, p, confidence } = gate(judgment, thresholds);
    const finding = FINDINGS[verdict];
    const held = `Left for a person. It may be that ${finding}, but the model is not sure enough.`;
    root.dataset.action = action;
    outcome.show(action, TONES[action], action === "HOLD" ? held : `The model finds that ${finding}.`);
    const figures = `Confidence is ${confidence.toFixed(2)}, and the gate needs ${thresholds.confidence.toFixed(2)}.`;
    const caption = hintLine(`The mark is at the probability of support, ${percent(p)}. ${figures}`);
    fill(gauge, zones(p, heldBetween(thresholds)), caption);
  }

  return { element: root, regate };
}

/**
 * @param {number} p
 * @param {[low: number, high: number]} held
 */
function zones(p, [low, high]) {
  const widths = { BLOCK: low, HOLD: high - low, AUTO: 1 - high };
  const parts = Object.entries(widths).map(([action, width]) => {
    const zone = element("span", { class: Reflect.get(TONES, action) }, width > 0.14 && action);
    zone.style.setProperty("flex-basis", `${100 * width}%`);
    return zone;
  });
  const scale = element("div", { class: "zones", "aria-hidden": "true" }, ...parts);
  scale.style.setProperty("--at", String(p));
  return scale;
}
