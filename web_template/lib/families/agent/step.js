/** One step: from the backbone's hidden rows to a route, a tool and its arguments. */

import { argmax, round4 } from "../decision/probability.js";
import { ground } from "./arguments/grounding.js";
import { canonicalCall, characters } from "./transcript.js";
import { dot, softmax } from "./vectors.js";

/** @import { Catalogue } from "./catalogue.js" */
/** @import { Passage } from "./transcript.js" */
/** @import { Span } from "./arguments/filling.js" */
/** @import { Heads } from "./heads.js" */
/** @import { Step } from "./planner.js" */

/**
 * Told of each choice among scores, for a trace.
 * @typedef {(name: string, scores: number[], how?: {sharpness?: number, withLogits?: boolean}) => void} Observer
 */

/**
 * @typedef {object} Situation
 * @property {Passage[]} passages
 * @property {Float32Array} hidden A row for each byte of the transcript.
 * @property {Float64Array} features The last row.
 * @property {Span[]} usedBefore
 * @property {Observer} [observe]
 */

// Tools have cosines, not probabilities. The gate sharpens them, so that a lead of 0.10 is a cosine gap near 0.01.
const TOOL_SHARPNESS = 20;
const TOOLS_REPORTED = 5;

/** @type {(start: number, stop: number) => number[]} */
const range = (start, stop) => Array.from({ length: stop - start }, (_, offset) => start + offset);

/**
 * The head chooses among the bytes of the prompt and the results, and ends in the passage where it began.
 * @param {Situation} situation
 * @param {Float64Array[] | undefined} vectors
 * @param {string} label
 * @returns {Span | null}
 */
function point({ passages, hidden, observe }, vectors, label) {
  const positions = passages.flatMap(({ start, stop }) => range(start, stop));
  if (!vectors || positions.length === 0) return null;
  /** @type {(name: string, vector: Float64Array, among: number[]) => number} */
  const choose = (name, vector, among) => {
    const scores = among.map((position) => dot(vector, hidden, position * vector.length));
    // Unscaled products in the hundreds, so their probabilities are compared and their logits are not.
    observe?.(`${label} ${name}`, scores, { withLogits: false });
    return among[argmax(scores)];
  };
  const first = choose("start", vectors[0], positions);
  const source = passages.findIndex(({ stop }) => first < stop);
  const last = choose(`end from ${first}`, vectors[1], range(first, passages[source].stop));
  return { source, ...characters(passages[source], first, last) };
}

/**
 * @param {Situation} situation
 * @param {Heads} heads
 * @param {Catalogue} catalogue
 * @returns {Step}
 */
export function decideStep(situation, heads, { tools, vectors }) {
  const { passages, features, usedBefore, observe } = situation;
  const routeLogits = heads.routeLogits(features);
  const route = argmax(routeLogits);
  const scores = heads.toolScores(features, vectors);
  const ranked = range(0, tools.length).sort((a, b) => scores[b] - scores[a]);
  /** @type {Step} */
  const abstention = {
    route: heads.routes[route],
    tool: null,
    arguments: {},
    missing: [],
    call: null,
    spans: {},
    routes: Object.fromEntries(softmax(routeLogits).map((p, index) => [heads.routes[index], round4(p)])),
    tools: ranked.slice(0, TOOLS_REPORTED).map((row) => ({ name: tools[row].name, score: round4(scores[row]) })),
  };
  if (route === heads.noTool) return abstention;

  observe?.("tool", scores, { sharpness: TOOL_SHARPNESS });
  const tool = tools[ranked[0]];
  /** @type {Map<string, Span | null>} */
  const pointed = new Map();
  /** @param {string} name */
  const pointOnce = (name) => {
    if (!pointed.has(name)) pointed.set(name, point(situation, heads.pointerVectors(name), `${tool.name}.${name}`));
    return pointed.get(name) ?? null;
  };
  const texts = passages.map(({ text }) => text);
  const { values, found, missing } = ground(tool, texts, pointOnce, usedBefore);
  return {
    ...abstention,
    tool: tool.name,
    arguments: values,
    missing,
    call: missing.length > 0 ? null : canonicalCall(tool.name, values),
    spans: Object.fromEntries([...found].flatMap(([name, { span, by }]) => (span ? [[name, { ...span, by }]] : []))),
  };
}
