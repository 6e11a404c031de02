/** Marks, in the prompt or in a tool's result, the words from which arguments were taken. */

import { element } from "../../ui/dom.js";

/** @import { Step } from "./types.js" */

/**
 * @typedef {object} Highlight
 * @property {number} step The index of the step whose argument this is.
 * @property {string} argument
 * @property {string} label
 * @property {number} hue Which of view.css's colours it has.
 * @property {number} source 0 is the prompt, and n the result of step n.
 * @property {number} start
 * @property {number} end
 * @property {string} by
 */

const HUES = 4;

/**
 * @param {Step[]} steps
 * @returns {Highlight[]}
 */
export function highlightsOf(steps) {
  return steps
    .flatMap(({ spans }, step) => Object.entries(spans).map(([argument, span]) => ({ ...span, step, argument })))
    .map((found, index) => ({
      ...found,
      label: steps.length > 1 ? `${found.step + 1} ${found.argument}` : found.argument,
      hue: index % HUES,
    }));
}

/**
 * Spans may overlap, so the text is cut at every edge and each piece is wrapped once for each span that covers it.
 * Labels are drawn by CSS, which leaves the text itself as it was typed.
 * @param {string} text
 * @param {Highlight[]} highlights
 * @returns {(Node | string)[]}
 */
export function highlighted(text, highlights) {
  const edges = [...new Set([0, text.length, ...highlights.flatMap(({ start, end }) => [start, end])])];
  edges.sort((a, b) => a - b);
  const narrowestFirst = highlights.toSorted((a, b) => a.end - a.start - (b.end - b.start));
  return edges.slice(1).map((end, index) => {
    const start = edges[index];
    /** @type {Node | string} */
    let piece = text.slice(start, end);
    for (const span of narrowestFirst.filter((span) => span.start <= start && end <= span.end)) {
      const attributes = { "data-hue": span.hue, "data-step": span.step + 1, "data-argument": span.argument };
      piece = element("mark", { ...attributes, "data-label": span.end === end && span.label }, piece);
    }
    return piece;
  });
}
