/** The table of the gates' verdicts. */

import { areOnePath } from "../../lib/site/choices.js";
import { element } from "../../ui/dom.js";
import { BACKEND_NAMES, count } from "../../ui/format.js";
import { tag } from "../../ui/widgets/controls.js";
import { differencesOf, figuresOf } from "./figures.js";
import { placeOf } from "./visitor.js";

/** @import { PathName, Verdict } from "../../lib/types.js" */
/** @import { Measure } from "./figures.js" */

const SUBJECT_COLUMNS = ["Variant", "Backend", "Status", "Cases run"];
const TONES = /** @type {const} */ ({ passed: "good", failed: "danger", "not run": "neutral" });

/** @type {[label: string, applies: (verdict: Verdict) => boolean, meaning: string][]} */
const CAVEATS = [
  [
    "differed",
    ({ status, metrics, cases }) => status === "passed" && !!metrics && differencesOf(metrics, cases).length > 0,
    "Some answers were not PyTorch's. The gate allows that only where PyTorch's own choice was a near tie.",
  ],
  [
    "sampled",
    ({ status, cases, cases_total }) => status === "passed" && cases < cases_total,
    "Only the number of cases shown was run there, not all of them.",
  ],
  ["cut", ({ cut }) => cut, "A graph cut to a few layers was judged, not the whole model."],
  ["emulated", ({ emulated }) => emulated, "The fp16 arithmetic was emulated on a CPU, not run on a GPU."],
  [
    "ONNX",
    ({ reference }) => reference === "onnx",
    "The source had no PyTorch weights. Where this page says PyTorch, read its own fp32 ONNX graph.",
  ],
];

/**
 * @param {Verdict[]} verdicts
 * @param {Measure} measure
 * @param {PathName | null} taken The visitor's.
 */
export function verdictTable(verdicts, measure, taken) {
  const columns = [...SUBJECT_COLUMNS, ...measure.columns];
  const head = element("tr", {}, ...columns.map((name) => element("th", { scope: "col", class: "hint" }, name)));
  const groups = verdicts.map((verdict) => rowGroup(verdict, measure, !!taken && areOnePath(taken, verdict)));
  const legends = CAVEATS.filter(([, applies]) => verdicts.some(applies)).map(([label, , meaning]) =>
    element("p", { class: "hint legend" }, tag(label, "warning"), meaning),
  );
  return [element("div", { class: "panel" }, element("table", {}, element("thead", {}, head), ...groups)), ...legends];
}

/**
 * @param {Verdict} verdict
 * @param {Measure} measure
 * @param {boolean} isTaken
 */
function rowGroup(verdict, measure, isTaken) {
  const columns = [...SUBJECT_COLUMNS, ...measure.columns];
  const { metrics, status, backend } = verdict;
  const gpu = backend === "webgpu" && [verdict.engine, verdict.software_adapter ? "software GPU" : verdict.adapter];
  const subject = [
    [
      element("strong", {}, verdict.variant),
      isTaken && tag("your path", "accent"),
      aside(`${verdict.compute} compute${verdict.weights === "expanded" ? ", expanded" : ""}`),
    ],
    [BACKEND_NAMES[backend], aside([placeOf(verdict), ...(gpu || [])].filter(Boolean).join(", "))],
    [tag(status, TONES[status]), ...CAVEATS.map(([label, applies]) => applies(verdict) && tag(label, "warning"))],
  ];
  const figures = metrics ? figuresOf(metrics, verdict.limits) : [];
  const measured = metrics && [
    [casesRun(verdict), aside(count(metrics.decisions, "decision"))],
    ...measure.columns.map((column) => {
      const figure = figures.find(({ name }) => name === column);
      return figure ? [figure.text, aside(figure.limit || "no limit")] : ["–"];
    }),
  ];
  const cells = [...subject, ...(measured ?? [])].map((children, column) =>
    element("td", { "data-column": columns[column] }, ...children),
  );
  const remarks = [
    verdict.reason && metrics ? `${verdict.reason}.` : verdict.reason,
    ...(metrics ? differencesOf(metrics, verdict.cases) : []),
    ...figures
      .filter(({ name }) => !columns.includes(name))
      .map(({ name, text, limit }) => `${name} ${text} (${limit}).`),
  ].filter(Boolean);
  /** @param {number} colspan */
  const remark = (colspan) => element("td", { class: "reason hint", colspan }, ...withCode(remarks.join(" ")));
  return element(
    "tbody",
    { "data-status": status, "aria-current": isTaken && "true" },
    element("tr", {}, ...cells, !measured && remark(columns.length - cells.length)),
    measured && remarks.length > 0 && element("tr", {}, remark(columns.length)),
  );
}

/** @param {Verdict} verdict A count that read "48 of 48" would be taken for the answers that agreed. */
function casesRun({ cases, cases_total, shortest_first }) {
  const total = cases_total.toLocaleString("en");
  if (cases === cases_total) return `all ${total}`;
  return `${shortest_first ? "the shortest " : ""}${cases.toLocaleString("en")} of ${total}`;
}

/** @param {string} text In which commands stand between backticks. */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 === 1 ? element("code", {}, piece) : piece));
}

/** @param {string} text */
function aside(text) {
  return element("small", {}, text);
}
