/**
 * Reading a product's input and its matrix. Depth is counted in vectors of four, and a matrix is read in units of
 * two vectors. Fetching is apart from decoding, so that a kernel can work on while the next values are on their way.
 */

import { each, list } from "./text.js";

/** @import { Blocks, Floats, Index, ProductStep } from "../plan.js" */
/** @import { Shader } from "./shader.js" */

export const UNIT_VECTORS = 2;
const UNITS_PER_BLOCK = 4;

/** @type {(index: Index) => boolean} */
export function isMultipleOfFour(index) {
  if (!Array.isArray(index)) return Number(index) % 4 === 0;
  const [name, ...operands] = index;
  return name === "mul" ? operands.some(isMultipleOfFour) : name === "add" && operands.every(isMultipleOfFour);
}

/**
 * `fetchInput(row, vector)`, and `input(fetched, vector)`, which is zero past the depth.
 * @param {Shader} shader
 * @param {ProductStep} step
 * @param {boolean} isRagged Whether the kernel may ask for vectors past the depth.
 */
export function inputReader(shader, { input, depth }, isRagged) {
  const size = shader.parameter(depth);
  const column = isRagged ? `min(vector * 4, ${size} - 4)` : "vector * 4";
  const fetched = [input.offset, input.stride, depth].every(isMultipleOfFour)
    ? shader.read(input.memory, "vec4f", `${shader.address(input, "row", column)} / 4`)
    : `vec4f(${list(4, (i) => shader.load(input.memory, shader.address(input, "row", `min(vector * 4 + ${i}, ${size} - 1)`)))})`;
  const kept = isRagged ? `select(vec4f(), fetched, vector * 4 + vec4u(0, 1, 2, 3) < vec4u(${size}))` : "fetched";
  return `
fn fetchInput(row: u32, vector: u32) -> vec4f { return ${fetched}; }
fn input(fetched: vec4f, vector: u32) -> vec4f { return ${kept}; }`;
}

/**
 * `fetchUnit(column, unit)`, `weights(fetched, column, unit, part)` for one vector of it, and `columnScale(column)`,
 * by which the whole sum is still to be multiplied. Past the depth, weights are finite and of no meaning.
 * @param {Shader} shader
 * @param {ProductStep} step
 */
export function matrixReader(shader, { matrix, depth }) {
  const read = matrix.kind === "blocks" ? blocks : floats;
  const { fields, fetch, weights, scale } = read(shader, /** @type {Blocks & Floats} */ (matrix), depth);
  return `
struct Unit { ${fields} }
fn fetchUnit(column: u32, unit: u32) -> Unit { ${fetch} }
fn weights(fetched: Unit, column: u32, unit: u32, part: u32) -> vec4f { ${weights} }
fn columnScale(column: u32) -> f32 { return ${scale}; }`;
}

/** @typedef {{fields: string, fetch: string, weights: string, scale: string}} Reading */

/** @type {(shader: Shader, matrix: Blocks, depth: number) => Reading} */
function blocks(shader, { bits, values, scale_codes, row_scales, zero_points }, depth) {
  const [words, type] = bits === 4 ? [1, "u32"] : [2, "vec2u"];
  const blockCount = Math.ceil(depth / 32);
  const count = shader.parameter(blockCount);
  const block = `let block = min(unit / ${UNITS_PER_BLOCK}, ${count} - 1);`;
  const code = `(${shader.start(scale_codes)} + column * ${count} + block)`;
  const zerosPerByte = 8 / bits;
  const zero =
    zero_points !== null &&
    `((${shader.start(zero_points)} + column * ${shader.parameter(Math.ceil(blockCount / zerosPerByte))}) * ${zerosPerByte} + block)`;
  const unitAt = `${shader.start(values, 4 * words)} + (column * ${count} + block) * ${UNITS_PER_BLOCK} + unit % ${UNITS_PER_BLOCK}`;
  const fetches = [shader.read(values, type, unitAt), `${shader.array(scale_codes)}[${code} / 4]`];
  if (zero_points !== null) fetches.push(`${shader.array(zero_points)}[${zero} / ${32 / bits}]`);
  const top = 2 ** bits - 1;
  // Levels, zero points and codes are small whole numbers, so a weight is exact.
  return {
    fields: `levels: ${type}, code: u32, ${zero ? "zero: u32" : ""}`,
    fetch: `${block} return Unit(${fetches});`,
    weights: `${block}
  let code = f32((fetched.code >> (${code} % 4 * 8)) & 255);
  let zero = ${zero ? `f32((fetched.zero >> (${zero} % ${32 / bits} * ${bits})) & ${top})` : `${2 ** (bits - 1)}.0`};
  let word = ${bits === 4 ? "fetched.levels >> (part * 16)" : "fetched.levels[part]"};
  let levels = vec4f(${list(4, (i) => `f32((word >> ${i * bits}) & ${top})`)});
  return fma(levels, vec4f(code), vec4f(-zero * code));`,
    scale: shader.load(row_scales, "column"),
  };
}

/** @type {(shader: Shader, matrix: Floats, depth: number) => Reading} */
function floats(shader, { values, depth_stride, column_stride }, depth) {
  const isHalf = shader.memory(values).type === "f16";
  const [start, byColumn] = [shader.start(values), shader.parameter(column_stride)];
  const [last, byDepth] = [shader.parameter(depth - 1), shader.parameter(depth_stride)];
  /** @param {string | number} part */
  const places = (part) =>
    `${start} + column * ${byColumn} + min((unit * ${UNIT_VECTORS} + ${part}) * 4 + vec4u(0, 1, 2, 3), vec4u(${last})) * ${byDepth}`;
  const words = shader.array(values);
  return {
    fields: `words: array<vec4u, ${UNIT_VECTORS}>`,
    fetch: `${each(UNIT_VECTORS, (part) => `let at${part} = (${places(part)}) / ${isHalf ? 2 : 1};`)}
  return Unit(array(${list(UNIT_VECTORS, (part) => `vec4u(${list(4, (i) => `${words}[at${part}[${i}]]`)})`)}));`,
    weights: isHalf
      ? `let halves = fetched.words[part] >> ((${places("part")}) % 2 * 16);
  return vec4f(${list(4, (i) => `unpack2x16float(halves[${i}]).x`)});`
      : "return bitcast<vec4f>(fetched.words[part]);",
    scale: "1.0",
  };
}
