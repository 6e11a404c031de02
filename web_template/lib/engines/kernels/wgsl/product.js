/**
 * Rows times a stored matrix. A workgroup has a tile of the result, and its threads divide that tile's rows, columns and
 * depth among them. Their sums meet in workgroup memory, so the step's own expression is applied before any store.
 */

import { inputReader, matrixReader } from "./operands.js";
import { each, entry, float, list } from "./text.js";

/** @import { ProductStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

/**
 * @typedef {object} Tile Every count is a power of 2.
 * @property {[threads: number, each: number]} rows
 * @property {[threads: number, each: number]} columns Each has a multiple of 4.
 * @property {number} slices How many threads share the depth.
 * @property {2 | 4} unit The vectors of a column that are fetched at once.
 * @property {number} [staged] The vectors of depth that are decoded into workgroup memory at a time, for all its threads.
 *   Without it each thread reads its own, which waits less and reads more.
 * @property {boolean} [sliceFirst] Neighbouring threads differ in depth, and not in column.
 */

/** @typedef {{byColumn: boolean, halves: number, isNormed: boolean}} Traits `byColumn`: neighbours in memory. */

// WebGPU promises 16 kB.
const MAX_SHARED_VECTORS = 1024;

/** @type {Map<string, string>} Every layer asks for the same few. */
const bodies = new Map();

/** @type {(shader: Shader, step: ProductStep, tile: Tile) => Kernel} */
export function product(shader, step, tile) {
  const { columns, depth, halves, norm, matrix } = step;
  const { height, width } = sizesOf(tile);
  const isRagged = depth % (4 * (tile.staged ?? tile.unit)) !== 0;
  const traits = { byColumn: matrix.kind === "floats" && matrix.column_stride === 1, halves, isNormed: norm !== null };
  const key = JSON.stringify([tile, traits]);
  if (!bodies.has(key)) bodies.set(key, main(tile, traits));
  const size = shader.parameter(depth);
  const normed =
    norm &&
    `fn gain(vector: u32) -> vec4f { return vec4f(${list(4, (i) => shader.load(norm.gain, `min(vector * 4 + ${i}, ${size} - 1)`))}); }
fn rowScale(squares: f32) -> f32 { return inverseSqrt(squares / f32(${size}) + ${float(norm.epsilon)}); }`;
  const body = `
fn rowCount() -> u32 { return ${shader.index(step.rows)}; }
fn columnCount() -> u32 { return ${shader.parameter(columns)}; }
fn vectorCount() -> u32 { return (${size} + 3) / 4; }
${inputReader(shader, step, isRagged)}
${matrixReader(shader, step, tile.unit)}
${normed || ""}
fn finish(row: u32, column: u32, products: vec2f) { ${shader.store(step.target, "row", "column", shader.value(step.value))} }
${bodies.get(key)}`;
  return {
    body,
    groups: (rows) => [Math.ceil((columns * halves) / width), Math.ceil(rows / height)],
    work: (rows) => Math.ceil(rows / height) * height * columns * halves * depth,
  };
}

/** @param {Tile} tile */
function sizesOf({ rows, columns, slices }) {
  return { height: rows[0] * rows[1], width: columns[0] * columns[1], threads: rows[0] * columns[0] * slices };
}

