/** The buffers in which a model's runs work, and the bind groups over them. Both last until an input outgrows them. */

import { roomFor, storageBuffer } from "./device.js";
import { evaluate } from "./plan.js";
import { CALL_LENGTH } from "./wgsl/shader.js";

/** @import { Store } from "./caches.js" */
/** @import { Packed } from "./feeds.js" */
/** @import { Variant } from "./pipelines.js" */
/** @import { MemoryId, Plan } from "./plan.js" */

// An agent's calls take turns between two stores.
const KEPT_BIND_GROUPS = 2;

export class Workspace {
  #device;
  #plan;
  #weights;
  /** @type {GPUBuffer[]} One for each of the plan's slots, and then the feeds'. */
  #buffers = [];
  /** @type {Map<Variant, {buffers: GPUBuffer[], group: GPUBindGroup}[]>} */
  #groups = new Map();

  /**
   * @param {GPUDevice} device
   * @param {Plan} plan
   * @param {GPUBuffer[]} weights
   */
  constructor(device, plan, weights) {
    this.#device = device;
    this.#plan = plan;
    this.#weights = weights;
    this.call = device.createBuffer({ size: 4 * CALL_LENGTH, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  }

  get feeds() {
    return this.#buffers[this.#plan.slots.length];
  }

  /** @param {Packed} packed */
  fit({ sizes, words }) {
    const lengths = [...this.#plan.slots.map((length) => evaluate(length, sizes)), words.length];
    for (const [index, length] of lengths.entries()) {
      if (this.#buffers[index]?.size >= 4 * length) continue;
      const bytes = roomFor(this.#device, 4 * length);
      this.#buffers[index]?.destroy();
      this.#buffers[index] = storageBuffer(this.#device, bytes);
    }
  }

  /** @type {(id: MemoryId, store?: Store) => GPUBuffer} */
  bufferOf(id, store) {
    const memory = this.#plan.memories[id];
    if (memory.kind === "stored") return this.#weights[memory.buffer];
    if (memory.kind === "work") return this.#buffers[memory.slot];
    return memory.kind === "feed" ? this.feeds : /** @type {GPUBuffer} */ (store?.buffers.get(id));
  }

  /** @type {(variant: Variant, store?: Store) => GPUBindGroup} */
  bindGroup(variant, store) {
    const buffers = variant.bindings.map(({ memory }) => this.bufferOf(memory, store));
    const kept = this.#groups.get(variant) ?? [];
    const same = kept.find((other) => other.buffers.every((buffer, index) => buffer === buffers[index]));
    if (same) return same.group;
    const resources = [{ buffer: this.call }, variant.parameters, ...buffers.map((buffer) => ({ buffer }))];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = this.#device.createBindGroup({ layout: variant.layout, entries });
    this.#groups.set(variant, [{ buffers, group }, ...kept].slice(0, KEPT_BIND_GROUPS));
    return group;
  }

  /** The next run allocates afresh. */
  clear() {
    for (const buffer of this.#buffers.splice(0)) buffer.destroy();
    this.#groups.clear();
  }
}
