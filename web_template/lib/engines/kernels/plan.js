/** A plan is a graph as a list of dispatches, which `tabship bundle` writes. It holds no code. */

/**
 * A number, one of the counters `row`, `column` and `inner`, or a function's name followed by its operands.
 * @typedef {number | string | [name: string, ...operands: any[]]} Expression
 */

/** @typedef {Expression} Index A whole number. `["size", n]` is one of the plan's `sizes`. */
/** @typedef {number} MemoryId A place in the plan's `memories`. */

/**
 * @typedef {{type: "f32" | "f16" | "i32" | "u8" | "u4"} & (
 *   | {kind: "stored", buffer: number, offset: number}
 *   | {kind: "feed", name: string, shape: Index[], below: Index[]}
 *   | {kind: "work", slot: number}
 *   | {kind: "history", width: number, lead: number}
 * )} Memory A history is a decoder's cache: `lead` rows of zeros, and then a row for each token so far.
 */

/** @typedef {{memory: MemoryId, offset: Index, stride: Index}} Rows */
/** @typedef {{rows: Index, target: Rows}} Written */
/** @typedef {Written & {kind: "map", columns: Index, value: Expression}} MapStep */

/**
 * @typedef {Written & {
 *   kind: "norm", columns: number, value: Expression, gain: MemoryId, bias: MemoryId | null, epsilon: number,
 *   centered: boolean,
 * }} NormStep
 */

/**
 * @typedef {{
 *   kind: "blocks", bits: 4 | 8, values: MemoryId, scale_codes: MemoryId, row_scales: MemoryId,
 *   zero_points: MemoryId | null,
 * }} Blocks
 * @typedef {{kind: "floats", values: MemoryId, depth_stride: number, column_stride: number}} Floats
 */

/**
 * @typedef {Written & {
 *   kind: "product", columns: number, input: Rows, depth: number, matrix: Blocks | Floats, value: Expression,
 *   halves: 1 | 2, norm: {gain: MemoryId, epsilon: number} | null,
 * }} ProductStep In `value`, `["product", n]` is the result in half `n` of the matrix's columns.
 */

/**
 * @typedef {{
 *   segments: MemoryId, groups: MemoryId | null, positions: MemoryId | null, radius: number, askers: MemoryId | null,
 * }} Mask A token sees those of its segment that are within `radius` positions, unless they are of another group.
 * @typedef {{cos: MemoryId, sin: MemoryId, positions: MemoryId | null, interleaved: boolean}} Rotation
 */

/**
 * @typedef {Written & {
 *   kind: "attention", columns: number, queries: Rows, keys: Rows, values: Rows, heads: number, shared_heads: number,
 *   scale: number, rotation: Rotation | null, mask: Mask | null, cache: MemoryId | null,
 * }} AttentionStep
 */

/** @typedef {MapStep | NormStep | ProductStep | AttentionStep} Step */

/**
 * @typedef {object} Plan
 * @property {number} version
 * @property {string[]} sizes The lengths that a run gives. The first is the cache's, and the second counts new tokens.
 * @property {{file: string, offset: number, bytes: number}[]} buffers
 * @property {Index[]} slots The lengths of the buffers that hold a run's results.
 * @property {Memory[]} memories
 * @property {Step[]} steps
 * @property {Record<string, {memory: MemoryId, shape: Index[]}>} outputs
 */

export const PAST = 0;
export const TOKENS = 1;

/**
 * @param {Index} index It names no counter.
 * @param {ArrayLike<number>} sizes
 * @returns {number}
 */
export function evaluate(index, sizes) {
  if (typeof index === "number") return index;
  const [name, a, b] = index;
  if (name === "size") return sizes[a];
  return name === "add" ? evaluate(a, sizes) + evaluate(b, sizes) : evaluate(a, sizes) * evaluate(b, sizes);
}

/**
 * Which of the sizes an index is, if it is one of them.
 * @param {Index} index
 * @returns {number | undefined}
 */
export const sizeNumber = (index) => (Array.isArray(index) && index[0] === "size" ? index[1] : undefined);
