/** Attention with a running softmax, over only the keys that a query may see. No matrix of scores exists. */

import { SPAN_QUERIES } from "../spans.js";
import { HIDDEN, headAccess, headSizes, workOf } from "./heads.js";
import { each, entry, list, range } from "./text.js";

/** @import { AttentionStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

const LEADERS = 4;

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
  // Narrow heads leave threads to spare, which divide the keys among them.
  const across = Math.min(2 ** Math.ceil(Math.log2(vectors)), keys);
  const slices = keys / across;
  const share = Math.ceil((keys * vectors) / threads);
  /** @type {(name: string, first: string) => string} */
  const fetch = (name, first) =>
    each(
      share,
      (i) =>
        `${name}${i} = ${name}(min(${first} + (t + ${i * threads}) / ${vectors}, span.y - 1), head, (t + ${i * threads}) % ${vectors});`,
    );
  /** @param {string} name */
  const stage = (name) =>
    each(
      share,
      (i) =>
        `{ let at = t + ${i * threads}; if (at < ${keys * vectors}) { staged[at + at / ${vectors}] = ${name}${i}; } }`,
    );
  /** @type {(write: (j: number, vector: string) => string) => string} */
  const eachOwned = (write) =>
    each(owned, (j) => `if (own + ${j * keys} < ${vectors}) { ${write(j, `own + ${j * keys}`)} }`);
  /** @param {string} sum */
  const joinSlices = (sum) => `
  scores[t] = ${sum};
  workgroupBarrier();
  if (lane == own) { ${each(slices - 1, (i) => `${sum} += scores[t + ${(i + 1) * across}];`)} }
  workgroupBarrier();`;
  const body = `${headAccess(shader, step)}
${step.mask ? maskRules(shader, step, spansFeed, quads) : causalRules(queries)}
var<workgroup> asked: array<vec4f, ${queries * vectors}>;
var<workgroup> staged: array<vec4f, ${keys * (vectors + 1)}>;
var<workgroup> scores: array<vec4f, ${threads}>;
var<workgroup> highs: array<vec4f, ${quads * LEADERS}>;
${entry(threads)}
  let head = group.x;
  let top = group.y * ${queries};
  let quad = t / ${keys} % ${quads};
  let lane = t % ${keys};
  let own = lane % ${across};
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
      let given = staged[lane * ${vectors + 1} + vector];
      let asking = transpose(mat4x4f(${list(4, (i) => `asked[(quad * 4 + ${i}) * ${vectors} + vector]`)}));
      ${each(4, (k) => `score = fma(vec4f(given[${k}]), asking[${k}], score);`)}
    }
    score = select(vec4f(${HIDDEN}), score, isSeen);
    scores[t] = score;
    workgroupBarrier();
    ${stage("value")}
    if (first + ${keys} < span.y) { ${fetch("key", `first + ${keys}`)} }
    var higher = highest;
    if (t < ${quads * LEADERS}) {
      var high = vec4f(${HIDDEN});
      ${each(keys / LEADERS, (i) => `high = max(high, scores[t * ${keys / LEADERS} + (t + ${i}) % ${keys / LEADERS}]);`)}
      highs[t] = high;
    }
    workgroupBarrier();
    ${each(LEADERS, (i) => `higher = max(higher, highs[quad * ${LEADERS} + ${i}]);`)}
    scores[t] = select(vec4f(), exp(score - higher), isSeen);
    let shrink = exp(highest - higher);
    highest = higher;
    total *= shrink;
    ${each(owned, (j) => each(4, (i) => `sums${j}[${i}] *= shrink[${i}];`))}
    workgroupBarrier();
    if (own < ${vectors}) {
      for (var turn = 0u; turn < ${across}; turn++) {
        let at = turn * ${slices} + lane / ${across};
        let share = scores[quad * ${keys} + at];
        total += share;
        ${eachOwned((j, vector) => `let given = staged[at * ${vectors + 1} + ${vector}]; ${each(4, (i) => `sums${j}[${i}] += share[${i}] * given;`)}`)}
      }
    }
    workgroupBarrier();
  }
  ${slices > 1 ? ["total", ...range(4).map((i) => `sums0[${i}]`)].map(joinSlices).join("") : ""}
  if (lane == own) {
    ${eachOwned((j, vector) => each(4, (i) => `if (tokens[${i}] < queryCount()) { put(tokens[${i}], head, ${vector}, sums${j}[${i}] / total[${i}]); }`))}
  }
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
