/** Line charts in the page's colours. */

import { element } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import * as library from "../../../vendor/chart.js";

/** @typedef {"accent" | "good" | "warning" | "danger" | "recorded" | "muted"} Tone */
/** @typedef {{title?: string, min?: number, max?: number, percent?: boolean}} Axis */

/** @typedef {{label: string, tone?: Tone, points: number[][], dots?: boolean}} Series */

/**
 * @typedef {object} ChartSpec
 * @property {Series[]} series
 * @property {Axis} [x]
 * @property {Axis} [y]
 * @property {boolean} [stacked]
 * @property {number} [marker] Where an upright rule is drawn.
 */

const { Chart, ...parts } = library;
Chart.register(...Object.values(parts));
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

/** @type {Tone[]} */
const TONES = ["accent", "warning", "danger", "recorded", "good", "muted"];

const IN_PERCENT = { callback: (/** @type {number} */ value) => `${Number((100 * value).toFixed(1))}%` };

/** @param {string} name */
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// The tones are dark enough for text, and areas of them need to be told apart.
/** @param {Tone} tone */
const colourOf = (tone) => themed(`chart-${tone}`) || themed(tone);

/** @param {string} label */
export function createChart(label) {
  const canvas = element("canvas", { role: "img", "aria-label": label });
  /** @type {{chart: InstanceType<typeof Chart>, spec: ChartSpec} | undefined} */
  let drawn;

  const marker = {
    id: "marker",
    /** @param {InstanceType<typeof Chart>} chart */
    afterDatasetsDraw({ ctx, chartArea, scales }) {
      if (drawn?.spec.marker === undefined) return;
      ctx.save();
      ctx.fillStyle = themed("text");
      ctx.fillRect(scales.x.getPixelForValue(drawn.spec.marker) - 1, chartArea.top, 2, chartArea.height);
      ctx.restore();
    },
  };

  /** @param {ChartSpec} spec */
  function draw(spec) {
    const settings = { data: dataOf(spec), options: optionsOf(spec) };
    drawn = { spec, chart: drawn?.chart ?? new Chart(canvas, { type: "line", plugins: [marker], ...settings }) };
    Object.assign(drawn.chart, settings).update();
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawn && draw(drawn.spec));
  return { element: element("div", { class: "chart" }, canvas), draw };
}

/**
 * @param {ChartSpec} spec
 * @returns {any}
 */
function dataOf({ series, stacked }) {
  const datasets = series.map(({ label, tone, points, dots }, at) => {
    const colour = colourOf(tone ?? TONES[at % TONES.length]);
    const common = { label, borderColor: colour, backgroundColor: colour };
    const area = stacked && { fill: at === 0 ? "origin" : "-1", backgroundColor: `${colour}99` };
    const line = { borderWidth: 2, showLine: !dots, pointRadius: dots ? 6 : 0, order: dots ? 0 : 1, clip: 8 };
    return { ...common, ...line, ...area, data: points.map(([x, y]) => ({ x, y })) };
  });
  return { datasets };
}

/**
 * @param {ChartSpec} spec
 * @returns {any}
 */
function optionsOf({ series, x = {}, y = {}, stacked = false }) {
  const color = themed("muted");
  /** @type {(axis: Axis, value: number) => string} */
  const spell = (axis, value) => (axis.percent ? percent(value) : String(Number(value.toFixed(3))));
  /** @param {Axis} axis */
  const scale = (axis) => ({
    type: "linear",
    min: axis.min,
    max: axis.max,
    title: { display: Boolean(axis.title), text: axis.title, color },
    ticks: { color, maxRotation: 0, maxTicksLimit: 8, ...(axis.percent && IN_PERCENT) },
    grid: { color: themed("track") },
    border: { color: themed("line") },
  });
  const callbacks = {
    label: (/** @type {any} */ { dataset, parsed }) => `${dataset.label}: ${spell(y, parsed.y)}`,
    title: (/** @type {any[]} */ [{ parsed }]) => `${x.title ?? ""} ${spell(x, parsed.x)}`,
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    locale: "en",
    interaction: { mode: "nearest", axis: "x", intersect: false },
    scales: { x: scale(x), y: { ...scale(y), stacked } },
    plugins: {
      legend: { display: series.length > 1, position: "bottom", labels: { color, boxWidth: 10, boxHeight: 10 } },
      tooltip: { callbacks },
    },
  };
}