/** @type {(tile: Tile, traits: Traits) => string} */
function main(tile, traits) {
  const [[down, ownRows], [across, ownColumns]] = [tile.rows, tile.columns];
  const { height, width, threads } = sizesOf(tile);
  const perRow = (threads * ownColumns) / 4;
  const rowsPerRound = Math.min(ownRows, MAX_SHARED_VECTORS / perRow);
  const shared = Math.max(rowsPerRound * perRow, (height + width) * (tile.staged ?? 0), height * tile.slices);
  const [xStep, yStep, sliceStep] = tile.sliceFirst
    ? [tile.slices, tile.slices * across, 1]
    : [1, across, across * down];
  const own = width / traits.halves;
  return `
var<workgroup> tile: array<vec4f, ${shared}>;
fn matrixColumn(group: u32, local: u32) -> u32 {
  return min(group * ${own} + local % ${own}, columnCount() - 1) + local / ${own} * columnCount();
}
fn summed(row: u32, local: u32) -> f32 {
  let first = (row / ${down} * ${ownColumns / 4} + local / ${4 * across}) * ${threads} + local % ${across} * ${xStep} + row % ${down} * ${yStep};
  var sum = vec4f();
  for (var slice = 0u; slice < ${tile.slices}; slice++) { sum += tile[first + slice * ${sliceStep}]; }
  return sum[local / ${across} % 4];
}
${entry(threads)}
  let top = group.y * ${height};
  let x = t / ${xStep} % ${across};
  let y = t / ${yStep} % ${down};
  let slice = t / ${sliceStep} % ${tile.slices};
  ${eachSum(tile, (sum) => `var ${sum} = vec4f();`)}
  ${tile.staged ? stagedSums(tile, tile.staged, traits) : directSums(tile, traits)}
  for (var pass_ = 0u; pass_ < ${ownRows / rowsPerRound}; pass_++) {
    workgroupBarrier();
    ${eachSum(tile, (sum, i, j) => `if (pass_ == ${Math.floor(i / rowsPerRound)}) { tile[${(i % rowsPerRound) * perRow + j * threads} + t] = ${sum}; }`)}
    workgroupBarrier();
    for (var at = t; at < ${rowsPerRound * down * own}; at += ${threads}) {
      let row = top + pass_ * ${rowsPerRound * down} + at / ${own};
      let column = group.x * ${own} + at % ${own};
      if (row < rowCount() && column < columnCount()) {
        finish(row, column, vec2f(${list(traits.halves, (half) => `summed(at / ${own}, at % ${own} + ${half * own}) * columnScale(column + ${half} * columnCount())`)}));
      }
    }
  }
}`;
}

/**
 * A thread's row `i` is `y + i * threads`, and likewise for its columns, which it holds four to a vector.
 * @type {(tile: Tile, write: (name: string, i: number, j: number) => string) => string}
 */
const eachSum = ({ rows, columns }, write) =>
  each(rows[1], (i) => each(columns[1] / 4, (j) => write(`sum${i}_${j}`, i, j)));

/** @type {(tile: Tile, input: (i: number) => string, weights: (j: number) => string) => string} One vector's worth. */
function multiplyAndAdd({ rows, columns }, input, weights) {
  const quads = columns[1] / 4;
  return `${each(quads, (j) => `let w${j} = transpose(mat4x4f(${list(4, (n) => weights(4 * j + n))}));`)}
    ${each(
      rows[1],
      (i) => `let x${i} = ${input(i)};
    ${each(4, (k) => each(quads, (j) => `sum${i}_${j} = fma(vec4f(x${i}[${k}]), w${j}[${k}], sum${i}_${j});`))}`,
    )}`;
}

/** @type {(tile: Tile, traits: Traits) => string} */
function directSums(tile, { isNormed }) {
  const [[down, ownRows], [across, ownColumns]] = [tile.rows, tile.columns];
  /** @param {number} part */
  const vector = (part) => `{
    let vector = unit * ${tile.unit} + ${part};
    ${each(ownRows, (i) => `let given${i} = input(fetchInput(row${i}, vector), vector);`)}
    ${isNormed ? `let gains = gain(vector); ${each(ownRows, (i) => `squares${i} += given${i} * given${i};`)}` : ""}
    ${multiplyAndAdd(
      tile,
      (i) => `given${i}${isNormed ? " * gains" : ""}`,
      (j) => `weights(unit${j}, column${j}, unit, ${part})`,
    )}
  }`;
  const squares = `if (x == 0) { ${each(ownRows, (i) => `tile[(y + ${i * down}) * ${tile.slices} + slice] = squares${i};`)} }`;
  return `
  ${each(ownRows, (i) => `let row${i} = min(top + y + ${i * down}, rowCount() - 1); ${isNormed ? `var squares${i} = vec4f();` : ""}`)}
  ${each(ownColumns, (j) => `let column${j} = matrixColumn(group.x, x + ${j * across});`)}
  for (var unit = slice; unit * ${tile.unit} < vectorCount(); unit += ${tile.slices}) {
    ${each(ownColumns, (j) => `let unit${j} = fetchUnit(column${j}, unit);`)}
    ${each(tile.unit, vector)}
  }
  ${isNormed ? squares + scaledRows(tile, tile.slices) : ""}`;
}

