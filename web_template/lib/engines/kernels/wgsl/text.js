/** Writing WGSL. Short loops are written out, since compilers keep only named values in registers for certain. */

/** @param {number} count */
export const range = (count) => [...Array(count).keys()];

/** @type {(count: number, write: (index: number) => string) => string} */
export const each = (count, write) => range(count).map(write).join("\n");

/** @type {(count: number, write: (index: number) => string) => string} */
export const list = (count, write) => range(count).map(write).join(", ");

/** @param {number} value */
export const float = (value) => `(${value.toExponential()}f)`;

/** @param {number} threads */
export const entry = (threads) => `
@compute @workgroup_size(${threads})
fn main(@builtin(workgroup_id) place: vec3u, @builtin(local_invocation_index) t: u32) {
  let group = vec2u(place.x, place.y + call[0].x);`;

/**
 * `fn <name>(value, t)`, which joins a value from each thread of a workgroup. All must call it, and all get the result.
 * @param {string} name
 * @param {{threads: number, type: string, join: (a: string, b: string) => string}} options `threads` is a power of 2.
 */
export function joining(name, { threads, type, join }) {
  const leaders = Math.min(threads, 16);
  return `
var<workgroup> ${name}Cells: array<${type}, ${threads + leaders}>;
fn ${name}(value: ${type}, t: u32) -> ${type} {
  ${name}Cells[t] = value;
  workgroupBarrier();
  if (t < ${leaders}) {
    var own = value;
    ${each(threads / leaders - 1, (i) => `own = ${join("own", `${name}Cells[t + ${(i + 1) * leaders}]`)};`)}
    ${name}Cells[${threads} + t] = own;
  }
  workgroupBarrier();
  var whole = ${name}Cells[${threads}];
  ${each(leaders - 1, (i) => `whole = ${join("whole", `${name}Cells[${threads + i + 1}]`)};`)}
  return whole;
}`;
}
