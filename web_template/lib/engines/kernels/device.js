/** Asking for a GPU, and finding out whether what was sent to it worked. */

import { TabshipError } from "../../errors.js";

/** @type {GPUErrorFilter[]} */
const FILTERS = ["out-of-memory", "internal", "validation"];
const HURRY_MS = 50;

/** It needs no feature, and no limit above WebGPU's baseline. Larger buffers only admit larger inputs. */
export async function openDevice() {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new TabshipError("backend", "this browser offers no WebGPU adapter.");
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
  return { adapter, device };
}

/**
 * WebGPU drops a faulty command without a word, which would leave the last run's numbers as this one's result.
 * @template Result
 * @param {GPUDevice} device
 * @param {() => Result} send It is called at once. Only what it sends before it returns is watched.
 * @returns {Promise<Awaited<Result>>}
 */
export async function watched(device, send) {
  for (const filter of FILTERS) device.pushErrorScope(filter);
  const sent = (async () => send())();
  const errors = Promise.all(FILTERS.map(() => device.popErrorScope()));
  const [found] = await Promise.all([errors, sent.catch(() => {})]);
  // A failed allocation makes every later use of that buffer invalid too.
  const error = found.findLast(Boolean);
  if (!error) return await sent;
  const cause = error.message.split("\n")[0].replace(/\.$/, "");
  const isFull = error instanceof GPUOutOfMemoryError;
  throw new TabshipError("backend", `the GPU ${isFull ? "is out of memory" : "refused a command"} (${cause}).`);
}

/**
 * @param {GPUDevice} device
 * @param {number} bytes
 */
export function storageBuffer(device, bytes) {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  return device.createBuffer({ size: Math.ceil(bytes / 16) * 16, usage });
}

/**
 * A size to allocate for `bytes`, with room to grow.
 * @param {GPUDevice} device
 * @param {number} bytes
 */
export function roomFor({ limits }, bytes) {
  const limit = Math.floor(Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize) / 16) * 16;
  if (bytes <= limit) return Math.min(2 ** Math.ceil(Math.log2(Math.max(bytes, 2 ** 16))), limit);
  const sizes = `${Math.ceil(bytes / 2 ** 20)} MiB, and this GPU allows ${Math.floor(limit / 2 ** 20)}`;
  throw new TabshipError("input", `This input needs a buffer of ${sizes}. Shorten it, or use the wasm backend.`);
}

/**
 * Chromium looks for finished work only every 2 ms, or when it is sent a command. So for as long as a short call takes,
 * it is sent empty ones.
 * @param {GPUDevice} device
 * @param {Promise<unknown>} waiting
 */
export async function hurried(device, waiting) {
  let isOver = false;
  const over = waiting.finally(() => {
    isOver = true;
  });
  for (const end = performance.now() + HURRY_MS; !isOver && performance.now() < end; ) {
    device.pushErrorScope("validation");
    await Promise.race([device.popErrorScope(), over]);
  }
  await over;
}
