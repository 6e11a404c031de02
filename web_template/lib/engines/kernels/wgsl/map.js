/** The general kernel: a thread works out one element of any expression. */

import { evaluate } from "../plan.js";
import { entry } from "./text.js";

/** @import { MapStep } from "../plan.js" */
/** @import { Kernel, Shader } from "./shader.js" */

const THREADS = 128;

/** @type {(shader: Shader, step: MapStep) => Kernel} */
export function map(shader, { rows, columns, value, target }) {
  const body = `${entry(THREADS)}
  let at = group.y * ${THREADS} + t;
  let width = ${shader.index(columns)};
  let row = at / width;
  let column = at % width;
  if (row < ${shader.index(rows)}) { ${shader.store(target, "row", "column", shader.value(value))} }
}`;
  /** @type {Kernel["work"]} */
  const work = (count, sizes) => count * evaluate(columns, sizes);
  return { body, work, groups: (count, sizes) => [1, Math.ceil(work(count, sizes) / THREADS)] };
}
