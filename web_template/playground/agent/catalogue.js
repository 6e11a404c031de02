/** One model's tools as the person has edited them. The edits outlive a loaded model, and are applied to each anew. */

import { TabshipError } from "../../lib/errors.js";
import { readCatalogue } from "../../lib/families/agent/tools/definitions.js";
import { messageOf } from "../../ui/format.js";

/** @import { Model, ModelHost } from "../../ui/model-host.js" */
/** @import { Tool } from "./types.js" */

/**
 * @typedef {object} Entry
 * @property {Tool} tool
 * @property {"shipped" | "removed" | "added"} status
 * @property {string} [sample] A request that the tool is meant for.
 */

export class Catalogue {
  #host;
  #shipped;
  #samples;
  /** @type {Set<Tool>} */
  #removed = new Set();
  /** @type {Tool[]} */
  #added = [];
  /**
   * The tools that each loaded model has now, by name.
   * @type {WeakMap<Model, Map<string, Tool>>}
   */
  #held = new WeakMap();

  /**
   * @param {ModelHost} host
   * @param {{tools: Tool[], sample_requests?: Record<string, string>}} meta
   */
  constructor(host, meta) {
    this.#host = host;
    this.#shipped = meta.tools;
    this.#samples = new Map(Object.entries(meta.sample_requests ?? {}));
  }

  /** Equal for equal edits, and empty for none. */
  get key() {
    const removed = [...this.#removed].map(({ name }) => name).sort();
    return removed.length + this.#added.length > 0 ? JSON.stringify([removed, this.#added]) : "";
  }

  get inUse() {
    return [...this.#shipped.filter((tool) => !this.#removed.has(tool)), ...this.#added];
  }

  /** @returns {Entry[]} The person's own tools first. A removed tool is hidden while one of them has its name. */
  entries() {
    /** @type {Entry[]} */
    const added = this.#added.map((tool) => ({ tool, status: "added", sample: tool.examples[0] }));
    /** @type {Entry[]} */
    const shipped = this.#shipped
      .filter(({ name }) => !this.#added.some((tool) => tool.name === name))
      .map((tool) => ({
        tool,
        status: this.#removed.has(tool) ? "removed" : "shipped",
        sample: this.#samples.get(tool.name),
      }));
    return [...added.reverse(), ...shipped];
  }

  /**
   * Reports faulty definitions before any download, and keeps a tool only once the model has taken it.
   * @param {unknown} document One definition, a list of them, or a server's whole reply.
   * @returns {Promise<{added: Tool[], leftOut: string[]}>} A sentence for each tool that was left out. It throws those
   *   if none was added.
   */
  async add(document) {
    /** @type {Tool[]} */
    const added = [];
    const leftOut = [];
    const readings = readCatalogue(document);
    for (const [index, { tool, title, cause }] of readings.entries()) {
      if (!tool) {
        leftOut.push(
          `${readings.length > 1 ? `Tool ${index + 1}` : "The tool"}${title} can never be called: ${cause}.`,
        );
      } else if (this.inUse.some(({ name }) => name === tool.name)) {
        leftOut.push(`There is a tool named “${tool.name}” already. Remove it, or rename this one.`);
      } else {
        try {
          await this.#host.use((model) => this.#give(model, [...this.inUse, tool]));
          this.#added.push(tool);
          added.push(tool);
        } catch (error) {
          // Anything but a fault of this tool, such as a failed download, would meet the rest as well.
          const isOwnFault = error instanceof TabshipError && error.code === "input";
          if (!isOwnFault && added.length === 0) throw error;
          leftOut.push(messageOf(error));
          if (!isOwnFault) break;
        }
      }
    }
    if (added.length === 0) throw new Error(leftOut.join(" "));
    return { added, leftOut };
  }

  /** @param {Tool} tool */
  remove(tool) {
    if (this.#added.includes(tool)) this.#added = this.#added.filter((other) => other !== tool);
    else this.#removed.add(tool);
  }

  /** @param {Tool} tool */
  restore(tool) {
    this.#removed.delete(tool);
  }

  reset() {
    this.#removed.clear();
    this.#added = [];
  }

  /** @param {Model} model */
  applyTo(model) {
    return this.#give(model, this.inUse);
  }

  /**
   * @param {Model} model
   * @param {Tool[]} wanted
   */
  async #give(model, wanted) {
    const held = this.#held.get(model) ?? new Map(this.#shipped.map((tool) => [tool.name, tool]));
    this.#held.set(model, held);
    /** @param {string} name */
    const drop = async (name) => {
      await model.removeTool(name);
      held.delete(name);
    };
    /** @param {Tool} tool */
    const add = async (tool) => {
      await model.addTool(tool);
      held.set(tool.name, tool);
    };
    // A model refuses to be left without any tool. So removals come last, and a spare covers a lone tool's replacement.
    for (const tool of wanted.filter((tool) => held.get(tool.name) !== tool)) {
      if (held.has(tool.name)) {
        if (held.size === 1) await add({ ...tool, name: tool.name === "spare" ? "other" : "spare" });
        await drop(tool.name);
      }
      await add(tool);
    }
    for (const tool of [...held.values()].filter((tool) => !wanted.includes(tool))) await drop(tool.name);
  }
}