/** @type {(tile: Tile, depth: number, traits: Traits) => string} */
function stagedSums(tile, depth, { byColumn, isNormed }) {
  const [[down], [across]] = [tile.rows, tile.columns];
  const { height, width, threads } = sizesOf(tile);
  const units = depth / tile.unit;
  // With fewer loads than threads, some threads repeat another's.
  const [inputs, fetches] = [height * depth, width * units].map((count) => Math.ceil(count / threads));
  // Each row's vectors are rotated, so that neighbouring threads meet in no bank of the memory.
  /** @type {(row: string, vector: string) => string} */
  const inputAt = (row, vector) => `${row} * ${depth} + (${vector} + ${row} % ${down}) % ${depth}`;
  /** @type {(local: string, vector: string) => string} */
  const weightsAt = (local, vector) => `${height * depth} + ${local} * ${depth} + (${vector} + ${local} % ${across}) % ${depth}`;
  /** @param {string} first */
  const fetch = (first) => `
    ${each(inputs, (i) => `fetched${i} = fetchInput(min(top + row${i}, rowCount() - 1), ${first} + t % ${depth});`)}
    ${each(fetches, (j) => `unit${j} = fetchUnit(column${j}, ${first} / ${tile.unit} + place${j});`)}`;
  /** @param {number} k */
  const vector = (k) => `{
    let inputs = ${inputAt("y", `slice + ${k * tile.slices}`)};
    let columns = ${weightsAt("x", `slice + ${k * tile.slices}`)};
    ${multiplyAndAdd(
      tile,
      (i) => `tile[inputs + ${i * down * depth}]`,
      (j) => `tile[columns + ${j * across * depth}]`,
    )}
  }`;
  /** @type {(j: number, part: number) => string} */
  const stageWeights = (j, part) =>
    `tile[${weightsAt(`local${j}`, `place${j} * ${tile.unit} + ${part}`)}] = weights(unit${j}, column${j}, first / ${tile.unit} + place${j}, ${part});`;
  return `
  ${each(inputs, (i) => `let row${i} = (t + ${i * threads}) / ${depth} % ${height}; var fetched${i}: vec4f; ${isNormed ? `var squares${i} = vec4f();` : ""}`)}
  ${each(
    fetches,
    (j) => `let local${j} = (t + ${j * threads}) / ${byColumn ? 1 : units} % ${width};
  let place${j} = (t + ${j * threads}) / ${byColumn ? width : 1} % ${units};
  let column${j} = matrixColumn(group.x, local${j});
  var unit${j}: Unit;`,
  )}
  ${fetch("0u")}
  for (var first = 0u; first < vectorCount(); first += ${depth}) {
    let vector = first + t % ${depth};
    ${each(
      inputs,
      (i) => `let given${i} = input(fetched${i}, vector);
    ${isNormed ? `squares${i} += given${i} * given${i};` : ""}
    if (t + ${i * threads} < ${height * depth}) { tile[${inputAt(`row${i}`, "t")}] = given${i}${isNormed ? " * gain(vector)" : ""}; }`,
    )}
    ${each(fetches, (j) => `if (t + ${j * threads} < ${width * units}) { ${each(tile.unit, (part) => stageWeights(j, part))} }`)}
    workgroupBarrier();
    let next = select(first, first + ${depth}, first + ${depth} < vectorCount());
    ${fetch("next")}
    ${each(depth / tile.slices, vector)}
    workgroupBarrier();
  }
  ${isNormed ? each(inputs, (i) => `if (t + ${i * threads} < ${height * depth}) { tile[t + ${i * threads}] = squares${i}; }`) + scaledRows(tile, depth) : ""}`;
}

/** @type {(tile: Tile, parts: number) => string} Applies the norm, once `tile` has each row's squares in `parts`. */
function scaledRows(tile, parts) {
  return `
  workgroupBarrier();
  for (var row = t; row < ${sizesOf(tile).height}; row += ${sizesOf(tile).threads}) {
    var squares = vec4f();
    for (var part = 0u; part < ${parts}; part++) { squares += tile[row * ${parts} + part]; }
    tile[row * ${parts}] = vec4f(rowScale(dot(squares, vec4f(1))));
  }
  workgroupBarrier();
  ${eachSum(tile, (sum, i) => `${sum} *= tile[(y + ${i * tile.rows[0]}) * ${parts}];`)}`;
}
