/** Attention with a running softmax, over only the keys that a query may see. No matrix of scores exists. */

import { PAST } from "../plan.js";
import { SPAN_QUERIES } from "../spans.js";
import { headAccess, headSizes } from "./heads.js";
import { each, entry, joining, list } from "./text.js";

/** @import { AttentionStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

// Finite, so that the difference of two is 0.
const HIDDEN = "-1e30";
const LONE_THREADS = 256;

/** @type {(step: AttentionStep) => Kernel["work"]} At most. */
const workOf = (step) => (rows, sizes) => 2 * rows * (rows + sizes[PAST]) * step.columns;

/**
 * Several queries of one head a workgroup. A thread has four of them, and first one key and then one vector of values.
 * @param {Shader} shader
 * @param {AttentionStep} step
 * @param {number} spansFeed Where the run's feeds have the spans of this step's mask.
 * @returns {Kernel}
 */
export function attention(shader, step, spansFeed) {
  const { vectors } = headSizes(step);
  // As many as fit in 16 kB.
  const keys = vectors <= 16 ? 32 : vectors <= 32 ? 16 : 8;
  const [queries, quads] = [keys / 2, keys / 8];
  const [threads, owned] = [quads * keys, Math.ceil(vectors / keys)];
  const share = Math.ceil((keys * vectors) / threads);
  /** @type {(name: string, first: string) => string} */
  const fetch = (name, first) =>
    each(share, (i) => `${name}${i} = ${name}(min(${first} + (t + ${i * threads}) / ${vectors}, span.y - 1), head, (t + ${i * threads}) % ${vectors});`);
  /** @param {string} name */
  const stage = (name) =>
    each(share, (i) => `{ let at = t + ${i * threads}; if (at < ${keys * vectors}) { staged[at + at / ${vectors}] = ${name}${i}; } }`);
  /** @type {(write: (j: number, vector: string) => string) => string} */
  const eachOwned = (write) =>
    each(owned, (j) => `if (lane + ${j * keys} < ${vectors}) { ${write(j, `lane + ${j * keys}`)} }`);
  const body = `${headAccess(shader, step)}
${step.mask ? maskRules(shader, step, spansFeed, quads) : causalRules(queries)}
var<workgroup> asked: array<vec4f, ${queries * vectors}>;
var<workgroup> staged: array<vec4f, ${keys * (vectors + 1)}>;
var<workgroup> scores: array<vec4f, ${threads}>;
${entry(threads)}
  let head = group.x;
  let top = group.y * ${queries};
  let quad = t / ${keys} % ${quads};
  let lane = t % ${keys};
  let span = spanFrom(top);
  ${each(share, (i) => `var key${i}: vec4f; var value${i}: vec4f;`)}
  ${fetch("key", "span.x")}
  for (var at = t; at < ${queries * vectors}; at += ${threads}) {
    let token = top + at / ${vectors};
    asked[at] = query(min(token, queryCount() - 1), head, at % ${vectors});
    if (token < queryCount()) { keep(token, head, at % ${vectors}); }
  }
  let tokens = top + quad * 4 + vec4u(0, 1, 2, 3);
  let marks = marksOf(min(tokens, vec4u(queryCount() - 1)));
  var highest = vec4f(${HIDDEN});
  var total = vec4f();
  ${each(owned, (j) => `var sums${j} = mat4x4f();`)}
  for (var first = span.x; first < span.y; first += ${keys}) {
    ${stage("key")}
    ${fetch("value", "first")}
    let isSeen = sees(marks, min(first + lane, span.y - 1)) & vec4(first + lane < span.y);
    workgroupBarrier();
    var score = vec4f();
    for (var vector = 0u; vector < ${vectors}; vector++) {
      score += staged[lane * ${vectors + 1} + vector] * mat4x4f(${list(4, (i) => `asked[(quad * 4 + ${i}) * ${vectors} + vector]`)});
    }
    score = select(vec4f(${HIDDEN}), score, isSeen);
    scores[t] = score;
    workgroupBarrier();
    ${stage("value")}
    if (first + ${keys} < span.y) { ${fetch("key", `first + ${keys}`)} }
    var higher = highest;
    for (var at = 0u; at < ${keys}; at++) { higher = max(higher, scores[quad * ${keys} + at]); }
    workgroupBarrier();
    scores[t] = select(vec4f(), exp(score - higher), isSeen);
    let shrink = exp(highest - higher);
    highest = higher;
    total *= shrink;
    ${each(owned, (j) => each(4, (i) => `sums${j}[${i}] *= shrink[${i}];`))}
    workgroupBarrier();
    if (lane < ${vectors}) {
      for (var at = 0u; at < ${keys}; at++) {
        let share = scores[quad * ${keys} + at];
        total += share;
        ${eachOwned((j, vector) => `let given = staged[at * ${vectors + 1} + ${vector}]; ${each(4, (i) => `sums${j}[${i}] += share[${i}] * given;`)}`)}
      }
    }
    workgroupBarrier();
  }
  ${eachOwned((j, vector) => each(4, (i) => `if (tokens[${i}] < queryCount()) { put(tokens[${i}], head, ${vector}, sums${j}[${i}] / total[${i}]); }`))}
}`;
  return { body, groups: (rows) => [step.heads, Math.ceil(rows / queries)], work: workOf(step) };
}

