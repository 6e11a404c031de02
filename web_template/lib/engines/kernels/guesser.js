/** Runs the kernel that guesses a chat model's next token. */

import { storageBuffer } from "./device.js";
import { GUESS, MAX_CANDIDATES, MAX_GUESSES } from "./wgsl/guess.js";

/** @import { Picking } from "../../types.js" */
/** @import { Pipelines, Variant } from "./pipelines.js" */
/** @import { Submissions } from "./submissions.js" */

// In words, as the kernel's structs have them.
const FIRST_DRAW = 8;
const FIRST_SEEN = 2;

export class Guesser {
  #device;
  #kernel;
  #settings;

  /** @param {Pipelines} pipelines */
  static compile(pipelines) {
    return pipelines.compile(GUESS, ["read-only-storage", "storage", "uniform"]);
  }

  /**
   * @param {GPUDevice} device
   * @param {Pick<Variant, "pipeline" | "layout">} kernel
   * @param {number} vocabulary
   */
  constructor(device, kernel, vocabulary) {
    this.#device = device;
    this.#kernel = kernel;
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.#settings = device.createBuffer({ size: 4 * (FIRST_DRAW + MAX_GUESSES), usage });
    /** Its first word is the latest guess. */
    this.state = storageBuffer(device, 4 * (FIRST_SEEN + Math.ceil(vocabulary / 32)));
  }

  /** @type {(picking: Picking, submissions: Submissions) => void} */
  begin({ tokenCount, temperature, topK, topP, minP, penalty, seen, draws }, submissions) {
    const settings = new Uint32Array(this.#settings.size / 4);
    settings.set([tokenCount, temperature > 0 ? Math.min(topK, tokenCount, MAX_CANDIDATES) : 1]);
    new Float32Array(settings.buffer).set([temperature, topP, minP, penalty, 0, 0, ...draws.slice(0, MAX_GUESSES)], 2);
    const state = new Uint32Array(this.state.size / 4);
    for (const id of penalty === 1 ? [] : seen) state[FIRST_SEEN + (id >> 5)] |= 1 << (id & 31);
    submissions.write(this.#settings, settings);
    submissions.write(this.state, state);
  }

  /** @type {(logits: GPUBuffer, submissions: Submissions) => void} */
  guess(logits, submissions) {
    const entries = [logits, this.state, this.#settings].map((buffer, binding) => ({ binding, resource: { buffer } }));
    const group = this.#device.createBindGroup({ layout: this.#kernel.layout, entries });
    submissions.dispatch(this.#kernel.pipeline, group, [1, 1], 0);
  }

  release() {
    this.#settings.destroy();
    this.state.destroy();
  }
}
