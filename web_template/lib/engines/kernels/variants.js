/** Which kernel runs a step, by the count of its rows. The rule is the same on every device. */

import { sizeNumber, TOKENS } from "./plan.js";
import { attention, loneAttention } from "./wgsl/attention.js";
import { map } from "./wgsl/map.js";
import { norm } from "./wgsl/norm.js";
import { product } from "./wgsl/product.js";

/** @import { Plan, Step } from "./plan.js" */
/** @import { Tile } from "./wgsl/product.js" */
/** @import { Kernel, Shader } from "./wgsl/shader.js" */

/** @typedef {"single" | "few" | "many"} VariantName */
/** @typedef {Record<"blocks" | "floats", Record<VariantName, Tile>>} Tiles */
/** @typedef {(shader: Shader, spansFeed: number) => Kernel} Write */

/** @type {Readonly<Record<VariantName, number>>} The most rows that each is chosen for. */
export const MAX_ROWS = Object.freeze({ single: 1, few: 128, many: Number.POSITIVE_INFINITY });

/** @type {Tiles} */
export const TILES = {
  blocks: {
    single: { rows: [1, 1], columns: [2, 4], slices: 32, unit: 4, sliceFirst: true },
    few: { rows: [4, 4], columns: [8, 4], slices: 8, unit: 2, staged: 16 },
    many: { rows: [8, 8], columns: [8, 8], slices: 4, unit: 2, staged: 8 },
  },
  floats: {
    single: { rows: [1, 1], columns: [4, 4], slices: 64, unit: 2 },
    few: { rows: [4, 4], columns: [8, 4], slices: 8, unit: 2, staged: 16 },
    many: { rows: [8, 8], columns: [8, 8], slices: 4, unit: 2, staged: 8 },
  },
};

/**
 * @param {Plan} plan
 * @param {Step} step
 * @param {Tiles} tiles
 * @returns {[VariantName, Write][]} In order. The last serves any count of rows.
 */
export function variantsOf(plan, step, tiles) {
  switch (step.kind) {
    case "map":
      return [["many", (shader) => map(shader, step)]];
    case "norm":
      return [["many", (shader) => norm(shader, step)]];
    case "attention": {
      /** @type {[VariantName, Write]} */
      const many = ["many", (shader, spansFeed) => attention(shader, step, spansFeed)];
      return step.cache === null ? [many] : [["single", (shader) => loneAttention(shader, step)], many];
    }
    case "product": {
      const decodes = plan.memories.some(({ kind }) => kind === "history");
      /** @type {VariantName[]} */
      const byTokens = decodes ? ["single", "few", "many"] : ["few", "many"];
      /** @type {VariantName[]} A model's last steps have a row for each text or option, so stay short. */
      const names = sizeNumber(step.rows) === TOKENS ? byTokens : [step.rows === 1 ? "single" : "few"];
      return names.map((name) => [name, (shader) => product(shader, step, tiles[step.matrix.kind][name])]);
    }
  }
}
