/** Runs one model's plan. A run is sent whole and at once, so runs may overlap, and each waits for the GPU only once. */

import { Caches } from "./caches.js";
import { watched } from "./device.js";
import { packFeeds } from "./feeds.js";
import { evaluate, TOKENS } from "./plan.js";
import { bytesOf, Readbacks } from "./readback.js";
import { Pace, Submissions } from "./submissions.js";
import { Workspace } from "./workspace.js";

/** @import { Cache, ExtendAhead, ExtendGraph, Tensor } from "../../types.js" */
/** @import { Packed } from "./feeds.js" */
/** @import { Guesser } from "./guesser.js" */
/** @import { Compiled, Variant } from "./pipelines.js" */
/** @import { Plan } from "./plan.js" */
/** @import { Weights } from "./weights.js" */

/** @typedef {(variants: Variant[]) => Variant} Choose */
/** @typedef {{submissions: Submissions, made: Cache[]}} Call `made` are disposed of if the call fails. */

export class PlanSession {
  #device;
  #plan;
  #parts;
  #workspace;
  #caches;
  #readbacks;
  pace = new Pace();

  /**
   * @param {GPUDevice} device
   * @param {Plan} plan
   * @param {{compiled: Compiled, weights: Weights, guesser?: Guesser}} parts
   */
  constructor(device, plan, parts) {
    this.#device = device;
    this.#plan = plan;
    this.#parts = parts;
    this.#workspace = new Workspace(device, plan, parts.weights.buffers);
    this.#caches = new Caches(device, plan);
    this.#readbacks = new Readbacks(device);
    this.outputNames = Object.keys(plan.outputs);
    this.steps = parts.compiled.steps;
  }

  /**
   * With `choose`, a step takes the variant that it gives, whatever its rows.
   * @type {(...run: [...Parameters<ExtendGraph>, choose?: Choose]) => ReturnType<ExtendGraph>}
   */
  extend = (past, feeds, names, choose) =>
    this.#call(async (call) => {
      const packed = this.#written(call, past, feeds);
      const shapes = names.map((name) => this.#shapeOf(name, packed));
      const present = this.#dispatch(call, past, packed, choose);
      const readback = this.#readbacks.open(sum(shapes.map(bytesOf)), call.submissions);
      for (const [index, name] of names.entries()) readback.add(this.#outputBuffer(name), shapes[index]);
      const tensors = await readback.read();
      return { outputs: Object.fromEntries(names.map((name, index) => [name, tensors[index]])), present };
    });

  /** @type {ExtendAhead} */
  extendAhead = (past, runs, picking) =>
    this.#call(async (call) => {
      const guesser = /** @type {Guesser} */ (this.#parts.guesser);
      const shape = /** @type {number[]} */ (this.#plan.outputs.logits.shape);
      const readback = this.#readbacks.open(runs.length * (bytesOf(shape) + 4), call.submissions);
      guesser.begin(picking, call.submissions);
      for (const [index, feeds] of runs.entries()) {
        const earlier = call.made.at(-1) ?? past;
        const packed = this.#written(call, earlier, feeds);
        const slot = 4 * Number(packed.starts.get("input_ids"));
        if (index > 0) call.submissions.copy(guesser.state, 0, this.#workspace.feeds, slot, 4);
        this.#dispatch(call, earlier, packed);
        guesser.guess(this.#outputBuffer("logits"), call.submissions);
        readback.add(this.#outputBuffer("logits"), shape);
        readback.add(guesser.state, [1]);
      }
      const read = await readback.read();
      return call.made.map((present, index) => ({
        logits: /** @type {Float32Array} */ (read[2 * index].data),
        guess: new Uint32Array(read[2 * index + 1].data.buffer)[0],
        present,
      }));
    });

  release = async () => {
    this.#clear();
    this.#caches.release();
    this.#parts.weights.release();
    this.#parts.guesser?.release();
    this.#parts.compiled.parameters.destroy();
    this.#workspace.call.destroy();
  };

  /** @type {<Result>(send: (call: Call) => Promise<Result>) => Promise<Result>} */
  async #call(send) {
    /** @type {Call} */
    const call = { submissions: new Submissions(this.#device, this.#workspace.call, this.pace.maxWork), made: [] };
    const end = this.pace.begin();
    try {
      const result = await watched(this.#device, () => send(call));
      end(call.submissions.totalWork);
      return result;
    } catch (error) {
      end(0);
      for (const cache of call.made) cache.dispose();
      // Some of it may never have been allocated.
      this.#clear();
      throw error;
    }
  }

  #clear() {
    this.#workspace.clear();
    this.#readbacks.clear();
    this.#caches.dropSpare();
  }

  /** @type {(call: Call, past: Cache | null, feeds: Record<string, Tensor>) => Packed} */
  #written({ submissions }, past, feeds) {
    const packed = packFeeds(this.#plan, this.#parts.compiled.masks, feeds, this.#caches.lengthOf(past));
    // Before a buffer that they use is replaced.
    submissions.send();
    this.#workspace.fit(packed);
    submissions.write(this.#workspace.call, packed.call);
    submissions.write(this.#workspace.feeds, packed.words);
    return packed;
  }

  /** @type {(call: Call, past: Cache | null, packed: Packed, choose?: Choose) => Cache} */
  #dispatch({ submissions, made }, past, { sizes }, choose) {
    const { present, store } = this.#caches.extended(past, this.#caches.lengthOf(past) + sizes[TOKENS], submissions);
    made.push(present);
    for (const { step, variants } of this.#parts.compiled.steps) {
      const rows = evaluate(step.rows, sizes);
      const variant = choose?.(variants) ?? variants.findLast(({ minRows }) => rows >= minRows) ?? variants[0];
      const bindGroup = this.#workspace.bindGroup(variant, store);
      submissions.dispatch(variant.pipeline, bindGroup, variant.groups(rows, sizes), variant.work(rows, sizes));
    }
    return present;
  }

  /** @type {(name: string, packed: Packed) => number[]} */
  #shapeOf(name, { sizes }) {
    return this.#plan.outputs[name].shape.map((length) => evaluate(length, sizes));
  }

  /** @param {string} name */
  #outputBuffer(name) {
    return this.#workspace.bufferOf(this.#plan.outputs[name].memory);
  }
}

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
