/** The results of a trial: its figures, its fitted thresholds, and every decision. */

import { element, fill } from "../../../../ui/dom.js";
import { count, milliseconds } from "../../../../ui/format.js";
import { modeSwitch } from "../../../../ui/widgets/controls.js";
import { menu } from "../../../../ui/widgets/fields.js";
import { disclosure, emptyNote, figureList, hintLine, panel, stack } from "../../../../ui/widgets/layout.js";
import { DEFAULT_ERROR_CAP, LEAST_ROWS } from "../../evaluation/fitting.js";
import { jsonText } from "../../json.js";
import { createChart } from "../chart.js";
import { downloadButton } from "../import-export.js";
import { breakdownTables, casesTable, comparisonTable, headline, thresholdTable } from "./tables.js";

/** @import { Results, Summary, Trial } from "../../evaluation/index.js" */
/** @import { AppContext, Evaluation } from "../../types.js" */
/** @import { Tuning } from "../thresholds.js" */

/** @typedef {{evaluation: Evaluation, trial: Trial, name: string, model?: object}} Shown */

const ERROR_CAPS_PERCENT = [0, 2, 5, 10, 20, 30];
const MOST_REFUSALS_SHOWN = 20;
const SOUND_ROWS = 100;
const ROUGH = `With under ${SOUND_ROWS} rows in a split, these are rough: a few other rows would move them.`;
const NOT_RUN =
  "No results yet. The model answers each row once. Thresholds are then fitted on one part of the set and tested on " +
  "the other, since those of one model do not suit the next.";

/**
 * @param {AppContext} context
 * @param {Tuning} tuning
 */
