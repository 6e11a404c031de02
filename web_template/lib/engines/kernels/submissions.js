/** Sends dispatches to the GPU in pieces, so that it starts early, the page keeps painting and no watchdog steps in. */

const MAX_GROUPS = 65_535;
const [FIRST_DISPATCHES, LATER_DISPATCHES] = [12, 48];
const SUBMISSION_MS = 10;
// In multiplications. The least is about 20 ms on a weak laptop, and the most stays under a watchdog's 2 s even there.
const [LEAST_WORK, MOST_WORK] = [2e9, 1e11];

/** How much work goes in one submission. Each costs a gap, so it follows the speed that the GPU last showed. */
export class Pace {
  maxWork = LEAST_WORK;
  #calls = 0;
  #since = 0;
  #work = 0;

  /**
   * Calls overlap, so speed is taken over the whole time since the GPU was last idle.
   * @returns {(work: number) => void} For when the call is over, with the work that was done.
   */
  begin() {
    if (this.#calls++ === 0) [this.#since, this.#work] = [performance.now(), 0];
    return (work) => {
      this.#calls--;
      this.#work += work;
      const fitting = (SUBMISSION_MS * this.#work) / (performance.now() - this.#since);
      if (this.#work >= LEAST_WORK) this.maxWork = Math.min(Math.max(fitting, LEAST_WORK), MOST_WORK);
    };
  }
}

export class Submissions {
  #device;
  #call;
  #maxWork;
  totalWork = 0;
  /** @type {GPUCommandEncoder | undefined} */
  #encoder;
  /** @type {GPUComputePassEncoder | undefined} */
  #pass;
  #work = 0;
  #room = FIRST_DISPATCHES;

  /**
   * @param {GPUDevice} device
   * @param {GPUBuffer} call The uniform whose first word tells a kernel at which workgroup it is to start.
   * @param {number} maxWork
   */
  constructor(device, call, maxWork) {
    this.#maxWork = maxWork;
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
    const band = Math.min(Math.ceil(along / Math.ceil(work / this.#maxWork || 1)), MAX_GROUPS);
    if (this.#work + work > this.#maxWork || band < along) this.send();
    for (let first = 0; first < along; first += band) {
      if (first > 0) this.#startAt(first);
      this.#encoder ??= this.#device.createCommandEncoder();
      this.#pass ??= this.#encoder.beginComputePass();
      this.#pass.setPipeline(pipeline);
      this.#pass.setBindGroup(0, bindGroup);
      this.#pass.dispatchWorkgroups(across, Math.min(band, along - first));
    }
    this.#work += work;
    this.totalWork += work;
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
    [this.#encoder, this.#pass, this.#work, this.#room] = [undefined, undefined, 0, LATER_DISPATCHES];
  }

  /** @param {number} group */
  #startAt(group) {
    this.write(this.#call, Uint32Array.of(group));
  }
}
