/** The table of the parity gate's verdicts. */

import { byId, element, fill, setText } from "../ui/dom.js";
import { BACKEND_NAMES, closeness, count, difference, percent } from "../ui/format.js";
import { tag } from "../ui/widgets/controls.js";

/** @import { Verdict } from "../lib/types.js" */

/** @typedef {NonNullable<Verdict["metrics"]>} Metrics */

/**
 * How the verdicts on one kind of output are shown.
 * @typedef {object} Measure
 * @property {string} meaning
 * @property {string[]} columns
 * @property {(metrics: Metrics) => (string | Node)[][]} cells
 */

const SUBJECT_COLUMNS = ["Variant", "Backend", "Status", "Cases"];

/** @type {Measure} */
const PROBABILITIES = {
  meaning: "Δp is the difference between their probabilities.",
  columns: ["Top answer", "Mean Δp", "Worst Δp"],
  cells: ({ agreement = 0, decisions, mean_dp = 0, worst_dp = 0 }) => [
    [`${percent(agreement)} agree`, aside(`of ${count(decisions, "decision")}`)],
    [difference(mean_dp)],
    [difference(worst_dp)],
  ],
};

/** @type {Measure} */
const VALUES = {
  meaning: "The error is the difference between their values.",
  columns: ["Relative error", "Mean error", "Worst error"],
  cells: ({ values, relative_errors }) =>
    [relative_errors.values, values?.mean_diff, values?.worst_diff].map((error) => [
      error === undefined ? "–" : difference(error),
    ]),
};

/** @type {Measure} */
const EMBEDDINGS = {
  meaning: "A cosine of 1 between their vectors means that both point the same way.",
  columns: ["Nearest text", "Mean cosine", "Worst cosine"],
  cells: ({ agreement = 0, embeddings }) => [
    embeddings?.ranked ? [`${percent(agreement)} agree`, aside(`of ${count(embeddings.ranked, "text")}`)] : ["–"],
    [closeness(embeddings?.mean_cosine ?? 0)],
    [closeness(embeddings?.worst_cosine ?? 0)],
  ],
};

/** @type {[label: string, applies: (verdict: Verdict) => boolean, meaning: string][]} */
const CAVEATS = [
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

/** @param {Verdict[]} verdicts */
function measureOf(verdicts) {
  if (verdicts.some(({ metrics }) => metrics?.embeddings)) return EMBEDDINGS;
  return verdicts.some(({ metrics }) => metrics?.values) ? VALUES : PROBABILITIES;
}

/** @param {Verdict[]} verdicts */
export function showProof(verdicts) {
  const measure = measureOf(verdicts);
  setText(byId("proof-measure"), verdicts.some(({ metrics }) => metrics) ? measure.meaning : "");
  if (verdicts.length === 0) {
    const text = "No parity gate has run on this site, so nothing here shows that its answers match PyTorch's.";
    fill(byId("verdicts"), element("p", { class: "notice warning" }, text));
    return;
  }
  const columns = [...SUBJECT_COLUMNS, ...measure.columns];
  const head = element("tr", {}, ...columns.map((name) => element("th", { scope: "col", class: "hint" }, name)));
  const table = element(
    "table",
    {},
    element("thead", {}, head),
    ...verdicts.map((verdict) => rowGroup(verdict, measure)),
  );
  const legends = CAVEATS.filter(([, applies]) => verdicts.some(applies)).map(([label, , meaning]) =>
    element("p", { class: "hint legend" }, tag(label, "warning"), meaning),
  );
  fill(byId("verdicts"), element("div", { class: "panel" }, table), ...legends);
}

/**
 * @param {Verdict} verdict
 * @param {Measure} measure
 */
function rowGroup(verdict, measure) {
  const columns = [...SUBJECT_COLUMNS, ...measure.columns];
  const { metrics, status } = verdict;
  const tone = /** @type {const} */ ({ passed: "good", failed: "danger", "not run": "neutral" })[status];
  const subject = [
    [
      element("strong", {}, verdict.variant),
      aside(`${verdict.compute} compute${verdict.weights === "expanded" ? ", expanded" : ""}`),
    ],
    [
      BACKEND_NAMES[verdict.backend],
      verdict.backend === "webgpu" && aside([verdict.engine, verdict.adapter].filter(Boolean).join(", ")),
    ],
    [tag(status, tone), ...CAVEATS.map(([label, applies]) => applies(verdict) && tag(label, "warning"))],
  ];
  const figures = metrics && [
    [`${verdict.cases.toLocaleString("en")} of ${verdict.cases_total.toLocaleString("en")}`],
    ...measure.cells(metrics),
  ];
  const cells = [...subject, ...(figures ?? [])].map((children, column) =>
    element("td", { "data-column": columns[column] }, ...children),
  );
  /** @param {number} colspan */
  const reason = (colspan) => element("td", { class: "reason hint", colspan }, ...withCode(verdict.reason));
  return element(
    "tbody",
    { "data-status": status },
    element("tr", {}, ...cells, !figures && reason(columns.length - cells.length)),
    figures && verdict.reason !== "" && element("tr", {}, reason(columns.length)),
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
