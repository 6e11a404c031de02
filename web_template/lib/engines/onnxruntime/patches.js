/** Changes to WebGPU and the console that onnxruntime-web 1.31.1 needs. They are for its own worker alone. */

import { discard } from "../discard.js";

const MIN_SOUND_SUBGROUP_SIZE = 8;
const WRITE_BYTES = 2 ** 19;
// The only buffer that the browser sees, so that the others can be discarded.
const outgoing = new Uint8Array(WRITE_BYTES);

/** @param {(adapter: GPUAdapter, device: GPUDevice) => void} onDevice Told of each device that the runtime makes. */
export function patchWorker(onDevice) {
  trimDeviceRequests(onDevice);
  streamWeightUploads();
  dropDispatchLines();
}

/**
 * With subgroups of 4, as on SwiftShader, the runtime's attention gives wrong numbers and no error. It is right without
 * the feature, by the shader of https://github.com/microsoft/onnxruntime/pull/28520. Passing the runtime a device of
 * our own breaks other things, so its own request is trimmed.
 * @type {typeof patchWorker}
 */
function trimDeviceRequests(onDevice) {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (descriptor = {}) {
    const sound = (this.info.subgroupMinSize ?? 0) >= MIN_SOUND_SUBGROUP_SIZE;
    const requiredFeatures = [...(descriptor.requiredFeatures ?? [])].filter(
      (feature) => sound || !feature.includes("subgroup"),
    );
    const device = await requestDevice.call(this, { ...descriptor, requiredFeatures });
    onDevice(this, device);
    return device;
  };
}

/** The log that tells where nodes are placed also has a line for every dispatch, which takes longer than the dispatch. */
function dropDispatchLines() {
  const { error } = console;
  console.error = (...parts) => {
    if (!String(parts[0]).includes("] Starting program ")) error(...parts);
  };
}

/** Stands in for one of the runtime's staging buffers. */
class Staging {
  /**
   * @param {GPUQueue} queue
   * @param {number} size
   */
  constructor(queue, size) {
    this.queue = queue;
    this.bytes = new Uint8Array(size);
  }

  getMappedRange() {
    return this.bytes.buffer;
  }

  unmap() {}

  destroy() {
    discard(this.bytes);
  }

  /** @param {GPUBuffer} target */
  writeTo(target) {
    for (let offset = 0; offset < this.bytes.length; offset += WRITE_BYTES) {
      const piece = this.bytes.subarray(offset, offset + WRITE_BYTES);
      outgoing.set(piece);
      this.queue.writeBuffer(target, offset, outgoing, 0, piece.length);
    }
  }
}

/**
 * The runtime sends each weight to the GPU through a staging buffer of its own, and never yields in between. The
 * browser then holds all of them at once, twice over. `writeBuffer` in small pieces waits for the GPU instead.
 * https://github.com/microsoft/onnxruntime/pull/23968 is about the same buffers.
 */
function streamWeightUploads() {
  const { createBuffer } = GPUDevice.prototype;
  GPUDevice.prototype.createBuffer = function (descriptor) {
    // The runtime's other buffers all come with a label, if an empty one.
    const stagesWeight = descriptor.mappedAtCreation && !("label" in descriptor);
    return stagesWeight
      ? /** @type {any} */ (new Staging(this.queue, descriptor.size))
      : createBuffer.call(this, descriptor);
  };
  const { copyBufferToBuffer } = GPUCommandEncoder.prototype;
  GPUCommandEncoder.prototype.copyBufferToBuffer = function (/** @type {any[]} */ ...args) {
    const [source, , target] = args;
    if (source instanceof Staging) source.writeTo(target);
    else Reflect.apply(copyBufferToBuffer, this, args);
  };
}
