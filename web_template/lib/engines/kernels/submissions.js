/** Sends dispatches to the GPU in pieces, so that it starts early, the page keeps painting and no watchdog steps in. */

/** Multiplications: about 40 ms on a weak laptop. */
export const MAX_WORK = 4e9;
const MAX_GROUPS = 65_535;
export const LIMITS = { first: 12, later: 48, work: MAX_WORK };

export class Submissions {
  #device;
  #call;
  /** @type {GPUCommandEncoder | undefined} */
  #encoder;
  /** @type {GPUComputePassEncoder | undefined} */
  #pass;
  #work = 0;
  #room = LIMITS.first;

  /**
   * @param {GPUDevice} device
   * @param {GPUBuffer} call The uniform whose first word tells a kernel at which workgroup it is to start.
   */
  constructor(device, call) {
    this.#device = device;
    this.#call = call;
  }

  /**
   * @param {GPUComputePipeline} pipeline
   * @param {GPUBindGroup} bindGroup
   * @param {[across: number, along: number]} groups
   * @param {number} work
   */
  dispatch(pipeline, bindGroup, [across, along], work) {
    const band = Math.min(Math.ceil(along / Math.ceil(work / LIMITS.work || 1)), MAX_GROUPS);
    if (this.#work + work > LIMITS.work || band < along) this.send();
    for (let first = 0; first < along; first += band) {
      if (first > 0) this.#startAt(first);
      this.#encoder ??= this.#device.createCommandEncoder();
      this.#pass ??= this.#encoder.beginComputePass();
      this.#pass.setPipeline(pipeline);
      this.#pass.setBindGroup(0, bindGroup);
      this.#pass.dispatchWorkgroups(across, Math.min(band, along - first));
    }
    this.#work += work;
    if (band < along) this.#startAt(0);
    else if (--this.#room === 0) this.send();
  }

  /** @type {(source: GPUBuffer, from: number, target: GPUBuffer, to: number, bytes: number) => void} */
  copy(source, from, target, to, bytes) {
    this.#pass?.end();
    this.#pass = undefined;
    this.#encoder ??= this.#device.createCommandEncoder();
    this.#encoder.copyBufferToBuffer(source, from, target, to, bytes);
  }

  /** @type {(target: GPUBuffer, content: Int32Array<ArrayBuffer> | Uint32Array<ArrayBuffer>) => void} In its turn. */
  write(target, content) {
    this.send();
    this.#device.queue.writeBuffer(target, 0, content);
  }

  send() {
    if (!this.#encoder) return;
    this.#pass?.end();
    this.#device.queue.submit([this.#encoder.finish()]);
    [this.#encoder, this.#pass, this.#work, this.#room] = [undefined, undefined, 0, LIMITS.later];
  }

  /** @param {number} group */
  #startAt(group) {
    this.write(this.#call, Uint32Array.of(group));
  }
}
