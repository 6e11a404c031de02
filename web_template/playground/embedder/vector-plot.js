/** A look at embeddings: each as a strip with a bar for every dimension, and the first one's numbers. */

import { element, svg } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { hintLine, summaryLine } from "../../ui/widgets/layout.js";

/** @param {[name: string, vector: number[]][]} named All are drawn to one scale. */
export function vectorPlot(named) {
  const [[firstName, first]] = named;
  const peak = Math.max(...named.flatMap(([, vector]) => vector).map(Math.abs));
  const facts = `${count(first.length, "dimension")} · length ${Math.hypot(...first).toFixed(3)}`;
  const numbers = `[${first.map((value) => Number(value.toPrecision(5))).join(", ")}]`;
  return element(
    "section",
    { class: "vectors" },
    element("header", { class: "spread" }, element("h3", {}, "The vector"), hintLine(facts)),
    ...named.map(([name, vector]) =>
      element("figure", {}, element("figcaption", { class: "hint" }, name), strip(name, vector, peak)),
    ),
    hintLine(`One bar for each dimension, from −${peak.toPrecision(2)} to ${peak.toPrecision(2)}.`),
    element(
      "details",
      {},
      summaryLine(`The ${firstName.toLowerCase()}'s numbers`),
      element("code", { tabindex: 0 }, numbers),
    ),
  );
}

/**
 * @param {string} name
 * @param {number[]} vector
 * @param {number} peak
 */
function strip(name, vector, peak) {
  const d = vector.map((value, i) => `M${i} 0v${(-value / (peak || 1)).toFixed(3)}h1V0z`).join("");
  const scale = { viewBox: `0 -1 ${vector.length} 2`, preserveAspectRatio: "none" };
  const label = `${name}: a bar for each of ${count(vector.length, "dimension")}`;
  return svg("svg", { ...scale, role: "img", "aria-label": label }, svg("path", { d }));
}
