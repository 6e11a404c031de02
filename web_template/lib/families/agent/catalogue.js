/** The tools that the selector chooses among, each with its vector. */

import { TabshipError } from "../../errors.js";
import { hashTool } from "./ngram-hashing.js";
import { MAX_TOOLS, readTool } from "./tools/definitions.js";
import { dot, toMatrix, unit } from "./vectors.js";

/** @import { Tool } from "./tools/definitions.js" */

const TOWER_NAME = "tool_tower.bin";
// Twice what rounding does to a shipped vector.
const SAME_VECTOR = 1e-6;

/**
 * All that a tool's vector depends on.
 * @param {Tool} tool
 */
const wording = ({ name, description, examples }) => JSON.stringify([name, description, examples]);

export class Catalogue {
  #shipped;
  #hashWidth;
  #vectorWidth;
  #fetchAsset;
  /** @type {Float32Array | undefined} */
  #tower;

  /**
   * @param {Tool[]} tools
   * @param {number[][]} toolMatrix
   * @param {number} hashWidth
   * @param {(name: string) => Promise<Uint8Array>} fetchAsset
   */
  constructor(tools, toolMatrix, hashWidth, fetchAsset) {
    this.tools = tools;
    this.vectors = toMatrix(toolMatrix);
    this.#shipped = new Map(tools.map((tool, row) => [wording(tool), this.vectors[row]]));
    this.#hashWidth = hashWidth;
    this.#vectorWidth = toolMatrix[0].length;
    this.#fetchAsset = fetchAsset;
  }

  /** @param {unknown} definition */
  async add(definition) {
    const tool = readTool(definition);
    if (this.tools.some(({ name }) => name === tool.name)) {
      throw new TabshipError("input", `There is a tool named "${tool.name}" already. Remove it, or rename this one.`);
    }
    if (this.tools.length >= MAX_TOOLS) {
      throw new TabshipError("input", `There are ${MAX_TOOLS} tools, which is the limit. Remove one first.`);
    }
    const vector = this.#shipped.get(wording(tool)) ?? (await this.#embed(tool));
    const twin = this.vectors.findIndex((other) => other.every((x, i) => Math.abs(x - vector[i]) <= SAME_VECTOR));
    if (twin >= 0) {
      const cause = `the model cannot tell its name and description from those of ${this.tools[twin].name}`;
      const remedy = "Word them differently, in Latin letters.";
      throw new TabshipError("input", `The tool (${tool.name}) can never be called: ${cause}. ${remedy}`);
    }
    this.tools = [...this.tools, tool];
    this.vectors = [...this.vectors, vector];
  }

  /** @param {unknown} name */
  remove(name) {
    if (typeof name !== "string") throw new TabshipError("input", "Give the name of the tool to remove, as a string.");
    const row = this.tools.findIndex((tool) => tool.name === name);
    if (row < 0) throw new TabshipError("input", `There is no tool named "${name}". tools() lists them.`);
    if (this.tools.length === 1) {
      throw new TabshipError("input", `"${name}" is the last tool, and the model needs one. Add another first.`);
    }
    this.tools = this.tools.toSpliced(row, 1);
    this.vectors = this.vectors.toSpliced(row, 1);
  }

  /** @param {Tool} tool */
  async #embed(tool) {
    this.#tower ??= await this.#fetchTower();
    const tower = this.#tower;
    const hashed = hashTool(tool, this.#hashWidth);
    const bias = new Float64Array(tower.subarray(-this.#vectorWidth));
    return unit(bias.map((offset, row) => dot(hashed, tower, row * this.#hashWidth) + offset));
  }

  async #fetchTower() {
    const bytes = await this.#fetchAsset(TOWER_NAME);
    const expected = 4 * this.#vectorWidth * (this.#hashWidth + 1);
    if (bytes.length !== expected) {
      throw new TabshipError(
        "site",
        `${TOWER_NAME} has ${bytes.length} bytes, not ${expected}. Bundle the site again.`,
      );
    }
    // The copy is aligned, which a view into a larger buffer need not be.
    return new Float32Array(new Uint8Array(bytes).buffer);
  }
}
