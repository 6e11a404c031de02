/** The page's side of the workers: one for each engine and backend, shared by all models, behind one queue. */

import { recordDeviceLoss } from "../device/gpu-adapter.js";
import { TabshipError } from "../errors.js";
import { Queue } from "../queue.js";
import { startThread } from "./thread.js";

/** @import { Path, Site } from "../site/index.js" */
/** @import { Amounts, BatchOptions, Call, Download } from "../types.js" */
/** @import { Turn } from "./turns.js" */

/** @typedef {"download" | "startThreads" | "start" | "probe" | "call" | "resume" | "drop" | "release"} Action */
/** @typedef {{id: number, slot: number, action: Action, args: any[]}} Request */
/** @typedef {{id: number, value?: any, amounts?: Amounts, error?: Pick<TabshipError, "code" | "message">}} Reply */
/** @typedef {{deviceLost: string}} DeviceLoss */
/** @typedef {{resolve: (value: any) => void, reject: (error: Error) => void, onProgress?: (a: Amounts) => void}} Waiter */

/** @type {Map<string, EngineWorker>} */
const workers = new Map();
// Engines are promised that no two calls overlap.
const queue = new Queue();
let lastId = 0;
// Longer than the gap between one call and the next of a page that is at work.
const QUIET_MS = 150;

/** Resolves once the queue has stood empty for a moment. */
async function idle() {
  for (let tail; tail !== queue.tail; ) {
    tail = queue.tail;
    await tail;
    await new Promise((resolve) => setTimeout(resolve, QUIET_MS));
  }
}

/** About how much memory the page's models hold. */
export const heldBytes = () => [...workers.values()].reduce((total, worker) => total + worker.heldBytes, 0);

/**
 * Reserves a place for one model.
 * @param {Path} path
 */
export function openSlot({ engine, backend, held_bytes }) {
  const key = `${engine} ${backend}`;
  const worker = workers.get(key) ?? new EngineWorker(key);
  workers.set(key, worker);
  worker.slots++;
  worker.heldBytes += held_bytes;
  return new Slot(worker, held_bytes);
}

class EngineWorker {
  #key;
  #worker;
  /** @type {Map<number, Waiter>} */
  #waiters = new Map();
  /** @type {TabshipError | undefined} */
  #stoppedBy;
  /** @type {(error: TabshipError) => void} */
  #reportFault = () => {};
  /** @type {Promise<TabshipError>} */
  lost = new Promise((resolve) => {
    this.#reportFault = resolve;
  });
  slots = 0;
  heldBytes = 0;

