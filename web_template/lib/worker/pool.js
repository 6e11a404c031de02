/** The page's side of the workers: one for each backend, shared by all models, behind one queue. */

import { recordDeviceLoss } from "../device/gpu-adapter.js";
import { TabshipError } from "../errors.js";

/** @import { Path, Site } from "../site/index.js" */
/** @import { Amounts, Backend, Download } from "../types.js" */

/** @typedef {"download" | "start" | "probe" | "call" | "release"} Action */
/** @typedef {{id: number, slot: number, action: Action, args: any[]}} Request */
/** @typedef {{id: number, value?: any, amounts?: Amounts, error?: Pick<TabshipError, "code" | "message">}} Reply */
/** @typedef {{deviceLost: string}} DeviceLoss */
/** @typedef {{resolve: (value: any) => void, reject: (error: Error) => void, onProgress?: (a: Amounts) => void}} Waiter */

/** @type {Map<Backend, Engine>} */
const engines = new Map();
/** @type {Promise<unknown>} */
let queueTail = Promise.resolve();
let lastId = 0;
// Longer than the gap between one call and the next of a page that is at work.
const QUIET_MS = 150;

/**
 * The runtime is not re-entrant, and overlapping runs freeze it.
 * @template T
 * @param {() => Promise<T>} task
 */
function enqueue(task) {
  const result = queueTail.then(task);
  queueTail = result.catch(() => {});
  return result;
}

/**
 * Starts `task` once the queue has stood empty for a moment.
 * @template T
 * @param {() => Promise<T>} task
 */
export async function whenIdle(task) {
  for (;;) {
    const tail = queueTail;
    await tail;
    await new Promise((resolve) => setTimeout(resolve, QUIET_MS));
    if (tail === queueTail) return task();
  }
}

function startWorker() {
  if (new URL(import.meta.url).origin === location.origin) {
    return new Worker(new URL("./main.js", import.meta.url), { type: "module" });
  }
  // A worker's own script must be of the page's origin, though what it imports need not be.
  const source = `import ${JSON.stringify(import.meta.resolve("./main.js"))};`;
  return new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
}

export class Engine {
  #backend;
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

  /** About how much memory the page's models hold. */
  static heldBytes() {
    return [...engines.values()].reduce((total, engine) => total + engine.heldBytes, 0);
  }

  /**
   * Reserves a place for one model.
   * @param {Backend} backend
   * @param {number} [memoryBytes]
   */
  static open(backend, memoryBytes = 0) {
    const engine = engines.get(backend) ?? new Engine(backend);
    engines.set(backend, engine);
    engine.slots++;
    engine.heldBytes += memoryBytes;
    return new Slot(engine, memoryBytes);
  }

  /** @param {Backend} backend */
  constructor(backend) {
    this.#backend = backend;
    this.#worker.onmessage = (/** @type {MessageEvent<Reply | DeviceLoss>} */ { data }) =>
      "deviceLost" in data ? this.#loseDevice(data.deviceLost) : this.#receive(data);
    this.#worker.onerror = (event) => this.stop(`its worker failed (${event.message ?? "a script did not load"}).`);
  }

  /**
   * The weights went with the device, and the runtime cannot start afresh in the same worker.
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
    if (engines.get(this.#backend) === this) engines.delete(this.#backend);
    for (const waiter of this.#waiters.values()) waiter.reject(this.#stoppedBy);
    this.#waiters.clear();
  }
}

export class Slot {
  #engine;
  #memoryBytes;
  #id = ++lastId;
  /** @type {Promise<void> | undefined} */
  #closing;

  /**
   * @param {Engine} engine
   * @param {number} memoryBytes
   */
  constructor(engine, memoryBytes) {
    this.#engine = engine;
    this.#memoryBytes = memoryBytes;
  }

  get lost() {
    return this.#engine.lost;
  }

  /**
   * Not queued, so that other models keep answering meanwhile.
   * @param {{site: Site, path: Path}} plan
   * @param {(amounts: Amounts) => void} onProgress
   * @returns {Promise<Download>}
   */
  download(plan, onProgress) {
    return this.#engine.send({ slot: this.#id, action: "download", args: [plan] }, onProgress);
  }

  /**
   * @param {Action} action
   * @param {unknown[]} args
   * @param {number} [timeoutMs]
   */
  async run(action, args, timeoutMs) {
    if (this.#closing) throw new TabshipError("input", "This model has been disposed of. Load it again.");
    const request = { slot: this.#id, action, args };
    return enqueue(() => {
      const timer = timeoutMs && setTimeout(() => this.#engine.stop(`it hung for ${timeoutMs / 1000} s.`), timeoutMs);
      return this.#engine.send(request).finally(() => clearTimeout(timer));
    });
  }

  close() {
    this.#closing ??= enqueue(async () => {
      this.#engine.heldBytes -= this.#memoryBytes;
      if (--this.#engine.slots === 0) return this.#engine.stop("its worker was shut down.");
      await this.#engine.send({ slot: this.#id, action: "release", args: [] }).catch(() => {});
    });
    return this.#closing;
  }
}
