/**
 * Rows times a stored matrix. A workgroup has a tile of the result, and its threads divide that tile's rows, columns and
 * depth among them. Their sums meet in workgroup memory, so the step's own expression is applied before any store.
 */

import { directSums } from "./direct-sums.js";
import { inputReader, matrixReader, UNIT_VECTORS } from "./operands.js";
import { stagedSums } from "./staged-sums.js";
import { each, entry, float, list } from "./text.js";
import { eachSum, sizesOf } from "./tiles.js";

/** @import { ProductStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */
/** @import { Tile, Traits } from "./tiles.js" */

// WebGPU promises 16 kB.
const MAX_SHARED_VECTORS = 1024;

/** @type {Map<string, string>} Every layer asks for the same few. */
const mainParts = new Map();

/** @type {(shader: Shader, step: ProductStep, tile: Tile) => Kernel} */
export function product(shader, step, tile) {
  const { columns, depth, halves, norm, matrix } = step;
  const { height, width } = sizesOf(tile);
  const [value, size] = [shader.value(step.value), shader.parameter(depth)];
  const traits = {
    byColumn: matrix.kind === "floats" && matrix.column_stride === 1,
    halves,
    isNormed: norm !== null,
    // Rows share most reads of a sum over outlying columns.
    batch: value.includes("loop") ? 4 / halves : 2,
  };
  const key = JSON.stringify([tile, traits]);
  if (!mainParts.has(key)) mainParts.set(key, mainPart(tile, traits));
  const gains = norm && list(4, (i) => shader.load(norm.gain, `min(vector * 4 + ${i}, ${size} - 1)`));
  const body = `
fn rowCount() -> u32 { return ${shader.index(step.rows)}; }
fn columnCount() -> u32 { return ${shader.parameter(columns)}; }
fn vectorCount() -> u32 { return (${size} + 3) / 4; }
${inputReader(shader, step, depth % (4 * (tile.staged ?? UNIT_VECTORS)) !== 0)}
${matrixReader(shader, step)}
${norm ? `fn gain(vector: u32) -> vec4f { return vec4f(${gains}); }` : ""}
${norm ? `fn rowScale(squares: f32) -> f32 { return inverseSqrt(squares / f32(${size}) + ${float(norm.epsilon)}); }` : ""}
fn finished(row: u32, column: u32, products: vec2f) -> f32 { return ${value}; }
fn store(row: u32, column: u32, value: f32) { ${shader.store(step.target, "row", "column", "value")} }
${mainParts.get(key)}`;
  return {
    body,
    groups: (rows) => [Math.ceil((columns * halves) / width), Math.ceil(rows / height)],
    work: (rows) => Math.ceil(rows / height) * height * columns * halves * depth,
  };
}

/** @type {(tile: Tile, traits: Traits) => string} */
function mainPart(tile, traits) {
  const [[down, ownRows], [across, ownColumns]] = [tile.rows, tile.columns];
  const { height, width, threads } = sizesOf(tile);
  // The sums go through workgroup memory in turns, with as many of each thread's rows as fit.
  const perRow = (threads * ownColumns) / 4;
  const ownPerTurn = Math.min(ownRows, MAX_SHARED_VECTORS / perRow);
  const written = width / traits.halves;
  const [turnRows, rowsAtOnce] = [ownPerTurn * down, threads / written];
  const batch = Math.min(traits.batch, Math.ceil(turnRows / rowsAtOnce));

  /** @type {Parameters<typeof eachSum>[1]} */
  const share = (sum, i, j) =>
    `if (turn == ${Math.floor(i / ownPerTurn)}) { tile[${(i % ownPerTurn) * perRow + j * threads} + t] = ${sum}; }`;
  /** @param {number} i */
  const finish = (i) => `
      let local${i} = at + ${i * rowsAtOnce};
      let sums${i} = vec2f(${list(traits.halves, (half) => `summed(local${i}, t % ${written} + ${half * written})`)});
      let result${i} = finished(min(first + local${i}, rowCount() - 1), inside, scales * sums${i});`;

  return `
var<workgroup> tile: array<vec4f, ${Math.max(ownPerTurn * perRow, (height + width) * (tile.staged ?? 0))}>;
fn matrixColumn(group: u32, local: u32) -> u32 {
  return min(group * ${written} + local % ${written}, columnCount() - 1) + local / ${written} * columnCount();
}
fn summed(row: u32, local: u32) -> f32 {
  let vector = row / ${down} * ${ownColumns / 4} + local / ${4 * across};
  let first = vector * ${threads} + row % ${down} * ${across} + local % ${across};
  var sum = vec4f();
  for (var slice = 0u; slice < ${tile.slices}; slice++) { sum += tile[first + slice * ${across * down}]; }
  return sum[local / ${across} % 4];
}
${entry(threads)}
  let top = group.y * ${height};
  let x = t % ${across};
  let y = t / ${across} % ${down};
  let slice = t / ${across * down} % ${tile.slices};
  ${eachSum(tile, (sum) => `var ${sum} = vec4f();`)}
  ${tile.staged ? stagedSums(tile, tile.staged, traits) : directSums(tile, traits)}
  let column = group.x * ${written} + t % ${written};
  let inside = min(column, columnCount() - 1);
  let scales = vec2f(${list(traits.halves, (half) => `columnScale(inside + ${half} * columnCount())`)});
  for (var turn = 0u; turn < ${ownRows / ownPerTurn}; turn++) {
    workgroupBarrier();
    ${eachSum(tile, share)}
    workgroupBarrier();
    let first = top + turn * ${turnRows};
    for (var at = t / ${written}; at < ${turnRows} && first + at < rowCount(); at += ${batch * rowsAtOnce}) {
      ${each(batch, finish)}
      ${each(batch, (i) => `if (first + local${i} < rowCount() && column == inside) { store(first + local${i}, column, result${i}); }`)}
    }
  }
}`;
}