  /** @param {string} key */
  constructor(key) {
    this.#key = key;
    this.#worker = startThread(
      (/** @type {Reply | DeviceLoss} */ data) =>
        "deviceLost" in data ? this.#loseDevice(data.deviceLost) : this.#receive(data),
      (message) => this.stop(`its worker failed (${message || "a script did not load"}).`),
    );
  }

  /**
   * The weights went with the device, so the next load starts afresh in another worker.
   * @param {string} cause
   */
  #loseDevice(cause) {
    recordDeviceLoss();
    this.stop(`the GPU device was lost (${cause.trim().replace(/\.$/, "") || "no reason was given"}).`);
  }

  /** @param {Reply} reply */
  #receive({ id, value, amounts, error }) {
    const waiter = this.#waiters.get(id);
    if (amounts) return waiter?.onProgress?.(amounts);
    this.#waiters.delete(id);
    if (this.#waiters.size === 0) this.#worker.unref?.();
    if (error) waiter?.reject(new TabshipError(error.code, error.message));
    else waiter?.resolve(value);
  }

  /**
   * @param {Omit<Request, "id">} request
   * @param {Waiter["onProgress"]} [onProgress]
   * @returns {Promise<any>}
   */
  send(request, onProgress) {
    return new Promise((resolve, reject) => {
      if (this.#stoppedBy) throw this.#stoppedBy;
      const id = ++lastId;
      this.#worker.postMessage({ ...request, id });
      this.#waiters.set(id, { resolve, reject, onProgress });
      this.#worker.ref?.();
    });
  }

  /**
   * Ends the worker, which is the only way to give WASM memory back.
   * @param {string} reason
   */
  stop(reason) {
    this.#stoppedBy ??= new TabshipError("backend", reason);
    if (this.slots > 0) this.#reportFault(this.#stoppedBy);
    this.#worker.terminate();
    if (workers.get(this.#key) === this) workers.delete(this.#key);
    for (const waiter of this.#waiters.values()) waiter.reject(this.#stoppedBy);
    this.#waiters.clear();
  }
}

export class Slot {
  #worker;
  #memoryBytes;
  #id = ++lastId;
  /** @type {Promise<void> | undefined} */
  #closing;
  /** @type {Set<Promise<unknown>>} */
  #calls = new Set();

  /**
   * @param {EngineWorker} worker
   * @param {number} memoryBytes
   */
  constructor(worker, memoryBytes) {
    this.#worker = worker;
    this.#memoryBytes = memoryBytes;
  }

  get isAlone() {
    return this.#worker.slots === 1;
  }

  get lost() {
    return this.#worker.lost;
  }

  /**
   * Not queued, so that other models keep answering meanwhile.
   * @param {{site: Site, path: Path}} plan
   * @param {(amounts: Amounts) => void} onProgress
   * @returns {Promise<Download>}
   */
  download(plan, onProgress) {
    return this.#worker.send({ slot: this.#id, action: "download", args: [plan] }, onProgress);
  }

  /**
   * A step of loading.
   * @param {Action} action
   * @param {unknown[]} args
   * @param {{timeoutMs?: number, signal?: AbortSignal}} limits
   */
  run(action, args, { timeoutMs, signal }) {
    return queue.run(() => {
      const timer = timeoutMs && setTimeout(() => this.#worker.stop(`it hung for ${timeoutMs / 1000} s.`), timeoutMs);
      return this.#send(action, ...args).finally(() => clearTimeout(timer));
    }, signal);
  }

  /**
   * @param {Call} call
   * @param {BatchOptions} [options]
   * @returns {Promise<any>}
   */
  async call(call, options = {}) {
    if (this.#closing) throw new TabshipError("input", "This model has been disposed of. Load it again.");
    const result = this.#inTurns(call, options);
    this.#calls.add(result);
    return result.finally(() => this.#calls.delete(result));
  }

  /**
   * A long call goes to the back of the queue after each turn.
   * @type {(call: Call, options: BatchOptions) => Promise<unknown>}
   */
  async #inTurns(call, { signal, onProgress }) {
    const id = ++lastId;
    let hasBegun = false;
    try {
      for (;;) {
        /** @type {Turn} */
        const { isOver, value, progress } = await queue.run(() => {
          const turn = hasBegun ? this.#send("resume", id) : this.#send("call", id, ...call);
          hasBegun = true;
          return turn;
        }, signal);
        if (progress) onProgress?.(progress);
        if (isOver) return value;
      }
    } catch (error) {
      if (hasBegun) queue.run(() => this.#send("drop", id)).catch(() => {});
      throw error;
    }
  }

  /** @type {(action: Action, ...args: unknown[]) => Promise<any>} */
  #send(action, ...args) {
    return this.#worker.send({ slot: this.#id, action, args });
  }

  /**
   * Each call is sent only when no model of the page has work, so a real one waits for at most one of them.
   * @param {Call[]} calls
   * @returns {Promise<boolean>} Whether there were any, and all of them ran. It never rejects.
   */
  async warmUp(calls) {
    try {
      for (const call of calls) await idle().then(() => this.call(call));
      return calls.length > 0;
    } catch {
      // The model was disposed of, or has a fault that the next real call will report.
      return false;
    }
  }

  close() {
    const release = async () => {
      this.#worker.heldBytes -= this.#memoryBytes;
      if (--this.#worker.slots === 0) return this.#worker.stop("its worker was shut down.");
      await this.#send("release").catch(() => {});
    };
    this.#closing ??= Promise.allSettled(this.#calls).then(() => queue.run(release));
    return this.#closing;
  }
}
