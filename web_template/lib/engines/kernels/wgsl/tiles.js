/** What the forms of a product share: how a workgroup's threads divide its tile, and how each adds to its sums. */

import { each, list } from "./text.js";

/**
 * @typedef {object} Tile Every count is a power of 2.
 * @property {[threads: number, each: number]} rows
 * @property {[threads: number, each: number]} columns Each has a multiple of 4.
 * @property {number} slices How many threads share the depth.
 * @property {number} [staged] The vectors of depth that are decoded into workgroup memory at a time, for all its threads.
 *   Without it each thread reads its own, which waits less and reads more.
 */

/**
 * @typedef {object} Traits What a kernel's main part needs to know of its step.
 * @property {boolean} byColumn Neighbours in the matrix's memory differ in column, and not in depth.
 * @property {number} halves
 * @property {boolean} isNormed
 * @property {number} batch How many results a thread finishes at a time, so that their reads overlap.
 */

/** @param {Tile} tile */
export function sizesOf({ rows, columns, slices }) {
  return { height: rows[0] * rows[1], width: columns[0] * columns[1], threads: rows[0] * columns[0] * slices };
}

/**
 * A thread's row `i` is `y + i * threads`, and likewise for its columns, which it holds four to a vector.
 * @type {(tile: Tile, write: (name: string, i: number, j: number) => string) => string}
 */
export const eachSum = ({ rows, columns }, write) =>
  each(rows[1], (i) => each(columns[1] / 4, (j) => write(`sum${i}_${j}`, i, j)));

/** @type {(tile: Tile, input: (i: number) => string, weights: (j: number) => string) => string} One vector's worth. */
export function multiplyAndAdd({ rows, columns }, input, weights) {
  const quads = columns[1] / 4;
  /** @type {(i: number, k: number) => string} */
  const add = (i, k) => each(quads, (j) => `sum${i}_${j} = fma(vec4f(x${i}[${k}]), w${j}[${k}], sum${i}_${j});`);
  return `
    ${each(quads, (j) => `let w${j} = transpose(mat4x4f(${list(4, (n) => weights(4 * j + n))}));`)}
    ${each(rows[1], (i) => `let x${i} = ${input(i)}; ${each(4, (k) => add(i, k))}`)}`;
}

/** @type {(tile: Tile, parts: number) => string} Applies an RMS norm, once `tile` has each row's squares in `parts`. */
export function scaledRows(tile, parts) {
  const { height, threads } = sizesOf(tile);
  return `
  workgroupBarrier();
  for (var row = t; row < ${height}; row += ${threads}) {
    var squares = vec4f();
    for (var part = 0u; part < ${parts}; part++) { squares += tile[row * ${parts} + part]; }
    tile[row * ${parts}] = vec4f(rowScale(dot(squares, vec4f(1))));
  }
  workgroupBarrier();
  ${eachSum(tile, (sum, i) => `${sum} *= tile[(y + ${i * tile.rows[0]}) * ${parts}];`)}`;
}
