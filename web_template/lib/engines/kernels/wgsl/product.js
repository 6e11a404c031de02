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

/** @typedef {{byColumn: boolean, halves: number, isNormed: boolean, batch: number}} Traits */

// WebGPU promises 16 kB.
const MAX_SHARED_VECTORS = 1024;

/** @type {Map<string, string>} Every layer asks for the same few. */
const bodies = new Map();

/** @type {(shader: Shader, step: ProductStep, tile: Tile) => Kernel} */
export function product(shader, step, tile) {
  const { columns, depth, halves, norm, matrix } = step;
  const { height, width } = sizesOf(tile);
  const isRagged = depth % (4 * (tile.staged ?? tile.unit)) !== 0;
  const value = shader.value(step.value);
  const traits = {
    byColumn: matrix.kind === "floats" && matrix.column_stride === 1,
    halves,
    isNormed: norm !== null,
    // Results are worked out several at a time, so that their reads overlap. A loop has reads enough of its own.
    batch: value.includes("loop") ? 1 : (tile.batch ?? 8),
  };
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
fn finished(row: u32, column: u32, products: vec2f) -> f32 { return ${value}; }
fn store(row: u32, column: u32, value: f32) { ${shader.store(step.target, "row", "column", "value")} }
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
  const [roundRows, rowsAtOnce] = [rowsPerRound * down, threads / own];
  const batch = Math.min(traits.batch, Math.ceil(roundRows / rowsAtOnce));
  /** @param {number} i */
  const result = (i) => `let local${i} = at + ${i * rowsAtOnce};
      let result${i} = finished(min(first + local${i}, rowCount() - 1), inside, scales * vec2f(${list(traits.halves, (half) => `summed(local${i}, t % ${own} + ${half * own})`)}));`;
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
  let column = group.x * ${own} + t % ${own};
  let inside = min(column, columnCount() - 1);
  let scales = vec2f(${list(traits.halves, (half) => `columnScale(inside + ${half} * columnCount())`)});
  for (var turn = 0u; turn < ${ownRows / rowsPerRound}; turn++) {
    workgroupBarrier();
    ${eachSum(tile, (sum, i, j) => `if (turn == ${Math.floor(i / rowsPerRound)}) { tile[${(i % rowsPerRound) * perRow + j * threads} + t] = ${sum}; }`)}
    workgroupBarrier();
    let first = top + turn * ${roundRows};
    for (var at = t / ${own}; at < ${roundRows} && first + at < rowCount(); at += ${batch * rowsAtOnce}) {
      ${each(batch, result)}
      ${each(batch, (i) => `if (first + local${i} < rowCount() && column == inside) { store(first + local${i}, column, result${i}); }`)}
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
  const [[down], [across, ownColumns]] = [tile.rows, tile.columns];
  const { height, width, threads } = sizesOf(tile);
  const [units, pairs] = [depth / tile.unit, width / 2];
  // With fewer loads than threads, some threads repeat another's.
  const [inputs, fetches] = [height * depth, pairs * units].map((count) => Math.ceil(count / threads));
  // Each row's vectors are rotated, so that neighbouring threads meet in no bank of the memory.
  /** @type {(row: string, vector: string) => string} */
  const inputAt = (row, vector) => `${row} * ${depth} + (${vector} + ${row} % ${down}) % ${depth}`;
  /** @type {(local: string, vector: string) => string} */
  const weightsAt = (local, vector) => `${height * depth} + ${local} * ${depth} + (${vector} + ${local} % ${across}) % ${depth}`;
  /** @param {string} first */
  const fetchInputs = (first) => each(inputs, (i) => `fetched${i} = fetchInput(min(top + row${i}, rowCount() - 1), ${first} + t % ${depth});`);
  /** @type {(name: string, first: string) => string} */
  const fetchUnits = (name, first) => each(fetches, (j) => each(2, (n) => `${name}${j}_${n} = fetchUnit(column${j}_${n}, (${first}) / ${tile.unit} + place${j});`));
  const deep = tile.deep;
  const woven = tile.woven ?? true;
  /** @param {number} k */
  const vector = (k) => `{
    let inputs = ${inputAt("y", `slice + ${k * tile.slices}`)};
    let columns = ${weightsAt("x", `slice + ${k * tile.slices}`)};
    ${each(ownColumns, (j) => `let staged${j} = tile[columns + ${j * across * depth}];`)}
    ${multiplyAndAdd(
      tile,
      (i) => `tile[inputs + ${i * down * depth}]`,
      (j) => (!woven ? `staged${j}` : j % 2 ? `vec4f(staged${j - 1}.yw, staged${j}.yw)` : `vec4f(staged${j}.xz, staged${j + 1}.xz)`),
    )}
  }`;
  // Two columns are interleaved, so that a sum meets weights from one bank of registers only.
  /** @type {(j: number, part: number) => string} */
  const stageWeights = (j, part) => `{
      let at = ${weightsAt(`local${j}`, `place${j} * ${tile.unit} + ${part}`)};
      ${each(2, (n) => `let ${"ab"[n]} = weights(unit${j}_${n}, column${j}_${n}, first / ${tile.unit} + place${j}, ${part});`)}
      tile[at] = ${woven ? "vec4f(a.x, b.x, a.y, b.y)" : "a"};
      tile[at + ${across * depth}] = ${woven ? "vec4f(a.z, b.z, a.w, b.w)" : "b"};
    }`;
  return `
  ${each(inputs, (i) => `let row${i} = (t + ${i * threads}) / ${depth} % ${height}; var fetched${i}: vec4f; ${isNormed ? `var squares${i} = vec4f();` : ""}`)}
  ${each(
    fetches,
    (j) => `let pair${j} = (t + ${j * threads}) / ${byColumn ? 1 : units} % ${pairs};
  let place${j} = (t + ${j * threads}) / ${byColumn ? pairs : 1} % ${units};
  let local${j} = pair${j} / ${across} * ${2 * across} + pair${j} % ${across};
  ${each(2, (n) => `let column${j}_${n} = matrixColumn(group.x, local${j} + ${n * across}); var unit${j}_${n}: Unit; var later${j}_${n}: Unit;`)}`,
  )}
  ${fetchInputs("0u")}
  ${fetchUnits("unit", "0u")}
  ${deep ? fetchUnits("later", `${depth}u`) : ""}
  for (var first = 0u; first < vectorCount(); first += ${depth}) {
    let vector = first + t % ${depth};
    ${each(
      inputs,
      (i) => `let given${i} = input(fetched${i}, vector);
    ${isNormed ? `squares${i} += given${i} * given${i};` : ""}
    if (t + ${i * threads} < ${height * depth}) { tile[${inputAt(`row${i}`, "t")}] = given${i}${isNormed ? " * gain(vector)" : ""}; }`,
    )}
    ${each(fetches, (j) => `if (t + ${j * threads} < ${pairs * units}) { ${each(tile.unit, (part) => stageWeights(j, part))} }`)}
    ${tile.early ? "" : "workgroupBarrier();"}
    let next = select(first, first + ${depth}, first + ${depth} < vectorCount());
    ${fetchInputs("next")}
    ${deep ? each(fetches, (j) => each(2, (n) => `unit${j}_${n} = later${j}_${n};`)) + fetchUnits("later", `next + ${depth}`) : fetchUnits("unit", "next")}
    ${tile.early ? "workgroupBarrier();" : ""}
    ${tile.rolled ? `for (var k = 0u; k < ${depth}; k += ${tile.slices}) ${vector(0).replaceAll("slice + 0", "slice + k")}` : each(depth / tile.slices, vector)}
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
