/** Which kernel runs a step, by the size of its result. The rule is the same on every device. */

import { sizeNumber, TOKENS } from "./plan.js";
import { attention } from "./wgsl/attention.js";
import { loneAttention } from "./wgsl/lone-attention.js";
import { map } from "./wgsl/map.js";
import { norm } from "./wgsl/norm.js";
import { product } from "./wgsl/product.js";
import { sizesOf } from "./wgsl/tiles.js";

/** @import { Plan, ProductStep, Step } from "./plan.js" */
/** @import { Kernel, Shader } from "./wgsl/shader.js" */
/** @import { Tile } from "./wgsl/tiles.js" */

/** @typedef {keyof typeof TILES} VariantName */
/** @typedef {{name: VariantName, minRows: number, write: (shader: Shader, spansFeed: number) => Kernel}} Option */

/** A larger tile does less work for each result, and is taken once there are enough to keep a large GPU busy. */
const MIN_TILES = 200;

/** @satisfies {Record<string, Tile>} */
const TILES = Object.freeze({
  single: { rows: [1, 1], columns: [4, 4], slices: 64 },
  small: { rows: [2, 8], columns: [8, 4], slices: 8, staged: 16 },
  medium: { rows: [4, 8], columns: [8, 4], slices: 4, staged: 16 },
  large: { rows: [8, 8], columns: [8, 8], slices: 2, staged: 8 },
});

/**
 * @param {Plan} plan
 * @param {Step} step
 * @returns {Option[]} A run takes the last that it has rows enough for. Each gives right results for any count.
 */
export function variantsOf(plan, step) {
  /** @type {(write: Option["write"], minRows?: number) => Option} */
  const usual = (write, minRows = 0) => ({ name: "small", minRows, write });
  switch (step.kind) {
    case "map":
      return [usual((shader) => map(shader, step))];
    case "norm":
      return [usual((shader) => norm(shader, step))];
    case "attention": {
      const several = usual((shader, spansFeed) => attention(shader, step, spansFeed), step.cache === null ? 0 : 2);
      if (step.cache === null) return [several];
      return [{ name: "single", minRows: 0, write: (shader) => loneAttention(shader, step) }, several];
    }
    case "product":
      return productVariants(plan, step);
  }
}

/** @type {(plan: Plan, step: ProductStep) => Option[]} */
function productVariants(plan, step) {
  /** @type {(name: VariantName, minRows: number) => Option} */
  const option = (name, minRows) => ({ name, minRows, write: (shader) => product(shader, step, TILES[name]) });
  // A model's last steps have a row for each text or option, so they stay small.
  if (sizeNumber(step.rows) !== TOKENS) return [option(step.rows === 1 ? "single" : "small", 0)];
  const larger = /** @type {const} */ (["medium", "large"]).map((name) => {
    const { height, width } = sizesOf(TILES[name]);
    const down = Math.ceil(MIN_TILES / Math.ceil((step.columns * step.halves) / width));
    return option(name, Math.max(down - 1, 0.5) * height + 1);
  });
  const decodes = plan.memories.some(({ kind }) => kind === "history");
  return [...(decodes ? [option("single", 0), option("small", 2)] : [option("small", 0)]), ...larger];
}