export function createReport(context, tuning) {
  /** @type {{shown: Shown, results: Results} | null} */
  let current = null;
  /** @type {"all" | "test"} */
  let scope = "all";

  const scopeSwitch = modeSwitch("Rows and thresholds", { all: "All rows", test: "Test rows, fitted" }, (asked) => {
    scope = asked;
    drawScope();
  });
  const caps = ERROR_CAPS_PERCENT.map((cap) => /** @type {[string, string]} */ ([String(cap / 100), `${cap}%`]));
  const errorCap = menu({ id: "error-cap", label: "Errors allowed" }, caps, context.guard(recompute));
  errorCap.select.value = String(DEFAULT_ERROR_CAP);
  const apply = context.button({ id: "evaluation-apply", class: "button primary" }, "", applyFitted);
  const save = downloadButton({ id: "evaluation-download", label: "Download", name: "evaluation.json" }, () =>
    jsonText({ ...current?.results, set: current?.shown.name, model: current?.shown.model }),
  );
  const chart = createChart("Accuracy against coverage");
  const groups = element("div", { id: "evaluation-groups" });
  const [figures, fitting, cases] = ["figures", "fitting", "cases"].map((name) =>
    element("div", { id: `evaluation-${name}`, class: "stack" }),
  );
  const curveHint = "Decisions are taken most confident first. Further right, the app acts on more of them unasked.";
  const body = stack(
    panel({ title: "Results", actions: [scopeSwitch.element, save] }, figures),
    element(
      "div",
      { class: "flowing" },
      panel({ title: "Coverage against accuracy", hint: curveHint }, chart.element),
      panel({ title: "Fitted thresholds", actions: [errorCap.element] }, fitting, apply),
      groups,
    ),
    panel({ title: "Every decision" }, cases),
  );
  const empty = emptyNote(NOT_RUN);

  /** @param {Shown | null} shown */
  function show(shown) {
    current = shown && { shown, results: resultsOf(shown) };
    body.hidden = !current;
    empty.hidden = Boolean(current);
    if (!current) for (const part of [figures, fitting, groups, cases]) fill(part);
    drawFitting();
    drawScope();
  }

  function recompute() {
    show(current?.shown ?? null);
  }

  /** @param {Shown} shown */
  function resultsOf({ evaluation, trial }) {
    return trial.results({ settings: tuning.inForce(evaluation.id), errorCap: Number(errorCap.select.value) });
  }

  function applyFitted() {
    if (!current?.results.fitted) return;
    tuning.apply(current.shown.evaluation.id, current.results.fitted.thresholds);
    recompute();
  }

  function drawFitting() {
    if (!current) return;
    const { evaluation } = current.shown;
    const { fitted, inForce, rows } = current.results;
    errorCap.element.hidden = !fitted || fitted.errorCap === null;
    apply.hidden = !fitted || !tuning.isTaken(evaluation.id);
    if (!fitted) {
      const lacking = `Fitting needs ${LEAST_ROWS} rows in each split. There are ${rows.fit} to fit on and ${rows.test} to test on.`;
      fill(fitting, emptyNote(evaluation.parameters.length === 0 ? "There is no threshold to fit here." : lacking));
      return;
    }
    const inUse = Object.entries(fitted.thresholds).every(([name, value]) => inForce.thresholds[name] === value);
    apply.textContent = inUse ? "In use in the app" : "Use in the app";
    apply.ariaDisabled = String(inUse);
    const aim = fitted.errorCap === null ? "" : " for the most coverage within the errors allowed";
    const method = `Fitted on ${count(rows.fit, "row")}${aim}, and tested on the other ${rows.test}.`;
    const missed = fitted.errorCap !== null && (fitted.fit.actedAccuracy ?? 0) < 1 - fitted.errorCap - 1e-9;
    fill(
      fitting,
      hintLine(method),
      Math.min(rows.fit, rows.test) < SOUND_ROWS && hintLine(ROUGH),
      missed && element("p", { class: "notice warning" }, "No thresholds were found that act with so few errors."),
      thresholdTable(evaluation.parameters, inForce.thresholds, fitted.thresholds),
      comparisonTable(inForce.test, fitted.test),
    );
  }

  function drawScope() {
    if (!current) return;
    const { fitted, inForce, refused, msPerRow, rows } = current.results;
    const tested = scope === "test" ? fitted : null;
    const summary = tested?.test ?? inForce.all;
    scopeSwitch.show(scope);
    scopeSwitch.element.hidden = !fitted;
    const basis = tested
      ? `${count(rows.test, "test row")}, at thresholds fitted on the others.`
      : `${count(rows.fit + rows.test, "row")}, at the thresholds now in the app.`;
    const { median, p95 } = msPerRow;
    const time = median && p95 ? ` A row took ${milliseconds(median)} (median), and ${milliseconds(p95)} at p95.` : "";
    fill(figures, hintLine(basis + time), figureList(headline(summary)), refusalList(refused));
    drawCurve(summary);
    fill(groups, ...breakdownTables(summary));
    const { trial } = current.shown;
    fill(cases, casesTable(tested ? trial.judge(tested.thresholds, "test") : trial.judge(inForce.thresholds)));
  }

  /** @param {Summary} summary */
  function drawCurve({ curve, coverage, actedAccuracy }) {
    const points = curve.map((point) => [point.coverage, point.accuracy]);
    const now = coverage && actedAccuracy !== null ? [[coverage, actedAccuracy]] : [];
    chart.draw({
      series: [
        { label: "By confidence", tone: "accent", points, dots: points.length === 1 },
        { label: "At these thresholds", tone: "warning", points: now, dots: true },
      ],
      x: { title: "Coverage", min: 0, max: 1, percent: true },
      y: { title: "Accuracy", min: 0, max: 1, percent: true },
    });
  }

  return { element: element("div", {}, empty, body), show };
}

/** @param {Results["refused"]} refused */
function refusalList(refused) {
  if (refused.length === 0) return null;
  const lines = refused.slice(0, MOST_REFUSALS_SHOWN).map(({ id, refusal }) => `${id}: ${refusal}`);
  const reasons = element("p", { class: "problem" }, lines.join("\n"));
  return disclosure(`Left out of the figures: ${count(refused.length, "row")} that could not be run`, reasons);
}
