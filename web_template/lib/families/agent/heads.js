/** The route head, the selector's query tower and the pointer head, from LocalAgent's two JSON files. */

import { dot, project, toMatrix, unit } from "./vectors.js";

/** @import { Affine } from "./vectors.js" */

/** @typedef {{arg_emb: number[][], start_W: number[][], end_W: number[][], arg_idx: Record<string, number>}} Pointer */

/**
 * @typedef {object} DispatchFile
 * @property {{weight: number[][], bias: number[], routes: string[], stop_index: number}} route_head
 * @property {{q_proj_weight: number[][], q_proj_bias: number[], tool_matrix: number[][]}} dense_selector
 */

/** @type {(weight: number[][], bias: number[]) => Affine} */
const toAffine = (weight, bias) => ({ weight: toMatrix(weight), bias: new Float64Array(bias) });

export class Heads {
  #route;
  #query;
  /** @type {Map<string, Float64Array>} */
  #embeddings;
  #pointerWeights;
  /** @type {Map<string, Float64Array[]>} */
  #pointerVectors = new Map();

  /**
   * @param {Pointer} pointer
   * @param {DispatchFile} dispatch
   */
  constructor(pointer, { route_head: route, dense_selector: selector }) {
    this.routes = route.routes;
    this.noTool = route.stop_index;
    this.#route = toAffine(route.weight, route.bias);
    this.#query = toAffine(selector.q_proj_weight, selector.q_proj_bias);
    const rows = toMatrix(pointer.arg_emb);
    this.#embeddings = new Map(Object.entries(pointer.arg_idx).map(([name, row]) => [name, rows[row]]));
    this.#pointerWeights = [pointer.start_W, pointer.end_W].map(toMatrix);
  }

  /** @param {Float64Array} features */
  routeLogits(features) {
    return Array.from(project(this.#route, features));
  }

  /**
   * @param {Float64Array} features
   * @param {Float64Array[]} toolVectors
   */
  toolScores(features, toolVectors) {
    const query = unit(project(this.#query, features));
    return toolVectors.map((vector) => dot(vector, query));
  }

  /**
   * The two vectors whose products with a hidden row score it as the start and as the end of an argument.
   * @param {string} argument
   * @returns {Float64Array[] | undefined} Nothing if the head has no row for that name.
   */
  pointerVectors(argument) {
    const embedding = this.#embeddings.get(argument);
    if (embedding && !this.#pointerVectors.has(argument)) {
      const vectors = this.#pointerWeights.map((weight) => Float64Array.from(weight, (row) => dot(row, embedding)));
      this.#pointerVectors.set(argument, vectors);
    }
    return this.#pointerVectors.get(argument);
  }
}
