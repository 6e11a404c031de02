/** A look at embeddings: each as a strip with a bar for every dimension, and the first one's numbers. */

import { element } from "../../ui/dom.js";
import { count } from "../../ui/format.js";

const SVG = "http://www.w3.org/2000/svg";

/** @param {[name: string, vector: number[]][]} named All are drawn to one scale. */
export function vectorPlot(named) {
  const [[firstName, first]] = named;
  const peak = Math.max(...named.flatMap(([, vector]) => vector).map(Math.abs));
  const facts = `${count(first.length, "dimension")} · length ${Math.hypot(...first).toFixed(3)}`;
  const numbers = `[${first.map((value) => Number(value.toPrecision(5))).join(", ")}]`;
  return element(
    "section",
    { class: "vectors" },
    element("header", { class: "spread" }, element("h3", {}, "The vector"), element("p", { class: "hint" }, facts)),
    ...named.map(([name, vector]) =>
      element("figure", {}, element("figcaption", { class: "hint" }, name), strip(name, vector, peak)),
    ),
    element(
      "p",
      { class: "hint" },
      `One bar for each dimension, from −${peak.toPrecision(2)} to ${peak.toPrecision(2)}.`,
    ),
    element(
      "details",
      {},
      element("summary", {}, element("span", {}, `The ${firstName.toLowerCase()}'s numbers`)),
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
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", vector.map((value, i) => `M${i} 0v${(-value / (peak || 1)).toFixed(3)}h1V0z`).join(""));
  const svg = document.createElementNS(SVG, "svg");
  const attributes = {
    viewBox: `0 -1 ${vector.length} 2`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${name}: a bar for each of ${count(vector.length, "dimension")}`,
  };
  for (const [attribute, value] of Object.entries(attributes)) svg.setAttribute(attribute, value);
  svg.append(path);
  return svg;
}
