/** The table of the parity gate's verdicts. */

import { tag } from "./controls.js";
import { byId, element, fill } from "./dom.js";
import { BACKEND_NAMES, count, difference, percent } from "./wording.js";

/** @import { Verdict } from "../lib/types.js" */

const COLUMNS = ["Variant", "Ran on", "Status", "Cases", "Top answer", "Mean Δp", "Worst Δp"];

/** @param {Verdict[]} verdicts */
export function showProof(verdicts) {
  if (verdicts.length === 0) {
    const text = "No parity gate has run on this site, so nothing here shows that its answers match PyTorch's.";
    fill(byId("verdicts"), element("p", { class: "notice warning" }, text));
    return;
  }
  const head = element("tr", {}, ...COLUMNS.map((name) => element("th", { scope: "col" }, name)));
  const table = element("table", {}, element("thead", {}, head), ...verdicts.map(rowGroup));
  fill(
    byId("verdicts"),
    element("div", { class: "panel" }, table),
    verdicts.some((verdict) => verdict.cut) &&
      legend("cut", "A graph cut to a few layers was judged, not the whole model."),
    verdicts.some((verdict) => verdict.emulated) &&
      legend("emulated", "The fp16 arithmetic was emulated on a CPU, not run on a GPU."),
  );
}

/**
 * @param {string} label
 * @param {string} meaning
 */
function legend(label, meaning) {
  return element("p", { class: "hint legend" }, tag(label, "warning"), meaning);
}

/** @param {Verdict} verdict */
function rowGroup(verdict) {
  const { metrics, status } = verdict;
  const tone = /** @type {const} */ ({ passed: "good", failed: "danger", "not run": "neutral" })[status];
  const cells = [
    [element("strong", {}, verdict.variant), aside(`${verdict.compute} compute`)],
    [BACKEND_NAMES[verdict.backend], verdict.adapter !== null && aside(verdict.adapter)],
    [tag(status, tone), verdict.cut && tag("cut", "warning"), verdict.emulated && tag("emulated", "warning")],
    [`${verdict.cases.toLocaleString("en")} of ${verdict.cases_total.toLocaleString("en")}`],
    metrics ? [`${percent(metrics.agreement)} agree`, aside(`of ${count(metrics.decisions, "decision")}`)] : null,
    metrics ? [difference(metrics.mean_dp)] : null,
    metrics ? [difference(metrics.worst_dp)] : null,
  ];
  const row = cells.map((children, column) =>
    element("td", { "data-column": COLUMNS[column], class: !children && "blank" }, ...(children ?? ["–"])),
  );
  return element(
    "tbody",
    { "data-status": status },
    element("tr", {}, ...row),
    verdict.reason !== "" &&
      element("tr", { class: "reason" }, element("td", { colspan: COLUMNS.length }, verdict.reason)),
  );
}

/** @param {string} text */
function aside(text) {
  return element("small", {}, text);
}
