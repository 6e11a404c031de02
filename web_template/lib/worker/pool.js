/** The page's side of the workers: one for each engine and backend, shared by all models, behind one queue. */

import { recordDeviceLoss } from "../device/gpu-adapter.js";
import { TabshipError } from "../errors.js";
import { Queue } from "../queue.js";

/** @import { Path, Site } from "../site/index.js" */
/** @import { Amounts, Call, Download } from "../types.js" */

/** @typedef {"download" | "startThreads" | "start" | "probe" | "call" | "release"} Action */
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

function startWorker() {
  if (new URL(import.meta.url).origin === location.origin) {
    return new Worker(new URL("./main.js", import.meta.url), { type: "module" });
  }
  // A worker's own script must be of the page's origin, though what it imports need not be.
  const source = `import ${JSON.stringify(import.meta.resolve("./main.js"))};`;
  return new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
}

class EngineWorker {
  #key;
  #worker = startWorker();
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
    this.#worker.onmessage = (/** @type {MessageEvent<Reply | DeviceLoss>} */ { data }) =>
      "deviceLost" in data ? this.#loseDevice(data.deviceLost) : this.#receive(data);
    this.#worker.onerror = (event) => this.stop(`its worker failed (${event.message ?? "a script did not load"}).`);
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
   * @param {Action} action
   * @param {unknown[]} args
   * @param {number} [timeoutMs]
   */
  async run(action, args, timeoutMs) {
    if (this.#closing) throw new TabshipError("input", "This model has been disposed of. Load it again.");
    const request = { slot: this.#id, action, args };
    return queue.run(() => {
      const timer = timeoutMs && setTimeout(() => this.#worker.stop(`it hung for ${timeoutMs / 1000} s.`), timeoutMs);
      return this.#worker.send(request).finally(() => clearTimeout(timer));
    });
  }

  /**
   * Each call is sent only when no model of the page has work, so a real one waits for at most one of them.
   * @param {Call[]} calls
   * @returns {Promise<boolean>} Whether there were any, and all of them ran. It never rejects.
   */
  async warmUp(calls) {
    try {
      for (const call of calls) await idle().then(() => this.run("call", call));
      return calls.length > 0;
    } catch {
      // The model was disposed of, or has a fault that the next real call will report.
      return false;
    }
  }

  close() {
    this.#closing ??= queue.run(async () => {
      this.#worker.heldBytes -= this.#memoryBytes;
      if (--this.#worker.slots === 0) return this.#worker.stop("its worker was shut down.");
      await this.#worker.send({ slot: this.#id, action: "release", args: [] }).catch(() => {});
    });
    return this.#closing;
  }
}
