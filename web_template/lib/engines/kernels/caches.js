/**
 * A decoder's caches. Each is the first rows of a store, and rows are only ever added. So a cache that is extended shares
 * its store with the result, and is copied only when it is extended for a second time.
 */

import { roomFor, storageBuffer } from "./device.js";

/** @import { Cache } from "../../types.js" */
/** @import { MemoryId, Plan } from "./plan.js" */
/** @import { Submissions } from "./submissions.js" */

/** @typedef {{buffers: Map<MemoryId, GPUBuffer>, capacity: number}} Store */
/** @typedef {{store: Store, length: number}} Held */

// In tokens. A store grows by copying, which takes far less time than reading so many.
const CAPACITY_STEP = 256;
const MAX_SPARE_CAPACITY = 1024;

export class Caches {
  #device;
  #histories;
  /** @type {Map<Cache, Held>} */
  #held = new Map();
  /** @type {Store | undefined} A new store would need new bind groups for every layer. */
  #spare;

  /**
   * @param {GPUDevice} device
   * @param {Plan} plan
   */
  constructor(device, plan) {
    this.#device = device;
    this.#histories = plan.memories.flatMap((memory, id) => (memory.kind === "history" ? [{ id, ...memory }] : []));
  }

  /** @param {Cache | null} cache */
  lengthOf(cache) {
    return cache ? this.#find(cache).length : 0;
  }

  /**
   * A cache of `length` tokens that begins as `past`. The run that follows is to write the rest.
   * @param {Cache | null} past
   * @param {number} length
   * @param {Submissions} submissions
   */
  extended(past, length, submissions) {
    const earlier = past && this.#find(past);
    const isLongest =
      earlier &&
      ![...this.#held.values()].some((other) => other.store === earlier.store && other.length > earlier.length);
    const store = isLongest && length <= earlier.store.capacity ? earlier.store : this.#emptyStore(length);
    for (const { id, width, lead } of earlier && store !== earlier.store ? this.#histories : []) {
      const [source, target] = [earlier?.store, store].map((of) => /** @type {GPUBuffer} */ (of?.buffers.get(id)));
      submissions.copy(source, 0, target, 0, 4 * width * (lead + this.lengthOf(past)));
    }
    /** @type {Cache} */
    const present = { dispose: () => this.#dispose(present) };
    this.#held.set(present, { store, length });
    return { present, store };
  }

  /** For when an allocation may have failed. */
  dropSpare() {
    for (const buffer of this.#spare?.buffers.values() ?? []) buffer.destroy();
    this.#spare = undefined;
  }

  release() {
    for (const cache of [...this.#held.keys()]) cache.dispose();
    this.dropSpare();
  }

  /** @param {Cache} cache */
  #find(cache) {
    const held = this.#held.get(cache);
    if (!held) throw new Error("a cache was used after it had been disposed of.");
    return held;
  }

  /**
   * @param {number} length
   * @returns {Store}
   */
  #emptyStore(length) {
    const [spare, capacity] = [this.#spare, Math.ceil(length / CAPACITY_STEP) * CAPACITY_STEP];
    if (spare && spare.capacity >= capacity && spare.capacity <= 2 * capacity) {
      this.#spare = undefined;
      return spare;
    }
    this.dropSpare();
    const sizes = this.#histories.map(({ width, lead }) => 4 * width * (lead + capacity));
    roomFor(this.#device, Math.max(0, ...sizes));
    const buffers = new Map(this.#histories.map(({ id }, index) => [id, storageBuffer(this.#device, sizes[index])]));
    return { buffers, capacity };
  }

  /** @param {Cache} cache */
  #dispose(cache) {
    const store = this.#held.get(cache)?.store;
    this.#held.delete(cache);
    if (!store || [...this.#held.values()].some((other) => other.store === store)) return;
    this.dropSpare();
    this.#spare = store;
    if (store.capacity > MAX_SPARE_CAPACITY) this.dropSpare();
  }
}
