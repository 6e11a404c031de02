/** The table of the parity gate's verdicts. */

import { tag } from "./controls.js";
import { byId, element, fill } from "./dom.js";
import { BACKEND_NAMES, count, difference, percent } from "./wording.js";

/** @import { Verdict } from "../lib/types.js" */

const COLUMNS = ["Variant", "Backend", "Status", "Cases", "Top answer", "Mean Δp", "Worst Δp"];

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
  const subject = [
    [element("strong", {}, verdict.variant), aside(`${verdict.compute} compute`)],
    [BACKEND_NAMES[verdict.backend], verdict.adapter !== null && aside(verdict.adapter)],
    [tag(status, tone), verdict.cut && tag("cut", "warning"), verdict.emulated && tag("emulated", "warning")],
  ];
  const figures = metrics && [
    [`${verdict.cases.toLocaleString("en")} of ${verdict.cases_total.toLocaleString("en")}`],
    [`${percent(metrics.agreement)} agree`, aside(`of ${count(metrics.decisions, "decision")}`)],
    [difference(metrics.mean_dp)],
    [difference(metrics.worst_dp)],
  ];
  const cells = [...subject, ...(figures ?? [])].map((children, column) =>
    element("td", { "data-column": COLUMNS[column] }, ...children),
  );
  /** @param {number} colspan */
  const reason = (colspan) => element("td", { class: "reason", colspan }, ...withCode(verdict.reason));
  return element(
    "tbody",
    { "data-status": status },
    element("tr", {}, ...cells, !figures && reason(COLUMNS.length - cells.length)),
    figures && verdict.reason !== "" && element("tr", {}, reason(COLUMNS.length)),
  );
}

/** @param {string} text In which commands stand between backticks. */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 === 1 ? element("code", {}, piece) : piece));
}

/** @param {string} text */
function aside(text) {
  return element("small", {}, text);
}
