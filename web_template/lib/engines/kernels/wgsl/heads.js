/** Reading and writing the heads of an attention, in vectors of four that are padded with zeros. */

import { PAST } from "../plan.js";
import { isMultipleOfFour } from "./operands.js";
import { each, float, list } from "./text.js";

/** @import { AttentionStep, Rotation, Rows } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

// Finite, so that the difference of two is 0.
export const HIDDEN = "-1e30";

/** @type {(step: AttentionStep) => Kernel["work"]} At most. */
export const workOf = (step) => (rows, sizes) => 2 * rows * (rows + sizes[PAST]) * step.columns;

/** @param {AttentionStep} step */
export function headSizes({ columns, heads, shared_heads }) {
  const width = columns / heads;
  return { width, vectors: Math.ceil(width / 4), sharing: heads / shared_heads };
}

/**
 * `query`, `key` and `value`, each of a token, a query's head and a vector; `put` for the result; and `keep`, which
 * adds a new token to the cache. Keys count from the start of the cache, and queries from its end.
 * @param {Shader} shader
 * @param {AttentionStep} step
 */
export function headAccess(shader, step) {
  const { width, vectors, sharing } = headSizes(step);
  const { queries, keys, values, rotation, cache, target } = step;
  const signature = "(token: u32, head: u32, vector: u32)";
  const kept = cache === null ? null : shader.array(cache, "vec4f", true);
  /** @type {(token: string, part: number) => string} */
  const keptAt = (token, part) =>
    `${kept}[((${token} * 2 + ${part}) * ${step.shared_heads} + head / ${sharing}) * ${vectors} + vector]`;
  /** @type {(name: string, part: number) => string} */
  const withCache = (
    name,
    part,
  ) => `${kept ? `fn old_${name}${signature} -> vec4f { return ${keptAt("token", part)}; }` : ""}
fn ${name}${signature} -> vec4f {
  ${kept ? `if (token < past()) { return old_${name}(token, head, vector); }` : ""}
  return new_${name}(token - past(), head / ${sharing}, vector);
}`;
  const keep = `if (head % ${sharing} == 0) {
    ${keptAt("(past() + token)", 0)} = new_key(token, head / ${sharing}, vector);
    ${keptAt("(past() + token)", 1)} = new_value(token, head / ${sharing}, vector);
  }`;
  return `
fn queryCount() -> u32 { return ${shader.index(step.rows)}; }
fn past() -> u32 { return ${kept ? shader.index(["size", PAST]) : "0"}; }
fn new_query${signature} -> vec4f { ${reading(shader, queries, width, rotation)} }
fn new_key${signature} -> vec4f { ${reading(shader, keys, width, rotation)} }
fn new_value${signature} -> vec4f { ${reading(shader, values, width, null)} }
fn query${signature} -> vec4f { return new_query(token, head, vector) * ${float(step.scale)}; }
${withCache("key", 0)}
${withCache("value", 1)}
fn keep${signature} { ${kept ? keep : ""} }
fn put(token: u32, head: u32, vector: u32, result: vec4f) {
  let column = head * ${width} + vector * 4;
  ${each(4, (i) => `if (vector * 4 + ${i} < ${width}) { ${shader.store(target, "token", `column + ${i}`, `result[${i}]`)} }`)}
}`;
}

/** @type {(shader: Shader, rows: Rows, width: number, rotation: Rotation | null) => string} */
function reading(shader, rows, width, rotation) {
  const half = width / 2;
  const start = `let start = ${shader.address(rows, "token", `head * ${width}`)};`;
  const isAligned = [rows.offset, rows.stride, width].every(isMultipleOfFour);
  /** @param {string} vector */
  const whole = (vector) => shader.read(rows.memory, "vec4f", `start / 4 + ${vector}`);
  const places = `let at = min(vector * 4 + vec4u(0, 1, 2, 3), vec4u(${width - 1}));`;
  /** @param {string} at */
  const singly = (at) => `vec4f(${list(4, (i) => shader.load(rows.memory, `start + ${at}[${i}]`))})`;
  const own = isAligned ? whole("vector") : singly("at");
  /** @param {string} result */
  const padded = (result) =>
    width % 4 ? `select(vec4f(), ${result}, vector * 4 + vec4u(0, 1, 2, 3) < vec4u(${width}))` : result;
  if (!rotation) return `${start} ${places} return ${padded(own)};`;

  const { cos, sin, positions, interleaved } = rotation;
  const inVectors = isAligned && !interleaved && half % 4 === 0;
  /** @param {number} table */
  const angles = (table) =>
    inVectors
      ? shader.read(table, "vec4f", `${shader.start(table, 4)} + position * ${half / 4} + vector % ${half / 4}`)
      : `vec4f(${list(4, (i) => shader.load(table, `position * ${half} + pair[${i}]`))})`;
  const neighbours = () => (inVectors ? whole(`(vector + ${half / 4}) % ${half / 2}`) : singly("across"));
  return `${start} ${places}
  let position = ${positions === null ? "past() + token" : shader.loadIndex(positions, "token")};
  let pair = ${interleaved ? "at / 2" : `at % ${half}`};
  let across = (at + ${half}) % ${width};
  let own = ${own};
  let other = ${interleaved ? "own.yxwz" : neighbours()};
  let sign = ${interleaved ? "vec4f(-1, 1, -1, 1)" : `select(vec4f(1), vec4f(-1), at < vec4u(${half}))`};
  return ${padded(`own * ${angles(cos)} + other * sign * ${angles(sin)}`)};`;
}
