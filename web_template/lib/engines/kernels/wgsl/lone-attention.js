/** Attention for a decoder's single new token: a workgroup has one query of one head, and its threads divide the cache. */

import { HIDDEN, headAccess, headSizes, workOf } from "./heads.js";
import { each, entry, joining } from "./text.js";

/** @import { AttentionStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

const THREADS = 256;
const VALUES_AT_ONCE = 8;

/** @type {(shader: Shader, step: AttentionStep) => Kernel} */
export function loneAttention(shader, step) {
  const { vectors, sharing } = headSizes(step);
  const slices = Math.floor(THREADS / vectors);

  /** @type {(from: string, end: string, score: string, value: string, atOnce: number) => string} */
  const attendTo = (from, end, score, value, atOnce) => `
  for (var first = ${from}; first < ${end}; first += ${THREADS}) {
    var score = ${HIDDEN};
    if (first + t < ${end}) { score = 0.0; ${score} }
    let higher = max(highest, largest(score, t));
    shares[t] = exp(score - higher);
    let shrink = exp(highest - higher);
    highest = higher;
    total *= shrink;
    sum *= shrink;
    workgroupBarrier();
    for (var start = t / ${vectors}; start < min(${THREADS}, ${end} - first); start += ${atOnce * slices}) {
      ${each(atOnce, (i) => addValue(`start + ${i * slices}`, end, value))}
    }
    workgroupBarrier();
  }`;
  /** @type {(at: string, end: string, value: string) => string} */
  const addValue = (at, end, value) => `{
        let share = select(0, shares[(${at}) % ${THREADS}], ${at} < ${THREADS});
        total += share;
        sum += share * ${value}(min(first + ${at}, ${end} - 1), head, t % ${vectors});
      }`;
  const newScore = `for (var v = 0u; v < ${vectors}; v++) {
      score += dot(asked[v], new_key(first + t - past(), head / ${sharing}, v));
    }`;
  // The cache's reads are written out and have no branches, so that they overlap.
  const oldScore = each(vectors, (v) => `score += dot(asked[${v}], old_key(first + t, head, ${v}));`);

  const body = `${headAccess(shader, step)}
${joining("largest", { threads: THREADS, type: "f32", join: (a, b) => `max(${a}, ${b})` })}
var<workgroup> asked: array<vec4f, ${vectors}>;
var<workgroup> shares: array<f32, ${THREADS}>;
var<workgroup> sums: array<vec4f, ${THREADS}>;
${entry(THREADS)}
  let head = group.x;
  let token = group.y;
  if (t < ${vectors}) { asked[t] = query(token, head, t); keep(token, head, t); }
  workgroupBarrier();
  var highest = ${HIDDEN};
  var total = 0.0;
  var sum = vec4f();
  ${attendTo("past()", "past() + token + 1", newScore, "value", 1)}
  ${attendTo("0u", "past()", oldScore, "old_value", VALUES_AT_ONCE)}
  sums[t] = sum;
  shares[t] = total;
  workgroupBarrier();
  if (t < ${vectors}) {
    for (var at = t + ${vectors}; at < ${slices * vectors}; at += ${vectors}) { sum += sums[at]; total += shares[at]; }
    put(token, head, t, sum / total);
  }
}`;
  return { body, groups: (rows) => [step.heads, rows], work: workOf(step) };
}