/** @param {number} queries */
const causalRules = (queries) => `
fn marksOf(tokens: vec4u) -> vec4u { return past() + tokens; }
fn sees(marks: vec4u, key: u32) -> vec4<bool> { return vec4u(key) <= marks; }
fn spanFrom(top: u32) -> vec2u { return vec2u(0, past() + min(top + ${queries}, queryCount())); }`;

/** @type {(shader: Shader, step: AttentionStep, spansFeed: number, quads: number) => string} */
function maskRules(shader, step, spansFeed, quads) {
  const { segments, groups, positions, radius, askers } = /** @type {NonNullable<AttentionStep["mask"]>} */ (step.mask);
  /** @type {(feed: number | null, token: string) => string} */
  const mark = (feed, token) => (feed === null ? "0" : `i32(${shader.loadIndex(feed, token)})`);
  const feeds = [segments, groups, positions];
  const spans = `${shader.array(segments)}[${shader.feedStart(spansFeed)} + 2 * min(top / ${SPAN_QUERIES} + quad, (queryCount() - 1) / ${SPAN_QUERIES})`;
  return `
fn marksOf(queries: vec4u) -> array<vec4i, 3> {
  let tokens = ${askers === null ? "queries" : `vec4u(${list(4, (i) => shader.loadIndex(askers, `queries[${i}]`))})`};
  return array(${feeds.map((feed) => `vec4i(${list(4, (i) => mark(feed, `tokens[${i}]`))})`)});
}
fn sees(marks: array<vec4i, 3>, key: u32) -> vec4<bool> {
  let group = vec4i(${mark(groups, "key")});
  return (marks[0] == vec4i(${mark(segments, "key")}))
    & ((marks[1] == group) | (marks[1] == vec4i()) | (group == vec4i()))
    & (abs(marks[2] - ${mark(positions, "key")}) <= vec4i(i32(${shader.parameter(radius)})));
}
fn spanFrom(top: u32) -> vec2u {
  var span = vec2u(~0u, 0);
  for (var quad = 0u; quad < ${quads}; quad++) { span = vec2u(min(span.x, ${spans}]), max(span.y, ${spans} + 1])); }
  return span;
}`;
}

/**
 * One query of one head a workgroup, for a decoder's single new token. Its threads divide the cache among them.
 * @type {(shader: Shader, step: AttentionStep) => Kernel}
 */
export function loneAttention(shader, step) {
  const { vectors, sharing } = headSizes(step);
  const [threads, slices] = [LONE_THREADS, Math.floor(LONE_THREADS / vectors)];
  const turns = Math.ceil(threads / slices);
  /**
   * Its reads are written out and have no branches, so that they overlap.
   * @type {(origin: "old_" | "", from: string, end: string) => string}
   */
  const attendTo = (origin, from, end) => `for (var first = ${from}; first < ${end}; first += ${threads}) {
    var score = ${HIDDEN};
    if (first + t < ${end}) {
      score = 0.0;
      ${origin ? each(vectors, (v) => `score += dot(asked[${v}], old_key(first + t, head, ${v}));`) : `for (var v = 0u; v < ${vectors}; v++) { score += dot(asked[v], new_key(first + t - past(), head / ${sharing}, v)); }`}
    }
    let higher = max(highest, largest(score, t));
    shares[t] = exp(score - higher);
    let shrink = exp(highest - higher);
    highest = higher;
    total *= shrink;
    sum *= shrink;
    workgroupBarrier();
    for (var start = t / ${vectors}; start < min(${threads}, ${end} - first); start += ${(origin ? Math.min(turns, 8) : 1) * slices}) {
      ${each(origin ? Math.min(turns, 8) : 1, (i) => `{
        let at = start + ${i * slices};
        let share = select(0, shares[at % ${threads}], at < ${threads});
        total += share;
        sum += share * ${origin}value(min(first + at, ${end} - 1), head, t % ${vectors});
      }`)}
    }
    workgroupBarrier();
  }`;
  const body = `${headAccess(shader, step)}
${joining("largest", { threads, type: "f32", join: (a, b) => `max(${a}, ${b})` })}
var<workgroup> asked: array<vec4f, ${vectors}>;
var<workgroup> shares: array<f32, ${threads}>;
var<workgroup> sums: array<vec4f, ${threads}>;
${entry(threads)}
  let head = group.x;
  let token = group.y;
  let end = past() + token + 1;
  if (t < ${vectors}) { asked[t] = query(token, head, t); keep(token, head, t); }
  workgroupBarrier();
  var highest = ${HIDDEN};
  var total = 0.0;
  var sum = vec4f();
  ${attendTo("", "past()", "end")}
  ${attendTo("old_", "0u", "past()")}
  sums[t] = sum;
  shares[t] = total;
  workgroupBarrier();
  if (t < ${vectors}) {
    for (var slice = 1u; slice < ${slices}; slice++) { sum += sums[slice * ${vectors} + t]; total += shares[slice * ${vectors} + t]; }
    put(token, head, t, sum / total);
  }
}`;
  return { body, groups: (rows) => [step.heads, rows], work: workOf(step) };
}
