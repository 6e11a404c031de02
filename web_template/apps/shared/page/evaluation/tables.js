/** An evaluation's figures, as tiles and tables. */

import { element, fill } from "../../../../ui/dom.js";
import { percent } from "../../../../ui/format.js";
import { button, modeSwitch, tag } from "../../../../ui/widgets/controls.js";
import { emptyNote, panel, row, stack, table } from "../../../../ui/widgets/layout.js";
import { spellSetting } from "../sliders.js";

/** @import { Summary } from "../../evaluation/index.js" */
/** @import { Judgement, Parameter, Settings } from "../../types.js" */

const CASES_AT_A_TIME = 15;

/** @param {number | null} fraction */
const spell = (fraction) => (fraction === null ? "–" : percent(fraction));

/**
 * @param {Summary} summary
 * @returns {[string, string][]}
 */
function rateFigures({ count, acted, accuracy, coverage, actedAccuracy, figures }) {
  return [
    ["Accuracy", `${spell(accuracy)} of ${count}`],
    ["Coverage (not held)", `${spell(coverage)} of ${count}`],
    ["Accuracy when acting", acted > 0 ? `${spell(actedAccuracy)} of ${acted}` : "no cases"],
    ...figures,
  ];
}

/**
 * @param {Summary} summary
 * @returns {[string, string][]}
 */
export function headline(summary) {
  const areas = summary.aurocs.filter(({ auroc }) => auroc !== null);
  return [
    ...rateFigures(summary),
    ...areas.map(({ name, auroc }) => /** @type {[string, string]} */ ([`AUROC: ${name}`, Number(auroc).toFixed(2)])),
  ];
}

/**
 * @param {Parameter[]} parameters
 * @param {Settings} inForce
 * @param {Settings} fitted
 */
export function thresholdTable(parameters, inForce, fitted) {
  const rows = parameters.map((one) => [
    one.label,
    ...[inForce, fitted].map((set) => spellSetting(one, set[one.name])),
  ]);
  return table(["Threshold", "Now", "Fitted"], rows, "Thresholds", "paired");
}

/**
 * @param {Summary} inForce
 * @param {Summary} fitted
 */
export function comparisonTable(inForce, fitted) {
  const after = new Map(rateFigures(fitted));
  const rows = rateFigures(inForce).map(([label, value]) => [label, value, after.get(label) ?? "–"]);
  return table(["On the test rows", "Now", "Fitted"], rows, "The test rows at both sets of thresholds", "paired");
}

/** @param {Summary} summary */
export function breakdownTables({ breakdowns, confusion }) {
  const panels = breakdowns.map(({ name, groups }) => {
    const rows = groups.map(({ value, count, accuracy, coverage, actedAccuracy }) => [
      value,
      String(count),
      ...[accuracy, coverage, actedAccuracy].map(spell),
    ]);
    const title = `By ${name.toLowerCase()}`;
    return panel({ title }, table(["Group", "Cases", "Accuracy", "Coverage", "When acting"], rows, title));
  });
  if (confusion) {
    const rows = confusion.rows.map(({ expected, counts }) => [
      expected,
      ...counts.map((n, at) => (n > 0 ? tag(String(n), confusion.answers[at] === expected ? "good" : "danger") : "·")),
    ]);
    const head = { title: "Confusion", hint: "A row for each label, and a column for each answer." };
    panels.push(panel(head, table(["Label", ...confusion.answers], rows, head.title)));
  }
  return panels;
}

/** @param {Judgement[]} judgements */
export function casesTable(judgements) {
  const wrong = judgements.filter(({ correct }) => !correct);
  const holder = element("div", { class: "cases" });
  let [listed, limit] = [judgements, 0];
  const more = button({ class: "button secondary" }, "Show more", extend);
  const filters = { all: `All ${judgements.length}`, wrong: `Wrong ${wrong.length}` };
  const filter = modeSwitch("Decisions listed", filters, choose);

  /** @param {string} mode */
  function choose(mode) {
    filter.show(mode);
    [listed, limit] = [mode === "all" ? judgements : wrong, 0];
    extend();
  }

  function extend() {
    limit = Math.max(CASES_AT_A_TIME, limit * 4);
    const rows = listed
      .slice(0, limit)
      .map(({ text, expected, got, correct, confidence, acted }) => [
        tag(correct ? "Right" : "Wrong", correct ? "good" : "danger"),
        text,
        expected,
        got,
        confidence.toFixed(2),
        acted ? "Acted" : "Held",
      ]);
    const headings = ["Result", "Case", "Label", "Answer", "Confidence", "Gate"];
    fill(holder, rows.length > 0 ? table(headings, rows, "Decisions", "wide") : emptyNote("None."));
    more.hidden = listed.length <= limit;
  }

  choose("all");
  return stack(row(filter.element), holder, more);
}
