/** LayerNorm and the RMS norm, with a workgroup for each row. */

import { entry, float, joining } from "./text.js";

/** @import { NormStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

const MAX_THREADS = 256;
const ELEMENTS_PER_THREAD = 4;

/** @type {(shader: Shader, step: NormStep) => Kernel} */
export function norm(shader, { columns, value, gain, bias, epsilon, centered, target }) {
  const threads = Math.min(2 ** Math.ceil(Math.log2(Math.ceil(columns / ELEMENTS_PER_THREAD))), MAX_THREADS);
  const count = Math.ceil(columns / threads);
  /** @param {string} statement */
  const forOwn = (statement) =>
    `for (var i = 0u; i < ${count}; i++) { let column = t + i * ${threads}; if (column < ${columns}) { ${statement} } }`;
  const shifted = bias === null ? "" : ` + ${shader.load(bias, "column")}`;
  // The mean is taken off before squaring, since one channel can be thousands of times the others.
  const body = `${joining("total", { threads, type: "f32", join: (a, b) => `${a} + ${b}` })}
${entry(threads)}
  let row = group.y;
  var own: array<f32, ${count}>;
  var sum = 0.0;
  ${forOwn(`own[i] = ${shader.value(value)}; sum += own[i];`)}
  let mean = ${centered ? `total(sum, t) / ${columns}` : "0.0"};
  var squares = 0.0;
  ${forOwn("own[i] -= mean; squares += own[i] * own[i];")}
  let scale = inverseSqrt(total(squares, t) / ${columns} + ${float(epsilon)});
  ${forOwn(shader.store(target, "row", "column", `own[i] * scale * ${shader.load(gain, "column")}${shifted}`))}
}`;
  return { body, groups: (rows) => [1, rows], work: (rows) => rows * columns };
}
